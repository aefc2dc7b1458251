"""A model far larger than its cache gives the same answers, and an update reads little of it."""

import random

import pytest
from psycopg import errors

from matrices import scalar
from models import assert_right_answer, await_worker, insert_rows
from stories import WORKERS
from test_model_upkeep import TABLE, Writer, random_row

SMALL_LIMIT = "4MB"
SIZE = """SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
          WHERE relnamespace = 'm'::regnamespace AND relkind = 'r'"""


def create(db, rows, maintenance="manual", ratio="Infinity"):
    db.execute(TABLE)
    insert_rows(db, rows)
    db.execute(
        """CALL textmine.create_model('m', 'docs', 'body', time_column => 'posted', topics => 5,
           strip => '{}', maintenance => %s, rebuild_ratio => %s)""",
        [maintenance, ratio],
    )


def spread_rows(rng, ids, themes):
    """Those of the first themes are neighbors of what a Writer writes."""
    for doc_id in ids:
        theme = rng.randrange(themes)
        words = (f"w{theme + int(rng.expovariate(0.25))}" for _ in range(rng.randint(3, 9)))
        yield random_row(rng, doc_id, " ".join(words))


@pytest.mark.parametrize("restarts", [False, True])
def test_random_changes_with_a_small_cache(db, connect, restarts):
    rng = random.Random(restarts)
    create(db, spread_rows(rng, range(-20_000, 0), 4_000), "background")
    assert scalar(db, SIZE) > 3 * (4 << 20)
    db.execute(f"ALTER DATABASE {db.info.dbname} SET textmine.memory_limit = '{SMALL_LIMIT}'")
    end_workers = f"SELECT pg_terminate_backend(pid, 30000) FROM ({WORKERS}) w"
    db.execute(end_workers)
    writer = Writer(connect(), 2)
    for step in range(1, 25):
        writer.transact()
        writer.upsert(spread_rows(rng, rng.sample(range(-20_000, 0), 20), 4_000))
        await_worker(db)
        if restarts:
            db.execute(end_workers)
        if step % 8 == 0:
            assert_right_answer(db)
    assert scalar(db, "SELECT count(*) FROM m.errors") == 0


def test_an_insert_reads_few_rows_however_large_the_model_is(db, connect):
    rng = random.Random(3)
    create(db, spread_rows(rng, range(20_000), 40_000))
    read = """SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
              WHERE schemaname = 'm'"""
    session = connect()
    with session.transaction():
        insert_rows(session, spread_rows(rng, [-1], 40_000))
        session.execute("CALL textmine.update_model('m')")
        assert 10 < scalar(session, read) < 1_000
    assert_right_answer(db)


def test_a_build_stores_each_story_s_vertices_together(db):
    create(db, spread_rows(random.Random(5), range(3_000), 3_000))
    stories = """SELECT count(*), max(vertex) - min(vertex) + 1 FROM m._vertices
                 GROUP BY story_id HAVING count(*) > 1"""
    sizes, spans = zip(*db.execute(stories), strict=True)
    assert len(sizes) > 50 and spans == sizes


@pytest.mark.parametrize("ratio", ["Infinity", "0.5"])
def test_a_rolling_window_stops_growing(db, ratio):
    rng = random.Random(4)
    create(db, spread_rows(rng, range(2_000), 2_000), ratio=ratio)
    sizes = []
    for first in range(2_000, 18_000, 200):
        insert_rows(db, spread_rows(rng, range(first, first + 200), 2_000))
        db.execute("DELETE FROM docs WHERE id < %s", [first - 1_800])
        db.execute("CALL textmine.update_model('m')")
        if first % 400 == 0:
            db.execute("VACUUM (TRUNCATE false, INDEX_CLEANUP on)")
        sizes.append(scalar(db, SIZE))
    assert sizes[-1] < 1.1 * sizes[len(sizes) // 2]
    assert_right_answer(db)


def test_deleting_the_oldest_of_templated_lines_writes_little(db):
    db.execute("""CREATE TABLE docs (id int PRIMARY KEY, body text);
                  INSERT INTO docs SELECT n, 'connection reset by peer in request ' || 1000000 + n
                  FROM generate_series(1, 5000) n""")
    db.execute("CALL textmine.create_model('m', 'docs', 'body', maintenance => 'manual')")
    written = """SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_xact_user_tables
                 WHERE schemaname = 'm'"""
    db.execute("DELETE FROM docs WHERE id <= 10")
    with db.transaction():
        before = scalar(db, written)
        db.execute("CALL textmine.update_model('m')")
        assert scalar(db, written) - before < 100
    assert_right_answer(db)


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM m._records",
        "UPDATE m._records SET records = '\\xff'",
        "UPDATE m._records SET records = records || '\\x00'",
        "DELETE FROM m._neighbors",
        "UPDATE m._neighbors SET edges = '\\x80'",
        "UPDATE m._neighbors SET edges = edges || edges",
        "UPDATE m._vertices SET copies = 0",
        "UPDATE m._vertices SET first_key = ''",
        "UPDATE m._vertices SET marks = '\\x80'",
        "UPDATE m._vertices SET counts = '\\xff'",
        "DELETE FROM m._vertices WHERE vertex % 2 = 0",
    ],
)
def test_damage_is_reported_and_a_rebuild_mends_it(db, connect, damage):
    create(db, spread_rows(random.Random(5), range(300), 50))
    db.execute(damage)
    db.execute("DELETE FROM docs WHERE id < 30")
    with pytest.raises(errors.DataCorrupted):
        connect().execute("CALL textmine.update_model('m')")
    db.execute("CALL textmine.rebuild_model('m')")
    assert_right_answer(db)


