-- A model's views. The search path is its schema. A migration runs this over the old views, and
-- what users have built on those survives only if columns are added at the end.

CREATE OR REPLACE VIEW _named_topics AS
SELECT t.topic_id, coalesce(l.custom_label, t.label) AS label, l.custom_label, t.top_terms,
       t.coherence, t.weight_index, t.theme_id
FROM _topics t LEFT JOIN _topic_labels l USING (topic_id);

CREATE OR REPLACE VIEW documents AS
SELECT d.doc_id, d.doc_time, d.topic_id, t.label, d.score, d.fit, t.theme_id, v.story_id,
       g.group_id COLLATE "default", p.class, p.predicted_class, p.confidence
FROM _documents d
LEFT JOIN _predictions p ON p.doc_id = d.doc_id
LEFT JOIN _named_topics t USING (topic_id)
LEFT JOIN _vertices v USING (vertex)
LEFT JOIN _groups g USING (group_number);

CREATE OR REPLACE VIEW classes AS
SELECT class COLLATE "default", doc_count, precision, recall FROM _classes WHERE doc_count > 0;

CREATE OR REPLACE VIEW errors AS SELECT doc_id, error, failed_at FROM _errors;

CREATE OR REPLACE VIEW topics AS
SELECT t.topic_id, t.label, t.custom_label, t.top_terms,
       coalesce(c.doc_count, 0) AS doc_count, coalesce(c.share, 0) AS share,
       t.coherence, t.weight_index, t.theme_id, coalesce(c.coverage, 0) AS coverage
FROM _named_topics t
LEFT JOIN (SELECT topic_id, sum(doc_count)::bigint AS doc_count,
                  (sum(doc_count) / nullif(sum(sum(doc_count)) OVER (), 0))::float8 AS share,
                  (sum(covered_count) / nullif(sum(doc_count), 0))::float8 AS coverage
           FROM _topic_days WHERE topic_id > 0 GROUP BY topic_id) c USING (topic_id);

CREATE OR REPLACE VIEW themes AS
SELECT t.theme_id, coalesce(l.custom_label, t.label) AS label, l.custom_label, t.top_terms,
       coalesce(c.doc_count, 0) AS doc_count, coalesce(c.share, 0) AS share
FROM _themes t
LEFT JOIN _theme_labels l USING (theme_id)
LEFT JOIN (SELECT theme_id, sum(doc_count)::bigint AS doc_count,
                  (sum(doc_count) / nullif(sum(sum(doc_count)) OVER (), 0))::float8 AS share
           FROM _topic_days JOIN _topics USING (topic_id) GROUP BY theme_id) c USING (theme_id);

CREATE OR REPLACE VIEW topic_terms AS
SELECT t.topic_id, r.rank::int, r.term, r.weight
FROM _topics t, unnest(t.terms, t.weights) WITH ORDINALITY r (term, weight, rank);

CREATE OR REPLACE VIEW doc_topics AS
SELECT d.doc_id, t.topic_id, s.rank, s.weight, s.score
FROM _documents d
CROSS JOIN LATERAL (
    SELECT weight_index, score, row_number() OVER best::int AS rank,
           (score / sum(score::float8) OVER ())::real AS weight
    FROM unnest(d.weights) WITH ORDINALITY w (score, weight_index)
    WHERE score > 0
    WINDOW best AS (ORDER BY score DESC, weight_index)) s
JOIN _topics t USING (weight_index);

-- Gaps of over a year get no zeros, so that one stray date does not add centuries of them.
-- The planner expects 1,000 rows of a bare series, and would spend seconds on compiling.
CREATE OR REPLACE VIEW topic_trends AS
WITH totals AS (
    SELECT day, sum(doc_count)::bigint AS total_docs, lead(day) OVER (ORDER BY day) - day AS gap
    FROM _topic_days WHERE isfinite(day) AND doc_count > 0 GROUP BY day),
days AS (
    SELECT day, total_docs FROM totals
    UNION ALL
    SELECT day + unnest(ARRAY(SELECT generate_series(1, gap - 1))), 0
    FROM totals WHERE gap BETWEEN 2 AND 366)
SELECT day, topic_id, t.label, coalesce(c.doc_count, 0) AS doc_count, days.total_docs
FROM days
CROSS JOIN _named_topics t
LEFT JOIN _topic_days c USING (day, topic_id);

CREATE OR REPLACE VIEW w AS
SELECT d.doc_id,
       coalesce(array_replace(d.weights, NULL, 0::real), array_fill(0::real, ARRAY[t.count])) AS weights
FROM _documents d, (SELECT count(*)::int FROM _topics) t
WHERE t.count > 0;

CREATE OR REPLACE VIEW h AS SELECT spelling AS term, weights FROM _h;

CREATE OR REPLACE VIEW clusters AS
SELECT c.cluster_id, coalesce(l.custom_label, c.label) AS label, l.custom_label,
       coalesce(string_to_array(c.top_lines, E'\n'), c.top_terms) AS top_terms,
       c.center_id, c.doc_count, c.first_seen, c.last_seen, c.created_at, v.story_id,
       g.group_id COLLATE "default"
FROM _clusters c
LEFT JOIN _cluster_labels l USING (cluster_id)
LEFT JOIN _documents d ON d.doc_id = c.center_id
LEFT JOIN _vertices v USING (vertex)
LEFT JOIN _groups g USING (group_number);

CREATE OR REPLACE VIEW stories AS
SELECT s.story_id, coalesce(l.custom_label, s.label) AS label, l.custom_label,
       string_to_array(s.top_lines, E'\n') AS top_terms,
       s.center_id, s.doc_count, s.first_seen, s.last_seen, s.created_at,
       g.group_id COLLATE "default"
FROM _stories s
LEFT JOIN _story_labels l USING (story_id)
LEFT JOIN _documents d ON d.doc_id = s.center_id
LEFT JOIN _groups g USING (group_number);

CREATE OR REPLACE VIEW cluster_members AS
SELECT m.cluster_id, d.doc_id, m.similarity FROM _members m JOIN _documents d USING (vertex);
