#!/usr/bin/env python3
"""Writes src/core/text/entity_table.h from WHATWG's list of entities, which Python carries."""

from html.entities import html5
from pathlib import Path

OUTPUT = Path(__file__).resolve().parent.parent / "src/core/text/entity_table.h"
LINE_WIDTH = 100


def entry(name: str) -> str:
    text = html5[f"{name};"]
    # Stripping never lengthens a text, so a mark that would is left off.
    if len(text.encode()) > len(f"&{name};"):
        text = text[0]
    codes = ", ".join(hex(ord(character)) for character in text)
    return f'{{"{name}", {{{codes}}}{", true" if name in html5 else ""}}},'


def main() -> None:
    names = sorted(name[:-1] for name in html5 if name.endswith(";"))
    lines = ["   "]
    for item in map(entry, names):
        if len(lines[-1]) + len(item) >= LINE_WIDTH:
            lines.append("   ")
        lines[-1] += f" {item}"
    entries = "\n".join(lines)
    OUTPUT.write_text(
        f"""/* Made by scripts/generate_entity_table.py from the HTML Standard. Do not edit. */
#ifndef TM_TEXT_ENTITY_TABLE_H
#define TM_TEXT_ENTITY_TABLE_H

#include "core/base/portable.h"

typedef struct TmNamedEntity {{
    char name[{max(map(len, names)) + 1}];
    uint32_t codes[2];
    bool may_lack_semicolon;
}} TmNamedEntity;

/* By bytes. */
/* clang-format off */
static const TmNamedEntity tm_named_entities[] = {{
{entries}
}};
/* clang-format on */

#endif
""",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
