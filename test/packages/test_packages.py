"""The last commit as users get it: from the PGXN archive, from Debian packages and from a clone.

Each is installed under a private root outside the checkout, where the main job must then run.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
PG_CONFIG = os.environ.get("PG_CONFIG", "pg_config")
HAS_NVCC = bool(os.environ.get("NVCC", shutil.which("nvcc")))
# The options of the make that runs the tests must not reach the builds under test.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name not in {"MAKEFLAGS", "SANITIZE"}
} | {"CUDA_ARCHS": "90", "LC_ALL": "C.UTF-8"}

MAIN_JOB = """
CREATE EXTENSION pg_textmine;
CREATE TABLE docs (id int PRIMARY KEY, body text);
INSERT INTO docs
SELECT i, repeat(CASE i % 2 WHEN 0 THEN 'apple orchard ' ELSE 'ship harbor ' END, 2 + i)
          || CASE i % 2 WHEN 0 THEN 'harvest' ELSE 'cargo' END
FROM generate_series(1, 20) i;
SELECT count(*) FROM (SELECT gpu_tokenize(body) FROM docs) tokens;
CALL textmine.create_model('news', 'docs', 'body', topics => 2, maintenance => 'manual');
INSERT INTO docs VALUES (21, 'The ship left the harbor.');
CALL textmine.update_model('news');
SELECT doc_count, 'ship' = ANY (top_terms[:3]) FROM news.topics ORDER BY 1;
SELECT doc_count FROM news.clusters ORDER BY 1;
"""
MAIN_JOB_RESULT = ["520", "10|f", "11|t", "10", "11"]
GPU_STATE = "SELECT coalesce(reason, name) FROM textmine.devices WHERE device = 'gpu'"


def run(*command, environment=None, **options):
    env = ENVIRONMENT | (environment or {})
    return subprocess.check_output(command, env=env, encoding="utf-8", **options).strip()


def query(root, statements, settings=""):
    """Runs beside a server that has only what is installed under `root`."""
    command = [CHECKOUT / "scripts/with-server", "psql", "-XAtq", "-v", "ON_ERROR_STOP=1"]
    environment = {"STAGED": str(root), "SERVER_SETTINGS": settings}
    return run(*command, environment=environment, input=statements, cwd=root).splitlines()


def install_from_source(source, root):
    """Removes the source afterwards, since nothing that is installed may need it."""
    run("make", f"-j{os.cpu_count()}", "NVCC=", cwd=source)
    run("make", "install", "NVCC=", f"DESTDIR={root}", cwd=source)
    shutil.rmtree(source)


def installed_files(root):
    return {path.name for path in root.rglob("*") if path.is_file() and "doc" not in path.parts}


@pytest.fixture
def clone(tmp_path):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("needs a git checkout")
    run("git", "clone", "--quiet", CHECKOUT.as_uri(), tmp_path / "clone")
    return tmp_path / "clone"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


def test_the_metadata_agrees_with_the_control_file():
    meta = json.loads((CHECKOUT / "META.json").read_text())
    provided = meta["provides"]["pg_textmine"]
    control = (CHECKOUT / provided["file"]).read_text()
    assert re.findall(r"default_version = '(.*)'", control) == [meta["version"]]
    assert provided["version"] == meta["version"]
    assert (CHECKOUT / provided["docfile"]).exists()


def test_a_clone(clone, root):
    install_from_source(clone, root)
    assert query(root, MAIN_JOB) == MAIN_JOB_RESULT


def test_the_archive(clone, root, tmp_path):
    run("make", "dist", cwd=clone)
    (archive,) = clone.glob("build/packages/*.zip")
    run("unzip", "-q", archive, "-d", tmp_path)
    shutil.rmtree(clone)
    source = tmp_path / archive.stem
    meta = json.loads((source / "META.json").read_text())
    assert archive.stem == f"{meta['name']}-{meta['version']}"
    install_from_source(source, root)
    assert query(root, MAIN_JOB) == MAIN_JOB_RESULT


def test_the_debian_packages(clone, root):
    if not run(PG_CONFIG, "--bindir").startswith("/usr/lib/postgresql/"):
        pytest.skip("needs a PostgreSQL from Debian packages")
    run("make", "deb", cwd=clone)
    (extension,) = clone.glob("build/packages/*-textmine_*.deb")
    services = list(clone.glob("build/packages/*-textmine-gpu_*.deb"))
    assert len(services) == HAS_NVCC
    assert "libicu" in run("dpkg-deb", "--field", extension, "Depends")
    run("apt-get", "--simulate", "install", extension, *services)

    run("dpkg-deb", "--extract", extension, root)
    without_service = installed_files(root)
    *result, reason = query(root, MAIN_JOB + GPU_STATE)
    assert result == MAIN_JOB_RESULT
    assert "pg_textmine_service cannot be run" in reason

    for service in services:
        run("dpkg-deb", "--extract", service, root)
        assert installed_files(root) - without_service == {"pg_textmine_service"}
        through_service = "textmine.device = gpu\ntextmine.debug_service_on_cpu = on"
        assert query(root, MAIN_JOB, through_service) == MAIN_JOB_RESULT
        (state,) = query(root, "CREATE EXTENSION pg_textmine;" + GPU_STATE)
        assert not re.search("without CUDA|cannot be run", state)
