"""BERTopic with its default UMAP and HDBSCAN, on vectors that it is given."""

from typing import NamedTuple

from bertopic import BERTopic
from umap import UMAP

from bench.embeddings import Vectors

OUTLIER = -1


class Run(NamedTuple):
    """Each document's main topic."""

    found: list[int]  # among the topics that it finds
    reduced: list[int]  # with those merged down to a given number


def without_outliers(model: BERTopic, texts: list[str], vectors: Vectors) -> list[int]:
    """Each document's topic. An outlier gets the topic whose embedding is nearest to its own."""
    topics: list[int] = model.topics_
    if OUTLIER in topics and len(set(topics)) > 1:
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    return [int(topic) for topic in topics]


def main_topics(texts: list[str], vectors: Vectors, count: int, seed: int) -> Run:
    # BERTopic's own settings for UMAP, and a seed.
    reducer = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=seed)
    # The language only keeps it from deleting all letters but a to z.
    model = BERTopic(umap_model=reducer, language="multilingual").fit(texts, vectors)
    found = without_outliers(model, texts, vectors)
    model.reduce_topics(texts, nr_topics=count + (OUTLIER in model.topics_))
    return Run(found, without_outliers(model, texts, vectors))
