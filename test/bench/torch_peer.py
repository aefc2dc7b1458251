"""The peers in PyTorch on the GPU, where sparse products are cuSPARSE's."""

import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import scipy.sparse


def is_available() -> bool:
    if find_spec("torch") is None:
        return False
    import torch

    return bool(torch.cuda.is_available())


def upload(matrix: Any) -> Any:
    import torch

    if not scipy.sparse.issparse(matrix):
        return torch.as_tensor(matrix, dtype=torch.float32).cuda()
    rows = matrix.tocsr()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return torch.sparse_csr_tensor(
            rows.indptr, rows.indices, rows.data, rows.shape, dtype=torch.float32, device="cuda"
        )


def updater(matrix: Any, topics: int) -> Callable[[int], float]:
    """Returns a function that gives the seconds of so many updates, in single precision."""
    import torch

    v = upload(matrix)
    transposed = upload(matrix.T) if scipy.sparse.issparse(matrix) else v.T

    def iterate(iterations: int) -> float:
        w, h = (torch.rand(rows, topics, device="cuda") for rows in matrix.shape)
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(iterations):
            w *= (v @ h).div_((w @ (h.T @ h)).clamp_min_(1e-30))
            h *= (transposed @ w).div_((h @ (w.T @ w)).clamp_min_(1e-30))
        torch.cuda.synchronize()
        return time.perf_counter() - start

    return iterate


def searcher(vectors: Any, neighbors: int) -> Callable[[int], float]:
    """Returns a function that gives the seconds of the search for all rows' neighbors in blocks of
    so many rows, in half precision. The vectors and the result stay in the GPU's memory."""
    import torch

    # Scaled, so that the products fit half precision.
    halves = (torch.as_tensor(vectors).cuda() / 128).half()

    def search(block_rows: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for first in range(0, len(halves), block_rows):
            products = halves[first : first + block_rows] @ halves.T
            products.diagonal(first).fill_(-torch.inf)
            products.topk(neighbors)
        torch.cuda.synchronize()
        return time.perf_counter() - start

    return search


def joiner(matrix: Any, neighbors: int, threshold: float) -> Callable[[int], tuple[float, int]]:
    """Returns a function that gives the seconds of the join in blocks of so many rows, and the
    number of neighbors. The rows are unit vectors. They and the result stay in the GPU's memory."""
    import torch

    rows = upload(matrix)
    count, columns = matrix.shape
    owners = torch.repeat_interleave(rows.crow_indices().diff())

    def join(block_rows: int) -> tuple[float, int]:
        block = torch.zeros(columns, block_rows, device="cuda")
        found = torch.zeros((), dtype=torch.int64, device="cuda")
        torch.cuda.synchronize()
        start = time.perf_counter()
        for first in range(0, count, block_rows):
            cells = slice(matrix.indptr[first], matrix.indptr[min(first + block_rows, count)])
            places = rows.col_indices()[cells], owners[cells] - first
            block[places] = rows.values()[cells]
            products = (rows @ block).T.contiguous()
            block[places] = 0
            products.diagonal(first).zero_()
            found += (products.topk(neighbors).values >= threshold).sum()
        total = int(found)
        return time.perf_counter() - start, total

    return join
