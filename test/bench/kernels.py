"""`make bench-kernels`: times the device operations alone, beside their peers and floors."""

import argparse
import math
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from threadpoolctl import threadpool_limits

from bench import markdown, nearest_peer, peer, server, timer, torch_peer
from bench.generator import generate
from bench.markdown import duration, figure, print_header, print_row
from bench.timer import Answer, Order

SECTIONS = ["tokenizer", "update", "nmf", "random", "join", "nearest", "pieces", "crossovers"]
# Texts go to each device in batches, as from a backend.
CPU_BATCH, GPU_BATCH = 4 << 20, 8 << 20
TOKEN_BYTES, CELL_BYTES = 9, 8
# Errors this close are one: the peer's has settled to fewer digits.
SAME_ERROR = 1e-5
NEIGHBORS = 15
TORCH_BLOCK_ROWS = [1024, 4096, 16384]
# As in a model.
JOIN_NEIGHBORS, JOIN_THRESHOLD = 64, 0.3
TORCH_JOIN_BLOCK_ROWS = [64, 256, 2048]


@dataclass
class Sizes:
    text_bytes: int
    update_topics: list[int]
    squares: list[int]
    least_seconds: float  # of the updates that are timed together
    embedding_rows: int
    embedding_dimensions: list[int]
    joined_rows: int


FULL = Sizes(
    10**9, [3, 20, 200], [1000, 2000, 5000, 10_000], 0.2, 50_000, [384, 768, 1536], 100_000
)
QUICK = Sizes(10**8, [3, 20], [1000], 0.05, 10_000, [384], 10_000)


def repeated(texts: list[bytes], size: int) -> list[bytes]:
    """Exactly so many bytes of the texts, over and over."""
    taken = []
    for text in cycle(texts):
        taken.append(text[:size])
        if (size := size - len(text)) <= 0:
            break
    return taken


def rate(size: float, seconds: float) -> str:
    return f"{figure(size / seconds / 1e9)} GB/s"


def ratio(theirs: float, ours: float) -> str:
    return f"{figure(theirs / ours)}×"


