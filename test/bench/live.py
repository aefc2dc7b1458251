"""`make bench-live`: what it costs to keep a model current as documents arrive."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from bench import churn, markdown, server
from bench.feed import Feed, StalledError, is_drained
from bench.markdown import duration, figure
from bench.memory import watch_memory
from bench.server import Connection, fetch_value, seconds_of

PASSAGE_LENGTH = 2000
TRIGGER_ROWS = 20_000
TRIGGER_REPEATS = 5
WARM_UP_INSERTS = 3
ROWS_PER_COMMIT = 100
NEW_WORKERS = 3
SEARCHES = 50
SLICES = 5
SLICE_DOCUMENTS = 10_000
SMALL_MODEL_DOCUMENTS = 200
SMALL_MODEL_PAUSE = 0.02

IS_PLACED = """SELECT EXISTS (SELECT FROM bench.cluster_members WHERE doc_id = %s)
                  AND EXISTS (SELECT FROM bench.doc_topics WHERE doc_id = %s)"""
END_WORKERS = """SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                 WHERE backend_type = 'pg_textmine maintenance'"""
ADD_TO_SMALL_MODEL = """INSERT INTO notes
                        SELECT last + 1, (SELECT body FROM pool WHERE id = last % 1000)
                        FROM (SELECT max(id) FROM notes) n (last) RETURNING id"""


def trigger_cost(db: Connection, statement: str) -> float:
    """A row's time with the model's triggers, less that in a twin table without them."""

    def insert_into(table: str) -> float:
        with db.transaction(force_rollback=True):
            db.execute("SET CONSTRAINTS ALL IMMEDIATE")
            seconds = seconds_of(db.execute, statement.format(table=table, rows=TRIGGER_ROWS))
        db.execute(f"VACUUM {table}")
        return seconds

    runs = [(insert_into("docs"), insert_into("pool")) for _ in range(TRIGGER_REPEATS)]
    with_triggers, without = map(min, zip(*runs, strict=True))
    return float(with_triggers - without) / TRIGGER_ROWS


def time_until_placed(feed: Feed) -> float | None:
    """From sending COMMIT. None for a document that has no terms to be placed by."""
    doc_id = feed.count
    with feed.db.transaction():
        feed.insert(1)
        start = time.perf_counter()
    drained, polls = False, 0
    while not fetch_value(feed.db, IS_PLACED, doc_id, doc_id):
        if drained:
            return None
        time.sleep(0.001)
        polls += 1
        drained = polls % 200 == 0 and is_drained(feed.db, start)
    return time.perf_counter() - start


def documents_a_second(feed: Feed, documents: int) -> float:
    start = time.perf_counter()
    for done in range(0, documents, ROWS_PER_COMMIT):
        feed.insert(min(ROWS_PER_COMMIT, documents - done))
    while not is_drained(feed.db, start):
        time.sleep(0.02)
    return documents / (time.perf_counter() - start)


def measure_questions(feed: Feed) -> None:
    """Texts are ones that the model does not have yet."""
    query = "SELECT body FROM pool WHERE id >= %s ORDER BY id LIMIT %s"
    texts = [body for (body,) in feed.db.execute(query, [feed.count, SEARCHES])]
    keys = list(range(0, feed.count, feed.count // SEARCHES + 1))
    step = max(feed.count // SLICE_DOCUMENTS, 2)
    some = f"ARRAY(SELECT generate_series(%s::int, {feed.count - 1}, {step}))"
    questions: dict[str, tuple[str, list[str] | list[int]]] = {
        "`similar_to`": ("textmine.similar_to('bench', %s)", texts),
        "`search`": ("bench.search(%s)", texts),
        "`similar_documents`": ("bench.similar_documents(%s)", keys),
        f"`similar_documents` among every {step}th": (
            f"bench.similar_documents(1, among => {some})",
            list(range(SLICES)),
        ),
        f"`significant_terms` of every {step}th": (
            f"bench.significant_terms({some})",
            list(range(SLICES)),
        ),
    }
    is_older = fetch_value(feed.db, "SELECT to_regproc('bench.search') IS NULL")
    for name, (call, values) in list(questions.items())[: 1 if is_older else None]:
        times = [seconds_of(feed.db.execute, f"SELECT * FROM {call}", [value]) for value in values]
        markdown.print_row(f"{name}, median", duration(median(times)))


def measure_delays(feed: Feed, arguments: argparse.Namespace, remark: str = "") -> None:
    def with_new_worker() -> float | None:
        feed.db.execute(END_WORKERS)
        return time_until_placed(feed)

    cold = max(filter(None, (with_new_worker() for _ in range(NEW_WORKERS))))
    markdown.print_row(f"From commit to placed, new worker{remark}", duration(cold))
    times = [time_until_placed(feed) for _ in range(WARM_UP_INSERTS + arguments.inserts)]
    warm = list(filter(None, times[WARM_UP_INSERTS:]))
    for name, percent in (("median", 50), ("95th percentile", 95)):
        seconds = float(np.percentile(warm, percent))
        markdown.print_row(f"From commit to placed, {name}{remark}", duration(seconds))
    rate = documents_a_second(feed, arguments.stream)
    markdown.print_row(f"Documents a second{remark}", figure(rate))


def measure_within_limit(feed: Feed, arguments: argparse.Namespace) -> bool:
    """Returns whether the model has kept up."""
    remark = f", within {arguments.memory_limit}"
    server.set_for_server(feed.db, "textmine.memory_limit", arguments.memory_limit)
    try:
        measure_delays(feed, arguments, remark)
    except StalledError as error:
        markdown.print_row(f"Updates{remark}", f"Fail: {error}")
        return False
    finally:
        server.set_for_server(feed.db, "textmine.memory_limit", "0")
    return True


def backlog_for(size: int, arguments: argparse.Namespace) -> int:
    """0 where the burst has been as large."""
    backlog = round(size * arguments.backlog)
    return backlog if backlog > arguments.stream else 0


def measure_worker(db: Connection, size: int, arguments: argparse.Namespace) -> None:
    feed = Feed(db)
    feed.insert(size)
    markdown.print_header(f"A model of {feed.count:,} documents", "Result")
    options: dict[str, object] = {"topics": 20, "rebuild_ratio": "Infinity"}
    if arguments.tenants:
        options["group_column"] = f"id % {arguments.tenants}"
    markdown.print_row("`create_model`", duration(seconds_of(server.create_model, db, options)))
    db.execute("VACUUM ANALYZE")
    db.execute("CHECKPOINT")
    markdown.print_row("On disk", f"{server.model_megabytes(db):,.0f} MB")
    measure_questions(feed)
    measure_delays(feed, arguments)
    if measure_within_limit(feed, arguments) and (backlog := backlog_for(size, arguments)):
        db.execute(END_WORKERS)
        rate = documents_a_second(feed, backlog)
        markdown.print_row(f"Documents a second, of {backlog:,}", figure(rate))

    statements = {
        "one statement": "INSERT INTO {table} SELECT -i, 'text' FROM generate_series(1, {rows}) i",
        "a statement each": """DO $$ BEGIN FOR i IN 1..{rows} LOOP
                               INSERT INTO {table} VALUES (-i, 'text'); END LOOP; END $$""",
    }
    for name, statement in statements.items():
        markdown.print_row(
            f"The trigger adds to a row, {name}", duration(trigger_cost(db, statement))
        )
    server.drop_model(db)


def small_model_delays(db: Connection, start_long_work: Callable[[], object]) -> list[float]:
    """Of one row after another, until the large model has caught up."""
    start_long_work()
    began, delays = time.perf_counter(), list[float]()
    while not (delays and is_drained(db, began)):
        with db.transaction():
            doc_id = fetch_value(db, ADD_TO_SMALL_MODEL)
            start = time.perf_counter()
        while not fetch_value(db, "SELECT count(*) FROM small.documents WHERE doc_id = %s", doc_id):
            time.sleep(0.001)
        delays.append(time.perf_counter() - start)
        time.sleep(SMALL_MODEL_PAUSE)
    return delays


def measure_long_work(db: Connection, arguments: argparse.Namespace) -> None:
    feed = Feed(db)
    feed.insert(arguments.beside)
    server.create_table(db, "notes")
    db.execute("INSERT INTO notes SELECT * FROM pool WHERE id < %s", [SMALL_MODEL_DOCUMENTS])
    for model, source in (("bench", "docs"), ("small", "notes")):
        create = "CALL textmine.create_model(%s, %s, 'body', rebuild_ratio => 'Infinity')"
        db.execute(create, [model, source])
    db.execute("VACUUM ANALYZE")
    # The worker's first visit reads catalogs and dictionaries.
    small_model_delays(db, lambda: None)

    def have_rebuilt() -> None:
        db.execute("CALL textmine.alter_model('bench', rebuild_ratio => 1e-9)")
        db.execute("DELETE FROM docs WHERE id = 0")

    markdown.print_header(
        f"A small model's delay, while one of {feed.count:,} documents",
        "Rows",
        "Median",
        "95th percentile",
        "Slowest",
    )
    for name, start in {
        f"takes in {arguments.stream:,} at once": lambda: feed.insert(arguments.stream),
        "is rebuilt": have_rebuilt,
    }.items():
        delays = small_model_delays(db, start)
        times = (duration(float(np.percentile(delays, percent))) for percent in (50, 95, 100))
        markdown.print_row(name, len(delays), *times)
    db.execute("CALL textmine.drop_model('small')")
    server.drop_model(db)


def measure_batches(device: str, threshold: float, arguments: argparse.Namespace) -> None:
    """Each phase has a backend of its own, so that none counts the memory of another."""
    with server.connect(device) as db:
        feed = Feed(db)
        feed.insert(arguments.base - 1)
        db.execute(
            """CALL textmine.create_model('bench', 'docs', 'body', threshold => %s, topics => %s,
                                          maintenance => 'manual', rebuild_ratio => 'Infinity')""",
            [threshold, arguments.batch_topics],
        )
        db.execute("VACUUM ANALYZE")

    with server.connect(device) as feed.db, watch_memory(feed.db.info.backend_pid, device) as peak:

        def add(rows: int) -> float:
            feed.insert(rows)
            return seconds_of(feed.db.execute, "CALL textmine.update_model('bench')")

        # The base's last document brings the model into this session's memory.
        add(1)
        batches = [add(arguments.batch) for _ in range(arguments.batches)]

    with server.connect(device) as db, watch_memory(db.info.backend_pid, device) as scratch_peak:
        scratch = seconds_of(db.execute, "CALL textmine.rebuild_model('bench')")
    times = map(duration, (median(batches), max(batches)))
    markdown.print_row(device, threshold, *times, peak, duration(scratch), scratch_peak)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("csv", nargs="?", type=Path, help="the corpus to grow; by default, PostgreSQL's manual")
    add("--seed", type=int, default=1)
    add("--characters", type=int, help="of each text, for short documents")
    add("--documents", default="100000", help="of the worker's models, with commas; 0 for none")
    add("--tenants", type=int, help="groups among which those documents are shared")
    add("--memory-limit", default="256MB", help="under which their delays are measured again")
    add("--inserts", type=int, default=200, help="single rows whose delay is measured")
    add("--stream", type=int, default=10_000, help="rows whose rate is measured")
    add("--backlog", type=float, default=0.1, help="and again, with this share of the documents")
    add(
        "--beside",
        type=int,
        default=100_000,
        help="documents beside a small model; 0 leaves it out",
    )
    add("--window", type=int, default=10_000, help="documents of a rolling window; 0 leaves it out")
    add("--templated", type=int, default=50_000, help="lines of one template; 0 leaves them out")
    add("--base", type=int, default=50_000, help="documents before the batches")
    add("--batch", type=int, default=5_000, help="documents of a batch")
    add("--batches", type=int, default=5, help="0 leaves them out")
    add("--batch-topics", type=int, default=0, help="by default only clusters, as in CUDA-DClus")
    add("--thresholds", default="0.25,0.35")
    add("--devices", help="for the batches, with commas; by default those available")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    texts = server.read_texts(arguments.csv)
    if not arguments.csv:
        # The manual's pages are few, and far longer than the usual document.
        texts = [
            text[start : start + PASSAGE_LENGTH]
            for text in texts
            for start in range(0, len(text), PASSAGE_LENGTH)
        ]
    texts = [text[: arguments.characters] for text in texts]
    sizes = list(filter(None, map(int, arguments.documents.split(","))))
    added = 2 * (NEW_WORKERS + WARM_UP_INSERTS + arguments.inserts + arguments.stream)
    for_batches = arguments.base + arguments.batch * arguments.batches
    size = max(
        max(sizes) + added + backlog_for(max(sizes), arguments) if sizes else 0,
        churn.documents_needed(arguments.window),
        for_batches if arguments.batches else 0,
        arguments.beside + 1 + arguments.stream if arguments.beside else 0,
    )
    db = server.connect()
    markdown.print_hardware(db)
    server.load_grown(db, "pool", texts, size, arguments.seed)
    megabytes = fetch_value(db, "SELECT coalesce(sum(octet_length(body)), 0) FROM pool") / 1e6
    print(f"{size:,} documents, {figure(megabytes)} MB, grown from {len(texts):,}.")

    for size in sizes:
        measure_worker(db, size, arguments)
    if arguments.window:
        churn.measure_window(db, arguments.window)
    if arguments.templated:
        churn.measure_templated(db, arguments.templated)
    if arguments.beside:
        measure_long_work(db, arguments)
    if arguments.batches:
        print(f"\n{arguments.batches} batches of {arguments.batch:,} added to {arguments.base:,}:")
        titles = "Median batch", "Slowest", "Peak memory", "All from scratch", "Peak memory"
        markdown.print_header("Device", "Threshold", *titles)
        for device in server.chosen_devices(db, arguments.devices):
            for threshold in arguments.thresholds.split(","):
                measure_batches(device, float(threshold), arguments)


if __name__ == "__main__":
    main()
