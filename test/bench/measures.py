"""Measures of topics and clusters, which use nothing of the extension."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from itertools import combinations
from math import log
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import MultiLabelBinarizer

BLOCK_ROWS = 1000
NO_TOPIC = -1

Groups = Sequence[Collection[Hashable]]


class BCubed(NamedTuple):
    precision: float
    recall: float

    @property
    def f(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall)


def agreement(main_topics: Sequence[int], labels: Sequence[Collection[str]]) -> float:
    """NMI over the documents with one label. NO_TOPIC counts as one more topic."""
    pairs = [(topic, *own) for topic, own in zip(main_topics, labels, strict=True) if len(own) == 1]
    return float(normalized_mutual_info_score(*zip(*pairs, strict=True)))


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def npmi(first: set[int], second: set[int], documents: int) -> float:
    both = len(first & second)
    if both in (0, documents):
        return 0.0 if both else -1.0
    return log(both * documents / (len(first) * len(second))) / log(documents / both)


def coherence(topics: list[list[str]], texts: list[str]) -> float:
    """The mean over topics of the mean NPMI of their terms' pairs, by shared documents.

    Terms are matched as written, without stemming. One like "x-ray" needs each of its words.
    """
    wanted = {word for terms in topics for term in terms for word in words_of(term)}
    holders = defaultdict(set)
    for number, text in enumerate(texts):
        for word in wanted.intersection(words_of(text)):
            holders[word].add(number)

    def topic_coherence(terms: list[str]) -> float:
        sets = [set.intersection(*map(holders.__getitem__, words_of(t) or [t])) for t in terms]
        return fmean([npmi(*pair, len(texts)) for pair in combinations(sets, 2)] or [0])

    return fmean(map(topic_coherence, topics))


def memberships(groups: Groups) -> csr_matrix:
    return MultiLabelBinarizer(sparse_output=True).fit_transform(groups)


def summed_shares(matched: csr_matrix, shared: csr_matrix) -> float:
    """The sum over rows of the mean of matched / shared, where shared is not zero."""
    shares = matched.multiply(shared.astype(float).power(-1))
    return float(np.sum(np.ravel(shares.sum(axis=1)) / shared.getnnz(axis=1)))


def extended_bcubed(clusters: Groups, labels: Groups) -> BCubed:
    """BCubed for overlapping clusters, from each document's clusters and labels (not empty).

    Two documents that share c clusters and l labels have the precision min(c, l) / c and the
    recall min(c, l) / l. Each is averaged over a document's partners, itself among them, and
    then over the documents.
    """
    in_cluster, has_label = memberships(clusters), memberships(labels)
    precision = recall = 0.0
    for start in range(0, len(labels), BLOCK_ROWS):
        shared_clusters = in_cluster[start : start + BLOCK_ROWS] @ in_cluster.T
        shared_labels = has_label[start : start + BLOCK_ROWS] @ has_label.T
        matched = shared_clusters.minimum(shared_labels)
        precision += summed_shares(matched, shared_clusters)
        recall += summed_shares(matched, shared_labels)
    return BCubed(precision / len(labels), recall / len(labels))
