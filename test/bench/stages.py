"""`make bench`: times each stage on each device, beside its peer."""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from pathlib import Path
from typing import NamedTuple

from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from bench import markdown, peer, server
from bench.generator import generate
from bench.markdown import duration, figure

STAGES = ["tokenize", "count", "stems", "tfidf", "nmf", "update", "pairs", "dclustr", "model"]


class Timing(NamedTuple):
    seconds: float
    outcome: str = ""


Run = Callable[[], Timing]


class Comparison(NamedTuple):
    title: str
    ours: Run
    peers: dict[str, Run]


def timed(work: Callable[[], object], outcome: str = "") -> Timing:
    """`outcome` is a format for what the work returns."""
    start = time.perf_counter()
    result = work()
    return Timing(time.perf_counter() - start, outcome.format(result))


def time_one_update(iterate: Callable[[int], object]) -> Timing:
    """The difference between two runs, which cancels the start, once it outweighs the noise."""
    short = server.seconds_of(iterate, 1)
    more = 10
    while (extra := server.seconds_of(iterate, 1 + more) - short) < max(2 * short, 0.5):
        if more > 10_000:
            break
        more *= 3
    return Timing(extra / more)


@dataclass
class Stages:
    """Has a method for each of STAGES. From tf-idf on, both sides get the very same matrix."""

    db: server.Connection
    texts: list[str]
    language: str
    topics: int
    threshold: float

    def sql(self, query: str, *values: object, outcome: str = "") -> Run:
        return partial(timed, partial(server.fetch_row, self.db, query, *values), outcome)

    def store_matrix(self, table: str, query: str, *values: object) -> csr_matrix:
        self.db.execute(f"CREATE TABLE {table} (m csr_matrix)")
        self.db.execute(f"ALTER TABLE {table} ALTER m SET STORAGE EXTERNAL")
        self.db.execute(f"INSERT INTO {table} {query}", values)
        arrays = f"SELECT data, indices, indptr FROM {table}, csr_arrays(m)"
        return csr_matrix(server.fetch_row(self.db, arrays), dtype=float)

    @cached_property
    def counts(self) -> csr_matrix:
        query = "SELECT csr_prune(csr_agg(id, body, %s::text), %s, %s) FROM docs"
        return self.store_matrix("counts", query, self.language, peer.MIN_DOCS, peer.MAX_SHARE)

    @cached_property
    def weights(self) -> csr_matrix:
        _ = self.counts
        return self.store_matrix("weights", "SELECT csr_tfidf(m) FROM counts")

    def tokenize(self) -> Comparison:
        self.db.execute(
            "CREATE TABLE sizes AS SELECT (SELECT count(*)::int FROM gpu_tokenize(body)) FROM docs"
        )

        def rows_of(select: str) -> Run:
            return self.sql(f"SELECT count(*) FROM (SELECT {select}) t", outcome="{[0]:,} rows")

        peers = {
            "`ts_parse`": rows_of("ts_parse('default', body) FROM docs"),
            "only returning the rows": rows_of("generate_series(1, count) FROM sizes"),
        }
        return Comparison("`gpu_tokenize`", rows_of("gpu_tokenize(body) FROM docs"), peers)

    def counting(self, title: str, language: str, counter: CountVectorizer) -> Comparison:
        query = "SELECT (csr_shape(csr_agg(id, body, %s::text))).cells FROM docs"
        peers: dict[str, Run] = {
            "`CountVectorizer`": partial(
                timed, partial(counter.fit_transform, self.texts), "{.nnz:,} cells"
            ),
            # LIKE has to fetch and decompress each text, and this pattern reads no further.
            "only reading the column": self.sql("SELECT count(*) FROM docs WHERE body LIKE '_%'"),
        }
        return Comparison(title, self.sql(query, language, outcome="{[0]:,} cells"), peers)

    def count(self) -> Comparison:
        return self.counting("`csr_agg`", "simple", CountVectorizer())

    def stems(self) -> Comparison:
        counter = CountVectorizer(stop_words=peer.stop_words(self.db, self.language))
        return self.counting(f"`csr_agg`, {self.language}", self.language, counter)

    def tfidf(self) -> Comparison:
        theirs = partial(timed, partial(TfidfTransformer().fit_transform, self.counts))
        ours = self.sql("SELECT pg_column_size(csr_tfidf(m)) FROM counts")
        return Comparison("`csr_tfidf`", ours, {"`TfidfTransformer`": theirs})

    def nmf(self) -> Comparison:
        ours = self.sql(
            "SELECT max(error), max(iterations) FROM weights, nmf(m, %s)",
            self.topics,
            outcome="error {0[0]:.3f} after {0[1]}",
        )
        factorize = partial(peer.factorize, self.weights, self.topics)
        theirs = partial(
            timed, factorize, "error {0[1].reconstruction_err_:.3f} after {0[1].n_iter_}"
        )
        return Comparison(f"`nmf`, k = {self.topics}", ours, {"`NMF`": theirs})

    def update(self) -> Comparison:
        matrix = self.weights

        def ours(iterations: int) -> None:
            query = "SELECT max(iterations) FROM weights, nmf(m, %s, 'mu', %s, 0)"
            if server.fetch_value(self.db, query, self.topics, iterations) != iterations:
                raise SystemExit("nmf stopped early, so one update cannot be timed on this corpus.")

        def theirs(iterations: int) -> None:
            peer.factorize(
                matrix, self.topics, solver="mu", init="random", max_iter=iterations, tol=0
            )

        return Comparison(
            f"One multiplicative update, k = {self.topics}",
            partial(time_one_update, ours),
            {"`NMF`": partial(time_one_update, theirs)},
        )

    def pairs(self) -> Comparison:
        query = "SELECT count(*) FROM weights, csr_similar_pairs(m, %s)"
        ours = self.sql(query, self.threshold, outcome="{[0]:,} pairs")
        join = partial(peer.count_similar_pairs, self.weights, self.threshold)
        theirs = partial(timed, join, "{:,} pairs")
        return Comparison(f"`csr_similar_pairs` at {self.threshold}", ours, {"SciPy": theirs})

    def dclustr(self) -> Comparison:
        _ = self.weights
        query = "SELECT count(*) FILTER (WHERE doc_id = center_id) FROM weights, dclustr(m, %s)"
        ours = self.sql(query, self.threshold, outcome="{[0]:,} clusters")
        return Comparison(f"`dclustr` at {self.threshold}", ours, {})

    def model(self) -> Comparison:
        stop_list = peer.stop_words(self.db, self.language)
        call = """CALL textmine.create_model('bench', 'docs', 'body',
                  topics => %s, threshold => %s, language => %s)"""

        def ours() -> Timing:
            server.drop_model(self.db)
            return timed(
                lambda: self.db.execute(call, [self.topics, self.threshold, self.language])
            )

        def pipeline() -> None:
            matrix = peer.vectorizer(stop_list).fit_transform(self.texts)
            peer.factorize(matrix, self.topics)
            peer.count_similar_pairs(matrix, self.threshold)

        title = f"`create_model`, {self.topics} topics and clusters"
        return Comparison(title, ours, {"tf-idf, NMF and all pairs": partial(timed, pipeline)})


