-- The text form is canonical, whatever the order and spacing of the input.
SELECT 'v1 {} {}'::csr_matrix;
SELECT ' v1{ "pear", "apple","" }{ 7:{}, -1 : { 1:2, 0:0.5 } } '::csr_matrix;
SELECT 'v1 {"a\"b","c\\d","é, {ü}"} {9223372036854775807:{0:1e-45},-9223372036854775808:{2:3.4028235e38}}'::csr_matrix;
SELECT csr_matrix_send('v1 {"a","b"} {7:{1:0.5}}');

SELECT a = b AS equal, a <> b AS different
FROM (VALUES ('v1 {"a","b"} {1:{0:1}}'::csr_matrix)) AS one (a),
     (VALUES ('v1 {"b","a"} {1:{1:1}}'::csr_matrix), ('v1 {"a","b"} {1:{0:2}}'),
             ('v1 {"a","b"} {2:{0:1}}'), ('v1 {"a"} {1:{0:1}}'), (NULL)) AS other (b);

-- Malformed values
SELECT 'v1 {"a"} {1:{1:1}}'::text::csr_matrix;
CREATE FUNCTION pg_temp.complaint(literal text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    RETURN literal::csr_matrix;
EXCEPTION WHEN invalid_text_representation THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN detail;
END $$;
SELECT literal, pg_temp.complaint(literal) FROM unnest(ARRAY[
    '', 'v2 {} {}', 'v1 {}', 'v1 {} {} x', 'v1 {a} {}', 'v1 {"a', 'v1 {"a\', 'v1 {"a",} {}',
    'v1 {"a","a"} {}', 'v1 {} {1:{},1:{}}', 'v1 {} {1:{},2:{},1:{}}',
    'v1 {} {9223372036854775808:{}}', 'v1 {"a"} {1:{0:1,0:1}}', 'v1 {"a"} {1:{-1:1}}',
    'v1 {"a"} {1:{0:}}', 'v1 {"a"} {1:{0:0}}', 'v1 {"a"} {1:{0:-1}}', 'v1 {"a"} {1:{0:NaN}}',
    'v1 {"a"} {1:{0:Infinity}}', 'v1 {"a"} {1:{0:1e39}}']) AS literal;

-- Small and large values come back from a table as they were, and are not compressed.
CREATE TEMP VIEW built AS
SELECT size, csr_agg_cells(id, 'term' || id % 7, 1) AS m
FROM (VALUES (1), (5000)) AS sizes (size), generate_series(1, size) AS id
GROUP BY size;
CREATE TEMP TABLE stored AS TABLE built;
SELECT size, stored.m = built.m AS same, pg_column_compression(stored.m), (csr_shape(stored.m)).*
FROM stored JOIN built USING (size) ORDER BY size;
