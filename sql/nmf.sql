-- Two blocks of rank one, an empty document and an unused term
CREATE TEMP TABLE example AS SELECT
    'v1 {"a","b","c","unused"} {1:{0:1,1:2},2:{0:2,1:4},3:{2:3},4:{}}'::csr_matrix AS m;

-- Factors depend on the rounding of the device. Their product, to one decimal, does not.
CREATE FUNCTION pg_temp.product(m csr_matrix, topics int, solver text)
RETURNS TABLE (doc_id bigint, cells numeric[], error numeric) LANGUAGE sql AS $$
    WITH factors AS (SELECT * FROM nmf(m, topics, solver))
    SELECT w.doc_id,
           array_agg((SELECT round(sum(x::float8 * y)::numeric, 1)
                      FROM unnest(w.weights, h.weights) AS pairs (x, y)) ORDER BY h.term),
           round(min(w.error)::numeric, 1)
    FROM factors AS w, factors AS h
    WHERE w.factor = 'w' AND h.factor = 'h'
    GROUP BY 1 ORDER BY 1
$$;
SELECT product.* FROM example, pg_temp.product(m, 2, 'hals') AS product;
SELECT product.* FROM example, pg_temp.product(m, 2, 'mu') AS product;
SELECT product.* FROM example, pg_temp.product(m, 1, 'hals') AS product;
SELECT product.* FROM example, pg_temp.product(m, 4, 'hals') AS product;

-- Without iterations the start comes back, whether it has two dimensions or one.
SELECT factor, doc_id, term, weights, iterations
FROM example, nmf(m, 2, 'mu', 0, 0, '{{1,2},{3,4},{5,6},{7,8}}', '{1,2,3,4,5,6,7,8}');

-- The largest and smallest values give finite factors.
SELECT solver, value, bool_and(error < 'Infinity' AND 'Infinity' > ALL (weights)) AS finite
FROM unnest('{hals,mu}'::text[]) AS solver, unnest('{3e38,1e-44}'::text[]) AS value,
     nmf(format('v1 {"a","b"} {1:{0:%1$s,1:%1$s},2:{1:%1$s}}', value)::csr_matrix, 1, solver)
GROUP BY 1, 2 ORDER BY 1, 2;

SELECT nmf('v1 {} {}', 1);
SELECT nmf(csr_prune(m, 3), 1) FROM example;
SELECT nmf(m, 5) FROM example;
SELECT nmf(m, 0) FROM example;
SELECT nmf(m, 1001) FROM example;
SELECT nmf(m, NULL) FROM example;
SELECT nmf(m, 1, 'lda') FROM example;
SELECT nmf(m, 1, NULL) FROM example;
SELECT nmf(m, 1, max_iterations => -1) FROM example;
SELECT nmf(m, 1, tolerance => 'NaN') FROM example;
SELECT nmf(m, 1, start_w => '{1,1,1,1}') FROM example;
SELECT nmf(m, 1, start_w => '{1,1,1}', start_h => '{1,1,1,1}') FROM example;
SELECT nmf(m, 1, start_w => '{1,1,1,1}', start_h => '{{1},{1},{1},{1}}') FROM example;
SELECT nmf(m, 1, start_w => '{1,1,1,NULL}', start_h => '{1,1,1,1}') FROM example;
SELECT nmf(m, 1, start_w => '{1,1,1,1}', start_h => '{1,1,1,-1}') FROM example;
SELECT nmf(m, 1, start_w => '{1,1,1,1}', start_h => '{1,1,1,NaN}') FROM example;
