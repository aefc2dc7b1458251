"""The tokenizing functions and text_terms, on many languages and in many encodings."""

import json
import unicodedata
from collections import Counter

import pytest
from psycopg import errors


def tokens(db, text):
    return [token for (token,) in db.execute("SELECT gpu_tokenize(%s)", [text])]


def terms(db, text, language="simple"):
    return db.execute("SELECT text_terms(%s, %s)", [text, language]).fetchone()[0]


def test_the_listed_cases(db, shared_file):
    lines = shared_file("text-cases.jsonl").read_text(encoding="utf-8").splitlines()
    assert lines
    for case in map(json.loads, lines):
        if "tokens" in case:
            assert tokens(db, case["text"]) == case["tokens"], case["why"]
        elif "terms" in case:
            assert terms(db, case["text"], case["language"]) == case["terms"], case["why"]
        else:
            first, *others = (terms(db, text, case["language"]) for text in case["same_terms"])
            assert len(first) == 1 and others == [first] * len(others), case["why"]


@pytest.fixture
def declarations(db, corpus):
    """The start of one text in 444 languages, also as the table docs."""
    texts = {row["labels"]: row["body"][:1200] for row in corpus("udhr")}
    db.execute("CREATE TABLE docs (id serial, tag text, body text)")
    with db.cursor().copy("COPY docs (tag, body) FROM STDIN") as copy:
        for row in texts.items():
            copy.write_row(row)
    return texts


def test_tokens_lie_in_their_places_and_leave_out_no_letter(db, declarations):
    query = """SELECT tag, array_agg(start ORDER BY ordinal), array_agg(length ORDER BY ordinal),
                      array_agg(token ORDER BY ordinal)
               FROM docs, gpu_tokens(body) GROUP BY tag"""
    rows = db.execute(query).fetchall()
    assert len(rows) == len(declarations)
    for tag, starts, lengths, found in rows:
        text, end, between = declarations[tag], 0, ""
        for start, length, token in zip(starts, lengths, found, strict=True):
            assert start > end and text[start - 1 : start - 1 + length] == token, tag
            between += text[end : start - 1]
            end = start - 1 + length
        assert not any(map(str.isalnum, between + text[end:])), tag


def test_the_three_tokenizers_agree(db, declarations):
    query = """
        SELECT count(*)
        FROM docs JOIN gpu_tokenize_query('SELECT id, body FROM docs') ON id = doc_id
        WHERE tokens = array(SELECT gpu_tokenize(body)) AND tokens = array(
            SELECT token FROM gpu_tokens(body) WHERE kind NOT IN ('punctuation', 'symbol'))"""
    assert db.execute(query).fetchone() == (len(declarations),)


def test_a_matrix_counts_what_text_terms_gives(db, declarations):
    listed = Counter(db.execute("SELECT id, unnest(text_terms(body, 'english')) FROM docs"))
    cells = db.execute("SELECT * FROM csr_cells((SELECT csr_agg(id, body, 'english') FROM docs))")
    assert {(doc_id, term): value for doc_id, term, value in cells} == listed


def test_decomposed_text_has_the_same_terms(db, declarations):
    for tag, text in declarations.items():
        composed, decomposed = (terms(db, unicodedata.normalize(f, text)) for f in ("NFC", "NFD"))
        assert composed and composed == decomposed, tag


@pytest.mark.parametrize(
    ("tag", "words"),
    [("zh", "世界 尊严 权利"), ("ja", "世界 尊厳 権利"), ("th", "สิทธิ มนุษย์ โลก")],
)
def test_unspaced_scripts_give_words(db, declarations, tag, words):
    assert set(words.split()) <= set(terms(db, declarations[tag]))


def test_a_long_unspaced_run_is_cut_like_a_short_one(db):
    assert tokens(db, "我们喜欢音乐" * 5000) == ["我们", "喜欢", "音乐"] * 5000


@pytest.mark.parametrize(
    ("encoding", "language", "text"),
    [
        ("LATIN1", "spanish", "¿Según ÉL, las CANCIONES del niño cuestan 3,50 £? ÿ«año»"),
        ("WIN1251", "russian", "«ЁЛКИ» — это новые Книги №5, м’яч and printers"),
        ("EUC_JP", "japanese", "私は東京の大学で、音楽をＡＢＣと勉強しています。"),
        ("EUC_JIS_2004", "simple", "か゚き゚ 音楽 end"),
    ],
)
def test_other_encodings_read_as_utf8_does(make_database, encoding, language, text):
    utf8, other = make_database(), make_database(encoding)
    query = "SELECT token, kind, script, substr(%(t)s, start, length) FROM gpu_tokens(%(t)s)"
    rows = other.execute(query, {"t": text}).fetchall()
    assert rows == utf8.execute(query, {"t": text}).fetchall()
    assert all(row[0] == row[3] for row in rows)
    assert terms(other, text, language) == terms(utf8, text, language) != []

    other.execute("CREATE TABLE docs AS SELECT generate_series(1, 2) id, %s::text body", [text])
    batched = other.execute("SELECT tokens FROM gpu_tokenize_query('TABLE docs')").fetchall()
    assert batched == [(tokens(utf8, text),)] * 2


def test_a_word_that_would_fold_out_of_the_encoding_is_kept(make_database):
    db = make_database("LATIN1")
    assert terms(db, "µm µM") == ["µm", "µm"]


def test_sql_ascii_is_read_as_utf8_and_bad_bytes_separate(make_database):
    db = make_database("SQL_ASCII")
    body = r"E'Книги caf\xc3\xa9 ab\xffcd \xe2\x82'"
    query = f"SELECT start, length, token, substr({body}, start, length) FROM gpu_tokens({body})"
    assert db.execute(query).fetchall() == [
        (1, 10, "Книги", "Книги"),
        (12, 5, "café", "café"),
        (18, 2, "ab", "ab"),
        (21, 2, "cd", "cd"),
    ]
    assert db.execute(f"SELECT text_terms({body}, 'russian')").fetchone() == (
        ["книг", "café", "ab", "cd"],
    )


def test_hunspell_gives_lemmas(db, ukrainian_hunspell):
    found = terms(db, "Нашими КНИЖКАМИ і м’ячами, якихось Postgres", ukrainian_hunspell)
    assert found == ["книжка", "м'яч", "postgres"]


@pytest.mark.parametrize(
    ("replacement", "error"),
    [(None, errors.InvalidCursorState), ("SELECT 1, 12345", errors.DatatypeMismatch)],
)
def test_the_cursor_of_a_query_is_closed_or_replaced_between_batches(db, replacement, error):
    texts = "SELECT n, repeat('a', 20000000) FROM generate_series(1, 5) AS n"
    db.execute("BEGIN")
    db.execute(f"DECLARE tokens CURSOR FOR SELECT (gpu_tokenize_query($${texts}$$)).doc_id")
    db.execute("FETCH tokens")
    (inner,) = db.execute("SELECT name FROM pg_cursors WHERE name LIKE '<%'").fetchone()
    db.execute(f'CLOSE "{inner}"')
    if replacement:
        db.execute(f'DECLARE "{inner}" CURSOR FOR {replacement}')
    with pytest.raises(error):
        db.execute("FETCH ALL tokens")
