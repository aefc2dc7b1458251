"""Loads a corpus into the table `docs` and makes the model `demo`, through psql."""

import json
import os
import subprocess
from collections.abc import Iterable
from typing import Any

from demo.corpus import Corpus, Document

PSQL = ["psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"]
COPY_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


def execute(script: str, **variables: object) -> str:
    """Runs SQL, in which :'name' stands for a variable. Notices and errors reach the user."""
    return subprocess.check_output(
        [*PSQL, *(f"--set={name}={value}" for name, value in variables.items())],
        input=script,
        encoding="utf-8",
        env={**os.environ, "PGCLIENTENCODING": "UTF8"},
    )


def query(select: str, **variables: object) -> list[dict[str, Any]]:
    script = f"SELECT coalesce(json_agg(result), '[]') FROM ({select}) result"
    rows: list[dict[str, Any]] = json.loads(execute(script, **variables))
    return rows


def insert(documents: Iterable[Document]) -> None:
    lines = (
        "\t".join(r"\N" if value is None else str(value).translate(COPY_ESCAPES) for value in row)
        for row in documents
    )
    execute("\n".join(["COPY docs FROM STDIN;", *lines, "\\.\n"]))


def load(corpus: Corpus) -> None:
    id_type = "bigint" if isinstance(corpus.documents[0].id, int) else "text"
    execute(
        "CREATE EXTENSION pg_textmine;"
        f"CREATE TABLE docs (id {id_type} PRIMARY KEY, body text, written_at timestamptz)"
    )
    insert(corpus.documents)


def model_statement(corpus: Corpus) -> str:
    dated = any(document.time for document in corpus.documents)
    time_column = ", time_column => 'written_at'" if dated else ""
    return f"CALL textmine.create_model('demo', 'docs', 'body'{time_column});"
