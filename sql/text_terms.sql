\pset null NULL
-- simple folds, and neither stems nor stops
SELECT text_terms('The Printers weren''t PRINTING, the printer''s B2B ﬁles: a 42 x@example.org 👍');
SELECT text_terms('The Printers weren''t PRINTING, the printer''s B2B ﬁles', 'english');
SELECT text_terms(NULL), text_terms('word', NULL), text_terms(''), text_terms('the of', 'english');

-- from 2 to 64 characters, or one of Han or Hangul
SELECT array(SELECT length(term) FROM unnest(text_terms(
    concat_ws(' ', 'я', 'яя', repeat('я', 64), repeat('я', 65), repeat('x', 5000), '水', '물'))) term);

-- the language may change from row to row; the last four have function words and no configuration
SELECT language, text_terms(body, language)
FROM (VALUES ('russian', 'Это были новые книги о ёлках and the printers'),
             ('spanish', 'Según él, las canciones también están aquí'),
             ('french', 'Qu''il aime l’école d''aujourd''hui'),
             ('german', 'Die Häuser wurden außerdem verkauft'),
             ('turkish', 'IRMAK ve İstanbul''da kitaplar için'),
             ('ukrainian', 'Це також наші м’ячі'),
             ('chinese', '我们的朋友喜欢音乐'),
             ('japanese', '私は東京の大学で音楽を勉強しているけど'),
             ('thai', 'ฉันชอบดนตรีและกีฬา')) AS texts (language, body);

-- names are read as in SQL
SELECT text_terms('cats', 'ENGLISH'), text_terms('cats', 'pg_catalog."english"');
SELECT text_terms('cats', 'klingon');
SELECT text_terms('cats', 'auto');
SELECT text_terms('cats', '');
SELECT text_terms('cats', 'absent.english');
SELECT text_terms('cats', 'two words');

-- synonyms come before the stemmer
CREATE TEXT SEARCH DICTIONARY synonyms (TEMPLATE = synonym, SYNONYMS = synonym_sample);
CREATE TEXT SEARCH CONFIGURATION chain (COPY = english);
ALTER TEXT SEARCH CONFIGURATION chain ALTER MAPPING FOR asciiword WITH synonyms, english_stem;
SELECT text_terms('Postgres would beat PostgreSQL databases', 'chain');

-- a filter hands its result on
CREATE EXTENSION unaccent;
ALTER TEXT SEARCH CONFIGURATION chain ALTER MAPPING FOR word WITH unaccent, english_stem;
SELECT text_terms('Cafés cafes résumé', 'chain');

-- of Ispell's readings the first counts; unknown words are dropped
CREATE TEXT SEARCH DICTIONARY lemmas
    (TEMPLATE = ispell, DictFile = ispell_sample, AffFile = ispell_sample);
ALTER TEXT SEARCH CONFIGURATION chain ALTER MAPPING FOR asciiword WITH lemmas;
SELECT word, ts_lexize('lemmas', word), text_terms(word, 'chain')
FROM unnest(ARRAY['skies', 'booking', 'footballklubber', 'unknown']) AS word;

-- a thesaurus is skipped, and a type of word without a mapping gives nothing
CREATE TEXT SEARCH DICTIONARY phrases
    (TEMPLATE = thesaurus, DictFile = thesaurus_sample, Dictionary = english_stem);
ALTER TEXT SEARCH CONFIGURATION chain ALTER MAPPING FOR asciiword WITH phrases, english_stem;
ALTER TEXT SEARCH CONFIGURATION chain DROP MAPPING FOR numword;
SELECT text_terms('supernovae stars B2B', 'chain');

CREATE TEXT SEARCH PARSER own_parser (START = prsd_start, GETTOKEN = prsd_nexttoken,
                                      END = prsd_end, LEXTYPES = dsimple_init);
CREATE TEXT SEARCH CONFIGURATION own (PARSER = own_parser);
SELECT text_terms('cats', 'own');

DROP TEXT SEARCH CONFIGURATION chain, own;
DROP TEXT SEARCH PARSER own_parser;
DROP TEXT SEARCH DICTIONARY synonyms, lemmas, phrases;
DROP EXTENSION unaccent;