@dataclass
class Kernels:
    """Has a method for each of SECTIONS."""

    timer: timer.Timer
    corpora: dict[str, list[str]]
    devices: list[str]
    threads: int
    sizes: Sizes
    with_scikit_learn: bool

    @cached_property
    def first_corpus(self) -> list[str]:
        return next(iter(self.corpora.values()))

    @cached_property
    def encoded(self) -> list[bytes]:
        return [text.encode() for text in self.first_corpus]

    @cached_property
    def weights(self) -> Any:
        matrix = peer.vectorizer(sorted(ENGLISH_STOP_WORDS)).fit_transform(self.first_corpus)
        print(f"\nThe matrix is {matrix.shape[0]:,} × {matrix.shape[1]:,}, {matrix.nnz:,} cells.")
        return matrix

    @cached_property
    def traffic_rates(self) -> dict[str, float]:
        """Bytes read and written in a second, by a plain copy."""
        size = FULL.text_bytes // 4
        orders = {
            "cpu": Order("copy", "cpu", batch_bytes=CPU_BATCH),
            "gpu": Order("copy", "resident"),
        }
        with self.timer.texts(repeated(self.encoded, size)) as data:
            return {d: 2 * size / self.timer.best(data, orders[d]).seconds for d in self.devices}

    def order(self, operation: str, device: str, **fields: Any) -> Order:
        return Order(operation, "cpu" if device == "cpu" else "service", self.threads, **fields)

    def tokenizer(self) -> None:
        size = self.sizes.text_bytes
        print_header(f"Tokenizing {figure(size / 1e6)} MB", "Where", "Tokens", "Speed", "Floor")
        orders = {
            "one core": ("cpu", Order("tokenize", "cpu", batch_bytes=CPU_BATCH)),
            "in GPU memory": ("gpu", Order("tokenize", "resident")),
            "GPU, host to host": ("gpu", Order("tokenize", "pinned")),
            "GPU service, in batches": (
                "gpu",
                self.order("tokenize", "gpu", batch_bytes=GPU_BATCH),
            ),
        }
        for name, corpus in self.corpora.items():
            with self.timer.texts(repeated([text.encode() for text in corpus], size)) as data:
                for place, (device, order) in orders.items():
                    if device in self.devices:
                        print_row(name, place, *self.tokenizer_cells(data, order))
            if self.with_scikit_learn:
                sample, split = corpus[:1000], CountVectorizer().build_tokenizer()
                seconds = server.seconds_of(list, map(split, sample))
                speed = rate(sum(len(text.encode()) for text in sample), seconds)
                print_row(name, "scikit-learn, one core", "", speed, "")

    def tokenizer_cells(self, data: Path, order: Order) -> list[str]:
        size, answer = self.sizes.text_bytes, self.timer.best(data, order)
        over_bus = order.form in {"pinned", "service"}
        copy = order._replace(operation="copy", form="pinned" if over_bus else order.form)
        growth = answer.figure * TOKEN_BYTES / size
        copies = max(1, growth) if over_bus else (1 + growth) / 2
        floor = copies * self.timer.best(data, copy).seconds
        return [f"{answer.figure:,.0f}", rate(size, answer.seconds), rate(size, floor)]

    def one_update(self, seconds_of: Callable[[int], float]) -> float:
        """A long run less a short one, which cancels what both spend before they iterate."""
        short = min(seconds_of(1) for _ in range(2))
        more = 2
        while (extra := seconds_of(1 + more) - short) < max(short, self.sizes.least_seconds):
            more *= 3
        return min(extra, seconds_of(1 + more) - short) / more

    def update_cells(self, device: str, matrix: Any, data: Path, topics: int) -> list[str]:
        def ours(iterations: int) -> float:
            fields = {"topics": topics, "solver": "mu", "iterations": iterations, "tolerance": 0}
            return self.timer.run(data, self.order("factorize", device, **fields)).seconds

        def scikit_learn(iterations: int) -> float:
            options = {"solver": "mu", "init": "random", "max_iter": iterations, "tol": 0}
            return server.seconds_of(partial(peer.factorize, matrix, topics, **options))

        seconds = self.one_update(ours)
        v_bytes = matrix.nnz * CELL_BYTES if scipy.sparse.issparse(matrix) else matrix.size * 4
        traffic = 2 * v_bytes + 3 * sum(matrix.shape) * topics * 4
        floor = traffic / self.traffic_rates[device] / (self.threads if device == "cpu" else 1)
        cells = [device, duration(seconds), duration(floor)]
        if device == "cpu" and self.with_scikit_learn:
            name, theirs = "scikit-learn", self.one_update(scikit_learn)
        elif device == "gpu" and torch_peer.is_available():
            name, theirs = "PyTorch", self.one_update(torch_peer.updater(matrix, topics))
        else:
            return [*cells, "none", "", ""]
        return [*cells, name, duration(theirs), ratio(theirs, seconds)]

    def print_updates(self, title: str, matrix: Any, topic_counts: list[int]) -> None:
        with self.timer.matrix(matrix) as data:
            for topics in topic_counts:
                for device in self.devices:
                    cells = self.update_cells(device, matrix, data, topics)
                    print_row(f"{title}k = {topics}", *cells)

    def print_update_header(self) -> None:
        titles = "Device", "Time", "Floor", "Peer", "Its time", "Peer / ours"
        print_header("One multiplicative update", *titles)

    def update(self) -> None:
        matrix = self.weights
        self.print_update_header()
        self.print_updates("", matrix, self.sizes.update_topics)

    def random(self) -> None:
        self.print_update_header()
        generator = np.random.default_rng(1)
        for size in self.sizes.squares:
            dense = generator.random((size, size), np.float32)
            self.print_updates(f"{size:,}², dense, ", dense, [20])
            sparse = scipy.sparse.random(size, size, 0.01, "csr", np.float32, generator)
            self.print_updates(f"{size:,}², 1% filled, ", sparse, [20])

    def fewest_iterations(self, data: Path, order: Order, most: int, error: float) -> int:
        """No iteration raises the error, so they can be bisected."""
        too_few = 0
        while most - too_few > 1:
            middle = (too_few + most) // 2
            if self.timer.run(data, order._replace(iterations=middle)).figure <= error:
                most = middle
            else:
                too_few = middle
        return most

    def nmf(self) -> None:
        matrix, fitted = self.weights, []
        print_header("NMF, k = 20, with its start", "Time", "Error", "Iterations", "Peer / ours")
        if self.with_scikit_learn:
            theirs = server.seconds_of(lambda: fitted.append(peer.factorize(matrix, 20)[1]))
            error = fitted[0].reconstruction_err_
            print_row("scikit-learn", duration(theirs), f"{error:.4f}", fitted[0].n_iter_, "")
        with self.timer.matrix(matrix) as data:
            for device in self.devices:
                order = self.order("factorize", device)
                answers = {"until it stops": (settled := self.timer.best(data, order))}
                if fitted and settled.figure <= (target := error * (1 + SAME_ERROR)):
                    fewest = self.fewest_iterations(data, order, settled.iterations, target)
                    order = order._replace(iterations=fewest)
                    answers["down to that error"] = self.timer.best(data, order)
                for name, (seconds, ours, iterations) in answers.items():
                    gain = ratio(theirs, seconds) if fitted else ""
                    print_row(
                        f"{device}, {name}", duration(seconds), f"{ours:.4f}", iterations, gain
                    )

    def join(self) -> None:
        texts = generate(self.first_corpus, self.sizes.joined_rows, seed=1)
        matrix = peer.vectorizer(sorted(ENGLISH_STOP_WORDS)).fit_transform(texts)
        title = f"The join of {matrix.shape[0]:,} rows, {matrix.nnz:,} cells"
        print_header(title, "Neighbors", "Time", "Peer / ours")
        theirs = 0.0
        with self.timer.matrix(matrix) as data:
            if "gpu" in self.devices and torch_peer.is_available():
                join = torch_peer.joiner(matrix, JOIN_NEIGHBORS, JOIN_THRESHOLD)
                join(TORCH_JOIN_BLOCK_ROWS[-1])  # loads the kernels
                theirs, found = min(map(join, TORCH_JOIN_BLOCK_ROWS))
                print_row("PyTorch", f"{found:,}", duration(theirs), "")
            for device in self.devices:
                order = self.order("join", device, topics=JOIN_NEIGHBORS, tolerance=JOIN_THRESHOLD)
                seconds, neighbors, _ = self.timer.best(data, order)
                gain = ratio(theirs, seconds) if theirs else ""
                print_row(device, f"{neighbors:,.0f}", duration(seconds), gain)

    def time_nearest_peer(self, device: str, vectors: Any, ours: Answer) -> tuple[str, float]:
        repeats = range(self.timer.repeats)
        if device == "gpu":
            search = torch_peer.searcher(vectors, NEIGHBORS)
            return "PyTorch", min(search(rows) for rows in TORCH_BLOCK_ROWS for _ in repeats)

        def in_numpy() -> None:
            total = nearest_peer.sum_of_nearest(vectors, NEIGHBORS, self.threads)
            if not math.isclose(total, ours.figure, rel_tol=1e-9):
                raise timer.TimerError(f"NumPy's products sum to {total}, not {ours.figure}.")

        return "NumPy", min(server.seconds_of(in_numpy) for _ in repeats)

    def print_nearest(self, title: str, vectors: Any) -> None:
        with self.timer.matrix(vectors) as data:
            for device in self.devices:
                order = self.order("nearest", device, topics=NEIGHBORS)
                places = {"CPU": order}
                if device == "gpu":
                    places = {
                        "GPU service": order,
                        "GPU, host to host": order._replace(form="pinned"),
                    }
                answers = {place: self.timer.best(data, each) for place, each in places.items()}
                name, theirs = "none", 0.0
                if device == "cpu" or torch_peer.is_available():
                    name, theirs = self.time_nearest_peer(device, vectors, min(answers.values()))
                for place, (seconds, total, _) in answers.items():
                    cells = [duration(theirs), ratio(theirs, seconds)] if theirs else ["", ""]
                    print_row(title, place, f"{total:,.0f}", duration(seconds), name, *cells)

    def nearest(self) -> None:
        rows, widths = self.sizes.embedding_rows, self.sizes.embedding_dimensions
        titles = "Where", "Sum of products", "Time", "Peer", "Its time", "Peer / ours"
        print_header(f"{NEIGHBORS} neighbors of {rows:,} vectors", *titles)
        for width in widths:
            self.print_nearest(f"{width:,} dimensions", nearest_peer.clustered(rows, width))
        by_cluster = nearest_peer.clustered(rows, widths[0], by_cluster=True)
        self.print_nearest(f"{widths[0]:,}, sorted by cluster", by_cluster)

    def print_pieces(self, title: str, data: Path, order: Order) -> None:
        limited = order._replace(gpu_memory_limit=self.sizes.text_bytes)
        answers = [self.timer.best(data, each) for each in (order, limited)]
        print_row(title, *(f"{duration(a.seconds)} ({a.figure:,.10g})" for a in answers))

    def pieces(self) -> None:
        if "gpu" not in self.devices:
            return
        size, matrix = self.sizes.text_bytes, self.weights
        megabytes = f"{figure(size / 1e6)} MB"
        print_header("Work (its tokens, cells or error)", "No limit", f"{megabytes} of GPU memory")
        with self.timer.texts(repeated(self.encoded, size)) as data:
            for operation in "tokenize", "count":
                self.print_pieces(f"{operation}, {megabytes}", data, Order(operation, "pinned"))
        # V and its transpose take more than the limit.
        tall = scipy.sparse.vstack([matrix] * (size // (2 * CELL_BYTES * matrix.nnz) + 1), "csr")
        with self.timer.matrix(tall) as data:
            order = self.order("factorize", "gpu", iterations=10)
            self.print_pieces(f"factorize, {tall.nnz:,} cells, 10 iterations", data, order)

    def print_crossover(self, title: str, data: Path, operation: str, **fields: Any) -> None:
        orders = [self.order(operation, device, **fields) for device in self.devices]
        orders.insert(0, Order(operation, "cpu", **fields))
        print_row(title, *(duration(self.timer.best(data, order).seconds) for order in orders))

    def crossovers(self) -> None:
        matrix = self.weights
        print_header("One call", "One core", *self.devices)
        for kilobytes in 2, 32, 128, 512, 2048, 8192:
            with self.timer.texts(repeated(self.encoded, kilobytes << 10)) as data:
                for operation in "tokenize", "count":
                    self.print_crossover(f"{operation}, {kilobytes:,} kB", data, operation)
        for step in 1000, 100, 30, 10, 3:
            rows = matrix[::step]
            rows = rows[:, np.unique(rows.indices)]
            shape = f"{rows.shape[0]:,} × {rows.shape[1]:,}, {rows.nnz:,} cells, k = 20"
            with self.timer.matrix(rows) as data:
                for operation in "factorize", "project":
                    title = f"{operation}, {shape}"
                    self.print_crossover(title, data, operation, iterations=50, tolerance=0)
        for count in 100, 300, 1000, 3000, 10_000:
            with self.timer.matrix(nearest_peer.clustered(count, 384)) as data:
                self.print_crossover(f"nearest, {count:,} × 384", data, "nearest", topics=NEIGHBORS)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("csv", nargs="?", type=Path, help="English text; by default, PostgreSQL's manual")
    add("--other", type=Path, action="append", default=[], help="a corpus for the tokenizer only")
    add("--sections", default=",".join(SECTIONS), help="any of %(default)s")
    add("--devices", help="cpu or gpu, with commas; by default those available")
    add("--threads", type=int, default=min(len(os.sched_getaffinity(0)), 8), help="on the CPU")
    add("--repeats", type=int, default=3, help="the best run counts")
    add("--quick", action="store_true", help="a tenth of the text, and the smaller matrices")
    add("--no-scikit-learn", action="store_true", help="leaves out the slowest peer")
    arguments = parser.parse_args()
    if not set(arguments.sections.split(",")) <= set(SECTIONS) or arguments.repeats < 1:
        parser.error(f"--sections takes any of {','.join(SECTIONS)}, and --repeats at least 1")
    return arguments


def gpu_name() -> str:
    query = ["nvidia-smi", "--id=0", "--query-gpu=name", "--format=csv,noheader"]
    return subprocess.check_output(query, text=True).strip()


def main() -> None:
    arguments = parse_arguments()
    corpora = {
        path.name.split(".")[0] if path else "manual": server.read_texts(path)
        for path in [arguments.csv, *arguments.other]
    }
    sizes = QUICK if arguments.quick else FULL
    with timer.start(4 * sizes.text_bytes, arguments.repeats) as running:
        if arguments.devices:
            devices = arguments.devices.split(",")
        else:
            devices = ["cpu", "gpu"] if running.has_gpu() else ["cpu"]
        threadpool_limits(arguments.threads)
        print(f"Hardware: {markdown.processor()}; {gpu_name() if 'gpu' in devices else 'no GPU'}.")
        markdown.print_peer_versions()
        print(f"{arguments.threads} threads; best of {arguments.repeats}.")
        kernels = Kernels(
            running, corpora, devices, arguments.threads, sizes, not arguments.no_scikit_learn
        )
        for section in dict.fromkeys(arguments.sections.split(",")):
            getattr(kernels, section)()


if __name__ == "__main__":
    main()
