"""Times as people write them: `2024-01-31`, `31/1/24 9:05 PM` or `Jan 31, 2024`."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from math import nan

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.model import Format

ORDERS = ("dmy", "mdy", "ymd")

_ISO = re.compile(r"\d{4}-|\d{8}([T ]|$)")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: month
    for month, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CELL = re.compile(
    rf"{_WEEKDAY}(?P<day>.{{6,30}}?)"
    r"(?:(?:t|,? +)(?P<clock>\d\d?:\d\d(?::\d\d)?)(?P<fraction>[.,]\d+)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?"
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
AMBIGUOUS = r"\d\d?[-/]\d\d?[-/](?:\d{4}|\d\d)|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
_FIELDS = {order: [{"d": "day", "m": "month", "y": "year"}[c] for c in order] for order in ORDERS}


def seconds_of(value: date | timedelta | np.datetime64 | np.timedelta64) -> float:
    """A duration, or a time since 1970, to the microsecond. A time with no zone is in UTC."""
    if isinstance(value, np.generic):
        return float(in_seconds(np.asarray([value]))[0])
    if isinstance(value, timedelta):
        return value // timedelta(microseconds=1) / 1e6
    day, clock = (value, value.timetz()) if isinstance(value, datetime) else (value, time())
    return datetime.combine(day, clock, clock.tzinfo or UTC).timestamp()


def in_seconds(array: Array) -> Floats:
    """`seconds_of` for NumPy's times or durations."""
    micros = array.astype(f"{array.dtype.kind}8[us]").view("m8[us]")
    return np.asarray(micros / np.timedelta64(1, "s"))


def time_text(seconds: float) -> str:
    """A date in UTC, with its time unless that is midnight. It is empty beyond the year 9999."""
    with suppress(OverflowError, ValueError):
        return str(datetime(1970, 1, 1) + timedelta(seconds=seconds)).removesuffix(" 00:00:00")
    return ""


def parse_time(text: str, order: str = "dmy", century: int = Format.century) -> float:
    """The seconds that unpadded text is under this order of day, month and year, or else NaN."""
    if _ISO.match(text):
        with suppress(ValueError):
            return seconds_of(datetime.fromisoformat(text))
    if not (found := _CELL.fullmatch(text.lower())):
        return nan
    day, clock, fraction, half, zone = found.groups("")
    whole = _day(day, order, century) + _clock(clock, half, zone)
    return (whole * 1e6 + int(fraction[1:7].ljust(6, "0"))) / 1e6


@lru_cache(2**14)
def _day(text: str, order: str, century: int) -> float:
    if re.fullmatch(AMBIGUOUS, text):
        fields = dict(zip(_FIELDS[order], re.findall(r"\d+", text), strict=True))
    else:
        fields = next((m.groupdict() for each in _CERTAIN if (m := each.fullmatch(text))), {})
    if len(digits := fields.get("year", "")) < 2:
        return nan
    year = int(digits) if len(digits) > 2 else century + (int(digits) - century) % 100
    with suppress(ValueError, OverflowError):
        month = _MONTHS.get(fields["month"]) or int(fields["month"])
        return seconds_of(date(year, month, int(fields.get("day", 1))))
    return nan


@lru_cache(2**14)
def _clock(clock: str, half: str, zone: str) -> float:
    hour, minute, second = (int(part or 0) for part in [*clock.split(":"), "", ""][:3])
    if hour > (12 if half else 24) or minute > 59 or second > 60:
        return nan
    if half:
        hour = hour % 12 + 12 * (half == "pm")
    hours, minutes = divmod(int(zone[1:].replace(":", "").ljust(4, "0")), 100)
    offset = (-60 if zone.startswith("-") else 60) * (60 * hours + minutes)
    return 3600 * hour + 60 * minute + second - offset
