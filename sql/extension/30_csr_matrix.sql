-- The csr_matrix type.

CREATE TYPE csr_matrix;

CREATE FUNCTION csr_matrix_in(cstring) RETURNS csr_matrix
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
CREATE FUNCTION csr_matrix_out(csr_matrix) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;

-- Stable, since terms travel in the client's encoding.
CREATE FUNCTION csr_matrix_recv(internal) RETURNS csr_matrix
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 1000;
CREATE FUNCTION csr_matrix_send(csr_matrix) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 1000;

-- Stored without compression, which would take longer than building the matrix.
CREATE TYPE csr_matrix (
    INPUT = csr_matrix_in,
    OUTPUT = csr_matrix_out,
    RECEIVE = csr_matrix_recv,
    SEND = csr_matrix_send,
    ALIGNMENT = double,
    STORAGE = external
);
COMMENT ON TYPE csr_matrix IS 'sparse matrix of documents by terms';

CREATE FUNCTION csr_matrix_eq(csr_matrix, csr_matrix) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
CREATE FUNCTION csr_matrix_ne(csr_matrix, csr_matrix) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;

CREATE OPERATOR = (
    LEFTARG = csr_matrix, RIGHTARG = csr_matrix, FUNCTION = csr_matrix_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel
);
COMMENT ON OPERATOR = (csr_matrix, csr_matrix) IS 'same documents, terms and values';

CREATE OPERATOR <> (
    LEFTARG = csr_matrix, RIGHTARG = csr_matrix, FUNCTION = csr_matrix_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR <> (csr_matrix, csr_matrix) IS 'other documents, terms or values';

