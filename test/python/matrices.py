"""Moves matrices between SciPy and the database, for the tests of csr_matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from servers import Connection


class Matrix(NamedTuple):
    doc_ids: list[int]
    terms: list[str]
    cells: Any


def scalar(db: Connection, query: str, *values: Any) -> Any:
    ((value,),) = db.execute(query, values or None).fetchall()
    return value


def fetch_matrix(db: Connection, expression: str, *values: Any) -> Matrix:
    query = f"SELECT * FROM csr_arrays((SELECT {expression}))"
    ((doc_ids, terms, indptr, indices, data),) = db.execute(query, values or None, binary=True)
    shape = (len(doc_ids), len(terms))
    return Matrix(doc_ids, terms, sparse.csr_matrix((data, indices, indptr), shape=shape))


def store_cells(db: Connection, cells: Any) -> None:
    """Makes the table `given (m)`. Ids are row numbers, and terms sort as the columns do."""
    cells = sparse.csr_matrix(cells, dtype=np.float32)
    terms = ",".join(f'"t{column:06}"' for column in range(cells.shape[1]))
    rows = ",".join(
        f"{number}:{{{','.join(f'{i}:{v}' for i, v in zip(row.indices, row.data, strict=True))}}}"
        for number, row in enumerate(cells)
    )
    db.execute("CREATE TABLE given (m csr_matrix)")
    db.execute("INSERT INTO given VALUES (%s)", [f"v1 {{{terms}}} {{{rows}}}"])


def store_texts(db: Connection, texts: Sequence[str]) -> None:
    """Makes the table `docs (id, body)`, with ids from 0."""
    db.execute("CREATE TABLE docs (id bigint, body text)")
    with db.cursor().copy("COPY docs FROM STDIN") as copy:
        for row in enumerate(texts):
            copy.write_row(row)


def random_counts(seed: int, documents: int, terms: int, length: int) -> Any:
    """Documents of up to `length` words on overlapping themes, with copies and empty ones."""
    random = np.random.default_rng(seed)
    counts = np.zeros((documents, terms))
    for row in counts:
        words = random.integers(terms) + random.geometric(0.15, random.integers(length + 1))
        np.add.at(row, words % terms, 1)
    copies = documents // 20
    counts[random.integers(documents, size=copies)] = counts[:copies]
    return counts
