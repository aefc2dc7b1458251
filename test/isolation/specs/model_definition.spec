# create_model, alter_model and drop_model against writers, upkeep and readers.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE docs (id int PRIMARY KEY, body text);
  INSERT INTO docs VALUES (1, 'printer paper jam'), (2, 'password reset link');
  -- A word that all share gives them a topic.
  CALL textmine.create_model('m', 'docs', 'body, ''ticket''', maintenance => 'manual', rebuild_ratio => 100);
  CREATE FUNCTION gated(body text) RETURNS text LANGUAGE sql
  AS 'SELECT pg_advisory_xact_lock_shared(1); SELECT body';
}
teardown
{
  CALL textmine.drop_model('m', if_exists => true);
  CALL textmine.drop_model('n', if_exists => true);
  DROP FUNCTION gated;
  DROP TABLE docs;
}

session writer
step w_begin { BEGIN; }
step w_insert { INSERT INTO docs VALUES (3, 'printer paper tray'); }
step w_delete { DELETE FROM docs WHERE id = 2; }
step w_update { CALL textmine.update_model('m'); }
step w_commit { COMMIT; }

session owner
setup { SET client_min_messages = warning; }
step o_begin { BEGIN; }
step o_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM docs; }
step o_create { CALL textmine.create_model('n', 'docs', 'gated(body)', maintenance => 'manual'); }
step o_alter { CALL textmine.alter_model('m', text_columns => 'gated(body)'); }
step o_update_n { CALL textmine.update_model('n'); SELECT doc_id FROM n.documents ORDER BY 1; }
step o_update_m { CALL textmine.update_model('m'); SELECT doc_id FROM m.documents ORDER BY 1; }
step o_drop { CALL textmine.drop_model('m'); }
step o_commit { COMMIT; }

session reader
step gate_close { DO 'BEGIN PERFORM pg_advisory_lock(1); END'; }
step gate_open { DO 'BEGIN PERFORM pg_advisory_unlock(1); END'; }
step r_begin { BEGIN; }
step r_topics { SELECT sum(doc_count) FROM m.topics; }
step r_clusters { SELECT count(*) FROM m.clusters; }
step r_models { SELECT model, activity, progress < 1 AS is_unfinished FROM textmine.models ORDER BY 1; }
step r_commit { COMMIT; }

# Writers go on during the build, and their rows are not missed
permutation gate_close o_create w_insert w_delete r_models gate_open o_update_n r_models
permutation gate_close o_alter w_insert w_delete r_topics gate_open o_update_m
# Nor is one whose writer waited for a new definition
permutation o_begin o_alter w_insert o_commit o_update_m
# Nor is a row that was written before the triggers, and committed after
permutation w_begin w_insert o_create w_commit o_update_n
permutation o_snapshot w_insert o_create o_commit o_update_n
# drop_model waits for each, and holds nothing that they still need
permutation w_begin w_insert o_drop w_update w_commit w_delete
permutation r_begin r_topics o_drop r_clusters w_insert r_commit
# What comes during a drop
permutation o_begin o_drop w_insert r_models o_commit
permutation o_begin o_drop w_update o_commit
