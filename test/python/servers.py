"""More throw-away servers, for tests of shards, standbys, dumps and upgrades.

The fixture `make_server` hands them out. They run the private installation that
scripts/with-server puts on the PATH, as the account of its server.

    shard = make_server().initialize().start()
    standby = make_server().copy("--write-recovery-conf").start(max_worker_processes=0)
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]


class Server:
    """Everything, the socket included, is in a folder that only the server's account can enter."""

    def __init__(self) -> None:
        self.account = Path(os.environ["PGDATA"]).stat()
        self.folder = Path(tempfile.mkdtemp(prefix="pg_textmine."))
        os.chown(self.folder, self.account.st_uid, -1)
        self.host = str(self.folder)
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self.connections: list[Connection] = []

    def run(self, *command: str | Path, check: bool = True) -> str:
        """Runs a program in the folder, with PGHOST and PGDATA naming this server."""
        account: dict[str, Any] = {}
        if os.getuid() == 0:
            account = {"user": self.account.st_uid, "group": self.account.st_gid}
        done: subprocess.CompletedProcess[str] = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | {"PGHOST": self.host, "PGDATA": str(self.data)},
            capture_output=True,
            text=True,
            check=False,
            **account,
        )
        if check and done.returncode != 0:
            log = self.log.read_text(errors="replace")[-2000:] if self.log.exists() else ""
            raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}{log}")
        return done.stdout

    def initialize(self, *options: str) -> Self:
        """Makes an empty cluster. The options are initdb's."""
        usual = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        self.run("initdb", *usual, *options)
        return self.make_private()

    def copy(self, *options: str, source: Self | None = None) -> Self:
        """Makes a backup of `source`, or of the tests' server. The options are pg_basebackup's."""
        host = source.host if source else os.environ["PGHOST"]
        self.run("pg_basebackup", "-h", host, "-D", self.data, "-c", "fast", "--no-sync", *options)
        return self.make_private()

    def make_private(self) -> Self:
        return self.configure(
            listen_addresses="",
            unix_socket_directories=self.host,
            shared_buffers="32MB",
            fsync="off",
        )

    def configure(self, **settings: object) -> Self:
        """Adds to postgresql.conf, for the next start or reload."""
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        return self

    def start(self, **settings: object) -> Self:
        if device := os.environ.get("TEXTMINE_DEVICE"):
            settings.setdefault("textmine.device", device)
        self.configure(**settings)
        self.run("pg_ctl", "-l", self.log, "start")
        return self

    def stop(self, mode: str = "fast") -> None:
        self.run("pg_ctl", "-m", mode, "stop")

    def connect(self, dbname: str = "postgres", **options: Any) -> Connection:
        """In autocommit unless told otherwise. It is closed when the server is removed."""
        defaults: dict[str, Any] = {"autocommit": True, "client_encoding": "UTF8"}
        connection: Connection = psycopg.connect(
            host=self.host, dbname=dbname, **(defaults | options)
        )
        self.connections.append(connection)
        return connection

    def remove(self) -> None:
        for connection in self.connections:
            connection.close()
        self.run("pg_ctl", "-m", "immediate", "stop", check=False)
        shutil.rmtree(self.folder)
