"""Made-up texts whose themes are known, and a model of them."""

import itertools
import random
from collections.abc import Sequence

from models import insert_rows
from servers import Connection

THEMES = ["oil", "hockey", "bread", "orbit", "violin"]


def names(count: int) -> list[str]:
    """For more themes than THEMES has."""
    return ["".join(letters) for letters in itertools.permutations("aeioubcd", 3)][:count]


def themed_texts(seed: int, themes: Sequence[str], count: int) -> list[str]:
    """Words such as oil7, by Zipf's law, and some that all themes share."""
    rng = random.Random(seed)
    texts = []
    for theme in itertools.islice(itertools.cycle(themes), count):
        numbers = rng.choices(range(60), [1 / (rank + 2) for rank in range(60)], k=14)
        words = [f"{theme}{n}" for n in numbers] + [f"any{rng.randrange(40)}" for _ in range(4)]
        texts.append(" ".join(rng.sample(words, len(words))))
    return texts


def create(db: Connection, texts: list[str], options: str = "", language: str = "simple") -> None:
    db.execute("CREATE TABLE docs (id int PRIMARY KEY, body text)")
    insert_rows(db, enumerate(texts))
    db.execute(
        f"CALL textmine.create_model('m', 'docs', 'body', language => '{language}' {options})"
    )


def main_topics(db: Connection) -> list[int]:
    """0 for none."""
    query = "SELECT coalesce(topic_id, 0) FROM m.documents ORDER BY doc_id"
    return [topic for (topic,) in db.execute(query)]
