"""A feature's rules as one function, from a value to the float that learners read.

A value that means nothing raises ValueError, with any advice as its message.
"""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from math import isfinite, nan
from numbers import Real
from typing import Any

import numpy as np

from hedgerow.model import Feature
from hedgerow.values.categories import Codes
from hedgerow.values.numbers import DECIMALS, NUMERAL, parse_number
from hedgerow.values.text import BLANKS, TRUTHS, as_text, is_missing, normalised
from hedgerow.values.times import ORDERS, parse_time, seconds_of, time_text

Reader = Callable[[Any], float]

_INFINITE = ("inf", "infinity")
_FOR_EVER = (-719162, 2932896)  # the first and the last day of the calendar, which databases use


def reader_for(feature: Feature, strict: bool = False) -> Reader:
    """With `strict`, text is known to be in the feature's format, as a file's is once surveyed."""
    if feature.kind == "category":
        return Codes(feature).__getitem__
    own = feature.format
    read: Reader = _number
    if feature.kind == "time":
        read = partial(_time, order=own.dates, century=own.century, strict=strict)
    elif own.decimal or strict:
        read = partial(_number, decimal=own.decimal, strict=strict)
    return _unless_marked(read, feature) if feature.missing else read


def _unless_marked(read: Reader, feature: Feature) -> Reader:
    markers = marked_values(feature)

    def unless_marked(value: Any) -> float:
        if type(value) is not float and normalised(as_text(value)) in feature.missing:
            return nan
        return nan if (found := read(value)) in markers else found

    return unless_marked


def marked_values(feature: Feature) -> list[float]:
    """The numbers that a feature's markers stand for, in float32 too if that only rounds them."""
    decimal, order = feature.format.decimal or "point", feature.format.dates or "dmy"
    values = [parse_number(each, mark) for each in feature.missing for mark in ("point", decimal)]
    values += [float(each) for each in feature.missing if each.lower().lstrip("-") in _INFINITE]
    if feature.kind == "time":
        values += [parse_time(each, order, feature.format.century) for each in feature.missing]
    values += [float(np.float32(v)) for v in values if v % 1 > 0 or 2**53 < abs(v) < 3e38]
    return sorted({value for value in values if value == value})


def may_not_be_seconds(values: Any) -> Any:
    """Whether a number, or each of an array, looks like milliseconds, 20240131, 2024 or 45322."""
    dated = (values >= 19000101) & (values <= 21001231)
    return (abs(values) >= 1e10) | dated | ((values >= 1000) & (values < 80_000))


def _number(value: Any, decimal: str | None = None, strict: bool = False) -> float:
    if type(value) is float:
        return value
    if type(value) is int:
        return float(value)
    if isinstance(value, (str, bytes)):
        return _number_in(as_text(value), decimal, strict)
    if is_missing(value):
        return nan
    if isinstance(value, timedelta | np.timedelta64):
        return seconds_of(value)
    if not isinstance(value, Real | Decimal | np.bool_):
        raise ValueError
    return float(value)


def _number_in(text: str, decimal: str | None, strict: bool) -> float:
    if decimal != "comma" and NUMERAL.fullmatch(text):
        return float(text)
    text, marks = normalised(text), [decimal or "point"] if strict else DECIMALS
    if not (found := [each for mark in marks if isfinite(each := parse_number(text, mark))]):
        return float(TRUTHS[word]) if (word := text.lower()) in TRUTHS else _blank(text)
    # A program writes a point whatever the training file did, but it never writes a comma.
    if found[0] == found[-1] or (decimal != "comma" if "." in text else decimal):
        return found[-1 if decimal == "comma" else 0]
    raise _either(map(as_text, found), "a number")


def _time(value: Any, order: str | None, century: int, strict: bool) -> float:
    if type(value) in (int, float):
        return _seconds(float(value))
    if type(value) is not str and (is_missing(value) or isinstance(value, date | np.datetime64)):
        return nan if is_missing(value) else seconds_of(value)
    text = normalised(as_text(value))
    settled = order or strict or text[:4].isdigit()  # A date that starts with its year is certain.
    if settled and isfinite(found := parse_time(text, order or "dmy", century)):
        return found
    readings = map(partial(parse_time, text, century=century), () if strict else ORDERS)
    if len(times := sorted(set(filter(isfinite, readings)))) > 1:
        raise _either(map(time_text, times), "text")
    if times or not NUMERAL.fullmatch(text):
        return times[0] if times else _blank(text)
    return _seconds(float(text))


def _seconds(number: float) -> float:
    if not may_not_be_seconds(number) or not isfinite(number) or number // 86400 in _FOR_EVER:
        return number
    if abs(number) >= 1e10:
        unit = "milli" if abs(number) < 1e13 else "micro" if abs(number) < 1e16 else "nano"
        raise ValueError(f"send seconds or ISO 8601 text, since this looks like {unit}seconds")
    if number < 80_000:
        raise ValueError("send ISO 8601 text, since this looks like a year or a spreadsheet's day")
    if day := time_text(parse_time(as_text(number))):
        raise _either([day, time_text(number)], "text")
    return number


def _either(readings: Iterable[str], form: str) -> ValueError:
    return ValueError(f"send {' or '.join(readings)} as {form}, since it can be read as either")


def _blank(text: str) -> float:
    if text.lower() not in BLANKS:
        raise ValueError
    return nan
