"""Stories, windows and groups equal a naive computation, whatever has changed."""

import random
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from psycopg import errors

from matrices import scalar
from models import await_worker, insert_rows
from naive_stories import from_scratch
from stories import column

TABLE = "CREATE TABLE docs (id int PRIMARY KEY, body text, posted timestamptz, tenant text)"
START = datetime(2024, 3, 1, tzinfo=UTC)
WINDOW = timedelta(days=3)
TENANTS = ["acme", "acme", "acme", "Acme", "", None, "it's"]


def random_text(rng):
    if rng.random() < 0.15:
        return f"disk full on pool{rng.randrange(2)} alert n{rng.randrange(60)}"
    theme = rng.randrange(25) * 8
    return " ".join(f"w{theme + int(rng.expovariate(0.15))}" for _ in range(rng.randrange(8)))


def random_row(rng, key):
    posted = START + timedelta(minutes=rng.randrange(14_000)) if rng.random() < 0.9 else None
    return key, random_text(rng), posted, rng.choice(TENANTS)


def create(db, rows, options=""):
    db.execute(TABLE)
    insert_rows(db, rows)
    db.execute(f"""CALL textmine.create_model('m', 'docs', 'body', time_column => 'posted',
                   language => 'simple', strip => '{{}}', topics => 3 {options})""")


def update(db):
    db.execute("CALL textmine.update_model('m')")


def assert_naive(db, threshold=0.3, window=None, has_groups=False):
    with db.transaction(force_rollback=True):
        if not has_groups:
            db.execute("CREATE TEMP TABLE docs AS SELECT id, posted, NULL AS tenant FROM docs")
        clusters, stories = from_scratch(db, threshold, window)
        groups = dict(db.execute("SELECT id, tenant FROM docs").fetchall())
    members = "SELECT center_id, doc_id FROM m.{} JOIN m.{} USING ({}_id)"
    assert sorted(db.execute(members.format("clusters", "cluster_members", "cluster"))) == clusters
    assert sorted(db.execute(members.format("stories", "documents", "story"))) == stories
    assert dict(db.execute("SELECT doc_id, group_id FROM m.documents").fetchall()) == groups
    for kept, counted in [
        (
            "SELECT story_id, group_id, doc_count, first_seen, last_seen FROM m.stories",
            """SELECT story_id, group_id, count(*), min(doc_time), max(doc_time) FROM m.documents
               WHERE story_id IS NOT NULL GROUP BY 1, 2""",
        ),
        (
            "SELECT cluster_id, group_id, doc_count, first_seen, last_seen FROM m.clusters",
            """SELECT cluster_id, group_id, count(*), min(doc_time), max(doc_time)
               FROM m.cluster_members JOIN m.documents USING (doc_id) GROUP BY 1, 2""",
        ),
        (
            "SELECT center_id, story_id FROM m.clusters",
            "SELECT doc_id, d.story_id FROM m.documents d JOIN m.clusters ON doc_id = center_id",
        ),
        ("SELECT stories FROM textmine.models", "SELECT count(*) FROM m.stories"),
    ]:
        assert set(db.execute(kept)) == set(db.execute(counted))


def change_at_random(db, rng):
    keys = rng.sample(range(900), rng.choice([1, 1, 3, 10, 60]))
    kind = rng.random()
    if kind < 0.55:
        db.cursor().executemany(
            """INSERT INTO docs VALUES (%s, %s, %s, %s) ON CONFLICT (id) DO UPDATE
               SET (body, posted, tenant) = (excluded.body, excluded.posted, excluded.tenant)""",
            [random_row(rng, key) for key in keys],
        )
    elif kind < 0.75:
        db.execute("DELETE FROM docs WHERE id = ANY (%s)", [keys])
    elif kind < 0.88:
        db.execute("UPDATE docs SET posted = posted + '2 days' WHERE id = ANY (%s)", [keys])
    else:
        tenant = rng.choice([*TENANTS, f"new {keys[0]}"])
        db.execute("UPDATE docs SET tenant = %s WHERE id = ANY (%s)", [tenant, keys])


