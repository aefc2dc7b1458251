-- Three themes with no word in common. 1 and 2 are the same, 10 has only stop words, 11 no text.
CREATE TABLE posts (id int PRIMARY KEY, title text, body text, posted date);
INSERT INTO posts VALUES
    (1, 'Oil', 'crude barrel prices', '2024-03-01'), (2, 'OIL', 'Crude barrel prices!', '2024-03-01'),
    (3, 'Oil', 'crude barrel tanker', '2024-03-02'), (4, 'Oil', 'refinery pipeline leak', '2024-03-04'),
    (5, 'Hockey', 'goalie puck rink', '2024-03-01'), (6, 'Hockey', 'goalie puck playoffs', '2024-03-04'),
    (7, 'Hockey', 'goalie puck coach', NULL), (8, 'Bread', 'flour yeast oven', '2024-03-02'),
    (9, 'Bread', 'flour yeast dough', '2024-03-02'), (10, 'The', 'and of it', '2024-03-02'),
    (11, NULL, NULL, NULL);
CALL textmine.create_model('built', 'posts', 'title, body', time_column => 'posted', topics => 3,
                           language => 'english', maintenance => 'manual');

SELECT model, source, doc_count, pending, topics, clusters, threshold, language, maintenance,
       built_at <= updated_at AS is_dated, activity, progress, last_error
FROM textmine.models;

CREATE VIEW themes AS
SELECT topic_id, (SELECT min(title) FROM built.documents d JOIN posts ON id = doc_id
                  WHERE d.topic_id = t.topic_id AND id <> 2) AS theme FROM built.topics t;
SELECT theme, doc_count, round(share::numeric, 3) AS share, coherence BETWEEN -1 AND 1 AS is_npmi,
       top_terms[1:3] @> ARRAY[lower(theme)] AS names_it, custom_label
FROM built.topics JOIN themes USING (topic_id) ORDER BY 1;
SELECT doc_id, (doc_time AT TIME ZONE 'UTC')::text AS utc, theme, fit BETWEEN 0 AND 1 AS has_fit
FROM built.documents LEFT JOIN themes USING (topic_id) ORDER BY 1;
SELECT to_char(day, 'YYYY-MM-DD') AS day, theme, doc_count, total_docs
FROM built.topic_trends JOIN themes USING (topic_id) ORDER BY 1, 2;
SELECT center_id, doc_count, array_agg(doc_id ORDER BY doc_id) AS members, top_terms[1:3],
       to_char(first_seen AT TIME ZONE 'UTC', 'DD') AS first, to_char(last_seen AT TIME ZONE 'UTC', 'DD') AS last
FROM built.clusters JOIN built.cluster_members USING (cluster_id) GROUP BY 1, 2, 4, 5, 6 ORDER BY 1;

-- The long forms agree with the arrays
SELECT count(DISTINCT doc_id), bool_and(score = weights[weight_index]) AS from_w
FROM built.doc_topics JOIN built.topics USING (topic_id) JOIN built.w USING (doc_id);
SELECT bool_and(abs(total - 1) < 1e-6) AS shares_add_up
FROM (SELECT sum(weight) AS total FROM built.doc_topics GROUP BY doc_id) sums;
SELECT bool_and(weight = weights[weight_index]) AS from_h
FROM built.topic_terms JOIN built.topics USING (topic_id) JOIN built.h USING (term);
SELECT weights FROM built.w WHERE doc_id = 11;

-- Any text
SELECT theme, rank, round(weight) FROM textmine.topics_of('built', 'A puck, zamboni') JOIN themes USING (topic_id)
WHERE weight > 0.01;
SELECT count(*) FROM textmine.topics_of('built', 'zamboni');
SELECT * FROM textmine.similar_to('built', 'oil crude barrel price', 2);
SELECT count(*) FROM textmine.similar_to('built', 'oil');
SELECT count(*) FROM textmine.similar_to('built', '');
SELECT * FROM csr_shape(textmine.model_matrix('built'));

-- Labels
UPDATE built.topics SET custom_label = 'Baking' WHERE 'flour' = ANY (top_terms[1:3]) RETURNING label, custom_label;
UPDATE built.clusters SET custom_label = 'Loaves' WHERE center_id = 8 RETURNING label, custom_label;
UPDATE built.topics SET label = 'Baking';
CALL textmine.rebuild_model('built');
CALL textmine.extract_topics('built', solver => 'mu');
SELECT d.label, c.label FROM built.documents d, built.clusters c WHERE doc_id = 8 AND center_id = 8;
UPDATE built.clusters SET custom_label = ' ' WHERE center_id = 8 RETURNING label, custom_label;

-- Options
CALL textmine.alter_model('built', stop_words => '{Flour, yeast}', threshold => 1, filter => 'id < 10');
SELECT count(*) FILTER (WHERE term IN ('flour', 'yeast')) AS stopped FROM built.h;
CALL textmine.alter_model('built', filter => '', text_columns => 'title', topics => 0);
CALL textmine.alter_model('built', topics => 50, clusters => false);
CALL textmine.alter_model('built', rebuild_ratio => 2);
SELECT topics, clusters, (SELECT count(doc_time) FROM built.documents) AS dated FROM textmine.models;

-- What users have built on a model is not dropped with it
\set VERBOSITY terse
CALL textmine.drop_model('built');
DROP VIEW themes;
CALL textmine.drop_model('built');
CALL textmine.drop_model('built', if_exists => true);
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'posts'::regclass;
\set VERBOSITY default

-- Little or nothing to go on
CALL textmine.create_model('empty', 'posts', 'body', filter => 'false', maintenance => 'manual');
CALL textmine.create_model('stopped', 'posts', 'body', filter => 'id >= 10', maintenance => 'manual');
CALL textmine.create_model('single', 'posts', 'body', filter => 'id = 5', topics => 1, maintenance => 'manual');
SELECT label, doc_count, share, coherence FROM single.topics;
SELECT (SELECT count(*) FROM textmine.topics_of('empty', 'oil')) AS topics,
       (SELECT count(*) FROM textmine.similar_to('stopped', 'oil')) AS similar_ones,
       (SELECT count(*) FROM stopped.topic_trends) AS days, textmine.model_matrix('stopped');
CALL textmine.drop_model('empty');
CALL textmine.drop_model('stopped');
CALL textmine.drop_model('single');
DROP TABLE posts;
