# Upkeep against writers and readers: neither waits for it, and no change is lost.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE docs (id int PRIMARY KEY, body text);
  INSERT INTO docs VALUES (1, 'printer paper jam'), (2, 'password reset link');
  -- A word that all share gives them a topic.
  CALL textmine.create_model('m', 'docs', 'body, ''ticket''', maintenance => 'manual', rebuild_ratio => 100);
}
teardown
{
  CALL textmine.drop_model('m', if_exists => true);
  DROP TABLE docs;
}

session writer
step w_begin { BEGIN; }
step w_insert { INSERT INTO docs VALUES (3, 'printer paper tray'); }
step w_edit { UPDATE docs SET body = 'password reset email' WHERE id = 3; }
step w_label { UPDATE m.clusters SET custom_label = 'Printers' WHERE center_id = 1; }
step w_truncate { TRUNCATE docs; }
step w_update { CALL textmine.update_model('m'); }
step w_commit { COMMIT; }

session keeper
setup { SET client_min_messages = warning; }
step k_begin { BEGIN; }
step k_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM docs; }
step k_insert { INSERT INTO docs VALUES (4, 'password reset page'); }
step k_update { CALL textmine.update_model('m'); }
step k_rebuild { CALL textmine.rebuild_model('m'); }
step k_commit { COMMIT; }
step k_rollback { ROLLBACK; }

session reader
step r_read
{
  SELECT (SELECT pending FROM textmine.models), (SELECT count(*) FROM m.documents) AS documents,
         (SELECT sum(doc_count) FROM m.topics) AS in_topics,
         string_agg(concat(cluster_id, ':', custom_label, members), ' ' ORDER BY cluster_id) AS clusters
  FROM m.clusters c, LATERAL (SELECT array_agg(doc_id ORDER BY doc_id) AS members
                              FROM m.cluster_members WHERE cluster_id = c.cluster_id) m;
}

# A row that was queued first but commits last
permutation w_begin w_insert k_insert k_update r_read w_commit r_read k_update r_read
# A row that changes again while upkeep has it
permutation w_insert k_begin k_update w_edit r_read k_commit r_read k_update r_read
# Writes, labels and reads during a rebuild
permutation k_insert k_begin k_rebuild w_insert w_label r_read k_commit r_read k_update r_read
# Upkeep does not wait for a label
permutation w_insert w_begin w_label k_update k_rebuild w_commit r_read
# Two sessions take turns, and each notices what the other did or took back
permutation w_insert k_begin k_update w_update k_rollback k_insert k_update w_edit w_update r_read
# An old snapshot cannot undo newer upkeep
permutation w_insert k_snapshot w_update k_update k_rollback r_read
# Upkeep that waits for the source holds nothing that its holder needs
permutation w_begin w_truncate w_insert k_update w_update w_commit r_read
