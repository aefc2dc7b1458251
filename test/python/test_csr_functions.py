"""Pruning, weighting and NMF against scikit-learn."""

import numpy as np
import pytest
from sklearn.decomposition import non_negative_factorization
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from matrices import fetch_matrix, random_counts, store_cells, store_texts

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def reuters_terms(db, corpus):
    store_texts(db, [row["body"] for row in corpus("reuters")[:1000]])
    db.execute("CREATE TABLE given AS SELECT csr_agg(id, body, 'english') AS m FROM docs")
    rows = db.execute("SELECT text_terms(body, 'english') FROM docs ORDER BY id")
    return [terms for (terms,) in rows]


def test_pruning(db, reuters_terms):
    for min_docs, max_share in [(1, 1.0), (2, 0.5), (5, 0.01)]:
        vectorizer = CountVectorizer(analyzer=list, min_df=min_docs, max_df=max_share)
        counts = vectorizer.fit_transform(reuters_terms)
        pruned = fetch_matrix(db, "csr_prune(m, %s, %s) FROM given", min_docs, max_share)
        assert pruned.terms == list(vectorizer.get_feature_names_out())
        assert (pruned.cells != counts).nnz == 0

        # scikit-learn breaks ties in no fixed way, so only its totals can be compared.
        limited = fetch_matrix(db, "csr_prune(m, %s, %s, 300) FROM given", min_docs, max_share)
        best = np.sort(np.argsort(-counts.sum(axis=0).A1, kind="stable")[:300])
        assert limited.terms == [pruned.terms[column] for column in best]
        assert (limited.cells != counts[:, best]).nnz == 0
        peer = vectorizer.set_params(max_features=300).fit_transform(reuters_terms)
        assert limited.cells.sum() == peer.sum()


@pytest.mark.parametrize("unit_length", [False, True])
def test_weights(db, unit_length):
    counts = random_counts(4, 200, 300, 40)
    store_cells(db, counts)

    def weights(sublinear, smooth):
        call = "csr_tfidf(m, %s, %s, %s) FROM given"
        return fetch_matrix(db, call, sublinear, smooth, unit_length).cells.toarray()

    for sublinear in (False, True):
        peer = TfidfTransformer(sublinear_tf=sublinear, norm="l2" if unit_length else None)
        expected = peer.fit_transform(counts).toarray()
        np.testing.assert_allclose(weights(sublinear, True), expected, rtol=1e-6, equal_nan=False)

    unsmoothed = counts * np.log(len(counts) / np.maximum((counts > 0).sum(axis=0), 1))
    if unit_length:
        unsmoothed /= np.maximum(np.linalg.norm(unsmoothed, axis=1, keepdims=True), 1e-30)
    np.testing.assert_allclose(weights(False, False), unsmoothed, rtol=1e-6, equal_nan=False)


def factorize(db, arguments, *values):
    rows = db.execute(f"SELECT nmf.* FROM given, nmf({arguments})", values or None).fetchall()
    w = np.array([row[3] for row in rows if row[0] == "w"])
    h = np.array([row[3] for row in rows if row[0] == "h"]).T
    ((iterations, error),) = {row[4:] for row in rows}
    return w, h, iterations, error


@pytest.mark.parametrize("filled", [0.1, 1.0], ids=["sparse", "dense"])
def test_multiplicative_updates_from_the_same_start(db, filled):
    random = np.random.default_rng(5)
    v = random.random((70, 110)) * (random.random((70, 110)) < filled)
    start_w, start_h = random.random((70, 6)), random.random((6, 110))
    store_cells(db, v)
    arguments = "m, 6, 'mu', 30, 0, %s::real[], %s::real[]"
    w, h, iterations, error = factorize(db, arguments, start_w.tolist(), start_h.tolist())
    peer_w, peer_h, _ = non_negative_factorization(
        v, start_w, start_h, 6, init="custom", solver="mu", max_iter=30, tol=0
    )
    assert iterations == 30
    np.testing.assert_allclose(w, peer_w, rtol=1e-3, atol=1e-5)
    np.testing.assert_allclose(h, peer_h, rtol=1e-3, atol=1e-5)
    assert error == pytest.approx(np.linalg.norm(v - w @ h), rel=1e-4)


def check_hals(db, topics):
    v = fetch_matrix(db, "csr_tfidf(csr_prune(m)) FROM given").cells
    w, h, _, error = factorize(db, "csr_tfidf(csr_prune(m)), %s", topics)
    peer_w, peer_h, _ = non_negative_factorization(v, n_components=topics, random_state=0)
    assert min(w.min(), h.min()) >= 0
    assert error == pytest.approx(np.linalg.norm(v - w @ h), rel=1e-4)
    assert error <= (1 + 1e-5) * np.linalg.norm(v - peer_w @ peer_h)


@pytest.mark.parametrize("topics", [1, 5, 20])
def test_hals_reaches_the_error_of_scikit_learn(db, topics):
    store_cells(db, random_counts(8, 400, 120, 40))
    check_hals(db, topics)


def test_hals_on_reuters(db, reuters_terms):
    check_hals(db, 10)
