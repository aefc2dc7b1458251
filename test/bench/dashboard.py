"""Times the query of each chart of the dashboard on a large model."""

from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile

import psycopg

from bench.charts import chart_queries
from bench.markdown import duration, print_hardware, print_header, print_row
from bench.server import connect, seconds_of
from dashboard.__main__ import main as generate
from dashboard.reader import grant_reader
from demo.database import execute


def measure(uri: str, query: str) -> tuple[float, float]:
    """Seconds elapsed and on the processor, in one process. Superset connects for each query."""
    with psycopg.connect(uri, options="-c max_parallel_workers_per_gather=0") as db:
        elapsed = seconds_of(db.execute, query)
        nanoseconds = Path(f"/proc/{db.info.backend_pid}/schedstat").read_text().split()[0]
        return elapsed, int(nanoseconds) / 1e9


def medians(uri: str, query: str, repeats: int) -> str:
    elapsed, busy = zip(*(measure(uri, query) for _ in range(repeats)), strict=True)
    return f"{duration(median(elapsed))} ({duration(median(busy))})"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    execute(Path(__file__).with_name("large_model.sql").read_text(), documents=options.documents)
    uri = grant_reader("large", "docs")
    with connect() as db, NamedTemporaryFile() as file:
        generate(["large", uri, "--source=docs", "--text-column=body", f"--output={file.name}"])
        labels = db.execute("SELECT label FROM large.topics ORDER BY doc_count DESC").fetchall()
        topics = (None, labels[0][0], labels[-1][0])
        filtered = [chart_queries(Path(file.name), topic) for topic in topics]
        print_hardware(db)
    print(
        f"{options.documents:,} documents; the median of {options.repeats} runs (processor time)."
    )
    print_header("Chart", "All topics", "The largest topic", "The smallest topic")
    for title in filtered[0]:
        print_row(title, *(medians(uri, queries[title], options.repeats) for queries in filtered))


if __name__ == "__main__":
    main()
