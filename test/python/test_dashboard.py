"""Generates bundles, and runs the queries of their charts as a role that can only read."""

from collections import Counter
from zipfile import ZipFile

import psycopg
import pytest
from psycopg import sql

from bench.charts import chart_queries, read_folder
from bench.dashboard import main as benchmark
from dashboard.__main__ import main as generate
from dashboard.model import UsageError
from dashboard.reader import ROLE, grant_reader
from tickets import DAYS, THEME_OF, THEMES, TICKETS, theme_named

MODEL = """Bob's "Tickets": 100%"""
SCHEMA = sql.Identifier(MODEL).as_string()
EXAMPLES = ['--source="My Tickets"', '--text-column=The "Body"']
SIZES = Counter(THEME_OF.values())
TRENDS = "Trends of the largest topics"
RISING = "Rising: the last 7 days against the 28 before"
OF_TOPICS = {"Topics", "Topic sizes", "Top terms"}
OF_CLUSTERS = {"Clusters of several documents", "Largest clusters", "Newest clusters"}


@pytest.fixture
def bundle(tmp_path):
    return tmp_path / "bundle.zip"


@pytest.fixture
def make_model(db, monkeypatch):
    """Returns the reader's connection."""
    monkeypatch.setenv("PGDATABASE", db.info.dbname)
    db.execute('CREATE TABLE "My Tickets" ("Id" int PRIMARY KEY, "The ""Body""" text, at date)')
    rows = [(ticket.id, ticket.body, ticket.created_at.date()) for ticket in TICKETS]
    db.cursor().executemany('INSERT INTO "My Tickets" VALUES (%s, %s, %s)', rows)

    def make(options=", time_column => 'at'"):
        call = f"""CALL textmine.create_model(%s, '"My Tickets"', '"The ""Body\"""'{options})"""
        db.execute(call, [MODEL])
        return grant_reader(MODEL, "My Tickets")

    return make


def draw(uri, bundle, topic=None, options=EXAMPLES):
    generate([MODEL, uri, f"--output={bundle}", *options])
    with psycopg.connect(uri) as reader:
        queries = chart_queries(bundle, topic)
        return {title: reader.execute(query).fetchall() for title, query in queries.items()}


def test_the_charts_show_what_the_tickets_hold(db, make_model, bundle):
    charts = draw(make_model(), bundle)
    assert charts["Documents"] == [(len(TICKETS),)]
    assert charts["Topics"] == [(len(THEMES),)]
    assert {theme_named(label): count for label, count in charts["Topic sizes"]} == SIZES
    assert {term for term, _ in charts["Top terms"][:12]} >= {"refund", "crash", "parcel"}
    by_day = Counter((ticket.created_at.date(), ticket.theme) for ticket in TICKETS)
    assert {(day.date(), theme_named(label)): n for day, label, n in charts[TRENDS]} == by_day

    ((label, count, before, now, change),) = charts[RISING]
    assert (theme_named(label), count) == ("crash", 21)
    assert [float(before), float(now), float(change)] == pytest.approx(
        [1 / 7, 1 / 3, 1 / 3 - 1 / 7]
    )

    clusters = db.execute(f"SELECT doc_count FROM {SCHEMA}.clusters WHERE doc_count > 1")
    sizes = sorted((size for (size,) in clusters), reverse=True)
    assert charts["Clusters of several documents"] == [(len(sizes),)]
    assert [row[2] for row in charts["Largest clusters"]] == sizes
    assert all(theme_named(row[0]) == theme_named(row[1]) for row in charts["Largest clusters"])

    examples = charts["Example documents"]
    assert {theme_named(label) for label, _, _ in examples[: len(THEMES)]} == set(THEMES)
    for label, ticket, text in examples:
        assert (theme_named(label), text) == (THEME_OF[int(ticket)], TICKETS[int(ticket) - 1].body)


def test_the_filter_takes_merged_topics_as_one(db, make_model, bundle):
    uri = make_model()
    name = "Bob's orders"
    merge = "SET custom_label = 'Bob''s orders' WHERE top_terms && '{refund,parcel}'"
    db.execute(f"UPDATE {SCHEMA}.topics {merge}")
    charts = draw(uri, bundle, name)
    assert charts["Topics"] == [(len(THEMES) - 1,)]
    assert charts["Topic sizes"] == [(name, SIZES["refund"] + SIZES["parcel"])]
    assert [row[1:] for row in charts[TRENDS]] == [(name, 3)] * DAYS
    assert {theme_named(row[0]) for row in charts["Largest clusters"]} == {"refund", "parcel"}
    assert {THEME_OF[int(row[1])] for row in charts["Example documents"]} == {"refund", "parcel"}


