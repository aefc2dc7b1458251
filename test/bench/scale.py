"""`make bench-scale`: create_model on ever more documents, phase by phase."""

import argparse
import itertools
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from bench import markdown, server
from bench.generator import generate
from bench.markdown import duration
from bench.memory import watch_memory

PHASES = [
    "sampling texts",
    "reading texts",
    "finding clusters",
    "writing vectors and clusters",
    "finding topics",
    "writing documents",
]


def load_part(texts: list[str], size: int, seed: int, parts: int, part: int) -> None:
    with server.connect() as db, db.cursor().copy("COPY docs FROM STDIN") as copy:
        documents = generate(texts, size, seed, slice(part, None, parts))
        for row in zip(itertools.count(part, parts), documents):
            copy.write_row(row)


def measure(device: str, size: int, topics: int) -> None:
    with server.connect(device) as db:
        query = "SELECT sum(octet_length(body)) FROM docs WHERE id < %s"
        megabytes = server.fetch_value(db, query, size) / 1e6
        notices: dict[str, float] = {}
        db.add_notice_handler(
            lambda notice: notices.update({notice.message_primary or "": time.perf_counter()})
        )
        call = "CALL textmine.create_model('bench', 'docs', 'body', filter => %s, topics => %s)"
        with watch_memory(db.info.backend_pid, device) as peaks:
            seconds = server.seconds_of(db.execute, call, [f"id < {size}", topics])
        phases = {
            notice.split(": ")[-1]: duration(end - start)
            for (notice, start), (_, end) in itertools.pairwise(notices.items())
        }
        server.drop_model(db)
    times = (phases.get(phase, "") for phase in PHASES)
    markdown.print_row(device, f"{size:,}", f"{megabytes:,.0f}", *times, duration(seconds), peaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("csv", nargs="?", type=Path, help="the corpus to grow; by default, PostgreSQL's manual")
    add("--sizes", default="100000,300000,1000000", help="documents, with commas")
    add("--topics", type=int, default=20)
    add("--devices", help="with commas; by default those available")
    add("--seed", type=int, default=1)
    arguments = parser.parse_args()
    sizes = [int(size) for size in arguments.sizes.split(",")]
    texts = server.read_texts(arguments.csv)

    with server.connect() as db:
        server.create_table(db, "docs")
    parts = len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(parts) as pool:
        list(pool.map(partial(load_part, texts, max(sizes), arguments.seed, parts), range(parts)))

    db = server.connect()
    db.execute("VACUUM ANALYZE docs")
    db.execute("CHECKPOINT")
    markdown.print_hardware(db)
    markdown.print_header("Device", "Documents", "MB", *map(str.capitalize, PHASES), "All", "Peak")
    for device in server.chosen_devices(db, arguments.devices):
        for size in sizes:
            measure(device, size, arguments.topics)


if __name__ == "__main__":
    main()
