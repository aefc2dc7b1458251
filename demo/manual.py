"""PostgreSQL's manual as a corpus, a document to a page."""

import html
import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from demo.corpus import Corpus, Document, InputError

UNPACKED = Path(__file__).resolve().parents[1] / "build" / "manual"
INDEX_PAGES = {"index", "bookindex"}


def pg_config(option: str) -> str:
    program = os.environ.get("PG_CONFIG", "pg_config")
    return subprocess.check_output([program, option], text=True).strip()


def unpack(package: str) -> None:
    """Installing would not do: container images tell dpkg to leave out all documentation."""
    print(f"Downloading the package {package}", flush=True)
    try:
        with TemporaryDirectory() as folder:
            command = ["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", package]
            subprocess.run(command, cwd=folder, check=True)
            subprocess.run(["dpkg-deb", "-x", *Path(folder).glob("*.deb"), UNPACKED], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(
            f"PostgreSQL's manual is not installed, and {package} could not be downloaded. "
            "Run `apt-get update` and try again, or give a file of your own with CSV=file."
        ) from error


def find_pages() -> list[Path]:
    package = "postgresql-doc-" + re.findall(r"\d+", pg_config("--version"))[0]
    unpacked = UNPACKED / "usr/share/doc" / package / "html"
    for folder in (Path(pg_config("--htmldir")) / "html", unpacked):
        if pages := sorted(folder.glob("*.html")):
            return pages
    unpack(package)
    return sorted(unpacked.glob("*.html"))


def page_text(page: str) -> str:
    """The title, then the text between the navigation bars of DocBook's regular markup."""
    page = re.sub(r'(?s)<div class="navheader">.*?</div>|<div class="navfooter">.*', "", page)
    page = re.sub(r"</(title|h\d|p|dt|td|th|div)>", "\n", page)
    return html.unescape(re.sub(r"<[^>]*>", "", page)).strip()


def read_manual() -> Corpus:
    pages = [page for page in find_pages() if page.stem not in INDEX_PAGES]
    documents = [Document(page.stem, page_text(page.read_text("utf-8"))) for page in pages]
    return Corpus(documents, ["Source: PostgreSQL's manual, a document to a page."])
