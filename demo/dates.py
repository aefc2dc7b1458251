"""Times as spreadsheets write them. A column is read in the one order that fits all of it."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone

from demo.corpus import InputError

ORDERS = {"ymd": "year, month, day", "dmy": "day, month, year", "mdy": "month, day, year"}
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MISSING = {"", "-", "n/a", "#n/a", "na", "nat", "null", "none", r"\n"}

PART = rf"(\d{{1,4}}(?!\d)|(?:{'|'.join(MONTHS)})[a-z]*)(?:st|nd|rd|th)?"
TIME = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
    {PART} [-/.\s]+ {PART} [-/.,\s]+ {PART}
    (?: [t,\s]+ (?P<hour>\d\d?) : (?P<minute>\d\d) (?: : (?P<second>\d\d) (?:[.,]\d+)? )?
        \s* (?P<half>[ap]m)?
        \s* (?: z | utc | gmt | (?P<sign>[-+]) (?P<hours>\d\d) :? (?P<minutes>\d\d)? )? )?""",
    re.VERBOSE | re.IGNORECASE,
)

UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Times as plain numbers, by what they count: the form of recent ones, the start and the unit.
COUNTS = {
    "a spreadsheet's day numbers": (
        r"[2-5]\d{4}([.,]\d+)?",
        datetime(1899, 12, 30, tzinfo=UTC),
        timedelta(days=1),
    ),
    "seconds since 1970": (r"[12]\d{9}([.,]\d+)?", UNIX_EPOCH, timedelta(seconds=1)),
    "milliseconds since 1970": (r"[12]\d{12}", UNIX_EPOCH, timedelta(milliseconds=1)),
}


def is_missing(value: str) -> bool:
    return value.lower() in MISSING


def parse_time(value: str, order: str) -> datetime | None:
    """None if the value is no time in that order. A time without a zone is in UTC."""
    match = TIME.fullmatch(value.lower())
    if not match:
        return None
    # A year of four digits at the front leaves no doubt, whatever the rest of the column has.
    parts = dict(
        zip("ymd" if re.fullmatch(r"\d{4}", match[1]) else order, match.groups()[:3], strict=True)
    )
    year, month, day = parts["y"], parts["m"], parts["d"]
    if len(year) not in (2, 4):
        return None
    hour, minute, second, hours, minutes = (
        int(match[name] or 0) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "pm" else 0)
    offset = timedelta(hours=hours, minutes=minutes) * (-1 if match["sign"] == "-" else 1)
    try:
        return datetime(
            int(year) if len(year) == 4 else datetime.strptime(year, "%y").year,
            int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1,
            int(day),
            hour,
            minute,
            second,
            tzinfo=timezone(offset),
        )
    except ValueError:
        return None


def holds_times(values: list[str]) -> bool:
    present = [value for value in values if not is_missing(value)]
    times = sum(any(parse_time(value, order) for order in ORDERS) for value in present)
    return times > len(present) / 2


def counted_in(values: Iterable[str]) -> str | None:
    """What the values count, if they could all be times written as numbers."""
    present = [value for value in values if not is_missing(value)]
    for name, (form, _, _) in COUNTS.items():
        if present and all(re.fullmatch(form, value) for value in present):
            return name
    return None


def counted_time(value: str, count: str) -> datetime:
    _, start, unit = COUNTS[count]
    return start + timedelta(seconds=round((unit * float(value.replace(",", "."))).total_seconds()))


def read_times(values: dict[int, str], order: str | None) -> tuple[dict[int, datetime], str]:
    """The times of the values, which are keyed by line, and the order that they are in."""
    if order and order not in ORDERS:
        raise InputError(f"DATE_ORDER={order} is unknown. Choose from {', '.join(ORDERS)}.")
    values = {line: value for line, value in values.items() if not is_missing(value)}
    if count := counted_in(values.values()):
        return {line: counted_time(value, count) for line, value in values.items()}, count
    readings: dict[str, dict[int, datetime]] = {each: {} for each in ([order] if order else ORDERS)}
    for line, value in values.items():
        for each in list(readings):
            if time := parse_time(value, each):
                readings[each][line] = time
            else:
                del readings[each]
        if not readings:
            raise InputError(
                f'line {line} has "{value[:40]}", which is not a date in the column\'s order. '
                "Write it like 2024-03-31 14:30, or go without times: TIME_COLUMN=none."
            )
    (chosen, times), *others = readings.items()
    for other, other_times in others:
        for line, time in times.items():
            if other_times[line] != time:
                raise InputError(
                    f'line {line} has "{values[line]}", which could be {time.date()} or '
                    f"{other_times[line].date()}. Set DATE_ORDER={chosen} or DATE_ORDER={other}."
                )
    return times, ORDERS[chosen]
