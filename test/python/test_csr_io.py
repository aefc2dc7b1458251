"""The text, binary and stored forms of a csr_matrix: round trips, encodings and damage."""

import os
import random
import struct

import numpy as np
import psycopg
import pytest
from scipy import sparse

from matrices import fetch_matrix, scalar, store_cells

EXAMPLE = 'v1 {"","a\\"\\\\","pear","é"} {-3:{0:2,2:0.5},7:{},8:{1:1e-10,3:3}}'
MUTANTS = 1000 * int(os.environ.get("FUZZ_SCALE", "1"))


def copy_out(db, form):
    with db.cursor().copy(f"COPY given TO STDOUT (FORMAT {form})") as copy:
        return b"".join(copy)


def copy_in(db, data, form):
    with db.cursor().copy(f"COPY given FROM STDIN (FORMAT {form})") as copy:
        copy.write(data)


def binary_file(value):
    header = b"PGCOPY\n\xff\r\n\0" + bytes(8)
    return header + struct.pack("!hi", 1, len(value)) + value + struct.pack("!h", -1)


def mutations(original, alphabet):
    seeded = random.Random(int(os.environ.get("FUZZ_SEED", "1")))
    for _ in range(MUTANTS):
        mutant = bytearray(original)
        for _ in range(seeded.randint(1, 2)):
            place = seeded.randrange(len(mutant))
            removed, added = seeded.choice([(1, 1), (1, 1), (1, 1), (1, 0), (0, 1), (9, 0)])
            mutant[place : place + removed] = seeded.choices(alphabet, k=added)
        yield bytes(mutant)


def count_accepted(db, mutants, store, errors):
    """Each mutant is either refused, or stored as a matrix that survives a round trip."""
    accepted = 0
    for mutant in mutants:
        db.execute("DELETE FROM given")
        try:
            store(mutant)
        except errors:
            continue
        assert scalar(db, "SELECT m::text::csr_matrix = m FROM given"), mutant
        accepted += 1
    return accepted


@pytest.fixture
def given(db):
    db.execute("CREATE UNLOGGED TABLE given (m csr_matrix)")


@pytest.mark.parametrize("form", ["text", "csv", "binary"])
def test_copy_keeps_every_bit(db, form):
    bits = np.random.default_rng(3).integers(1, 0x7F800000, (60, 200), dtype=np.uint32)
    values = np.where(bits % 3 == 0, bits.view(np.float32), 0)
    store_cells(db, values)
    data = copy_out(db, form)
    db.execute("TRUNCATE given")
    copy_in(db, data, form)
    assert (fetch_matrix(db, "m FROM given").cells != sparse.csr_matrix(values)).nnz == 0


def test_binary_form_is_the_documented_one(db, given):
    value = struct.pack("!II4sIqIIf", 1, 2, b"b\0a\0", 1, -7, 1, 0, 0.5)
    copy_in(db, binary_file(value), "binary")
    assert scalar(db, "SELECT m FROM given") == 'v1 {"a","b"} {-7:{1:0.5}}'
    for length in range(len(value)):
        with pytest.raises(psycopg.errors.InvalidBinaryRepresentation):
            copy_in(db, binary_file(value[:length]), "binary")


@pytest.mark.parametrize("form", ["text", "binary"])
def test_a_matrix_moves_between_encodings(make_database, form):
    """ё is before а in WIN1251, and after я in UTF-8."""
    source, target = make_database(encoding="WIN1251"), make_database()
    query = "SELECT csr_agg(1, 'Ёж яма яма ар ар ар') AS m"
    source.execute("CREATE TABLE given AS " + query)
    target.execute("CREATE TABLE given (m csr_matrix)")
    copy_in(target, copy_out(source, form), form)
    assert scalar(source, "TABLE given") == 'v1 {"ёж","ар","яма"} {1:{0:1,1:3,2:2}}'
    assert scalar(target, "TABLE given") == scalar(target, query)


def test_mutated_text(db, given):
    def store(mutant):
        db.execute("INSERT INTO given VALUES (%s)", [mutant.decode(errors="ignore")])

    mutants = mutations(EXAMPLE.encode(), b'{}:,"\\ 0123456789-.ev')
    error = psycopg.errors.InvalidTextRepresentation
    assert 0 < count_accepted(db, mutants, store, error) < MUTANTS / 2


def test_mutated_binary(db, given):
    def store(mutant):
        copy_in(db, binary_file(mutant), "binary")

    original = scalar(db, "SELECT csr_matrix_send(%s)", EXAMPLE)
    mutants = mutations(original, [0, 1, 2, 3, 97, 127, 128, 255])
    assert 0 < count_accepted(db, mutants, store, psycopg.DataError) < MUTANTS / 2


def test_damaged_storage(db, given):
    """A function that returns its bytes as they are stands in for a bad disk."""
    db.execute("CREATE FUNCTION raw(csr_matrix) RETURNS bytea LANGUAGE internal AS 'byteasend'")
    db.execute("CREATE FUNCTION cooked(bytea) RETURNS csr_matrix LANGUAGE internal AS 'byteasend'")

    def store(mutant):
        db.execute("INSERT INTO given VALUES (cooked(%s))", [mutant])
        db.execute("SELECT csr_shape(m), csr_tfidf(m), csr_prune(m, 1), dclustr(m, 0.1) FROM given")

    original = scalar(db, "SELECT raw(%s)", EXAMPLE.replace("é", "z"))
    mutants = mutations(original, [0, 1, 2, 3, 97, 127, 128, 255])
    errors = (psycopg.errors.DataCorrupted, psycopg.errors.FeatureNotSupported)
    assert 0 < count_accepted(db, mutants, store, errors) < MUTANTS / 2


def test_numbers_are_read_and_printed_as_reals_are(db):
    for number in ["007", "2e3", "1.0", "0.1", "999999", "1000000", "16777217", "4294967297"]:
        real = scalar(db, "SELECT %s::real::text", number)
        printed = scalar(db, "SELECT %s::csr_matrix", f'v1 {{"a"}} {{4294967297:{{0:{number}}}}}')
        assert printed == f'v1 {{"a"}} {{4294967297:{{0:{real}}}}}'
