CREATE TABLE tickets (id bigint PRIMARY KEY, body text, is_open boolean DEFAULT true, views int DEFAULT 0);
INSERT INTO tickets VALUES (1, 'printer paper jam'), (2, 'printer paper tray'), (3, 'password reset link');
CALL textmine.create_model('live', 'tickets', 'body', filter => 'is_open', language => 'english',
                           maintenance => 'manual', rebuild_ratio => 'Infinity');
CREATE VIEW backlog AS SELECT pending, doc_count FROM textmine.models WHERE model = 'live';
CREATE VIEW stars AS
SELECT cluster_id, array_agg(doc_id ORDER BY doc_id) AS members FROM live.cluster_members GROUP BY 1 ORDER BY 1;
TABLE stars;

-- What queues, and what does not
UPDATE tickets SET views = 1, body = body;
TABLE backlog;
COPY tickets (id, body) FROM stdin;
4	password reset email
5	kubernetes ingress outage
6	kubernetes ingress timeout
\.
UPDATE tickets SET id = 7 WHERE id = 2;
TABLE backlog;

-- New words count at once, and clusters keep their ids
CALL textmine.update_model('live');
TABLE stars;
SELECT doc_id, topic_id IS NOT NULL AS has_topic, fit > 0.3 AS fits FROM live.documents ORDER BY 1;

-- Rows leave and enter through the filter, also when a BEFORE trigger makes the change
CREATE FUNCTION close_when_seen() RETURNS trigger LANGUAGE plpgsql AS
'BEGIN NEW.is_open := NEW.views < 2; RETURN NEW; END';
CREATE TRIGGER closing BEFORE UPDATE ON tickets FOR EACH ROW EXECUTE FUNCTION close_when_seen();
UPDATE tickets SET views = 2 WHERE id IN (3, 4);
DELETE FROM tickets WHERE id = 1;
CALL textmine.update_model('live');
TABLE stars;
UPDATE tickets SET views = 0 WHERE id = 4;
CALL textmine.update_model('live');
TABLE stars;

-- A transaction sees its own rows, and a rollback takes them back
BEGIN;
INSERT INTO tickets VALUES (8, 'printer paper tray');
CALL textmine.update_model('live');
TABLE stars;
ROLLBACK;
INSERT INTO tickets VALUES (9, 'kubernetes ingress outage');
CALL textmine.update_model('live');
TABLE stars;

-- A rebuild forgets the words that only deleted rows had
SELECT count(*) FROM csr_terms(textmine.model_matrix('live')) WHERE term = 'jam';
CALL textmine.rebuild_model('live');
SELECT count(*) FROM live._terms t WHERE t::text LIKE '%jam%';
TABLE stars;

TRUNCATE tickets;
TABLE backlog;
CALL textmine.update_model('live');
TABLE backlog;
TABLE stars;

-- A source that is dropped and made again
DROP TABLE tickets;
SELECT source, last_error FROM textmine.models;
CREATE TABLE tickets (extra int, body text, id bigint PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF tickets FOR VALUES FROM (0) TO (10);
INSERT INTO tickets VALUES (0, 'printer paper jam', 1);
CALL textmine.create_model('live', 'tickets', 'body', maintenance => 'manual', rebuild_ratio => 'Infinity',
                           if_not_exists => true);

-- Partitions: a later one with other column positions, written to directly
CREATE TABLE high (id bigint NOT NULL, body text, extra int);
INSERT INTO high VALUES (11, 'printer paper tray');
ALTER TABLE tickets ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
TABLE backlog;
CALL textmine.update_model('live');
INSERT INTO high VALUES (12, 'password reset');
UPDATE high SET extra = 1;
UPDATE tickets SET id = 13 WHERE id = 1;
TABLE backlog;
CALL textmine.update_model('live');
SELECT members FROM stars;
ALTER TABLE tickets DETACH PARTITION high;
UPDATE high SET body = 'password reset' WHERE id = 13;
ALTER TABLE tickets ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
CALL textmine.update_model('live');
SELECT members FROM stars;
INSERT INTO low VALUES (0, 'password reset', 2);
TRUNCATE high;
CALL textmine.update_model('live');
SELECT members FROM stars;
DROP TABLE low;
CALL textmine.update_model('live');
TABLE backlog;

-- A view has no triggers, so update_model compares it with the model. Its keys here are text.
CREATE VIEW "Named Tickets" AS SELECT 'T-' || id AS "Code", body AS "The Text" FROM tickets;
CALL textmine.create_model('By "Hand"', '"Named Tickets"', 'The Text', id_column => 'Code', rebuild_ratio => 100);
INSERT INTO tickets VALUES (0, 'printer jam', 11), (0, 'printer jam', 10);
CALL textmine.update_model('By "Hand"');
SELECT center_id, doc_count FROM "By ""Hand""".clusters;
SELECT textmine.model_matrix('By "Hand"');

DROP VIEW backlog, stars, "Named Tickets";
CALL textmine.drop_model('By "Hand"');
CALL textmine.drop_model('live');
DROP TABLE tickets;
DROP FUNCTION close_when_seen;
