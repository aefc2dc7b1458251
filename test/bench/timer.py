"""Drives build/timer, which times the device operations without PostgreSQL."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

PROGRAM = Path(__file__).resolve().parents[2] / "build" / "timer"


class TimerError(Exception):
    pass


class Order(NamedTuple):
    """The forms are `cpu`, `service` (the GPU through its socket), `pinned` (the GPU, from and to
    pinned memory) and, for `tokenize` and `copy`, `resident` (within the GPU's memory)."""

    operation: str  # tokenize, count, copy, join, factorize, project or nearest
    form: str
    threads: int = 1
    gpu_memory_limit: int = 0
    batch_bytes: int = 0  # 0 sends all texts at once
    topics: int = 20  # or neighbors
    solver: str = "hals"  # from NNDSVD; or mu, from a random start
    iterations: int = 200
    tolerance: float = 1e-4  # or a join's threshold


class Answer(NamedTuple):
    seconds: float
    figure: float  # tokens, cells, neighbors, the error or the sum of the neighbors' products
    iterations: int


class Timer:
    def __init__(self, process: subprocess.Popen[str], folder: Path, repeats: int) -> None:
        self.process = process
        self.folder = folder
        self.repeats = repeats

    def run(self, data: Path, order: Order) -> Answer:
        assert self.process.stdin and self.process.stdout
        print(*order, data, file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line or line.startswith("!"):
            raise TimerError(line[1:].strip() or "The timer has crashed.")
        seconds, figure, iterations = line.split()
        return Answer(float(seconds), float(figure), int(iterations))

    def best(self, data: Path, order: Order) -> Answer:
        return min(self.run(data, order) for _ in range(self.repeats))

    def has_gpu(self) -> bool:
        with self.texts([b"probe"]) as data:
            try:
                self.run(data, Order("tokenize", "pinned"))
            except TimerError:
                return False
        return True

    @contextmanager
    def stored(self, shape: tuple[int, int], **arrays: Any) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            for file, array in {"shape": np.array(shape, np.int32), **arrays}.items():
                array.tofile(Path(name) / file)
            yield Path(name)

    @contextmanager
    def texts(self, texts: list[bytes]) -> Iterator[Path]:
        starts = np.cumsum([0, *map(len, texts)], dtype=np.uint32)
        contents = np.frombuffer(b"".join(texts), np.uint8)
        with self.stored((len(texts), 0), text_starts=starts, bytes=contents) as data:
            yield data

    @contextmanager
    def matrix(self, matrix: Any) -> Iterator[Path]:
        if scipy.sparse.issparse(matrix):
            matrix.sort_indices()
            arrays = {
                "row_starts": matrix.indptr.astype(np.int64),
                "indices": matrix.indices.astype(np.int32),
                "values": matrix.data.astype(np.float32),
            }
        elif matrix.dtype == np.int8:
            arrays = {"embeddings": matrix}
        else:
            arrays = {"dense": np.asarray(matrix, np.float32)}
        with self.stored(matrix.shape, **arrays) as data:
            yield data


@contextmanager
def start(buffer_bytes: int, repeats: int) -> Iterator[Timer]:
    """The buffer holds an input and, for the form `pinned`, its result."""
    command = [str(PROGRAM), str(buffer_bytes)]
    with (
        tempfile.TemporaryDirectory(prefix="pg_textmine.") as folder,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run,
    ):
        yield Timer(run, Path(folder), repeats)