@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize("window", [None, WINDOW])
def test_random_changes(db, has_groups, window):
    rng = random.Random(f"{has_groups} {window}")
    options = f", cluster_window => '{window.days if window else 0} days', rebuild_ratio => 1"
    options += ", group_column => 'tenant'" * has_groups
    create(db, (random_row(rng, key) for key in range(0, 900, 2)), options)
    assert_naive(db, 0.3, window, has_groups)
    ended, ids = set(), set()
    for step in range(1, 61):
        change_at_random(db, rng)
        await_worker(db)
        before, ids = ids, set(column(db, "SELECT story_id FROM m.stories"))
        assert not ids & ended
        ended |= before - ids
        if step % 10 == 0:
            assert_naive(db, 0.3, window, has_groups)
    several = "SELECT count(*) - count(DISTINCT story_id) FROM m.clusters"
    assert scalar(db, several) > 0


def test_large_zones_and_parallel_workers(db):
    rng = random.Random(1)
    db.execute("SET parallel_setup_cost = 0")
    rows = [random_row(rng, key) for key in range(2600)]
    rows = [
        (key, body, posted, tenant if key % 5 == 0 else "big") for key, body, posted, tenant in rows
    ]
    create(db, rows, ", cluster_window => '3 days', group_column => 'tenant', threshold => 0.6")
    assert_naive(db, 0.6, WINDOW, has_groups=True)


def test_alterations(db):
    rng = random.Random(2)
    create(db, (random_row(rng, key) for key in range(400)), ", maintenance => 'manual'")
    for change, expected in [
        ("cluster_window => '72 hours'", (0.3, WINDOW, False)),
        ("group_column => 'tenant'", (0.3, WINDOW, True)),
        ("threshold => 0.5", (0.5, WINDOW, True)),
        ("cluster_window => '0'", (0.5, None, True)),
        ("clusters => false", None),
        ("clusters => true", (0.5, None, True)),
        ("group_column => ''", (0.5, None, False)),
    ]:
        db.execute(f"CALL textmine.alter_model('m', {change})")
        change_at_random(db, rng)
        update(db)
        if expected:
            assert_naive(db, *expected)
        else:
            assert column(
                db, "SELECT story_id FROM m.stories UNION SELECT story_id FROM m.documents"
            ) == [None]
            assert scalar(db, "SELECT stories FROM textmine.models") is None


def test_groups_survive_what_a_source_does(db, make_database):
    rng = random.Random(3)
    options = ", group_column => 'length(tenant)', maintenance => 'manual'"
    create(db, (random_row(rng, key) for key in range(200)), options)
    built = scalar(db, "SELECT built_at FROM textmine.models")
    db.execute("CALL textmine.alter_model('m', time_column => 'posted')")
    db.execute("CALL textmine.detach_source('m')")
    db.execute(
        "ALTER TABLE docs ALTER id TYPE bigint; UPDATE docs SET tenant = 'abcdefg' WHERE id < 9"
    )
    db.execute("CALL textmine.alter_model('m', source => 'docs')")
    update(db)
    assert scalar(db, "SELECT built_at FROM textmine.models") == built
    copy = make_database()
    dump = subprocess.check_output(["pg_dump", db.info.dbname])
    subprocess.run(
        ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", copy.info.dbname], input=dump, check=True
    )
    copy.execute("UPDATE docs SET tenant = 'ab' WHERE id BETWEEN 5 AND 20")
    update(copy)
    assert set(copy.execute("SELECT doc_id, group_id FROM m.documents")) == set(
        copy.execute("SELECT id, length(tenant)::text FROM docs")
    )


def test_a_group_that_is_too_long_makes_a_bad_row(db):
    rng = random.Random(4)
    create(db, (random_row(rng, key) for key in range(50)), ", group_column => 'tenant'")
    db.execute("UPDATE docs SET tenant = repeat('x', 3000) WHERE id = 7")
    await_worker(db)
    ((key, error),) = db.execute("SELECT doc_id, error FROM m.errors")
    assert (key, "group of row 7" in error) == (7, True)
    db.execute("CALL textmine.rebuild_model('m')")
    assert column(db, "SELECT doc_id FROM m.errors") == [7]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("cluster_window => '1 day'", "needs a time_column"),
        ("time_column => 'posted', cluster_window => '-1 day'", "invalid value for cluster_window"),
        ("time_column => 'posted', cluster_window => '59 s'", "invalid value for cluster_window"),
        ("time_column => 'posted', cluster_window => '170000 years'", "cluster_window"),
        ("preset => 'tickets'", "invalid value for preset"),
    ],
)
def test_bad_options_are_refused(db, options, message):
    db.execute(TABLE)
    with pytest.raises(errors.InvalidParameterValue, match=message):
        db.execute(f"CALL textmine.create_model('m', 'docs', 'body', {options})")
    assert column(db, "SELECT model FROM textmine.models") == []


