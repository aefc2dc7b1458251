"""Vectors that resemble a model's embeddings, and the search for their neighbors in NumPy."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

ROWS_PER_CLUSTER = 250
BLOCK_ROWS = 512
# Small enough for argpartition's indices to stay in the cache.
PARTITION_ROWS = 4


def clustered(rows: int, dimensions: int, by_cluster: bool = False) -> Any:
    """Centered unit vectors in clusters of unequal sizes, as bytes with one common scale."""
    generator = np.random.default_rng(1)
    centers = generator.standard_normal((rows // ROWS_PER_CLUSTER + 2, dimensions), np.float32)
    shares = generator.dirichlet(np.ones(len(centers)))
    clusters = generator.choice(len(centers), rows, p=shares)
    vectors = centers[np.sort(clusters) if by_cluster else clusters]
    vectors += generator.standard_normal(vectors.shape, np.float32)
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.rint(vectors * (127 / np.abs(vectors).max())).astype(np.int8)


def sum_of_nearest(vectors: Any, neighbors: int, threads: int) -> int:
    """The sum of all neighbors' products. Each thread takes whole blocks, since argpartition
    would otherwise run on one."""
    floats = vectors.astype(np.float32)

    def search(first: int) -> int:
        products = floats[first : first + BLOCK_ROWS] @ floats.T
        np.fill_diagonal(products[:, first:], -np.inf)
        total = 0
        for start in range(0, len(products), PARTITION_ROWS):
            part = products[start : start + PARTITION_ROWS]
            best = np.argpartition(part, -neighbors)[:, -neighbors:]
            total += int(np.take_along_axis(part, best, 1).sum(dtype=np.float64))
        return total

    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(search, range(0, len(floats), BLOCK_ROWS)))
