CREATE TEMP TABLE example AS SELECT
    'v1 {"all","ant","bee","cow","none","rare"}
        {1:{0:1,1:3},2:{0:1,1:1,2:2},3:{0:1,2:2,3:1},4:{0:2,3:1,5:9},5:{}}'::csr_matrix AS m,
    'v1 {} {}'::csr_matrix AS empty,
    'v1 {"a"} {1:{},2:{}}'::csr_matrix AS zeros;

SELECT (csr_shape(m)).* FROM example;
SELECT (csr_cells(m)).* FROM example;
SELECT (csr_terms(m)).* FROM example;
SELECT (csr_arrays(m)).* FROM example;
SELECT csr_shape(empty), csr_arrays(empty), csr_arrays(zeros), csr_terms(zeros) FROM example;

-- Pruning keeps every document. Of "ant" and "bee", which tie, the first stays.
SELECT csr_prune(m) FROM example;
SELECT csr_prune(m, max_terms => 1) FROM example;
SELECT csr_prune(m, 1, 1, 2) FROM example;
SELECT csr_prune(m, 0, 1) = m AS unchanged, csr_prune(m, 5) AS no_terms, csr_prune(empty) FROM example;
SELECT csr_prune(m, -1) FROM example;
SELECT csr_prune(m, NULL) FROM example;
SELECT csr_prune(m, max_share => 50) FROM example;
SELECT csr_prune(m, max_terms => 0) FROM example;

-- ln 2 = 0.693, ln 1.5 + 1 = 1.405 and ln 3 + 1 = 2.099
SELECT sublinear, smooth, unit_length, array_agg(round(value::numeric, 3)) AS "values"
FROM (VALUES (false, true, true), (false, true, false), (true, true, false), (false, false, false))
         AS options (sublinear, smooth, unit_length),
     csr_cells(csr_tfidf('v1 {"a","b"} {1:{0:3,1:1},2:{0:1}}', sublinear, smooth, unit_length))
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
SELECT csr_tfidf(empty), csr_tfidf(zeros, smooth => false) FROM example;
SELECT csr_tfidf('v1 {"a"} {1:{0:3e38},2:{}}', unit_length => false);

-- A NULL or empty matrix gives NULL or no rows.
SELECT csr_prune(NULL) IS NULL AS prune, csr_tfidf(NULL) IS NULL AS tfidf,
       csr_shape(NULL) IS NULL AS shape, csr_arrays(NULL) IS NULL AS arrays,
       (SELECT count(*) FROM csr_terms(NULL)) AS terms, (SELECT count(*) FROM nmf(NULL, 1)) AS nmf;
SELECT (SELECT count(*) FROM csr_cells(nothing)) AS cells,
       (SELECT count(*) FROM csr_similar_pairs(nothing, 0.5)) AS pairs,
       (SELECT count(*) FROM dclustr(nothing, 0.5)) AS members
FROM example, unnest(ARRAY[NULL, empty, zeros]) AS nothing;
