"""Matrices that are too large, and work that is stopped."""

import pytest
from psycopg import errors

from matrices import scalar
from watching import assert_stops

ROWS = "(SELECT generate_series(1, 2000000000)) AS rows (n)"
# None ends by itself. In the last four, even a single call takes the CPU many seconds.
LONG_WORK = [
    f"SELECT csr_agg(n, repeat('one two ', 100000)) FROM {ROWS}",
    f"SELECT csr_agg(n, array_fill('one'::text, '{{100000}}')) FROM {ROWS}",
    f"SELECT csr_agg_cells(1, 'one', 0 * n) FROM {ROWS}",
    f"SELECT csr_merge(csr_prune(csr_tfidf(m, n > 1), 1, 1e-9)) FROM given, {ROWS}",
    f"SELECT count(*) FROM given, {ROWS}, csr_similar_pairs(m, 1 - 1e-4 / n)",
    f"SELECT count(*) FROM given, {ROWS}, dclustr(m, 1 - 1e-4 / n)",
    "SELECT count(*) FROM given, nmf(m, 3, 'hals', 2000000000, 0)",
    "SELECT count(*) FROM given, nmf(m, 3, 'mu', 2000000000, 0)",
]
PATIENCE = 0.15


@pytest.mark.parametrize("stopper", ["cancel", "statement_timeout"])
def test_work_stops_within_a_second(db, stopper):
    db.execute("""SET jit = off; SELECT setseed(0);
        CREATE UNLOGGED TABLE given AS SELECT csr_agg_cells(n / 6, 't' || n % 6, random()) AS m
        FROM generate_series(1, 1200000) AS n""")
    for query in LONG_WORK:
        assert_stops(db, query, stopper, PATIENCE)


def test_a_matrix_over_a_gigabyte_is_refused(db):
    """Long terms get there sooner than 135 million cells."""
    db.execute("SET textmine.memory_limit = '2GB'")
    with pytest.raises(
        errors.ProgramLimitExceeded, match=r"(?s)stored form.*1026 MB.*create_model"
    ):
        db.execute("""SELECT csr_agg_cells(n, n || repeat(repeat('x', 1024), 1024), 1)
                      FROM generate_series(1, 1025) AS n""")
    assert scalar(db, "SELECT csr_agg(1, 'still here')") == 'v1 {"here","still"} {1:{0:1,1:1}}'


def test_a_text_form_over_a_gigabyte_is_refused(db):
    """Each quote takes two bytes as text."""
    db.execute("SET textmine.memory_limit = '2GB'")
    with pytest.raises(errors.ProgramLimitExceeded, match="text form"):
        db.execute("""SELECT csr_agg_cells(1, repeat(repeat('"', 1 << 20), 512), 1)""")


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT csr_agg_cells(n, 'one', 1) FROM {ROWS}",
        f"SELECT csr_agg(n, 'word' || n) FROM {ROWS}",
        "SELECT count(*) FROM given, csr_similar_pairs(m, 0.1)",
        "SELECT count(*) FROM given, dclustr(m, 0.1, NULL)",
        "SELECT count(*) FROM given, nmf(m, 1000)",
    ],
)
def test_work_beyond_the_memory_limit_is_refused(db, query):
    db.execute("""CREATE TABLE given AS
        SELECT csr_agg(n, ARRAY['all', n::text]) AS m FROM generate_series(1, 3000) AS n""")
    db.execute("SET textmine.memory_limit = '8MB'")
    with pytest.raises(errors.ConfigurationLimitExceeded, match="memory_limit"):
        db.execute(query)
    assert scalar(db, "SELECT count(*) FROM given, csr_terms(m)") == 3001
