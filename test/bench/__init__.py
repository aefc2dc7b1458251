"""Benchmarks. docs/development.md gives their commands and methods."""
