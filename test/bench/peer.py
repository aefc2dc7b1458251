"""The usual recipe with scikit-learn and SciPy, which the extension is measured against."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from bench.server import Connection, fetch_value

MIN_DOCS = 2
MAX_SHARE = 0.95
BLOCK_ROWS = 2000


def stop_words(db: Connection, language: str) -> list[str]:
    """scikit-learn's list for English, its only one; else PostgreSQL's, which is Snowball's."""
    if language == "english":
        return sorted(ENGLISH_STOP_WORDS)
    shared = fetch_value(db, "SELECT setting FROM pg_config WHERE name = 'SHAREDIR'")
    path = Path(shared) / "tsearch_data" / f"{language}.stop"
    return path.read_text("utf-8").split() if path.exists() else []


def vectorizer(stop_list: list[str]) -> TfidfVectorizer:
    return TfidfVectorizer(stop_words=stop_list, min_df=MIN_DOCS, max_df=MAX_SHARE)


def factorize(matrix: csr_matrix, topics: int, **options: Any) -> tuple[Any, NMF]:
    """W and the fitted model. By default coordinate descent from NNDSVD, until it converges."""
    model = NMF(topics, **({"max_iter": 1000, "random_state": 0} | options))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit_transform(matrix), model


def count_similar_pairs(matrix: csr_matrix, threshold: float) -> int:
    """Multiplies a block of unit rows at a time, and only by the rows from that block on."""
    pairs = 0
    for start in range(0, matrix.shape[0], BLOCK_ROWS):
        products = matrix[start : start + BLOCK_ROWS] @ matrix[start:].T
        similar = np.flatnonzero(products.data >= threshold)
        rows = np.searchsorted(products.indptr, similar, side="right") - 1
        pairs += int(np.count_nonzero(products.indices[similar] > rows))
    return pairs
