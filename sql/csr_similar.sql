-- 1 and 2 are the same, and 9 is empty. The chain 1 - 3 - 4 has cosines of 0.5, and 5 is alone.
CREATE TEMP TABLE example AS
SELECT csr_agg(id, string_to_array(body, ' ')) AS m FROM (VALUES
    (1, 'ant bee'), (2, 'bee ant'), (3, 'bee cow'), (4, 'cow dog'), (5, 'elk'), (9, '')) AS texts (id, body);

SELECT doc_id, other_id, round(similarity::numeric, 4) FROM example, csr_similar_pairs(m, 0.5) ORDER BY 1, 2;
SELECT pairs.* FROM example, csr_similar_pairs(m, 1) AS pairs;
SELECT count(*) FROM example, csr_similar_pairs(m, 1e-300);

SELECT center_id, doc_id, round(similarity::numeric, 4) FROM example, dclustr(m, 0.5) ORDER BY 1, 2;
SELECT members.* FROM example, dclustr(m, 1, NULL) AS members ORDER BY 1, 2;

-- The largest and smallest values and ids
SELECT * FROM dclustr('v1 {"a","b"} {-9223372036854775808:{0:3e38,1:3e38},9223372036854775807:{0:1e-45,1:1e-45}}', 1)
ORDER BY 2;

SELECT csr_similar_pairs(m, 0) FROM example;
SELECT csr_similar_pairs(m, 1.01) FROM example;
SELECT csr_similar_pairs(m, 'NaN') FROM example;
SELECT csr_similar_pairs(m, NULL) FROM example;
SELECT dclustr(m, -0.5) FROM example;
SELECT dclustr(m, NULL) FROM example;
SELECT dclustr(m, 0.5, 0) FROM example;
