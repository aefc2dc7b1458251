CREATE FUNCTION text_terms(body text, language text DEFAULT 'simple') RETURNS text[]
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION text_terms(text, text) IS 'the terms that a matrix would count, in order';

CREATE FUNCTION gpu_tokenize(body text) RETURNS SETOF text
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION gpu_tokenize(text) IS
    'tokens as written, in order, without punctuation and symbols';

CREATE FUNCTION gpu_tokens(body text)
    RETURNS TABLE (ordinal int, start int, length int, token text, kind text, script text)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION gpu_tokens(text) IS 'every token with its place, kind and script';

CREATE FUNCTION gpu_tokenize_query(query text) RETURNS TABLE (doc_id bigint, tokens text[])
    AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION gpu_tokenize_query(text) IS
    'the tokens of each row of a query that gives an id and a text, found in batches';

