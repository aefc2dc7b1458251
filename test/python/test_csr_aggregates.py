"""The aggregates against Python's own counting, under every plan."""

import math
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from matrices import fetch_matrix, scalar, store_texts

PARALLEL = """SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
    SET min_parallel_table_scan_size = 0; SET max_parallel_workers_per_gather = 3;"""
SERIAL = "SET max_parallel_workers_per_gather = 0;"
# Settings, and a step that the plan must then have.
PLANS = {
    "sorted": (SERIAL + "SET enable_hashagg = off", "GroupAggregate"),
    "hashed": (SERIAL + "SET enable_sort = off; SET work_mem = '1GB'", "HashAggregate"),
    "spilled": (SERIAL + "SET enable_sort = off; SET work_mem = '64kB'", "HashAggregate"),
    "parallel": (PARALLEL, "Partial"),
    "partitionwise": (SERIAL + "SET enable_partitionwise_aggregate = on", ""),
}
AGGREGATES = [
    "csr_agg(id, body)",
    "csr_agg(id, body, language)",
    "csr_agg(id, string_to_array(body, ' '))",
    "csr_agg_cells(id, left(body, 2), value)",
    "csr_merge(m)",
]


def cells_of(db, expression):
    rows = db.execute(f"SELECT * FROM csr_cells((SELECT {expression}))", binary=True)
    return {(doc_id, term): value for doc_id, term, value in rows}


@pytest.fixture
def facts(db):
    """Repeated ids with fractions of all sizes, in three partitions."""
    seeded = random.Random(1)
    words = ["the", "running", "runs", "книги", "книга", "и", *(f"w{i}" for i in range(300))]
    db.execute("""CREATE TABLE facts (part int, small int, large int, id bigint, body text,
        language text, value float8, m csr_matrix) PARTITION BY LIST (part)""")
    for part in range(3):
        db.execute(f"CREATE TABLE facts_{part} PARTITION OF facts FOR VALUES IN ({part})")
    with db.cursor().copy("COPY facts FROM STDIN") as copy:
        for number in range(12000):
            doc_id = seeded.randrange(-20, 20) * 2**40
            body = " ".join(seeded.choices(words, k=seeded.randrange(12)))
            language = seeded.choice(["simple", "english", "russian"])
            value = seeded.random() * 10 ** seeded.randrange(-9, 9)
            matrix = f'v1 {{"{body[:1]}"}} {{{doc_id}:{{0:{value}}}}}'
            groups = (seeded.randrange(3), seeded.randrange(3000), number % 4)
            copy.write_row((*groups, doc_id, body, language, value, matrix))
    db.execute("ANALYZE facts")


@pytest.mark.parametrize("group", ["small", "large"])
def test_neither_plan_nor_row_order_changes_a_bit(db, facts, group):
    def query(order=""):
        calls = ", ".join(f"md5(csr_matrix_send({call[:-1]}{order}))) " for call in AGGREGATES)
        return f"SELECT {group}, {calls} FROM facts GROUP BY 1"

    expected = sorted(db.execute(query(" ORDER BY md5(value::text)")))
    for name, (settings, step) in PLANS.items():
        db.execute("RESET ALL;" + settings)
        if group == "large":
            assert step in str(db.execute("EXPLAIN " + query()).fetchall()), name
        assert sorted(db.execute(query())) == expected, name


@pytest.mark.parametrize("call", AGGREGATES)
def test_partial_aggregates_of_partitions_combine(db, facts, call):
    db.execute(SERIAL)
    query = f"SELECT {call} FROM facts"
    expected = scalar(db, query)
    db.execute(PARALLEL + "SET enable_partitionwise_aggregate = on")
    assert str(db.execute("EXPLAIN " + query).fetchall()).count("Partial Aggregate") == 3
    assert scalar(db, query) == expected


