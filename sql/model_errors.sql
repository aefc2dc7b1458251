CREATE TABLE notes (id int PRIMARY KEY, kind int, amount numeric, body text);
INSERT INTO notes VALUES (1, 1, 1, 'red apples'), (2, 1, 2, 'green apples'), (3, NULL, 3, 'pears');
CREATE TABLE keyless (body text);
CREATE TEMP TABLE fleeting (id int PRIMARY KEY, body text);
\set SHOW_CONTEXT never

CALL textmine.create_model(NULL, 'notes', 'body');
CALL textmine.create_model('', 'notes', 'body');
CALL textmine.create_model('public', 'notes', 'body', if_not_exists => true);
CALL textmine.create_model('m', NULL, 'body');
CALL textmine.create_model('m', 'notes_pkey', 'body');
CALL textmine.create_model('m', 'fleeting', 'body');
CALL textmine.create_model('m', 'keyless', 'body');
CALL textmine.create_model('m', 'notes', 'body', id_column => 'missing');
CALL textmine.create_model('m', 'notes', 'body', id_column => 'amount');

CALL textmine.create_model('m', 'notes', 'bodi');
CALL textmine.create_model('m', 'notes', '');
CALL textmine.create_model('m', 'notes', 'kind body');
CALL textmine.create_model('m', 'notes', 'body) FROM notes; DROP TABLE notes; --');
CALL textmine.create_model('m', 'notes', 'unnest(string_to_array(body, '' ''))');
CALL textmine.create_model('m', 'notes', 'body', filter => 'true; DROP TABLE notes');
CALL textmine.create_model('m', 'notes', 'body', filter => 'kind');
CALL textmine.create_model('m', 'notes', 'body', time_column => 'kind');

CALL textmine.create_model('m', 'notes', 'body', topics => -1);
CALL textmine.create_model('m', 'notes', 'body', topics => 1001);
CALL textmine.create_model('m', 'notes', 'body', threshold => 0);
CALL textmine.create_model('m', 'notes', 'body', threshold => 'NaN');
CALL textmine.create_model('m', 'notes', 'body', language => 'klingon');
CALL textmine.create_model('m', 'notes', 'body', strip => '{htlm}');
CALL textmine.create_model('m', 'notes', 'body', weighting => 'bm25');
CALL textmine.create_model('m', 'notes', 'body', maintenance => 'nightly');
CALL textmine.create_model('m', 'notes', 'body', rebuild_ratio => 0);

-- These fail in the build, after the triggers have been committed
CALL textmine.create_model('m', 'notes', 'body', id_column => 'kind', filter => 'id < 3');
CALL textmine.create_model('m', 'notes', 'body', id_column => 'kind', filter => 'id > 1');
CALL textmine.create_model('m', 'notes', '1 / (id - 3)');
SELECT to_regnamespace('m'), (SELECT count(*) FROM pg_trigger WHERE tgrelid = 'notes'::regclass) AS triggers;

CALL textmine.update_model('m');
CALL textmine.drop_model('public');
SELECT * FROM textmine.topics_of('m', 'apples');

CALL textmine.create_model('m', 'notes', 'body', maintenance => 'manual');
CALL textmine.create_model('m', 'notes', 'body');
CALL textmine.create_model('m', 'notes', 'body', if_not_exists => true);
CALL textmine.extract_topics('m', solver => 'svd');
CALL textmine.extract_topics('m', max_iterations => 0);
CALL textmine.extract_topics('m', tolerance => -1);
CALL textmine.alter_model('m', id_column => 'body');
SELECT * FROM textmine.similar_to('m', 'apples', -1);
BEGIN READ ONLY;
CALL textmine.update_model('m');
ROLLBACK;

-- A failed change loses nothing
CALL textmine.alter_model('m', text_columns => '1 / (id - 3)');
CALL textmine.alter_model('m', filter => 'id = 1', threshold => 2);
CALL textmine.rebuild_model('m');

CALL textmine.drop_model('m');
DROP TABLE notes, keyless;
