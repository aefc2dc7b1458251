CREATE TEMP TABLE notes (id bigint, body text, language text);
INSERT INTO notes VALUES
    (3, 'Running dogs run; the dog ran.', 'english'),
    (1, 'The cat, the CAT!', 'simple'),
    (2, '', 'simple'),
    (4, NULL, NULL),
    (5, 'Книги и книга', 'russian'),
    (1, 'the dogs', 'english');

-- Texts: a repeated id adds up, an empty text is an empty row, and a NULL one is skipped.
SELECT csr_agg(id, body) FROM notes;
SELECT csr_agg(id, body, 'english') FROM notes;
SELECT csr_agg(id, body, language) FROM notes;
SELECT csr_agg(1, 'the of and', 'english') AS only_stop_words;
SELECT csr_agg(id, body) IS NULL AS no_rows FROM notes WHERE false;
SELECT csr_agg(NULL, NULL::text) IS NULL AS no_texts;
SELECT csr_agg(NULL, 'text');
SELECT csr_agg(1, 'text', NULL);
\set VERBOSITY sqlstate
SELECT csr_agg(1, 'text', 'klingon');
\set VERBOSITY default

-- Terms are taken as they are, and NULL elements are skipped.
SELECT csr_agg(id, terms) FROM (VALUES
    (2, '{b,A,b,"two words",NULL,""}'::text[]), (1, '{}'), (3, NULL), (4, '{{x,y},{y,NULL}}'),
    (2, '{A}')) AS given (id, terms);
SELECT csr_agg(NULL, '{a}'::text[]);

-- Cells: a zero leaves its document and its term.
SELECT csr_agg_cells(id, term, value) FROM (VALUES
    (2, 'b', 0.25), (1, 'a', 3), (2, 'b', 0.5), (3, 'zero', 0), (4, NULL, 1), (5, 'null', NULL),
    (6, 'tiny', 1e-60)) AS given (id, term, value);
SELECT csr_agg_cells(NULL, 'a', 1);
SELECT csr_agg_cells(1, 'a', -1);
SELECT csr_agg_cells(1, 'a', 'NaN');
SELECT csr_agg_cells(1, 'a', 'Infinity');
SELECT csr_agg_cells(1, 'a', 1e39);
SELECT csr_agg_cells(1, 'a', 3e38) FROM generate_series(1, 2);

-- Sums are rounded once: a real that held 16777216 would not notice a 1.
SELECT csr_agg_cells(1, 'a', value) FROM unnest('{16777216,1,1}'::float8[]) AS value;

SELECT csr_merge(m) FROM (VALUES
    ('v1 {"a","c"} {1:{0:1,1:2},3:{}}'::csr_matrix), (NULL),
    ('v1 {"b","c","unused"} {1:{1:0.5},2:{0:4}}'), ('v1 {} {}')) AS given (m);
SELECT csr_merge(NULL) IS NULL AS no_matrices;

-- Groups, grouping sets and windows
SELECT language, csr_agg(id, body) FROM notes
GROUP BY ROLLUP (language) ORDER BY 1, grouping(language);
SELECT id, csr_agg(id, body) OVER (ORDER BY id ROWS 1 PRECEDING) AS moving,
       csr_agg_cells(0, language, id) OVER (ORDER BY id) AS running
FROM notes WHERE id > 1 ORDER BY id;

-- A scan that is stopped early and begun again leaves groups behind whose texts are not counted.
SET enable_sort = off;
SELECT n, (SELECT csr_agg(n + 0 * id, 'word' || n) FROM notes WHERE id > 1 GROUP BY id LIMIT 1)
FROM generate_series(1, 3) AS n;
RESET enable_sort;