def test_repeated_cells_are_rounded_once(db, facts):
    values = defaultdict(list)
    for doc_id, body, value in db.execute("SELECT id, body, value FROM facts"):
        values[doc_id, body[:2]].append(np.float32(value))
    expected = {cell: np.float32(math.fsum(parts)) for cell, parts in values.items()}
    assert cells_of(db, "csr_agg_cells(id, left(body, 2), value) FROM facts") == expected


def test_each_row_is_read_in_its_own_language(db, facts):
    rows = db.execute("SELECT id, text_terms(body, language) FROM facts")
    expected = Counter((doc_id, term) for doc_id, terms in rows for term in terms)
    assert cells_of(db, "csr_agg(id, body, language) FROM facts") == expected


def test_merged_parts_equal_the_whole(db, facts):
    assert scalar(
        db,
        """SELECT csr_merge(m) = (SELECT csr_agg(id, body) FROM facts)
           FROM (SELECT csr_agg(id, body) AS m FROM facts GROUP BY small) AS parts""",
    )


@pytest.mark.parametrize(
    ("name", "language"), [("reuters", "english"), ("ru", "russian"), ("udhr", "simple")]
)
def test_counts_of_real_texts(db, corpus, name, language):
    store_texts(db, [row["body"] for row in corpus(name)[::10]])
    rows = db.execute("SELECT id, text_terms(body, %s) FROM docs", [language]).fetchall()
    expected = Counter((doc_id, term) for doc_id, terms in rows for term in terms)
    call = f"csr_agg(id, body, '{language}') FROM docs"
    assert cells_of(db, call) == expected
    matrix = fetch_matrix(db, call)
    assert matrix.doc_ids == list(range(len(rows)))
    assert matrix.terms == sorted({term for _, term in expected}, key=str.encode)
    assert matrix.cells.has_canonical_format


def test_threads_and_batches_change_nothing(db):
    db.execute(SERIAL)
    db.execute("""CREATE TABLE docs AS SELECT n % 5000 AS id,
        (SELECT string_agg('w' || (n * i) % 9973, repeat(' ', 20)) FROM generate_series(1, 100) i)
            AS body FROM generate_series(1, 8000) AS n""")
    db.execute("SET textmine.threads = 1")
    db.execute("CREATE TABLE given AS SELECT csr_agg(id, text_terms(body)) AS m FROM docs")
    db.execute("SET textmine.threads = 4; SET textmine.memory_limit = '128MB'")
    assert scalar(db, "SELECT csr_agg(id, body) = (TABLE given) FROM docs")


def test_a_group_that_comes_after_several_batches_has_its_own_terms(db):
    db.execute(SERIAL + "SET enable_sort = off; SET textmine.memory_limit = '16MB'")
    db.execute("""CREATE TABLE docs AS SELECT n AS id, n > 3000 AND n % 2 = 0 AS is_late,
        format('Shared shared w%s%s', n, repeat(' ', 500)) AS body
        FROM generate_series(1, 5000) AS n""")
    query = """SELECT csr_agg(id, body) = csr_agg(id, ARRAY['shared', 'shared', 'w' || id])
        FROM docs GROUP BY is_late"""
    assert "HashAggregate" in str(db.execute("EXPLAIN " + query).fetchall())
    assert db.execute(query).fetchall() == [(True,), (True,)]


def test_rows_of_every_length_and_spread_are_put_in_order(db):
    seeded = random.Random(7)
    cells = {}
    for doc_id, length in enumerate([20000, 1, 2, 32, 33, 384, 385, 4096, 4097]):
        for crowded, columns in enumerate([seeded.sample(range(20000), length), range(length)]):
            for column in seeded.sample(columns, length):
                cells[2 * doc_id + crowded, f"a long prefix {column:05}"] = column + doc_id + 1
    db.execute("CREATE TABLE given (id bigint, term text, value float8)")
    with db.cursor().copy("COPY given FROM STDIN") as copy:
        for cell, value in cells.items():
            copy.write_row((*cell, value))
    found = cells_of(db, "csr_agg_cells(id, term, value) FROM given")
    assert list(found.items()) == sorted(cells.items())
