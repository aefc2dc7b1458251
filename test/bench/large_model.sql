-- The model "large" of :documents documents, with 50 topics and ten years of days. Its tables are
-- filled directly: only their sizes and distributions matter to the queries that read them.
CREATE EXTENSION IF NOT EXISTS pg_textmine;
CREATE TABLE docs (id int PRIMARY KEY, body text, written_at timestamptz);
SET client_min_messages = warning;
CALL textmine.create_model('large', 'docs', 'body', time_column => 'written_at',
                           maintenance => 'manual');
SET search_path = large, public;
SET work_mem = '256MB';
SELECT setseed(0);

INSERT INTO _topics (topic_id, weight_index, label, coherence, top_terms, terms, weights, gram)
SELECT t, t, format('topic %s, its second term, a third', t), 0.1,
       ARRAY(SELECT 'term' || (t * 40 + r) FROM generate_series(1, 10) r),
       ARRAY(SELECT 'term' || (t * 40 + r) FROM generate_series(1, 30) r),
       ARRAY(SELECT 1.0 / r FROM generate_series(1, 30) r), '{}'
FROM generate_series(1, 50) t;

-- The largest topic has a seventh of the documents, and the smallest a hundredth.
INSERT INTO _documents (doc_id, doc_time, text_hash, vertex, topic_id, score, fit, weights)
SELECT id, now() - random() ^ 1.5 * interval '3652 days', id, id, 1 + floor(50 * random() ^ 2),
       random(), random(), array_fill(0.1::real, '{50}')
FROM generate_series(1, :documents) id;

INSERT INTO _topic_days
SELECT topic_id, (doc_time AT TIME ZONE 'UTC')::date, count(*) FROM _documents GROUP BY 1, 2;

-- Two clusters for five documents. Half are single documents, and a few have thousands.
INSERT INTO _clusters (cluster_id, center_id, label, top_terms, doc_count, first_seen, last_seen)
SELECT doc_id, doc_id, format('cluster %s, its second term, a third', doc_id),
       ARRAY(SELECT 'term' || (doc_id + r) FROM generate_series(1, 10) r),
       least(floor(1 / (random() + 1e-9) ^ 0.9), 5000), doc_time, doc_time + interval '9 days'
FROM _documents WHERE doc_id % 5 < 2;

INSERT INTO _members (cluster_id, similarity, vertex)
SELECT cluster_id, 0.5, 1 + (center_id + member) % :documents
FROM _clusters, generate_series(1, least(doc_count, 8)) member;

UPDATE _model SET doc_count = :documents, cluster_count = (SELECT count(*) FROM _clusters);

ALTER TABLE docs DISABLE TRIGGER ALL;
INSERT INTO docs SELECT doc_id, repeat(md5(doc_id::text), 12), doc_time FROM _documents;
VACUUM ANALYZE;
CHECKPOINT;