def test_a_flood_is_the_newest_cluster_and_one_example(db, make_model, bundle):
    uri = make_model()
    flood = [f"refund {THEMES['refund']} refund refund", "gateway certificate expired"]
    db.execute(
        """INSERT INTO "My Tickets" SELECT 1000 + n, (%s::text[])[1 + n %% 2], current_date + 999
           FROM generate_series(1, 30) n""",
        [flood],
    )
    db.execute("CALL textmine.update_model(%s)", [MODEL])
    charts = draw(uri, bundle)
    assert "certificate" in charts["Newest clusters"][0][0]
    assert [text for _, _, text in charts["Example documents"]].count(flood[0]) == 1
    assert [theme_named(row[0]) for row in charts[RISING]] == ["crash"]


def test_trends_have_zeros_in_gaps_of_up_to_a_year(db):
    db.execute("CREATE TABLE docs (id int PRIMARY KEY, body text, at date)")
    rows = [(t.id, t.body, [0, 1, 3, 369, 736][t.id % 5]) for t in TICKETS]
    db.cursor().executemany("INSERT INTO docs VALUES (%s, %s, date '2020-01-01' + %s::int)", rows)
    db.execute("CALL textmine.create_model('m', 'docs', 'body', time_column => 'at')")
    trends = db.execute("""
        SELECT day - '2020-01-01', count(*), sum(doc_count), max(total_docs)
        FROM m.topic_trends GROUP BY day ORDER BY day""").fetchall()
    counts = Counter(day for _, _, day in rows)
    assert trends == [(day, len(THEMES), counts[day], counts[day]) for day in [*range(370), 736]]


@pytest.mark.parametrize(
    ("options", "expected", "filters"),
    [
        ("", OF_TOPICS | OF_CLUSTERS | {"Example documents"}, 1),
        (", topics => 0, time_column => 'at'", OF_CLUSTERS | {"Example documents"}, 0),
        (
            ", clusters => false, time_column => 'at'",
            OF_TOPICS | {TRENDS, RISING, "Example documents"},
            3,
        ),
    ],
)
def test_what_a_model_lacks_is_left_out(make_model, bundle, options, expected, filters):
    charts = draw(make_model(options), bundle)
    assert charts.keys() == expected | {"Documents"}
    assert all(charts.values())
    (dashboard,) = read_folder(bundle, "dashboards")
    assert len(dashboard["metadata"]["native_filter_configuration"]) == filters
    placed = [node["meta"] for name, node in dashboard["position"].items() if "CHART" in name]
    assert {c["uuid"] for c in placed} == {c["uuid"] for c in read_folder(bundle, "charts")}


def test_without_a_source_only_the_views_are_needed(db, make_model, bundle):
    uri = make_model()
    views = ("topics", "topic_terms", "topic_trends", "documents", "clusters")
    db.execute(f"REVOKE ALL ON ALL TABLES IN SCHEMA public, {SCHEMA} FROM {ROLE}")
    db.execute(f"GRANT SELECT ON {', '.join(f'{SCHEMA}.{view}' for view in views)} TO {ROLE}")
    charts = draw(uri, bundle, options=[])
    assert charts.keys() == OF_TOPICS | OF_CLUSTERS | {"Documents", TRENDS, RISING}


def test_the_password_stays_out_of_the_bundle(make_model, bundle):
    generate([MODEL, make_model().replace("@", ":hunter2@"), f"--output={bundle}"])
    with ZipFile(bundle) as archive:
        assert not any(b"hunter2" in archive.read(name) for name in archive.namelist())
    assert f"{ROLE}:XXXXXXXXXX@" in read_folder(bundle, "databases")[0]["sqlalchemy_uri"]


def test_mistakes_are_named_and_write_nothing(db, make_model, bundle):
    uri = make_model()
    db.execute("""CREATE TABLE keyless (id int, body text); GRANT SELECT ON keyless TO PUBLIC""")
    db.execute("CALL textmine.create_model('empty', 'keyless', 'body', id_column => 'id')")
    grant_reader("empty", "keyless")
    for arguments, message in [
        (["absent", uri], 'no model "absent".*Bob'),
        (["empty", uri], "is empty"),
        ([MODEL, "dbname=postgres"], "Write the connection as"),
        ([MODEL, uri, "--source=keyless", "--text-column=body"], "Give --id-column"),
        ([MODEL, uri, "--source=absent", "--text-column=body"], '"absent" does not exist'),
        ([MODEL, uri, EXAMPLES[0], "--text-column=absent"], "absent does not exist"),
    ]:
        with pytest.raises(UsageError, match=message):
            generate([*arguments, f"--output={bundle}"])
    assert not bundle.exists()


def test_the_benchmark_can_fill_a_model(db, monkeypatch, capsys):
    monkeypatch.setenv("PGDATABASE", db.info.dbname)
    monkeypatch.setattr("sys.argv", ["dashboard", "--documents=500", "--repeats=1"])
    benchmark()
    assert "| Example documents |" in capsys.readouterr().out
    assert db.execute("SELECT sum(doc_count) FROM large.topics").fetchone() == (500,)