def best_of(repeats: int, run: Run) -> Timing:
    return min(run() for _ in range(repeats))


def describe(timing: Timing) -> str:
    return duration(timing.seconds) + (f" ({timing.outcome})" if timing.outcome else "")


def table_rows(title: str, ours: list[Timing], peers: dict[str, Timing]) -> Iterator[list[str]]:
    start = [title, *map(describe, ours)]
    if not peers:
        yield [*start, "none", "", *[""] * len(ours)]
    for name, theirs in peers.items():
        ratios = [f"{figure(theirs.seconds / timing.seconds)}×" for timing in ours]
        yield [*start, name, describe(theirs), *ratios]
        start = [""] * len(start)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("csv", nargs="?", type=Path, help="by default, PostgreSQL's manual")
    add("--language", default="english", help="a text search configuration")
    add("--stages", default=",".join(STAGES), help="any of %(default)s")
    add("--devices", help="cpu, gpu or auto, with commas; by default those available")
    add("--repeats", type=int, default=3, help="the best run counts")
    add("--peer-repeats", type=int, help="by default as --repeats; 0 leaves the peers out")
    add("--workers", default="0", help="parallel workers of a query; several with commas")
    add("--megabytes", type=float, help="grows the corpus to about this size")
    add("--topics", type=int, default=20)
    add("--threshold", type=float, default=0.3)
    arguments = parser.parse_args()
    if not set(arguments.stages.split(",")) <= set(STAGES) or arguments.repeats < 1:
        parser.error(f"--stages takes any of {','.join(STAGES)}, and --repeats at least 1")
    if arguments.peer_repeats is None:
        arguments.peer_repeats = arguments.repeats
    return arguments


def megabytes_in(texts: list[str]) -> float:
    return sum(len(text.encode()) for text in texts) / 1e6


def main() -> None:
    arguments = parse_arguments()
    texts = server.read_texts(arguments.csv)
    if arguments.megabytes:
        size = ceil(len(texts) * arguments.megabytes / megabytes_in(texts))
        texts = list(generate(texts, size, seed=0))
    db = server.connect()
    server.load_texts(db, "docs", texts)
    devices = server.chosen_devices(db, arguments.devices)
    setups = {
        device + (f", workers: {workers}" if workers else ""): (device, workers)
        for workers in map(int, arguments.workers.split(","))
        for device in devices
    }

    def set_up(device: str, workers: int) -> None:
        db.execute("SELECT set_config('textmine.device', %s, false)", [device])
        db.execute(f"ALTER TABLE docs SET (parallel_workers = {workers})")
        db.execute(f"SET max_parallel_workers_per_gather = {workers}")

    markdown.print_hardware(db)
    markdown.print_peer_versions()
    print(f"{len(texts):,} documents, {figure(megabytes_in(texts))} MB,", end=" ")
    print(f"{arguments.language}; best of {arguments.repeats}.")
    markdown.print_header("Stage", *setups, "Peer", "Its time", *(f"Peer / {s}" for s in setups))

    stages = Stages(db, texts, arguments.language, arguments.topics, arguments.threshold)
    for stage in dict.fromkeys(arguments.stages.split(",")):
        title, run, peers = getattr(stages, stage)()
        ours = []
        for setup in setups.values():
            set_up(*setup)
            ours.append(best_of(arguments.repeats, run))
        set_up(devices[0], workers=0)
        repeats = arguments.peer_repeats
        theirs = {name: best_of(repeats, run) for name, run in peers.items() if repeats > 0}
        for row in table_rows(title, ours, theirs):
            markdown.print_row(*row)


if __name__ == "__main__":
    main()
