-- Functions on a csr_matrix.

CREATE FUNCTION csr_prune(
    m csr_matrix, min_docs int DEFAULT 2, max_share float8 DEFAULT 0.5, max_terms int DEFAULT NULL)
    RETURNS csr_matrix
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION csr_prune(csr_matrix, int, float8, int) IS
    'matrix without rare and ubiquitous terms';

CREATE FUNCTION csr_tfidf(
    m csr_matrix, sublinear bool DEFAULT false, smooth bool DEFAULT true,
    unit_length bool DEFAULT true)
    RETURNS csr_matrix
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION csr_tfidf(csr_matrix, bool, bool, bool) IS
    'matrix weighted by inverse document frequency';

CREATE FUNCTION csr_shape(m csr_matrix, OUT docs bigint, OUT terms bigint, OUT cells bigint)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION csr_shape(csr_matrix) IS
    'numbers of documents, terms and cells that are not zero';

CREATE FUNCTION csr_cells(m csr_matrix)
    RETURNS TABLE (doc_id bigint, term text, value real)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10 ROWS 10000;
COMMENT ON FUNCTION csr_cells(csr_matrix) IS 'cells that are not zero';

CREATE FUNCTION csr_terms(m csr_matrix)
    RETURNS TABLE (term text, docs bigint, total float8)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION csr_terms(csr_matrix) IS
    'terms, with their numbers of documents and their sums';

CREATE FUNCTION csr_arrays(
    m csr_matrix, OUT doc_ids bigint[], OUT terms text[], OUT indptr bigint[], OUT indices int[],
    OUT data real[])
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION csr_arrays(csr_matrix) IS 'arrays of a matrix, as SciPy takes them';

CREATE FUNCTION csr_similar_pairs(m csr_matrix, threshold float8)
    RETURNS TABLE (doc_id bigint, other_id bigint, similarity float8)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION csr_similar_pairs(csr_matrix, float8) IS
    'pairs of documents whose cosine reaches the threshold';

CREATE FUNCTION dclustr(m csr_matrix, threshold float8, max_neighbors int DEFAULT 64)
    RETURNS TABLE (center_id bigint, doc_id bigint, similarity float8)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION dclustr(csr_matrix, float8, int) IS 'overlapping clusters of documents';

-- Stable, since its rounding depends on textmine.device.
CREATE FUNCTION nmf(
    m csr_matrix, topics int, solver text DEFAULT 'hals', max_iterations int DEFAULT 200,
    tolerance float8 DEFAULT 1e-4, start_w real[] DEFAULT NULL, start_h real[] DEFAULT NULL)
    RETURNS TABLE (
        factor text, doc_id bigint, term text, weights real[], iterations int, error float8)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION nmf(csr_matrix, int, text, int, float8, real[], real[]) IS
    'non-negative factors: documents by topics, and topics by terms';

