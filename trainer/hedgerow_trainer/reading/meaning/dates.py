"""Dates and times as people write them: `2024-01-31`, `31/1/24 9:05 PM` or `Jan 31, 2024`.

A column has far fewer days, and far fewer times of day, than cells. So each cell is cut into
those two parts, and each distinct part is read once.
"""

import re
from datetime import date
from functools import cache, partial
from math import nan

import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.arrays import Floats
from hedgerow_trainer.reading.meaning.cells import Notation, attempt, distinct, floats, spread

CENTURY = 1930  # as spreadsheets have long had it

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: month
    for month, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CELL = (
    rf"^{_WEEKDAY}(?P<day>.{{6,30}}?)"
    r"(?:(?:t|,? +)(?P<clock>\d\d?:\d\d(?::\d\d)?)(?P<fraction>[.,]\d+)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?$"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_CERTAIN = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
        rf"{_NAME}[-/ ](?P<year>\d{{4}})",
    )
]
# With points, only 31.1.2024 and 31.01.24 count, so that version 1.2.10 stays text.
_OPEN = r"\d\d?[-/]\d\d?[-/](?:\d{4}|\d\d)|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
_FIELDS = {"d": "day", "m": "month", "y": "year"}
_EPOCH = date(1970, 1, 1)


@cache
def dates(century: int) -> Notation:
    """The notation in which a two-digit year falls in the hundred years from `century`."""
    parse = partial(_parse, century=century)
    return Notation("dates", "dates", ("dmy", "mdy", "ymd"), parse, rf"(?:^|\s)(?:{_OPEN})", _usual)


def seconds(moments: pa.Array) -> Floats:
    """Arrow's dates or timestamps as seconds since 1970, to the microsecond."""
    micros = moments.cast(pa.timestamp("us", getattr(moments.type, "tz", None)), safe=False)
    return floats(micros.cast(pa.int64())) / 1e6


def _usual(cell: str, _separator: str) -> tuple[str, ...]:
    if "/" in cell:
        return ("dmy", "mdy")
    return () if "-" in cell else ("dmy",)


def _parse(cells: pa.Array, order: str, century: int) -> Floats:
    for zone in (None, "UTC"):
        if (moments := attempt(cells, pa.timestamp("us", zone))) is not None:
            return seconds(moments)
    day, clock, fraction, half, zone = pc.extract_regex(pc.ascii_lower(cells), _CELL).flatten()
    days, at = distinct(day)
    total = spread((_day(text, order, century) for text in days), at)
    clocks, at = distinct(pc.binary_join_element_wise(clock, half, " "))
    total += spread(map(_clock, clocks), at)
    zones, at = distinct(zone)
    total -= spread(map(_offset, zones), at)
    digits = pc.utf8_rpad(pc.utf8_slice_codeunits(fraction, 1, 7), 6, "0")
    return (total * 1e6 + floats(digits)) / 1e6


def _day(text: str, order: str, century: int) -> float:
    fields = _fields(text, order)
    if fields is None:
        return nan
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year = century + (year - century) % 100
    try:
        month = _MONTHS.get(fields["month"]) or int(fields["month"])
        return (date(year, month, int(fields.get("day", 1))) - _EPOCH).total_seconds()
    except ValueError:
        return nan


def _fields(text: str, order: str) -> dict[str, str] | None:
    if re.fullmatch(_OPEN, text):
        parts = re.findall(r"\d+", text)
        fields = {_FIELDS[letter]: part for letter, part in zip(order, parts, strict=True)}
        return fields if len(fields["year"]) > 1 else None
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _CERTAIN)), None)
    return found.groupdict() if found else None


def _clock(text: str) -> float:
    clock, _, half = text.partition(" ")
    hour, minute, second = (int(part or 0) for part in [*clock.split(":"), "", ""][:3])
    if hour > (12 if half else 24) or minute > 59 or second > 60:
        return nan
    if half:
        hour = hour % 12 + 12 * (half == "pm")
    return 3600 * hour + 60 * minute + second


def _offset(zone: str) -> float:
    digits = zone[1:].replace(":", "").ljust(4, "0")
    return (-60 if zone.startswith("-") else 60) * (60 * int(digits[:2]) + int(digits[2:]))
