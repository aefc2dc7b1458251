"""Terms and H read on demand, against what a build makes of the whole vocabulary."""

import itertools
import math
import random
import subprocess
from string import ascii_lowercase

import pytest
from psycopg import errors

from matrices import scalar
from models import insert_rows
from servers import Connection
from themed import create

MANUAL = ", maintenance => 'manual', rebuild_ratio => 'Infinity'"
PLAIN = MANUAL + ", strip => '{}'"
RUSSIAN = "абвгдежзиклмнопрстуфхцчшщэюя"


def words(count: int, letters: str = ascii_lowercase) -> list[str]:
    spelled = map("".join, itertools.product(letters, repeat=4))
    return [f"{letters[-1]}{word}{letters[10]}" for word in itertools.islice(spelled, count)]


def reports(seed: int, count: int, pool: list[str]) -> list[str]:
    """Stories with phrases, negations, numbers and code. Some have nothing but code."""
    draw = random.Random(seed)
    texts = []
    for _ in range(count):
        story = draw.randrange(40)
        own = pool[20 * story : 20 * story + 20]
        code = f"`{own[0]}_{own[1]}` `{own[2]}_{own[3]}` `{draw.choice(own)}_id`"
        parts = [f"{own[0]} {own[1]}", f"was not {own[2]}", f"{own[3]} {400 + story}", code]
        parts = draw.sample(parts, 3) + draw.sample(own, 9) + draw.sample(pool, 3)
        texts.append(code if story < 4 else ", ".join(draw.sample(parts, len(parts))))
    return texts


def update(db: Connection) -> None:
    db.execute("CALL textmine.update_model('m')")


def similar(db: Connection, body: str) -> dict[str, float]:
    return dict(db.execute("SELECT * FROM textmine.similar_to('m', %s, 5)", [body]).fetchall())


def assert_copies_are_read_alike(db: Connection) -> None:
    """They get the vertex, marks and topics of their originals, and bring no term."""
    terms = "SELECT sum(cardinality(counts)) FROM m._doc_counts"
    before = scalar(db, terms)
    db.execute("INSERT INTO docs SELECT -1 - id, body FROM docs")
    update(db)
    assert scalar(db, terms) == before
    rows = "SELECT vertex, marks, weights, fit FROM m._documents WHERE {} ORDER BY abs(doc_id)"
    copies = db.execute(rows.format("doc_id < 0")).fetchall()
    assert copies == db.execute(rows.format("doc_id >= 0")).fetchall()


@pytest.mark.parametrize("weighting", ["log_tfidf", "tf"])
def test_an_update_reads_and_names_as_a_build_does(db, connect, weighting):
    pool = words(4000)
    create(db, reports(1, 600, pool[:3000]), f"{MANUAL}, weighting => '{weighting}'", "english")
    assert scalar(db, "SELECT count(first_term) FROM m._terms") > 10
    for seed in (2, 3):
        insert_rows(
            db, enumerate(reports(seed, 150, pool[::-1] if seed == 3 else pool), seed * 1000)
        )
        update(connect())
    assert scalar(db, "SELECT count(*) FROM m._unsorted_terms") > 500
    assert_copies_are_read_alike(db)

    names = "SELECT center_id, label, top_terms FROM m.clusters ORDER BY 1"
    updated = db.execute(names).fetchall()
    for threshold in (0.5, 0.3):
        db.execute("CALL textmine.alter_model('m', threshold => %s)", [threshold])
    assert updated == db.execute(names).fetchall()
    parts = {part for _, label, _ in updated for part in label.split(", ")}
    assert any("not " in part for part in parts)
    assert any("_" in part for part in parts)
    assert any(part.endswith("k") and " z" in part and "not" not in part for part in parts)


def test_a_query_weighs_unknown_terms_as_an_update_would(db):
    pool = words(3000)
    create(db, reports(1, 200, pool), MANUAL, "english")
    body = f"{pool[100]} {pool[101]}, unheard of, {pool[101]} 9876, was not {pool[105]}, unheard"
    before = similar(db, body)
    with db.transaction(force_rollback=True):
        db.execute("INSERT INTO docs VALUES (999, 'another novelty')")
        update(db)
    db.execute("INSERT INTO docs VALUES (1000, %s)", [body])
    update(db)
    after = similar(db, body)
    assert after.pop("1000") == 1
    assert after == pytest.approx(dict(list(before.items())[:4]), abs=1e-6)
    assert similar(db, "another novelty") == {}


