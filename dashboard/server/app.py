"""A throw-away Superset in this process, on the loopback address."""

import logging
import os
import secrets
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from flask import g
from superset.app import create_app
from werkzeug.serving import make_server

USER = "analyst"
# Made once, when Superset is installed. It has no users and nothing encrypted.
BLANK_METADATA = Path(sys.prefix) / "superset.db"


class Superset:
    def __init__(self, port: int) -> None:
        self.app = create_app()
        self.server = make_server("127.0.0.1", port, self.app, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.port}"
        self.password = secrets.token_urlsafe(12)
        # The analyst can edit charts but not connections, so stays with the read-only role.
        with self.app.app_context():
            self.add_user(USER, "Alpha", self.password)
            self.add_user("importer", "Admin", secrets.token_urlsafe())

    @property
    def security(self) -> Any:
        return self.app.appbuilder.sm

    def add_user(self, name: str, role: str, password: str) -> None:
        self.security.add_user(
            name, "Demo", name, f"{name}@localhost", self.security.find_role(role), password
        )

    def add_dashboard(self, bundle: Path) -> str:
        """Imports a bundle, and returns the address of its dashboard."""
        with self.app.test_request_context():
            # These modules can only be loaded inside an application.
            from superset import db
            from superset.commands.dashboard.importers.v1 import ImportDashboardsCommand
            from superset.commands.importers.v1.utils import get_contents_from_bundle
            from superset.models.dashboard import Dashboard

            g.user = self.security.find_user("importer")
            with ZipFile(bundle) as archive:
                ImportDashboardsCommand(get_contents_from_bundle(archive), overwrite=True).run()
            dashboard = db.session.query(Dashboard).order_by(Dashboard.changed_on.desc()).first()
            for item in (dashboard, *dashboard.slices):
                item.owners = [self.security.find_user(USER)]
            db.session.commit()
            return f"{self.url}/superset/dashboard/{dashboard.id}/"


@contextmanager
def running_superset(port: int) -> Iterator[Superset]:
    """Port 0 is any free one."""
    with TemporaryDirectory(prefix="pg_textmine_superset.") as home:
        os.environ["SUPERSET_HOME"] = home
        os.environ["SUPERSET_CONFIG_PATH"] = str(Path(__file__).with_name("config.py"))
        shutil.copy(BLANK_METADATA, home)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        superset = Superset(port)
        threading.Thread(target=superset.server.serve_forever, daemon=True).start()
        try:
            yield superset
        finally:
            superset.server.shutdown()
