"""The demo. It needs only Python's standard library and psql."""
