"""Themes: groups of whole topics, with counts that add up and ids that last."""

import random

import pytest
from psycopg import errors

from matrices import scalar
from models import await_worker, insert_rows
from stories import column
from themed import THEMES, create, names, themed_texts


def nested_texts(seed, fields, count):
    """Each field has three subjects. One text in five is about two subjects of its field."""
    rng = random.Random(seed)
    texts = []
    for i in range(count):
        field, subject = fields[i % len(fields)], i // len(fields) % 3
        other = rng.randrange(3) if rng.random() < 0.3 else subject
        words = [f"{field}x{own}w{rng.randrange(15)}" for own in [subject] * 6 + [other] * 4]
        texts.append(" ".join(words + [f"{field}{rng.randrange(20)}" for _ in range(3)]))
    return texts


def fields_by_theme(db, fields):
    query = "SELECT theme_id, array_agg(DISTINCT doc_id %% %s) FROM m.documents GROUP BY 1"
    return dict(db.execute(query, [fields]).fetchall())


def assert_counts_add_up(db):
    counted = """SELECT theme_id, count(*), (count(*) / sum(count(*)) OVER ())::float8
                 FROM m.documents WHERE theme_id IS NOT NULL GROUP BY 1 ORDER BY 1"""
    kept = "SELECT theme_id, doc_count, share FROM m.themes ORDER BY 1"
    assert db.execute(kept).fetchall() == db.execute(counted).fetchall()
    strays = """SELECT count(*) FROM m.documents d LEFT JOIN m.topics t USING (topic_id)
                WHERE d.theme_id IS DISTINCT FROM t.theme_id"""
    assert scalar(db, strays) == 0


@pytest.mark.parametrize("smoothing", [True, False])
def test_topics_of_one_field_share_a_theme(db, smoothing):
    fields = names(12)
    create(db, nested_texts(1, fields, 1800), f", topics => 36, smoothing => {smoothing}")
    assert sorted(fields_by_theme(db, 12).values()) == [[field] for field in range(12)]
    for theme, label, top_terms in db.execute("SELECT theme_id, label, top_terms FROM m.themes"):
        (field,) = fields_by_theme(db, 12)[theme]
        assert all(term.startswith(fields[field]) for term in [*top_terms, *label.split(", ")])
    assert_counts_add_up(db)

    insert_rows(db, enumerate([*nested_texts(2, fields, 50), "", "unknown words"], 3000))
    db.execute("DELETE FROM docs WHERE id < 70")
    await_worker(db)
    assert_counts_add_up(db)


@pytest.mark.parametrize(("topics", "themes"), [(1, 1), (5, 5), (40, 12)])
def test_unrelated_topics_are_merged_only_beyond_twelve(db, topics, themes):
    create(db, themed_texts(3, names(topics), 30 * topics), f", topics => {topics}")
    assert len(set(column(db, "SELECT label FROM m.themes"))) == themes
    assert_counts_add_up(db)


def test_ids_and_custom_labels_last_while_topics_change(db):
    create(db, themed_texts(4, THEMES, 500), ", topics => 5, maintenance => 'manual'")
    before = {field: theme for theme, (field,) in fields_by_theme(db, 5).items()}
    renamed = "UPDATE m.themes SET custom_label = %s WHERE theme_id = %s RETURNING label"
    assert scalar(db, renamed, "Energy", before[0]) == "Energy"
    assert scalar(db, renamed, "Sport", before[1]) == "Sport"

    db.execute("CALL textmine.extract_topics('m', 11)")
    assert {field: theme for theme, (field,) in fields_by_theme(db, 5).items()} == before
    db.execute("DELETE FROM docs WHERE id % 5 = 1")
    insert_rows(db, zip(range(1001, 1501, 5), themed_texts(5, ["glacier"], 100), strict=True))
    db.execute("CALL textmine.rebuild_model('m')")
    after = {field: theme for theme, (field,) in fields_by_theme(db, 5).items()}
    assert after == before | {1: 6}
    named = "SELECT theme_id, label FROM m.themes WHERE custom_label IS NOT NULL"
    assert db.execute(named).fetchall() == [(before[0], "Energy")]
    assert scalar(db, renamed, None, before[0]).startswith("oil")
    with pytest.raises(errors.FeatureNotSupported, match='"doc_count" of themes'):
        db.execute("UPDATE m.themes SET doc_count = 0")


def test_a_model_without_topics_has_no_themes(db):
    create(db, themed_texts(6, THEMES, 100))
    db.execute("CALL textmine.alter_model('m', topics => 0)")
    assert scalar(db, "SELECT count(*) FROM m.themes") == 0
    assert column(db, "SELECT DISTINCT theme_id FROM m.documents") == [None]
