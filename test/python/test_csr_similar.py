"""Pairs against brute force, and dclustr against DClustR's greedy cover, done step by step."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from matrices import fetch_matrix, random_counts, store_cells, store_texts

STEPS = 65535


def pairs_of(db, threshold):
    rows = db.execute("SELECT p.* FROM given, csr_similar_pairs(m, %s) p", [threshold]).fetchall()
    pairs = {(doc_id, other_id): similarity for doc_id, other_id, similarity in rows}
    assert len(pairs) == len(rows)
    return pairs


def check_pairs(db, cells, threshold):
    cosines = np.triu(cosine_similarity(cells), 1)
    pairs = pairs_of(db, threshold)
    expected = set(map(tuple, np.argwhere(cosines >= threshold - 1e-12).tolist()))
    assert expected
    assert expected <= pairs.keys()
    for pair, similarity in pairs.items():
        assert similarity >= threshold
        assert abs(similarity - cosines[pair]) <= 1 / STEPS


def find_edges(vertices, steps, max_neighbors):
    edges = {vertex: set() for vertex in vertices}
    for vertex in vertices:
        similar = sorted(steps[vertex].keys() & edges.keys(), key=lambda u: (-steps[vertex][u], u))
        for other in similar[:max_neighbors]:
            edges[vertex].add(other)
            edges[other].add(vertex)
    return edges


def find_relevance(edges, steps):
    mean = {v: Fraction(sum(steps[v][u] for u in us), len(us) or 1) for v, us in edges.items()}
    return {
        v: Fraction(
            sum((len(edges[u]) <= len(us)) + (mean[u] <= mean[v]) for u in us), 2 * len(us) or 1
        )
        for v, us in edges.items()
    }


def cover_greedily(edges, relevance):
    covered, stars = set(), {}
    for vertex in sorted(edges, key=lambda v: (-relevance[v], -len(edges[v]), v)):
        star = edges[vertex] | {vertex}
        if not star <= covered:
            stars[vertex] = star
            covered |= star
    return stars


def filter_stars(edges, stars):
    order = sorted(stars, key=lambda center: (-len(edges[center]), center))
    final = set()
    for v in order:
        if v not in stars:
            continue
        final.add(v)
        for u in [u for u in order if u in edges[v] and u in stars and u not in final]:
            star_counts = Counter(member for star in stars.values() for member in star)
            alone = {member for member in edges[u] if star_counts[member] == 1}
            if len(edges[u]) - len(alone) > len(alone):
                del stars[u]
                stars[v] |= alone
            else:
                final.add(u)
    return stars


def naive_members(cells, pairs, max_neighbors):
    """Ties depend on the rounding of similarities, so those come from the pairs checked above."""
    copies = {}
    for doc_id, row in enumerate(cells):
        if row.any():
            copies.setdefault((row / np.linalg.norm(row)).round(7).tobytes(), []).append(doc_id)
    vertices = {doc_ids[0]: doc_ids for doc_ids in copies.values()}
    steps = {doc_id: {} for doc_id in range(len(cells))}
    for (a, b), similarity in pairs.items():
        steps[a][b] = steps[b][a] = round(similarity * STEPS)
    edges = find_edges(vertices, steps, max_neighbors)
    stars = filter_stars(edges, cover_greedily(edges, find_relevance(edges, steps)))
    return sorted(
        (center, doc_id) for center, star in stars.items() for v in star for doc_id in vertices[v]
    )


def check_clusters(db, cells, threshold, max_neighbors):
    query = "SELECT d.* FROM given, dclustr(m, %s, %s) d ORDER BY 1, 2"
    rows = db.execute(query, [threshold, max_neighbors]).fetchall()
    assert [row[:2] for row in rows] == naive_members(cells, pairs_of(db, threshold), max_neighbors)
    cosines = cosine_similarity(cells)
    assert all(abs(similarity - cosines[a, b]) <= 1 / STEPS for a, b, similarity in rows)


@pytest.mark.parametrize("seed", range(3))
def test_random_counts(db, seed):
    counts = random_counts(seed, 300, 150, 10)
    store_cells(db, counts)
    for threshold in (0.1, 0.5, 0.75, 1.0):
        check_pairs(db, counts, threshold)
        for max_neighbors in (None, 1, 5, 64):
            check_clusters(db, counts, threshold, max_neighbors)


def test_reuters(db, corpus):
    store_texts(db, [row["body"] for row in corpus("reuters")[:1500]])
    db.execute("CREATE TABLE given AS SELECT csr_tfidf(csr_agg(id, body, 'english')) m FROM docs")
    cells = fetch_matrix(db, "m FROM given").cells
    check_pairs(db, cells, 0.3)
    for max_neighbors in (None, 8):
        check_clusters(db, cells.toarray(), 0.3, max_neighbors)
