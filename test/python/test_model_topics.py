"""A model's weights, topics, labels and ids, against NumPy, SciPy and scikit-learn."""

import itertools
import math
import random

import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

from matrices import fetch_matrix, scalar
from models import assert_right_answer, await_worker, insert_rows
from themed import THEMES, create, main_topics, names, themed_texts


def topics_by_theme(db):
    rows = db.execute("SELECT top_terms[1], topic_id, label FROM m.topics ORDER BY doc_count")
    return {term.rstrip("0123456789"): (topic, label) for term, topic, label in rows}


@pytest.mark.parametrize(
    ("weighting", "options"),
    [("log_tfidf", {"sublinear_tf": True}), ("tfidf", {}), ("tf", {"use_idf": False})],
)
def test_weights_are_scikit_learns(db, weighting, options):
    texts = themed_texts(0, THEMES, 200)
    create(db, texts, f", weighting => '{weighting}'")
    vectorizer = TfidfVectorizer(**options)
    expected = vectorizer.fit_transform(texts).toarray()
    matrix = fetch_matrix(db, "textmine.model_matrix('m')")
    assert matrix.terms == list(vectorizer.get_feature_names_out())
    np.testing.assert_allclose(matrix.cells.toarray(), expected, atol=1e-6)


def test_topics_factors_fit_and_coherence(db):
    texts = themed_texts(1, THEMES, 400)
    create(db, texts, ", topics => 5")
    assert normalized_mutual_info_score(main_topics(db), np.arange(400) % 5) > 0.99

    matrix = fetch_matrix(db, "textmine.model_matrix('m')")
    terms, h = zip(*db.execute("SELECT term, weights FROM m.h"), strict=True)
    np.testing.assert_allclose(np.linalg.norm(h, axis=0), 1, atol=1e-5)
    rows = matrix.cells[:, [matrix.terms.index(term) for term in terms]].toarray()
    stored = db.execute(
        "SELECT weights, fit FROM m.w JOIN m.documents USING (doc_id) ORDER BY doc_id"
    )
    for row, (weights, fit) in zip(rows, stored, strict=True):
        length = np.linalg.norm(row)
        expected, residual = nnls(np.array(h), row / length)
        np.testing.assert_allclose(weights, expected, atol=2e-3)
        assert fit == pytest.approx(length**2 * (1 - residual**2), abs=1e-3)

    def share(*words):
        return np.mean([set(words) <= set(text.split()) for text in texts])

    def npmi(a, b):
        both = share(a, b)
        return math.log(both / (share(a) * share(b))) / -math.log(both) if both else -1

    for top_terms, coherence in db.execute("SELECT top_terms, coherence FROM m.topics"):
        pairs = itertools.combinations(top_terms, 2)
        assert coherence == pytest.approx(np.mean([npmi(*pair) for pair in pairs]), abs=1e-6)


def test_the_same_text_gets_the_same_weights_later(db):
    texts = themed_texts(2, THEMES, 300)
    create(db, texts)
    db.execute("INSERT INTO docs SELECT id + 1000, body FROM docs WHERE id < 40")
    await_worker(db)
    same = "SELECT count(*) FROM m.w a JOIN m.w b USING (weights) WHERE b.doc_id = a.doc_id + 1000"
    assert scalar(db, same) == 40
    for doc_id in range(10):
        stored = "SELECT topic_id, score FROM m.doc_topics WHERE doc_id = %s AND score > 1e-3"
        asked = "SELECT topic_id, score FROM textmine.topics_of('m', %s) WHERE score > 1e-3"
        assert dict(db.execute(asked, [texts[doc_id]]).fetchall()) == pytest.approx(
            dict(db.execute(stored, [doc_id]).fetchall()), abs=1e-4
        )


def test_similar_to_is_brute_force(db):
    texts = themed_texts(3, THEMES, 300)
    create(db, texts)
    cells = fetch_matrix(db, "textmine.model_matrix('m')").cells
    cosines = (cells @ cells[7].T).toarray().ravel()
    found = db.execute("SELECT * FROM textmine.similar_to('m', %s, 20)", [texts[7]]).fetchall()
    assert [similarity for _, similarity in found] == pytest.approx(
        sorted(cosines, reverse=True)[:20], abs=2e-5
    )
    assert [cosines[int(i)] for i, _ in found] == pytest.approx([s for _, s in found], abs=2e-5)


