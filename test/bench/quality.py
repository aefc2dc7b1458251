"""`make bench-quality`: a default model against labels, beside scikit-learn's topics."""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import markdown, peer, server
from bench.measures import NO_TOPIC, BCubed, agreement, coherence, extended_bcubed
from bench.server import Connection
from demo.corpus import InputError
from demo.decoding import read_text
from demo.spreadsheet import find_column
from demo.table import read_table

TOP_TERMS = 10


class Topics(NamedTuple):
    main: list[int]
    top_terms: list[list[str]]


def read_labelled(path: Path) -> tuple[list[str], list[set[str]]]:
    try:
        table = read_table(read_text(path, None, []), None, None, [])
        texts, labels = (table.column(find_column(table, name)) for name in ("body", "labels"))
    except InputError as error:
        raise SystemExit(f"{path}: {error}") from error
    label_sets = [set(own.split("|")) - {""} for own in labels]
    if not any(len(own) == 1 for own in label_sets):
        raise SystemExit(f"{path}: no document has exactly one label.")
    return texts, label_sets


def model_topics(db: Connection) -> Topics:
    main = db.execute(
        "SELECT topic_id FROM docs LEFT JOIN bench.documents ON doc_id = id ORDER BY id"
    )
    terms = db.execute("SELECT top_terms FROM bench.topics")
    return Topics(
        [NO_TOPIC if topic is None else topic for (topic,) in main], [top for (top,) in terms]
    )


def heaviest_terms(db: Connection) -> list[list[str]]:
    query = "SELECT array_agg(term) FROM bench.topic_terms WHERE rank <= %s GROUP BY topic_id"
    return [terms for (terms,) in db.execute(query, [TOP_TERMS])]


def peer_topics(texts: list[str], count: int, stop_list: list[str]) -> Topics:
    vectorizer = peer.vectorizer(stop_list)
    w, model = peer.factorize(vectorizer.fit_transform(texts), count)
    terms = vectorizer.get_feature_names_out()
    return Topics(
        np.where(w.any(axis=1), w.argmax(axis=1), NO_TOPIC).tolist(),
        terms[np.argsort(-model.components_)[:, :TOP_TERMS]].tolist(),
    )


def score_clusters(db: Connection, labels: list[set[str]]) -> BCubed:
    """Over the labelled documents. One that is in no cluster is taken as a cluster of its own."""
    query = "SELECT doc_id, array_agg(cluster_id) FROM bench.cluster_members GROUP BY doc_id"
    clusters: dict[int, list[int]] = dict(db.execute(query).fetchall())
    labelled = [doc_id for doc_id, own in enumerate(labels) if own]
    return extended_bcubed(
        [clusters.get(doc_id, [-1 - doc_id]) for doc_id in labelled],
        [labels[doc_id] for doc_id in labelled],
    )


def measure(db: Connection, path: Path, peer_language: str | None) -> None:
    texts, labels = read_labelled(path)
    server.drop_model(db)
    server.load_texts(db, "docs", texts)
    db.execute("CALL textmine.create_model('bench', 'docs', 'body')")
    found = server.fetch_value(db, "SELECT language::text FROM textmine.models")
    languages = re.findall(r"\w+", peer_language or found)
    stop_list = [word for language in languages for word in peer.stop_words(db, language)]

    ours = model_topics(db)
    count = len(ours.top_terms)
    sides = ours, peer_topics(texts, count, stop_list)
    clusters = score_clusters(db, labels)
    markdown.print_row(
        path.name.split(".")[0],
        f"{len(texts):,}",
        ", ".join(languages),
        count,
        *(f"{agreement(side.main, labels):.3f}" for side in sides),
        *(f"{coherence(side.top_terms, texts):.3f}" for side in sides),
        f"{coherence(heaviest_terms(db), texts):.3f}",
        f"{clusters.f:.3f} ({clusters.precision:.3f}, {clusters.recall:.3f})",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", nargs="+", type=Path, help="with id,labels,body; | between labels")
    parser.add_argument("--peer-language", help="of its stop list; by default what the model found")
    arguments = parser.parse_args()
    db = server.connect()
    markdown.print_peer_versions()
    markdown.print_header(
        *("Corpus", "Documents", "Language", "Topics"),
        *("NMI", "scikit-learn's", "NPMI", "scikit-learn's", "NPMI by weight alone"),
        "FBCubed (precision, recall)",
    )
    for path in arguments.csv:
        measure(db, path, arguments.peer_language)


if __name__ == "__main__":
    main()
