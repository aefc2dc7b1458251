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


def updater(matrix: Any, topics: int) -> Callable[[int], float]:
    """Returns a function that gives the seconds of so many updates, in single precision."""
    import torch

    def upload(side: Any) -> Any:
        if not scipy.sparse.issparse(side):
            return torch.as_tensor(side, dtype=torch.float32).cuda()
        side = side.tocsr()
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return torch.sparse_csr_tensor(
                side.indptr, side.indices, side.data, side.shape, dtype=torch.float32, device="cuda"
            )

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