@pytest.mark.parametrize("smoothing", [True, False])
@pytest.mark.parametrize(("documents", "topics"), [(20, 5), (1000, 5), (1200, 40)])
def test_the_number_of_topics_comes_from_the_data(db, documents, topics, smoothing):
    create(db, themed_texts(4, names(topics), documents), f", smoothing => {smoothing}")
    labels = [label for (label,) in db.execute("SELECT label FROM m.topics")]
    assert len(set(labels)) == topics
    assert all(labels)
    assert normalized_mutual_info_score(main_topics(db), np.arange(documents) % topics) > 0.95


def test_at_most_200_topics_are_found(db):
    create(db, themed_texts(4, names(230), 230 * 12), ", clusters => false")
    assert scalar(db, "SELECT count(*) FROM m.topics WHERE doc_count > 0") == 200


@pytest.mark.parametrize("solver", ["hals", "mu"])
def test_both_solvers_serve_smoothed_topics(db, solver):
    create(db, themed_texts(14, THEMES, 300), ", topics => 2")
    db.execute("CALL textmine.extract_topics('m', 5, %s, tolerance => 0)", [solver])
    assert normalized_mutual_info_score(main_topics(db), np.arange(300) % 5) > 0.99


def test_smoothing_finds_the_themes_of_real_short_texts(db, corpus):
    texts, domains = ([row[name] for row in corpus("snippets")] for name in ("body", "labels"))
    create(db, texts, ", topics => 8, clusters => false", "english")
    smoothed = normalized_mutual_info_score(main_topics(db), domains)
    db.execute("CALL textmine.alter_model('m', smoothing => false)")
    assert smoothed > normalized_mutual_info_score(main_topics(db), domains) + 0.2


def test_without_smoothing_the_topics_are_the_plain_nmf(db):
    texts = themed_texts(15, THEMES, 400)
    create(db, texts, ", topics => 5, smoothing => false")
    matrix = fetch_matrix(db, "textmine.model_matrix('m')")
    terms, h = zip(*db.execute("SELECT term, weights FROM m.h"), strict=True)
    rows = normalize(matrix.cells[:, [matrix.terms.index(term) for term in terms]])
    expected = normalize(NMF(5, init="nndsvd", max_iter=1000).fit(rows).components_)
    assert (expected @ np.array(h)).max(axis=1) == pytest.approx(1, abs=0.002)


def test_documents_beyond_the_sample_are_placed_too(db):
    create(db, themed_texts(16, THEMES, 56000), ", topics => 5, clusters => false")
    assert normalized_mutual_info_score(main_topics(db), np.arange(56000) % 5) > 0.99


@pytest.mark.parametrize("smoothing", [True, False])
@pytest.mark.parametrize("topics", [12, 60, 1000])
def test_no_topic_is_empty(db, topics, smoothing):
    create(db, themed_texts(17, THEMES[:2], 90), f", topics => {topics}, smoothing => {smoothing}")
    counts = [count for (count,) in db.execute("SELECT doc_count FROM m.topics")]
    assert min(counts) > 0
    assert len(counts) == 12 if topics == 12 else len(counts) > 12


def test_no_topic_is_made_of_terms_that_occur_once(db):
    create(db, ["printer paper jam", "password reset link", "refund invoice"], ", topics => 3")
    assert scalar(db, "SELECT count(*) FROM m.topics") == 0
    insert_rows(db, [(10, "printer toner"), (11, "refund invoice")])
    db.execute("CALL textmine.rebuild_model('m')")
    found = sorted(sorted(terms) for (terms,) in db.execute("SELECT top_terms FROM m.topics"))
    assert found == [["invoice", "refund"], ["printer"]]


