# The background worker against writers, update_model, a rebuild and drop_model.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE docs (id int PRIMARY KEY, body text);
  INSERT INTO docs VALUES (1, 'printer paper jam'), (2, 'password reset link');
  CALL textmine.create_model('m', 'docs', 'body', maintenance => 'background', rebuild_ratio => 100);
  CREATE PROCEDURE await_worker() LANGUAGE plpgsql AS $$
  BEGIN
    WHILE EXISTS (SELECT FROM m._queue) LOOP PERFORM pg_sleep(0.01); COMMIT; END LOOP;
  END $$;
}
teardown
{
  CALL textmine.drop_model('m', if_exists => true);
  DROP TABLE docs;
  DROP PROCEDURE await_worker;
}

session writer
step w_begin { BEGIN; }
step w_insert { INSERT INTO docs VALUES (3, 'printer paper tray'); }
step w_truncate { TRUNCATE docs; }
step w_commit { COMMIT; }

session owner
setup { SET client_min_messages = warning; }
step o_begin { BEGIN; }
step o_insert { INSERT INTO docs VALUES (4, 'password reset page'); }
step o_rebuild { CALL textmine.rebuild_model('m'); }
step o_update { CALL textmine.update_model('m'); }
step o_drop { CALL textmine.drop_model('m'); }
step o_commit { COMMIT; }
step o_rollback { ROLLBACK; }

session reader
step r_await { CALL await_worker(); }
step r_read { SELECT array_agg(doc_id ORDER BY doc_id) FROM m.cluster_members GROUP BY cluster_id ORDER BY 1; }

# The worker passes an open transaction by, and comes back for it
permutation w_begin w_insert o_insert r_await r_read w_commit r_await r_read
# It leaves the model to whoever is working on it, and goes on afterwards
permutation o_begin o_rebuild w_insert r_read o_commit r_await r_read
permutation o_begin o_insert o_update w_insert o_rollback r_await r_read
permutation w_begin w_truncate w_insert w_commit r_await r_read
permutation w_insert o_drop o_insert
