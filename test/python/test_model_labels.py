"""Labels and their coverage, against the texts themselves."""

import random
import re
from collections import defaultdict
from functools import cache

import pytest

from matrices import scalar
from models import insert_rows
from stories import column
from themed import THEMES, create, themed_texts

MEMBERS = {
    "topics": "m.topics g JOIN m.documents USING (topic_id)",
    "themes": "m.themes g JOIN m.documents USING (theme_id)",
    "clusters": "m.clusters g JOIN m.cluster_members USING (cluster_id)",
}
MANUAL = ", maintenance => 'manual', rebuild_ratio => 'Infinity', strip => '{}'"


def labelled_texts(db, relation):
    groups = defaultdict(list)
    query = f"""SELECT g.{relation[:-1]}_id, g.label, body FROM {MEMBERS[relation]}
                JOIN docs ON id = doc_id"""
    for group, label, body in db.execute(query):
        groups[group, label].append(body)
    return groups


def having(texts, part):
    return {i for i, text in enumerate(texts) if f" {part} " in f" {text} "}


def assert_true_labels(db):
    """For texts of plain words between spaces. Returns the number of phrases in labels."""
    phrases = 0
    for relation in MEMBERS:
        for (_, label), texts in labelled_texts(db, relation).items():
            for part in label.split(", "):
                assert having(texts, part), label
                for word in part.split():
                    assert 2 * len(having(texts, part)) >= len(having(texts, word)), label
                phrases += " " in part
    return phrases


def assert_true_coverage(db):
    coverage = dict(db.execute("SELECT topic_id, coverage FROM m.topics").fetchall())
    for (topic, label), texts in labelled_texts(db, "topics").items():
        covered = set().union(*(having(texts, part) for part in label.split(", ")))
        assert coverage[topic] == pytest.approx(len(covered) / len(texts))


def texts_with_phrases(seed, count):
    """Theme i has two words of its own, which stand together in a share that falls with i."""
    rng = random.Random(seed)
    texts = themed_texts(seed, THEMES, count)
    for i, text in enumerate(texts):
        first, second = f"first{THEMES[i % 5]}", f"{THEMES[i % 5][::-1]}second"
        if rng.random() < 0.8:
            together = rng.random() < [1, 0.8, 0.55, 0.35, 0.1][i % 5]
            texts[i] = f"{text} {first} {second}" if together else f"{first} {text} {second}"
    return texts


def test_labels_are_true_and_coverage_stays_current(db):
    create(db, texts_with_phrases(1, 500), MANUAL)
    assert assert_true_labels(db) > 4
    assert_true_coverage(db)
    labels = column(db, "SELECT label FROM m.topics")
    assert any("firstoil liosecond" in label for label in labels)
    assert not any("firstviolin niloivsecond" in label for label in labels)

    insert_rows(db, enumerate(texts_with_phrases(2, 200), 1000))
    db.execute("""DELETE FROM docs WHERE id % 7 = 0;
                  UPDATE docs SET body = regexp_replace(body, '(.*) (first\\w+)', '\\2 \\1')
                  WHERE id % 11 = 0""")
    db.execute("CALL textmine.update_model('m')")
    assert_true_coverage(db)
    db.execute("CALL textmine.extract_topics('m', 7)")
    assert assert_true_labels(db) > 4
    assert_true_coverage(db)


def test_a_clusters_label_follows_the_order_of_its_words(db, connect):
    """The terms stay the same, and so do the vertices."""
    story = [f"volcano ash grounds flight{i}" for i in range(6)]
    create(db, story + themed_texts(3, THEMES, 200), MANUAL)
    label = "SELECT label FROM m.clusters WHERE center_id < 6"
    assert scalar(db, label) == "ash grounds, volcano, flight0"
    for session, ids, expected in [
        (db, [0, 1, 2], "ash grounds, volcano, flight0"),
        (connect(), [3], "ash, grounds, volcano"),
    ]:
        reword = (
            "UPDATE docs SET body = 'grounds ash flight' || id || ' volcano' WHERE id = ANY (%s)"
        )
        session.execute(reword, [ids])
        session.execute("CALL textmine.update_model('m')")
        assert scalar(db, label) == expected


def test_words_that_go_together_are_one_phrase(db):
    rng = random.Random(10)
    texts = themed_texts(10, THEMES[:3], 300)
    texts[::3] = [f"{text} crude petroleum {rng.choice(THEMES)}" for text in texts[::3]]
    create(db, texts, ", topics => 3")
    assert scalar(db, "SELECT count(*) FROM m.topics WHERE label LIKE '%crude petroleum%'") == 1