def test_a_model_grows_from_an_empty_table_and_keeps_its_ids(db):
    create(db, [], ", topics => 4")
    texts = themed_texts(5, THEMES[:4], 400)
    for start in range(0, 400, 25):
        insert_rows(db, enumerate(texts[start : start + 25], start))
        await_worker(db)
    story = "volcano ash grounds flights in iceland"
    insert_rows(db, [(900, story), (901, story + " again")])
    await_worker(db)
    db.execute("UPDATE m.topics SET custom_label = 'Baking' WHERE top_terms[1] LIKE 'bread%'")
    db.execute("UPDATE m.clusters SET custom_label = 'Volcano' WHERE center_id = 900")
    before = topics_by_theme(db)
    assert set(before) == set(THEMES[:4])
    clusters = dict(
        db.execute("SELECT center_id, (cluster_id, created_at) FROM m.clusters").fetchall()
    )
    highest_id = scalar(db, "SELECT next_topic_id - 1 FROM m._model")

    # One theme goes and another comes, which is enough to rebuild.
    with db.transaction():
        db.execute("DELETE FROM docs WHERE body LIKE '%hockey%'")
        insert_rows(db, enumerate(themed_texts(6, ["violin"], 120), 1000))
    await_worker(db)
    assert_right_answer(db)
    after = topics_by_theme(db)
    assert [after[theme][0] for theme in ("oil", "orbit")] == [before["oil"][0], before["orbit"][0]]
    assert after["bread"] == (before["bread"][0], "Baking")
    assert after["violin"][0] > highest_id
    query = "SELECT center_id, (cluster_id, created_at) FROM m.clusters"
    again = {center: identity for center, identity in db.execute(query) if center in clusters}
    assert len(again) > 3
    assert again == {center: clusters[center] for center in again}
    assert scalar(db, "SELECT label FROM m.clusters WHERE center_id = 900") == "Volcano"


def test_a_new_theme_has_a_low_fit(db):
    create(db, themed_texts(7, THEMES[:3], 300))
    insert_rows(db, enumerate(themed_texts(8, ["violin"], 10), 1000))
    await_worker(db)
    assert scalar(db, "SELECT max(fit) FROM m.documents WHERE doc_id >= 1000") < scalar(
        db, "SELECT min(fit) FROM m.documents WHERE doc_id < 1000"
    )


def test_a_flood_does_not_take_over(db):
    flood = [
        f"disk usage critical on host node{i} volume vol{i % 70} check now" for i in range(3000)
    ]
    create(db, themed_texts(9, THEMES[:4], 400) + flood, ", strip => '{}'")
    assert set(THEMES[:4]) <= set(topics_by_theme(db))
    assert scalar(db, "SELECT count(*) FROM m.topics WHERE 'disk' = ANY (top_terms)") <= 1


def test_templated_messages_are_grouped_by_their_words(db):
    rng = random.Random(13)
    templates = [
        "disk volume full",
        "login password refused",
        "backup tape ended",
        "queue lag high",
    ]
    texts = [f"{text} after {rng.randrange(10, 25)}ms" for text in templates * 500]
    create(db, texts, ", topics => 4, strip => '{}'")
    labelled = db.execute("SELECT top_terms, doc_count FROM m.topics").fetchall()
    assert sorted((sorted(terms), count) for terms, count in labelled) == sorted(
        (sorted(text.split()), 500) for text in templates
    )


def test_the_order_of_the_rows_does_not_matter(db):
    create(db, themed_texts(11, THEMES, 300))
    db.execute("CREATE TABLE shuffled AS SELECT * FROM docs ORDER BY md5(body)")
    db.execute("CALL textmine.create_model('n', 'shuffled', 'body', 'id', language => 'simple')")
    for relation in ("topics", "themes", "h", "w", "cluster_members"):
        rows = [sorted(db.execute(f"TABLE {model}.{relation}")) for model in "mn"]
        assert rows[0] == rows[1]


def test_a_long_call_reports_its_phases(db):
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    create(db, themed_texts(12, THEMES, 2000))
    phases = [notice.removeprefix('model "m": ') for notice in notices]
    assert phases.index("reading texts") < phases.index("finding clusters")
    assert phases.index("finding clusters") < phases.index("finding topics")
    assert "documents 2000, topics 5" in notices[-1]
