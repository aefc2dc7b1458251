"""`make bench-scale`: create_model on ever more documents, phase by phase."""

import argparse
import itertools
import time
from pathlib import Path

from bench import markdown, server
from bench.markdown import duration
from bench.memory import watch_memory


def create_model(db: server.Connection, size: int, arguments: argparse.Namespace) -> None:
    options: dict[str, object] = {"filter": f"id < {size}", "topics": arguments.topics}
    if arguments.per_group:
        options["group_column"] = f"id / {arguments.per_group}"
    if arguments.per_day:
        options["time_column"] = f"to_timestamp(id * 86400::float8 / {arguments.per_day})"
        options["cluster_window"] = "3 days"
    server.create_model(db, options)


def measure(device: str, size: int, arguments: argparse.Namespace) -> None:
    with server.connect(device) as db:
        db.execute(f"SET max_parallel_workers_per_gather = {arguments.workers}")
        for setting in arguments.set:
            db.execute("SELECT set_config(%s, %s, false)", setting.partition("=")[::2])
        db.execute("CHECKPOINT")
        notices: list[tuple[str, float]] = []
        db.add_notice_handler(
            lambda notice: notices.append((notice.message_primary or "", time.perf_counter()))
        )
        position = server.fetch_value(db, "SELECT pg_current_wal_insert_lsn()")
        with watch_memory(db.info.backend_pid, device) as peaks:
            seconds = server.seconds_of(create_model, db, size, arguments)
        wal = server.fetch_value(db, "SELECT (pg_current_wal_insert_lsn() - %s) / 1e6", position)
        phases = ", ".join(
            f"{notice.split(': ')[-1]} {end - start:.1f}"
            for (notice, start), (_, end) in itertools.pairwise(notices)
        )
        row = [
            duration(seconds),
            peaks,
            f"{server.model_megabytes(db):,.0f} MB",
            f"{wal:,.0f} MB",
        ]
        rebuild = "CALL textmine.rebuild_model('bench')"
        row.append(duration(server.seconds_of(db.execute, rebuild)) if arguments.rebuild else "")
        server.drop_model(db)
    markdown.print_row(device, f"{size:,}", *row, phases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("csv", nargs="?", type=Path, help="the corpus to grow; by default, PostgreSQL's manual")
    add("--sizes", default="100000,300000,1000000", help="documents, with commas")
    add("--characters", type=int, help="of each text, for short documents")
    add("--workers", type=int, default=12, help="max_parallel_workers_per_gather")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="any other setting")
    add("--per-group", type=int, help="documents of each group, for a model with groups")
    add("--per-day", type=int, help="documents of each day, for a model with a window of three")
    add("--rebuild", action="store_true", help="also time rebuild_model")
    add("--topics", type=int, default=20)
    add("--devices", help="with commas; by default those available")
    add("--seed", type=int, default=1)
    arguments = parser.parse_args()
    sizes = [int(size) for size in arguments.sizes.split(",")]
    texts = [text[: arguments.characters] for text in server.read_texts(arguments.csv)]

    db = server.connect()
    server.load_grown(db, "docs", texts, max(sizes), arguments.seed)
    markdown.print_hardware(db)
    markdown.print_header(
        "Device", "Documents", "Build", "Peak", "Model", "WAL", "Rebuild", "Phases, in s"
    )
    for device in server.chosen_devices(db, arguments.devices):
        for size in sizes:
            measure(device, size, arguments)


if __name__ == "__main__":
    main()