def test_a_phrase_does_not_span_lines(db):
    texts = themed_texts(10, THEMES[:3], 300)
    texts[::3] = [f"{text} crude\npetroleum" for text in texts[::3]]
    create(db, texts, ", topics => 3, strip => '{}'")
    label = scalar(db, "SELECT label FROM m.topics WHERE 'crude' = ANY (top_terms[:3])")
    assert "crude" in label.split(", ")


def complaints(seed, wording):
    rng = random.Random(seed)
    things = ["parcel", "order", "package", "box", "shipment", "letter"]
    others = ["monday", "courier", "neighbor", "tracking", "address", "door", "week", "van"]
    return [
        f"{rng.choice(things)} {rng.choice(wording)}; " + ", ".join(rng.sample(others, 3))
        for _ in range(80)
    ]


@pytest.mark.parametrize(
    ("language", "wording", "part"),
    [
        ("english", ["was not delivered", "NOT delivered", "never delivered"], "not delivered"),
        ("english", ["hasn’t been delivered"], "hasn't been delivered"),
        ("english", ["was not delivered", *["was delivered"] * 3], "delivered"),
        ("english", ["or not, delivered"], "delivered"),
        ("english", ["delivered, delivered or not delivered"], "delivered"),
        ("german", ["wurde nicht zugestellt"], "nicht zugestellt"),
        ("russian", ["не доставлен"], "не доставлен"),
        ("portuguese", ["no correio"], "correio"),
    ],
)
def test_a_usual_negation_stays_with_its_word(db, language, wording, part):
    texts = complaints(4, wording) + themed_texts(4, THEMES[:2], 200)
    create(db, texts, MANUAL + ", topics => 3", language)
    for relation, members in MEMBERS.items():
        largest = f"""SELECT g.label FROM {members} WHERE doc_id < 80
                      GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"""
        assert part in scalar(db, largest).split(", "), relation


def test_words_that_every_document_negates_are_never_said_alone(db):
    texts = [
        *("The app is not working since the update", "Sync is not working in the app"),
        *("My order was not delivered", "The parcel was not delivered and the order is late"),
        *("Great prices and friendly staff", "Friendly staff and a great shop"),
    ]
    create(
        db, [f"{text}, ticket {n}" for n, text in enumerate(texts * 30)], ", topics => 3", "auto"
    )
    parts = {
        part for label in column(db, "SELECT label FROM m.topics") for part in label.split(", ")
    }
    assert {"not working", "not delivered"} <= parts
    assert not {"working", "delivered"} & parts


def test_a_negation_is_worded_as_in_its_own_documents(db):
    texts = [f"Cannot pay! {n}x" for n in range(40)]
    texts += [f"shoplifter left without paying {n}y" for n in range(60)]
    create(db, texts + [f"weather sunny {n}z" for n in range(150)], ", topics => 3", "english")
    first, second = column(
        db, "SELECT label FROM m.documents WHERE doc_id IN (0, 40) ORDER BY doc_id"
    )
    assert first == "cannot pay"
    assert "without paying" in second.split(", ")


def test_a_word_that_is_new_since_the_build_is_negated_too(db):
    create(db, themed_texts(5, THEMES, 100), MANUAL, "english")
    insert_rows(db, [(1000, "The voucher wasn't accepted"), (1001, "voucher never accepted!")])
    db.execute("CALL textmine.update_model('m')")
    label = scalar(db, "SELECT label FROM m.clusters WHERE center_id = 1000")
    assert set(label.split(", ")) == {"voucher", "not accepted"}


def test_the_phrases_in_labels_of_real_news_are_in_their_documents(db, corpus):
    create(db, [row["body"] for row in corpus("health-news")], MANUAL, "english")

    @cache
    def stem(word):
        return "".join(scalar(db, "SELECT ts_lexize('english_stem', %s)", word) or [word])

    def stems(text):
        words = re.findall(r"\w+(?:[-.'’]\w+)*", text.lower())
        return " ".join(stem(re.sub("['’]s$", "", word)) for word in words)

    checked = 0
    for relation in ("topics", "themes"):
        for (_, label), bodies in labelled_texts(db, relation).items():
            texts = [stems(body) for body in bodies]
            for part in map(stems, label.split(", ")):
                with_word = len(having(texts, part.split()[-1]))
                assert len(having(texts, part)) >= 0.45 * with_word > 0, label
                checked += " " in part
    assert checked > 2
    assert scalar(db, "SELECT sum(coverage * share) FROM m.topics") > 0.6
