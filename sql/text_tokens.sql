-- gpu_tokenize leaves out punctuation and symbols
SELECT gpu_tokenize('Hello, world! The U.S. price is $1,000.50: see https://example.org/a?b=1.');
SELECT array(SELECT gpu_tokenize('我们喜欢音乐, ฉันชอบดนตรี и don''t well-known 👍'));

-- gpu_tokens has every token, and counts places in characters
SELECT * FROM gpu_tokens('Ёж, naïve B2B 3.14 + a@example.org www.example.org 喜欢音乐 payрal');

-- nothing to find
SELECT body, (SELECT count(*) FROM gpu_tokenize(body)) AS words,
       (SELECT count(*) FROM gpu_tokens(body)) AS tokens
FROM unnest(ARRAY[NULL, '', '   ', '...', 'a']) AS body;

-- a token has no length limit
SELECT length(token) FROM gpu_tokenize('a ' || repeat('é', 100000) || ' b') AS token;

-- texts that tempt each pattern to read far ahead
SELECT piece, count(*) AS tokens
FROM unnest(ARRAY['a.', 'ab.', '@', 'a@', 'a+', 'www.(', '1,', '''']) AS piece,
     gpu_tokens(repeat(piece, 300000 / length(piece)))
GROUP BY piece ORDER BY piece COLLATE "C";

-- two calls side by side, and a call that is stopped early and started again
SELECT gpu_tokenize('one two three'), gpu_tokenize('un deux');
SELECT (SELECT gpu_tokenize(body) LIMIT 1) FROM unnest(ARRAY['a b', 'c d', '', 'e']) AS body;

-- gpu_tokenize_query gives a row for each of the query's, in its order
CREATE TABLE notes (id int, body text);
INSERT INTO notes VALUES (3, 'One, two.'), (1, NULL), (NULL, 'no id'), (3, '...'), (2, '喜欢音乐');
\pset null NULL
SELECT * FROM gpu_tokenize_query('SELECT id, body FROM notes');
SELECT * FROM gpu_tokenize_query('SELECT id, body FROM notes WHERE false');
SELECT * FROM gpu_tokenize_query(NULL);

-- any integer and any kind of text will do
CREATE DOMAIN note AS varchar(20);
SELECT * FROM gpu_tokenize_query($$SELECT (-7)::smallint, 'a b'::char(9)$$)
UNION ALL SELECT * FROM gpu_tokenize_query($$VALUES (9223372036854775807, 'c d'::note)$$)
UNION ALL SELECT * FROM gpu_tokenize_query($$SELECT 1, 'e f'$$);

-- several batches
SELECT count(*), bool_and(tokens = ARRAY[repeat('x', 5000), doc_id::text]) AS all_right
FROM gpu_tokenize_query($$SELECT i, repeat('x', 5000) || ' ' || i FROM generate_series(1, 4000) i$$);

-- it reads no further than it must, and leaves no cursor open
BEGIN;
SELECT (gpu_tokenize_query($$SELECT 1 / (5000 - i), repeat('x', 5000)
                             FROM generate_series(1, 5000) i$$)).doc_id LIMIT 1;
SELECT count(*) FROM pg_cursors;
COMMIT;

-- queries that will not do
SELECT * FROM gpu_tokenize_query('SELECT body FROM notes');
SELECT * FROM gpu_tokenize_query('SELECT body, id FROM notes');
SELECT * FROM gpu_tokenize_query('SELECT id, id FROM notes');
SELECT * FROM gpu_tokenize_query('');
SELECT * FROM gpu_tokenize_query('SELECT 1, ''a''; SELECT 2, ''b''');
SELECT * FROM gpu_tokenize_query('DROP TABLE notes');
SELECT * FROM gpu_tokenize_query('DELETE FROM notes RETURNING id, body');
SELECT * FROM gpu_tokenize_query('SELECT id, body FROM absent');
SELECT count(*) FROM notes;

-- the query runs with the caller's rights
CREATE ROLE regress_stranger;
SET ROLE regress_stranger;
SELECT * FROM gpu_tokenize_query('SELECT id, body FROM notes');
RESET ROLE;

DROP ROLE regress_stranger;
DROP DOMAIN note;
DROP TABLE notes;
