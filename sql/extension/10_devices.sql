CREATE FUNCTION textmine._devices(
    OUT device text, OUT name text, OUT available boolean, OUT reason text,
    OUT requests bigint, OUT bytes bigint)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'textmine_devices'
LANGUAGE C VOLATILE PARALLEL SAFE ROWS 2;

CREATE VIEW textmine.devices AS SELECT * FROM textmine._devices();
GRANT SELECT ON textmine.devices TO PUBLIC;
COMMENT ON VIEW textmine.devices IS 'The CPU and the GPU, and the work that each has done since the server started';

