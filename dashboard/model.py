"""Asks the database, through psql, what a model has to show."""

import json
import os
import subprocess
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from demo.database import PSQL

PASSWORD_MASK = "XXXXXXXXXX"  # Superset asks for the password when it imports this one.


class UsageError(Exception):
    """The message gives the cause and the cure."""


@dataclass(frozen=True)
class Connection:
    uri: str

    def __post_init__(self) -> None:
        if not self.uri.startswith(("postgresql://", "postgres://")) or "password=" in self.uri:
            raise UsageError("Write the connection as postgresql://role[:password]@host/database.")

    @property
    def password(self) -> str:
        return unquote(urlsplit(self.uri).password or "") or os.environ.get("PGPASSWORD", "")

    def with_password(self, password: str = "") -> str:
        parts = urlsplit(self.uri)
        role = f"{parts.username}{password and ':'}{password}@" if parts.username else ""
        query = parts.query and f"?{parts.query}"
        return f"postgresql://{role}{parts.netloc.rpartition('@')[2]}{parts.path}{query}"

    def masked(self) -> str:
        return self.with_password(self.password and PASSWORD_MASK)

    def value(self, select: str, **variables: str) -> Any:
        """The one value that a query gives, or None. In it :'name' stands for a variable."""
        settings = (f"--set={name}={value}" for name, value in variables.items())
        psql = subprocess.run(
            [*PSQL, *settings, self.with_password()],
            input=f"SELECT coalesce(to_json(({select})), 'null')",
            encoding="utf-8",
            env={**os.environ, "PGCLIENTENCODING": "UTF8", "PGPASSWORD": self.password},
            capture_output=True,
            check=False,
        )
        if psql.returncode:
            raise UsageError(psql.stderr.strip())
        return json.loads(psql.stdout)


@dataclass(frozen=True)
class Source:
    """Where the example documents are read. The names are quoted for SQL."""

    table: str
    id_column: str
    text_column: str


@dataclass(frozen=True)
class Model:
    name: str
    documents: int
    topics: int
    has_clusters: bool
    has_times: bool
    trend_days: int
    source: Source | None

    @property
    def schema(self) -> str:
        return quote(self.name)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def find_source(db: Connection, table: str, text_column: str, id_column: str | None) -> Source:
    table = db.value(
        "SELECT identity FROM pg_identify_object('pg_class'::regclass, :'table'::regclass, 0)",
        table=table,
    )
    id_column = id_column or db.value(
        """SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid
           WHERE indrelid = :'table'::regclass AND indisprimary AND indnkeyatts = 1
             AND attnum = indkey[0]""",
        table=table,
    )
    if not id_column:
        raise UsageError(f"{table} has no primary key of one column. Give --id-column.")
    return Source(table, quote(id_column), quote(text_column))


def describe(db: Connection, name: str, source: Source | None) -> Model:
    models = db.value("SELECT json_object_agg(model, m) FROM textmine.models m") or {}
    if name not in models:
        raise UsageError(
            f"There is no model {quote(name)} that this role may read. "
            f"It may read: {', '.join(map(quote, models)) or 'none'}. Check the grants."
        )
    if not models[name]["doc_count"]:
        raise UsageError(f"The model {quote(name)} is empty. Try again once it has documents.")
    schema = quote(name)
    return Model(
        name=name,
        documents=models[name]["doc_count"],
        topics=db.value(f"SELECT count(*) FROM {schema}.topics"),
        has_clusters=db.value(f"EXISTS (SELECT FROM {schema}.clusters)"),
        has_times=db.value(f"EXISTS (SELECT FROM {schema}.documents WHERE isfinite(doc_time))"),
        trend_days=db.value(f"SELECT count(DISTINCT day) FROM {schema}.topic_trends"),
        source=source,
    )
