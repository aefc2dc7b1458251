#!/usr/bin/env python3
"""Writes src/core/text/unicode_table.h from the Unicode Character Database.

Usage: scripts/generate_unicode_table.py [DIRECTORY]

Debian's unicode-data package puts the database in /usr/share/unicode, the default.
"""

import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

VERSION = "15.0.0"
OUTPUT = Path(__file__).resolve().parent.parent / "src/core/text/unicode_table.h"
CODE_POINTS = 0x110000
DIRECT = 0x800  # characters of one or two bytes are looked up in one step
LEAF = 16
PAGE = 64

# In the order of TmClass. A letter's entry is the number of these plus its script's number.
SEPARATOR, MARK, JOINER, INNER, PUNCTUATION, SYMBOL, EMOJI, DIGIT, FIRST_LETTER = range(9)

UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"]
CLASS_OF_CATEGORY = {"M": MARK, "N": DIGIT, "P": PUNCTUATION, "S": SYMBOL}
EXCEPTIONS = {
    # Soft hyphen, Mongolian vowel separator, zero-width non-joiner and joiner, word joiner.
    JOINER: "\u00ad\u180e\u200c\u200d\u2060",
    # Apostrophes, hyphens, the Catalan middle dot, geresh, gershayim, Arabic number separators.
    INNER: "'\u2019\u02bc-\u2010\u2011\u058a_\u00b7\u05f3\u05f4\u066b\u066c",
    SYMBOL: "\u2139",  # an emoji that Unicode counts as a letter
    SEPARATOR: "\u3164\uffa0",  # letters that show as blanks
    MARK: "".join(map(chr, range(0xE0020, 0xE0080))),  # the tags that spell a region's flag
}


def read_property(path: Path) -> Iterator[tuple[int, str]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if data := line.partition("#")[0].strip():
            codes, value = (field.strip() for field in data.split(";"))
            first, _, last = codes.partition("..")
            for code in range(int(first, 16), int(last or first, 16) + 1):
                yield code, value


def canonical_bases(database: Path) -> Iterator[tuple[int, int]]:
    for line in (database / "UnicodeData.txt").read_text(encoding="utf-8").splitlines():
        fields = line.split(";")
        if fields[5] and not fields[5].startswith("<"):
            yield int(fields[0], 16), int(fields[5].split()[0], 16)


def is_emoji(code: int, emoji_property: str, category: str) -> bool:
    """Older signs, such as arrows and the copyright sign, stay symbols."""
    if emoji_property == "Emoji":
        return 0x2600 <= code < 0x2800 or code >= 0x1F000
    reserved = emoji_property == "Extended_Pictographic" and category == "Cn"
    return reserved or emoji_property == "Emoji_Presentation"


def classify(database: Path) -> tuple[list[int], list[str]]:
    """Every code point's entry, and the scripts. Common is there twice: unspaced, then spaced."""
    categories = dict(read_property(database / "extracted/DerivedGeneralCategory.txt"))
    scripts = dict(read_property(database / "Scripts.txt"))
    letters = [code for code, name in categories.items() if name[0] == "L" or name == "Nl"]
    spaced = sorted({scripts[code] for code in letters} - {"Common", *UNSPACED_SCRIPTS})
    names = [*UNSPACED_SCRIPTS, "Common", "Common", *spaced]
    entry_of_script = {name: FIRST_LETTER + number for number, name in enumerate(names)}

    entries = [CLASS_OF_CATEGORY.get(categories[code][0], SEPARATOR) for code in range(CODE_POINTS)]
    for code in letters:
        entries[code] = entry_of_script[scripts[code]]
    for code, users in read_property(database / "ScriptExtensions.txt"):
        if entries[code] == entry_of_script["Common"] and {"Hani", "Kana"} & set(users.split()):
            entries[code] -= 1
    for code, emoji_property in read_property(database / "emoji/emoji-data.txt"):
        if is_emoji(code, emoji_property, categories[code]):
            entries[code] = EMOJI
    for entry, characters in EXCEPTIONS.items():
        for character in characters:
            entries[ord(character)] = entry

    # These two give NFC and NFD the same tokens.
    for code, part in read_property(database / "HangulSyllableType.txt"):
        if part in ("V", "T"):
            entries[code] = MARK
    for code, base in canonical_bases(database):
        entries[code] = entries[base]
    return entries, names


def share_blocks(values: Sequence[int], size: int, kept: int) -> tuple[list[int], list[int]]:
    """Stores equal blocks once, but for the first `kept` values. Returns index and blocks."""
    stored = list(values[:kept])
    numbers: dict[tuple[int, ...], int] = {}
    index = list(range(kept // size))
    for start in range(kept, len(values), size):
        block = tuple(values[start : start + size])
        if block not in numbers:
            numbers[block] = len(stored) // size
            stored += block
        index.append(numbers[block])
    return index, stored


def array(declaration: str, values: Sequence[object]) -> str:
    items = textwrap.fill(", ".join(map(str, values)), 92).replace(", ", ",")
    return f"    static const {declaration}[] = {{\n{textwrap.indent(items, ' ' * 8)}\n    }};"


def main() -> None:
    database = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/unicode")
    if f"Scripts-{VERSION}.txt" not in (database / "Scripts.txt").read_text(encoding="utf-8"):
        sys.exit(f"{database} does not hold Unicode {VERSION}")
    entries, names = classify(database)
    leaf_index, leaves = share_blocks(entries, LEAF, DIRECT)
    page_index, pages = share_blocks(leaf_index, PAGE, 0)
    OUTPUT.write_text(
        f"""\
/* Made by scripts/generate_unicode_table.py from Unicode {VERSION}. Do not edit. */
#ifndef TM_TEXT_UNICODE_TABLE_H
#define TM_TEXT_UNICODE_TABLE_H

#include "core/base/portable.h"

/* Scripts are numbered with the unspaced ones first. Letters of no one script stand between. */
#define TM_SCRIPT_COMMON_UNSPACED {len(UNSPACED_SCRIPTS)}
#define TM_SCRIPT_COMMON {len(UNSPACED_SCRIPTS) + 1}

/* clang-format off */
static inline const char *tm_script_name(int script)
{{
{array("char *const names", [f'"{name.lower()}"' for name in names])}
    return names[script];
}}

/* A character's class, or for a letter TM_CLASS_LETTER plus its script. */
/* NOLINTNEXTLINE(readability-function-size) */
TM_SHARED int tm_unicode_entry(uint32_t code)
{{
{array("uint8_t page_index", page_index)}
{array("uint16_t pages", pages)}
{array("uint8_t leaves", leaves)}
    if (code < {DIRECT})
        return leaves[code];
    uint32_t leaf = pages[page_index[code / {LEAF * PAGE}] * {PAGE} + code / {LEAF} % {PAGE}];
    return leaves[leaf * {LEAF} + code % {LEAF}];
}}
/* clang-format on */

#endif
""",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
