"""The parts of `make bench-live` in which old documents are deleted."""

import time

from bench import markdown, server
from bench.feed import Feed, is_drained
from bench.markdown import duration, figure
from bench.server import Connection, fetch_value, seconds_of

ROUNDS = 120
SHOWN_ROUNDS = (0, 15, 30, 60, 90, 120)
ROUNDS_PER_WINDOW = 20
ROUNDS_PER_VACUUM = 3
DELETED_LINES = 100

# The value that tells the lines apart, as an expression of their number i.
TEMPLATE = "'connection reset by peer while reading the response header for request ' || {}"
MORE_TEXT = "'from upstream gateway cluster, retry scheduled, client session closed, ' || "
WORD = "'user' || translate(i::text, '0123456789', 'bcdfghjklm')"
VALUES = {
    "A long number": "(1000000 + i)",
    "A short number": "i",
    "A name with digits, after more text": MORE_TEXT + "'srv-' || i",
    "A word": WORD,
    "A word that every tenth lacks": f"CASE WHEN mod(i, 10) = 1 THEN '' ELSE {WORD} END",
    "A word, after more text": MORE_TEXT + WORD,
}


def documents_needed(window: int) -> int:
    return window + window // ROUNDS_PER_WINDOW * ROUNDS


def measure_window(db: Connection, window: int) -> None:
    """VACUUM stands in for autovacuum, for which the rounds would be too quick."""
    feed = Feed(db)
    feed.insert(window)
    db.execute("CALL textmine.create_model('bench', 'docs', 'body', topics => 20)")
    sizes = [server.model_megabytes(db)]
    for done in range(1, ROUNDS + 1):
        with db.transaction():
            feed.insert(window // ROUNDS_PER_WINDOW)
            db.execute("DELETE FROM docs WHERE id < %s", [feed.count - window])
        start = time.perf_counter()
        while not is_drained(db, start):
            time.sleep(0.02)
        if done % ROUNDS_PER_VACUUM == 0:
            db.execute("VACUUM (TRUNCATE false)")
        sizes.append(server.model_megabytes(db))
    markdown.print_header(f"A window of {window:,}, after rounds", *map(str, SHOWN_ROUNDS))
    markdown.print_row("MB on disk", *(figure(sizes[done]) for done in SHOWN_ROUNDS))
    server.drop_model(db)


def time_and_wal(db: Connection, statement: str) -> tuple[float, float]:
    position = fetch_value(db, "SELECT pg_current_wal_insert_lsn()")
    seconds = seconds_of(db.execute, statement)
    return seconds, float(fetch_value(db, "SELECT pg_current_wal_insert_lsn() - %s", position))


def measure_templated(db: Connection, lines: int) -> None:
    titles = "Build", "WAL", f"Deleting the oldest {DELETED_LINES}", "WAL", "Share of the build"
    markdown.print_header(f"{lines:,} lines that differ in", *titles)
    for name, value in VALUES.items():
        server.create_table(db, "docs")
        line = TEMPLATE.format(value)
        db.execute(f"INSERT INTO docs SELECT i, {line} FROM generate_series(1, {lines}) i")
        create = "CALL textmine.create_model('bench', 'docs', 'body', maintenance => 'manual')"
        build = time_and_wal(db, create)
        db.execute("DELETE FROM docs WHERE id <= %s", [DELETED_LINES])
        update = time_and_wal(db, "CALL textmine.update_model('bench')")
        costs = [(duration(seconds), f"{figure(wal / 1e6)} MB") for seconds, wal in (build, update)]
        markdown.print_row(name, *costs[0], *costs[1], f"{update[0] / build[0]:.1%}")
        server.drop_model(db)