def test_a_term_in_more_documents_than_a_smallint_counts(db):
    pool = words(100_000)
    texts = [" ".join(["common", *pool[3 * i : 3 * i + 3]]) for i in range(33_000)]
    create(db, [*texts, "alone"], f"{PLAIN}, topics => 0, clusters => false")
    assert scalar(db, "SELECT max(large_counts) FROM m._doc_counts") == [33_000]
    common, rare = (math.log(33_002 / (1 + count)) + 1 for count in (33_000, 1))
    cosine = similar(db, "common alone")["33000"]
    assert cosine == pytest.approx(rare / math.hypot(common, rare), abs=1e-5)


def test_the_vocabulary_need_not_fit_in_memory(db, connect):
    pool = words(300_000)
    texts = reports(1, 100, pool[::300])
    create(
        db,
        texts + [" ".join(pool[i::100]) for i in range(100)],
        f"{PLAIN}, topics => 50, clusters => false",
    )
    db.execute("DELETE FROM docs WHERE id >= 100")
    update(db)
    small = connect()
    small.execute("SET textmine.memory_limit = '3MB'")
    with pytest.raises(errors.ConfigurationLimitExceeded):
        small.execute("SELECT textmine.model_matrix('m')")
    everywhere = " ".join(pool[::500])
    assert similar(small, everywhere) == similar(db, everywhere) != {}
    small.execute("INSERT INTO docs VALUES (500, %s)", [everywhere + " novelty"])
    update(small)
    assert list(similar(small, "novelty")) == ["500"]
    small.execute("DELETE FROM docs WHERE id = 500")
    assert_copies_are_read_alike(small)


def test_a_restore_into_an_encoding_of_another_order(db, make_database):
    pool = random.Random(1).sample(words(400_000, RUSSIAN), 3000)
    create(db, [" ".join(pool[i::100]) for i in range(100)], PLAIN)
    db.execute("INSERT INTO docs VALUES (100, 'новое слово')")
    update(db)
    other = make_database("KOI8R")
    dump = subprocess.run(["pg_dump", db.info.dbname], capture_output=True, check=True).stdout
    restore = ["psql", "-X", "-v", "ON_ERROR_STOP=1", other.info.dbname]
    subprocess.run(restore, input=dump, capture_output=True, check=True)
    assert_copies_are_read_alike(other)


def test_the_rows_of_format_1_serve_while_a_rebuild_is_awaited(db):
    create(db, ["red apple", "red wine", "dry wine"], f"{PLAIN}, topics => 0")
    before = similar(db, "dry red")
    db.execute("""UPDATE m._terms SET first_term = NULL, run = NULL, terms = '{apple,dry,red,wine}',
                      spellings = '{"","","",""}', doc_counts = counts FROM m._doc_counts;
                  DELETE FROM m._doc_counts; UPDATE m._model SET needs_rebuild = true""")
    assert similar(db, "dry red") == before


SECOND_RUN = "(SELECT min(first_term_id) FROM m._terms WHERE first_term_id > 0)"
DAMAGE = [
    "DELETE FROM m._terms",
    "DELETE FROM m._terms WHERE first_term_id = 0",
    f"DELETE FROM m._terms WHERE first_term_id = {SECOND_RUN}",
    "DELETE FROM m._terms WHERE first_term IS NULL",
    "UPDATE m._terms SET first_term_id = -2000000000 WHERE first_term_id = 0",
    "UPDATE m._terms SET run = run || run WHERE first_term IS NULL",
    "UPDATE m._terms SET run = ''",
    "UPDATE m._terms SET run = 'Z' || run",
    "UPDATE m._terms SET run = NULL",
    "UPDATE m._unsorted_terms SET term_id = 2147483647",
    "UPDATE m._unsorted_terms SET term_id = 5",
    "DELETE FROM m._doc_counts",
    "DELETE FROM m._doc_counts WHERE block = 1",
    "UPDATE m._doc_counts SET block = 2147483647 WHERE block = 0",
    "UPDATE m._doc_counts SET counts = counts[:9] WHERE block = 0",
    "UPDATE m._doc_counts SET counts = counts || counts",
    "UPDATE m._doc_counts SET counts[3] = -32768",
    "UPDATE m._h SET term_id = term_id + 1",
    "UPDATE m._h SET weights = '{1}'",
]


def test_damage_is_reported(db):
    pool = words(2000)
    create(
        db, [" ".join(pool[i % 50 :: 50] + pool[:i]) for i in range(100)], f"{PLAIN}, topics => 3"
    )
    db.execute("INSERT INTO docs VALUES (100, 'novelty')")
    update(db)
    db.execute("INSERT INTO docs VALUES (101, %s)", [" ".join(pool) + " novelty"])
    for damage in DAMAGE:
        with db.transaction(force_rollback=True):
            db.execute(f"{damage}; UPDATE m._model SET stamp = 0")
            with pytest.raises(errors.DataCorrupted), db.transaction():
                update(db)
            db.execute("CALL textmine.rebuild_model('m')")
            assert next(iter(similar(db, "novelty"))) == "100", damage
