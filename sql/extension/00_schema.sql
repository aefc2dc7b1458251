\echo Use "CREATE EXTENSION pg_textmine" to load this file. \quit

CREATE SCHEMA textmine;
GRANT USAGE ON SCHEMA textmine TO PUBLIC;

