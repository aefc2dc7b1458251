-- The aggregates that make a csr_matrix. Texts are read in batches, so any step after the first
-- may call a dictionary and is stable.

CREATE FUNCTION csr_agg_add_text(internal, bigint, text) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE COST 200;
CREATE FUNCTION csr_agg_add_text(internal, bigint, text, text) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE COST 200;
CREATE FUNCTION csr_agg_add_terms(internal, bigint, text[]) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 200;
CREATE FUNCTION csr_agg_add_cell(internal, bigint, text, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5;
CREATE FUNCTION csr_agg_add_matrix(internal, csr_matrix) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
CREATE FUNCTION csr_agg_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
CREATE FUNCTION csr_agg_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 100;
CREATE FUNCTION csr_agg_deserialize(bytea, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION csr_agg_final(internal) RETURNS csr_matrix
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 100;

-- A state's memory is not PostgreSQL's, so a hash aggregate cannot see it grow. SSPACE makes the
-- planner sort instead when there are many groups.
CREATE AGGREGATE csr_agg(doc_id bigint, body text) (
    SFUNC = csr_agg_add_text, STYPE = internal, SSPACE = 16384, FINALFUNC = csr_agg_final,
    COMBINEFUNC = csr_agg_combine, SERIALFUNC = csr_agg_serialize,
    DESERIALFUNC = csr_agg_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE csr_agg(bigint, text) IS 'term counts of texts';

CREATE AGGREGATE csr_agg(doc_id bigint, body text, language text) (
    SFUNC = csr_agg_add_text, STYPE = internal, SSPACE = 16384, FINALFUNC = csr_agg_final,
    COMBINEFUNC = csr_agg_combine, SERIALFUNC = csr_agg_serialize,
    DESERIALFUNC = csr_agg_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE csr_agg(bigint, text, text) IS
    'term counts of texts, read by a text search configuration';

CREATE AGGREGATE csr_agg(doc_id bigint, terms text[]) (
    SFUNC = csr_agg_add_terms, STYPE = internal, SSPACE = 16384, FINALFUNC = csr_agg_final,
    COMBINEFUNC = csr_agg_combine, SERIALFUNC = csr_agg_serialize,
    DESERIALFUNC = csr_agg_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE csr_agg(bigint, text[]) IS 'counts of terms, taken as they are';

CREATE AGGREGATE csr_agg_cells(doc_id bigint, term text, value float8) (
    SFUNC = csr_agg_add_cell, STYPE = internal, SSPACE = 16384, FINALFUNC = csr_agg_final,
    COMBINEFUNC = csr_agg_combine, SERIALFUNC = csr_agg_serialize,
    DESERIALFUNC = csr_agg_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE csr_agg_cells(bigint, text, float8) IS 'matrix of single cells';

CREATE AGGREGATE csr_merge(csr_matrix) (
    SFUNC = csr_agg_add_matrix, STYPE = internal, SSPACE = 16384, FINALFUNC = csr_agg_final,
    COMBINEFUNC = csr_agg_combine, SERIALFUNC = csr_agg_serialize,
    DESERIALFUNC = csr_agg_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE csr_merge(csr_matrix) IS 'sum of matrices, by document id and term';

