"""The benchmarks' measures, peer and generator, against brute force and worked examples."""

import random
from collections import Counter
from itertools import combinations
from math import log
from statistics import fmean

import pytest
import scipy.sparse
from sklearn.preprocessing import normalize

from bench import kernels, measures, nearest_peer, peer, timer
from bench.generator import generate


def brute_force_bcubed(groups, others):
    """Precision, or recall with the arguments swapped."""
    items = list(zip(groups, others, strict=True))
    return fmean(
        fmean(min(len(g & h), len(o & p)) / len(g & h) for h, p in items if g & h) for g, o in items
    )


@pytest.mark.parametrize("seed", range(3))
def test_bcubed_equals_brute_force(seed, monkeypatch):
    monkeypatch.setattr(measures, "BLOCK_ROWS", 32)
    rng = random.Random(seed)
    clusters = [set(rng.sample(range(12), rng.randint(1, 4))) for _ in range(100)]
    labels = [set(rng.sample("abcdef", rng.randint(1, 3))) for _ in range(100)]
    expected = brute_force_bcubed(clusters, labels), brute_force_bcubed(labels, clusters)
    assert measures.extended_bcubed(clusters, labels) == pytest.approx(expected)


def test_bcubed_of_worked_examples():
    labels = [{"a"}, {"a"}, {"a", "b"}, {"b"}]
    assert measures.extended_bcubed([{1}, {1}, {1, 2}, {2}], labels).f == 1
    one_cluster = measures.extended_bcubed([{1}] * 4, [{"a"}, {"a"}, {"b"}, {"b"}])
    assert (*one_cluster, one_cluster.f) == pytest.approx((1 / 2, 1, 2 / 3))


def test_agreement_uses_documents_with_one_label():
    labels = [{"a"}, {"a"}, {"b"}, {"b"}, {"a", "b"}, set()]
    assert measures.agreement([7, 7, 3, 3, 7, 3], labels) == pytest.approx(1)
    assert measures.agreement([7, 3, 7, 3, 7, 3], labels) == pytest.approx(0)


def test_coherence_of_worked_examples():
    texts = ["Oil, crude, an X-ray", "crude oil x-ray", "oil price", "wheat"]
    assert measures.coherence([["oil", "crude"]], texts) == pytest.approx(log(4 / 3) / log(2))
    assert measures.coherence([["x-ray", "crude"]], texts) == pytest.approx(1)
    assert measures.coherence([["oil", "wheat"], ["oil", "absent"]], texts) == -1


def test_the_peer_counts_each_pair_once(monkeypatch):
    monkeypatch.setattr(peer, "BLOCK_ROWS", 16)
    matrix = normalize(scipy.sparse.random(70, 20, 0.15, "csr", random_state=1))
    expected = sum(a @ b >= 0.3 for a, b in combinations(matrix.toarray(), 2))
    assert peer.count_similar_pairs(matrix, 0.3) == expected > 0


def test_the_generator_grows_a_corpus_like_real_text():
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefgh", k=7)) for _ in range(5000)]
    zipf = [1 / rank for rank in range(1, len(words) + 1)]
    texts = [" ".join(rng.choices(words, zipf, k=60)) for _ in range(200)]
    grown = list(generate(texts, 1000, seed=1))
    assert grown == list(generate(texts, 1000, seed=1)) != list(generate(texts, 1000, seed=2))
    assert len(set(grown)) == 1000

    before, after = (Counter(" ".join(corpus).split()) for corpus in (texts, grown))
    assert after.total() == 5 * before.total()
    rare = sum(count <= 2 for count in before.values())
    assert len(after) == len(before) + 4 * rare
    assert all(0.5 < after[word] / (5 * count) < 2 for word, count in before.items() if count > 4)


@pytest.mark.skipif(not timer.PROGRAM.exists(), reason="needs `make build/timer`")
def test_the_timer_does_the_work_that_it_times():
    matrix = scipy.sparse.csr_matrix([[3.0, 0], [0, 4]])
    with timer.start(1 << 20, 1) as running:
        with running.texts(kernels.repeated([b"one two one.", b"3 four"], 180_000)) as data:
            for batch_bytes in 0, 100:
                order = timer.Order("tokenize", "cpu", batch_bytes=batch_bytes)
                assert running.run(data, order).figure == 50_000
            assert running.run(data, timer.Order("count", "cpu")).figure == 30_000
        for form in matrix, matrix.toarray():
            with running.matrix(form) as data:
                order = timer.Order("factorize", "cpu", topics=1)
                assert running.run(data, order).figure == pytest.approx(3)
                with pytest.raises(timer.TimerError, match="topics"):
                    running.run(data, order._replace(topics=0))


def test_the_timer_and_numpy_find_the_same_neighbors():
    vectors = nearest_peer.clustered(1100, 50)
    with timer.start(1 << 20, 1) as running, running.matrix(vectors) as data:
        ours = running.run(data, timer.Order("nearest", "cpu", topics=15))
    assert ours.figure == nearest_peer.sum_of_nearest(vectors, 15, threads=2) > 0
