"""Grows a real corpus to any size.

Plain copies would collapse as duplicates. So each copy of the corpus swaps its words among those
of about the same frequency, and makes the rarest ones new. Documents then resemble each other
within a copy as they do in the original, and vocabulary and posting lists grow as in real text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

# The commonest words stay, or stop words would trade places with those that carry the subject.
KEPT_WORDS = 200
SWAP_GROUP = 32
RARE_COUNT = 2
# Stands for a copy's own ending on a rare word. PostgreSQL's text never holds it.
ENDING = "\0"

Indexes = NDArray[np.int32]


def split_into_pieces(texts: list[str]) -> tuple[list[str], list[Indexes]]:
    """The distinct words and gaps between words, and each text as indexes into them."""
    index: defaultdict[str, int] = defaultdict(count().__next__)
    documents = [
        np.fromiter(map(index.__getitem__, re.split(r"([^\W\d_]+)", text.lower())), np.int32)
        for text in texts
    ]
    return list(index), documents


def swap_neighbors(ranked: Indexes, pieces: int, random: np.random.Generator) -> Indexes:
    """A permutation of the pieces that shuffles each run of SWAP_GROUP ranked words."""
    groups = np.arange(len(ranked)) // SWAP_GROUP
    swaps = np.arange(pieces, dtype=np.int32)
    swaps[ranked] = ranked[np.argsort(groups + random.random(len(ranked)))]
    return swaps


def ending_of(copy: int) -> str:
    return "q" + "".join(ascii_lowercase[int(digit)] for digit in str(copy))


def generate(texts: list[str], size: int, seed: int, part: slice = slice(None)) -> Iterator[str]:
    """`size` documents, the copies mixed at random, so that any part of them is like the whole."""
    random = np.random.default_rng(seed)
    pieces, documents = split_into_pieces(texts)
    frequencies = np.bincount(np.concatenate(documents))
    words = np.flatnonzero([piece.isalpha() for piece in pieces]).astype(np.int32)
    ranked = words[np.argsort(-frequencies[words], kind="stable")][KEPT_WORDS:]
    spellings = np.array(pieces, dtype=object)
    spellings[ranked[frequencies[ranked] <= RARE_COUNT]] += np.array(ENDING, dtype=object)

    copies = -(-size // len(texts))
    swaps = [swap_neighbors(ranked, len(pieces), random) for _ in range(copies)]
    for number in random.permutation(copies * len(texts))[:size][part]:
        copy, original = divmod(int(number), len(texts))
        text = "".join(spellings[swaps[copy][documents[original]]].tolist())
        yield text.replace(ENDING, ending_of(copy))