@pytest.mark.parametrize("table, column", [("_records", "records"), ("_neighbors", "edges")])
def test_no_stored_byte_can_crash_an_update(db, table, column):
    rng = random.Random(6)
    create(db, spread_rows(rng, range(200), 40))
    db.execute("UPDATE docs SET body = body || ' w3' WHERE id % 7 = 0")
    db.execute("SET statement_timeout = '20s'")
    refused = 0
    for _ in range(150):
        try:
            with db.transaction(force_rollback=True):
                db.execute(
                    f"""UPDATE m.{table}
                        SET {column} = set_byte({column}, %s %% length({column}), %s)
                        WHERE abs(hashtext(ctid::text)) %% 8 = %s""",
                    [rng.randrange(1000), rng.randrange(256), rng.randrange(8)],
                )
                db.execute("CALL textmine.update_model('m')")
        except (errors.InternalError, errors.UniqueViolation):
            refused += 1
    assert refused > 30
    db.execute("CALL textmine.update_model('m')")
    assert_right_answer(db)


def test_deleting_what_hundreds_of_near_copies_list(db):
    db.execute("CREATE TABLE docs (id int PRIMARY KEY, body text)")
    db.execute("""INSERT INTO docs SELECT i, CASE WHEN i % 9 = 0 THEN 'disk full ' ELSE '' END
                    || 'link to peer lost, user' || translate(i::text, '0123456789', 'bcdfghjklm')
                  FROM generate_series(1, 900) i""")
    db.execute("""CALL textmine.create_model('m', 'docs', 'body', weighting => 'tf',
                                             maintenance => 'manual')""")
    db.execute("DELETE FROM docs WHERE id <= 8")
    db.execute("CALL textmine.update_model('m')")
    assert_right_answer(db)


def test_a_large_model_takes_a_backlog_in_large_batches(db):
    db.execute("CREATE TABLE docs (id int PRIMARY KEY, body text)")
    add = "INSERT INTO docs SELECT i, 'printer w' || mod(i, 7) FROM generate_series(%s::int, %s) i"
    db.execute(add, [1, 110_000])
    db.execute(
        "CALL textmine.create_model('m', 'docs', 'body', topics => 0, maintenance => 'manual')"
    )
    db.execute(add, [110_001, 122_000])
    db.execute("CALL textmine.update_model('m')")
    batches = (
        "SELECT count(*) FROM m._documents WHERE doc_id > 110000 GROUP BY xmin::text ORDER BY 1"
    )
    assert db.execute(batches).fetchall() == [(1_000,), (11_000,)]
    assert scalar(db, "SELECT sum(doc_count) FROM m.stories") == 122_000


def test_labels_are_the_same_from_the_whole_vocabulary_as_from_lookups(db):
    rng = random.Random(5)
    db.execute(TABLE)
    insert_rows(db, spread_rows(rng, range(6_000), 6_000))
    for model in "roomy", "tight":
        db.execute(
            """CALL textmine.create_model(%s, 'docs', 'body', topics => 0, strip => '{}',
               maintenance => 'manual', rebuild_ratio => 'Infinity')""",
            [model],
        )
    # Larger clusters keep their names for a while, which depends on the batches.
    names = "SELECT center_id, label, top_lines FROM {}._clusters WHERE vertices < 25 ORDER BY 1"
    before = db.execute(names.format("roomy")).fetchall()
    insert_rows(db, spread_rows(rng, range(6_000, 7_500), 6_000))
    db.execute("CALL textmine.update_model('roomy')")
    db.execute(f"SET textmine.memory_limit = '{SMALL_LIMIT}'")
    db.execute("CALL textmine.update_model('tight')")
    after = db.execute(names.format("roomy")).fetchall()
    assert len(set(after) - set(before)) > 200
    assert db.execute(names.format("tight")).fetchall() == after
