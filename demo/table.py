"""From text to a table: the delimiter, the header and the rows."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median, mode
from typing import NamedTuple

from demo.corpus import InputError

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
TEXT_NAMES = {"body", "text", "content", "message", "description", "comment", "review", "abstract"}
SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 10
MAX_NAME_LENGTH = 100


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass
class Table:
    """Every row has a cell for each name. A column without a name goes by its number."""

    names: list[str]
    rows: list[Row]

    def column(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.rows]


def split_rows(text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    """The rows that hold anything, with the lines that they start on."""
    csv.field_size_limit(sys.maxsize)
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            row = Row(line, [cell.strip() for cell in cells])
            if row.filled:
                yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"the row on line {line} has a quote that is not closed, or text after a closing one. "
            'A quote inside a quoted field is written twice: "a ""word"" here".'
        ) from error


def guess_delimiter(text: str) -> str:
    """The one that cuts most rows into the same number of fields, if that is more than one."""

    def regularity(delimiter: str) -> tuple[float, int]:
        rows = list(islice(split_rows(text, delimiter, strict=False), SAMPLE_ROWS))
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        return max(((count / len(rows), width) for width, count in widths.items()), default=(0, 0))

    best = max(DELIMITERS, key=regularity)
    return best if regularity(best)[0] >= 0.5 else ","


def could_be_names(row: Row) -> bool:
    return all(
        len(cell) <= MAX_NAME_LENGTH and re.search(r"[^\W\d]|#", cell) for cell in row.cells if cell
    )


def stands_out(row: Row, below: list[Row]) -> bool:
    """Whether a cell is unlike those under it: a word over numbers, or short over long texts."""
    for index, cell in enumerate(row.cells):
        values = [other.cells[index] for other in below if any(other.cells[index : index + 1])]
        if cell and values:
            over_numbers = not re.search(r"\d", cell) and all(v[0].isdigit() for v in values)
            if over_numbers or 4 * len(cell) < median(map(len, values)):
                return True
    return False


def find_start(rows: list[Row]) -> tuple[int, bool]:
    """The table's first row, after any titles, and whether it is a header."""
    usual = mode(row.filled for row in rows[:SAMPLE_ROWS][::-1])
    for start, row in enumerate(rows[:MAX_TITLE_ROWS]):
        names_text = not TEXT_NAMES.isdisjoint(cell.lower() for cell in row.cells)
        if names_text and could_be_names(row) and row.filled >= min(usual, 2):
            return start, True
        # The first column of a header is often left without a name.
        if row.filled + (not row.cells[0]) >= usual:
            return start, could_be_names(row) and stands_out(row, rows[start + 1 : SAMPLE_ROWS])
    return 0, False


def given_start(rows: list[Row], header: str) -> tuple[int, bool]:
    if header == "none":
        return 0, False
    for start, row in enumerate(rows):
        if str(row.line) == header:
            return start, True
    raise InputError(f"no row starts on line {header}. Set HEADER to a line's number, or to none.")


def fit_rows(rows: list[Row], width: int, notes: list[str]) -> list[Row]:
    for row in rows:
        if any(row.cells[width:]):
            raise InputError(
                f"line {row.line} has {len(row.cells)} fields, and the table has {width}. Put "
                "double quotes around text that holds the delimiter, or set DELIMITER or HEADER."
            )
    if short := [row.line for row in rows if len(row.cells) < width]:
        notes.append(f"Rows with missing fields: {len(short):,}, the first on line {short[0]}.")
    return [Row(row.line, (row.cells + [""] * width)[:width]) for row in rows]


def read_table(text: str, delimiter: str | None, header: str | None, notes: list[str]) -> Table:
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html)', text, re.IGNORECASE):
        raise InputError("it holds JSON, XML or HTML, not CSV. Export the data as CSV.")
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        text = text[declared.end() :]
        delimiter = delimiter or declared[1]
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter or guess_delimiter(text)
    if len(delimiter) != 1 or delimiter in '" \r\n':
        raise InputError(f"DELIMITER={delimiter} cannot be used. Give one character, or tab.")

    rows = list(split_rows(text, delimiter, strict=True))
    if not rows:
        raise InputError("it is empty. Give a file with a document in each row.")
    start, has_header = given_start(rows, header) if header else find_start(rows)
    first = rows[start]
    layout = f"the header is on line {first.line}" if has_header else "there is no header"
    notes.append(f"Fields are separated by {DELIMITERS.get(delimiter, delimiter)}, and {layout}.")
    if start > 0:
        notes.append(f"What stands above line {first.line} is taken for a title (see HEADER).")

    # Files that were joined end to end repeat their header.
    body = [row for row in rows[start:] if not (has_header and row.cells == first.cells)]
    if not body:
        raise InputError(f"no row follows the header on line {first.line}. Add some documents.")
    names = first.cells if has_header else [""] * len(first.cells)
    names = [name or str(number) for number, name in enumerate(names, 1)]
    return Table(names, fit_rows(body, len(names), notes))