def test_a_window_keeps_its_times(db):
    create(db, [(1, "printer jam", START, None)], ", cluster_window => '1 hour'")
    with pytest.raises(errors.InvalidParameterValue, match="needs a time_column"):
        db.execute("CALL textmine.alter_model('m', time_column => '')")
    update(db)
    assert column(db, "SELECT doc_time FROM m.documents") == [START]
    db.execute("CALL textmine.alter_model('m', time_column => '', cluster_window => '0')")
    assert column(db, "SELECT doc_time FROM m.documents") == [None]


@pytest.mark.parametrize("step", ["update_model", "rebuild_model"])
def test_a_story_stays_behind_when_its_center_moves(db, step):
    rows = [(key, f"printer jam in tray n{key}", None, "acme") for key in range(20)]
    create(db, rows, ", group_column => 'tenant', maintenance => 'manual', weighting => 'tf'")
    db.execute("UPDATE m.stories SET custom_label = 'Jams'")
    db.execute("UPDATE docs SET tenant = 'other' WHERE id = (SELECT center_id FROM m.stories)")
    db.execute(f"CALL textmine.{step}('m')")
    found = set(db.execute("SELECT group_id, doc_count, custom_label FROM m.stories"))
    assert found == {("acme", 19, "Jams"), ("other", 1, None)}


def test_a_story_keeps_its_id_and_label_as_it_grows(db, corpus):
    rows = corpus("headlines")
    random.Random(5).shuffle(rows := list(rows))
    db.execute("CREATE TABLE docs (id int PRIMARY KEY, body text)")
    insert_rows(db, ((i, row["body"]) for i, row in enumerate(rows[:500])))
    db.execute("CALL textmine.create_model('m', 'docs', 'body', maintenance => 'manual')")
    ((story, size),) = db.execute(
        "SELECT story_id, doc_count FROM m.stories ORDER BY 2 DESC LIMIT 1"
    )
    db.execute("UPDATE m.stories SET custom_label = 'The launch' WHERE story_id = %s", [story])
    for first in range(500, len(rows), 20):
        insert_rows(db, ((i, row["body"]) for i, row in enumerate(rows[first : first + 20], first)))
        update(db)
    grown = "SELECT story_id FROM m.stories WHERE label = 'The launch' AND doc_count > %s"
    assert column(db, grown, size) == [story]
    clusters = "SELECT count(*) FROM m.clusters WHERE story_id = %s"
    assert column(db, clusters, story)[0] > 2
    # Each part of a label is in at least one of the story's documents.
    assert not column(
        db,
        """SELECT part FROM m.stories s, unnest(string_to_array(label, ', ')) part
           WHERE custom_label IS NULL AND NOT EXISTS (
               SELECT FROM m.documents d JOIN docs ON id = doc_id WHERE d.story_id = s.story_id
               AND text_terms(body, 'english') @> text_terms(part, 'english'))""",
    )


def test_stories_do_not_chain_unrelated_tweets(db, corpus):
    rows = corpus("airline-tweets")
    db.execute("CREATE TABLE docs (id int PRIMARY KEY, body text)")
    insert_rows(db, ((row["id"], row["body"]) for row in rows))
    db.execute("CALL textmine.create_model('m', 'docs', 'body', topics => 0)")
    assert scalar(db, "SELECT max(doc_count) FROM m.stories") < 0.15 * len(rows)


def test_a_copy_with_a_smaller_key_wins_the_ties_of_full_lists(db):
    lines = [(key, f"disk full on pool n{key}", None, None) for key in range(1, 101)]
    others = [(key, f"w{key}", None, None) for key in range(101, 2000)]
    create(db, lines + others, ", maintenance => 'manual'")
    for change in [
        "INSERT INTO docs SELECT 0, body FROM docs WHERE id = 100",
        "DELETE FROM docs WHERE id = 0",
    ]:
        db.execute(change)
        update(db)
        assert_naive(db)
