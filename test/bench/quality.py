"""`make bench-quality`: a default model against labels, beside BERTopic and scikit-learn."""

import argparse
import re
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bench import markdown, peer, server
from bench.embeddings import Vectors, embed
from bench.measures import NO_TOPIC, BCubed, agreement, coherence, extended_bcubed
from bench.server import Connection
from demo.corpus import InputError
from demo.decoding import read_text
from demo.spreadsheet import find_column
from demo.table import read_table

TOP_TERMS = 10
COMPARED = [
    *("True number", "With MiniLM", "BERTopic", "scikit-learn"),
    *("Own number", "BERTopic"),
    *("Topics found", "BERTopic"),
]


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


class Corpus(NamedTuple):
    name: str
    texts: list[str]
    labels: list[set[str]]


def load_corpus(db: Connection, path: Path) -> Corpus:
    corpus = Corpus(path.name.split(".")[0], *read_labelled(path))
    server.drop_model(db)
    server.load_texts(db, "docs", corpus.texts)
    db.execute("CALL textmine.create_model('bench', 'docs', 'body', maintenance => 'manual')")
    return corpus


def model_languages(db: Connection, given: str | None) -> list[str]:
    found = server.fetch_value(db, "SELECT language::text FROM textmine.models")
    return re.findall(r"\w+", given or found)


def stop_list_of(db: Connection, languages: list[str]) -> list[str]:
    return [word for language in languages for word in peer.stop_words(db, language)]


def print_defaults(db: Connection, paths: list[Path], peer_language: str | None) -> None:
    markdown.print_header(
        *("Corpus", "Documents", "Language", "Topics"),
        *("NMI", "scikit-learn's", "NPMI", "scikit-learn's", "NPMI by weight alone", "Coverage"),
        "FBCubed (precision, recall)",
    )
    for path in paths:
        name, texts, labels = load_corpus(db, path)
        languages = model_languages(db, peer_language)
        ours = model_topics(db)
        count = len(ours.top_terms)
        sides = ours, peer_topics(texts, count, stop_list_of(db, languages))
        clusters = score_clusters(db, labels)
        markdown.print_row(
            *(name, f"{len(texts):,}", ", ".join(languages), count),
            *(f"{agreement(side.main, labels):.3f}" for side in sides),
            *(f"{coherence(side.top_terms, texts):.3f}" for side in sides),
            f"{coherence(heaviest_terms(db), texts):.3f}",
            f"{server.fetch_value(db, 'SELECT sum(coverage * share) FROM bench.topics'):.2f}",
            f"{clusters.f:.3f} ({clusters.precision:.3f}, {clusters.recall:.3f})",
        )


def add_embeddings(db: Connection, vectors: Vectors) -> None:
    db.execute("CREATE TEMP TABLE vectors (id int, embedding real[])")
    with db.cursor().copy("COPY vectors FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["int4", "float4[]"])
        for row in enumerate(vectors.tolist()):
            copy.write_row(row)
    db.execute("""ALTER TABLE docs ADD embedding real[];
                  UPDATE docs d SET embedding = v.embedding FROM vectors v WHERE d.id = v.id;
                  DROP TABLE vectors""")
    db.execute("CALL textmine.alter_model('bench', embedding_column => 'embedding')")


def compare(db: Connection, corpus: Corpus, languages: list[str], seeds: int) -> list[float]:
    """The figures of COMPARED."""
    from bench import bertopic_peer  # Slow to import, and only installed for this.

    _, texts, labels = corpus
    count = len({label for own in labels if len(own) == 1 for label in own})
    vectors = embed(texts)
    own = model_topics(db)
    db.execute("CALL textmine.extract_topics('bench', %s)", [count])
    given = model_topics(db)
    add_embeddings(db, vectors)
    runs = [bertopic_peer.main_topics(texts, vectors, count, seed) for seed in range(seeds)]
    return [
        agreement(given.main, labels),
        agreement(model_topics(db).main, labels),
        fmean(agreement(run.reduced, labels) for run in runs),
        agreement(peer_topics(texts, count, stop_list_of(db, languages)).main, labels),
        agreement(own.main, labels),
        fmean(agreement(run.found, labels) for run in runs),
        len(own.top_terms),
        fmean(len(set(run.found)) for run in runs),
    ]


def print_comparison(
    db: Connection, paths: list[Path], peer_language: str | None, seeds: int
) -> None:
    def print_figures(name: str, figures: list[float]) -> None:
        scores, counts = figures[:-2], figures[-2:]
        markdown.print_row(name, *(f"{s:.3f}" for s in scores), *(f"{n:.0f}" for n in counts))

    markdown.print_header("NMI", *COMPARED)
    rows = []
    for path in paths:
        corpus = load_corpus(db, path)
        rows.append(compare(db, corpus, model_languages(db, peer_language), seeds))
        print_figures(corpus.name, rows[-1])
    print_figures("Mean", [fmean(figures) for figures in zip(*rows, strict=True)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("csv", nargs="+", type=Path, help="with id,labels,body; | between labels")
    add("--peer-language", help="of its stop list; by default what the model found")
    add("--seeds", type=int, default=3, help="BERTopic's runs, which are averaged; 0 leaves it out")
    arguments = parser.parse_args()
    db = server.connect()
    markdown.print_peer_versions()
    print_defaults(db, arguments.csv, arguments.peer_language)
    if arguments.seeds > 0 and find_spec("bertopic") is None:
        print("\nBERTopic is left out, since test/bench/requirements.txt is not installed.")
    elif arguments.seeds > 0:
        print_comparison(db, arguments.csv, arguments.peer_language, arguments.seeds)


if __name__ == "__main__":
    main()
