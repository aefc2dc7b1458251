"""What the benchmarks do with the server that libpq's environment variables name."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import psycopg

from demo.corpus import InputError
from demo.manual import read_manual
from demo.spreadsheet import Options, read_spreadsheet

Connection = psycopg.Connection[tuple[Any, ...]]


def read_texts(path: Path | None) -> list[str]:
    """The documents of a CSV file, or else of PostgreSQL's manual."""
    try:
        corpus = read_spreadsheet(path, Options(time_column="none")) if path else read_manual()
    except InputError as error:
        raise SystemExit(str(error)) from error
    return [document.body for document in corpus.documents]


def connect(device: str = "auto") -> Connection:
    # Compiling the queries would only add noise: their time goes to C functions.
    options = f"-c textmine.device={device} -c jit=off"
    db = psycopg.connect(autocommit=True, client_encoding="UTF8", options=options)
    db.execute("CREATE EXTENSION IF NOT EXISTS pg_textmine")
    return db


def fetch_row(db: Connection, query: str, *values: object) -> tuple[Any, ...]:
    (row,) = db.execute(query, values or None).fetchall()
    return row


def fetch_value(db: Connection, query: str, *values: object) -> Any:
    return fetch_row(db, query, *values)[0]


def chosen_devices(db: Connection, names: str | None) -> list[str]:
    """Those named, with commas between them, or else all that are available."""
    if names:
        return names.split(",")
    rows = db.execute("SELECT device FROM textmine.devices WHERE available ORDER BY device")
    return [device for (device,) in rows]


def create_table(db: Connection, name: str) -> None:
    db.execute(f"DROP TABLE IF EXISTS {name}")
    methods = "SELECT enumvals FROM pg_settings WHERE name = 'default_toast_compression'"
    method = "lz4" if "lz4" in fetch_value(db, methods) else "pglz"
    db.execute(f"CREATE TABLE {name} (id int PRIMARY KEY, body text COMPRESSION {method})")


def load_texts(db: Connection, name: str, texts: Iterable[str]) -> None:
    """Makes a table of the texts, with ids from 0."""
    create_table(db, name)
    with db.cursor().copy(f"COPY {name} FROM STDIN") as copy:
        for row in enumerate(texts):
            copy.write_row(row)
    db.execute(f"VACUUM ANALYZE {name}")
    db.execute("CHECKPOINT")


def drop_model(db: Connection) -> None:
    db.execute("CALL textmine.drop_model('bench', if_exists => true)")


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start
