"""What one value means in a feature of each kind. If nothing, its reader raises ValueError."""

import re
from collections.abc import Callable, Sized
from datetime import date, datetime, timedelta
from math import nan
from numbers import Number
from typing import Any

import numpy as np

from hedgerow.model import UNSEEN, Feature
from hedgerow.rows.columns import is_missing, seconds_of, spell

Reader = Callable[[Any], float]

_ISO = re.compile(r"\d{4}-|\d{8}([T ]|$)")
_TRUTHS = (("False", "false", "FALSE", "0"), ("True", "true", "TRUE", "1"))
_WORDS = {"": nan} | {word: float(truth) for truth in (0, 1) for word in _TRUTHS[truth]}


def reader_for(feature: Feature) -> Reader:
    if feature.kind == "category":
        return _Codes(feature.vocabulary).__getitem__
    return _time if feature.kind == "time" else _number


def _number(value: Any) -> float:
    if type(value) is float:
        return value
    if type(value) is int:
        return float(value)
    if is_missing(value):
        return nan
    if not isinstance(value, str | bytes | Number | np.bool_):
        raise ValueError("not a number")
    text = spell(value)
    return _WORDS[text] if text in _WORDS else float(text)


def _time(value: Any) -> float:
    if is_missing(value):
        return nan
    if isinstance(value, date | np.datetime64):
        return seconds_of(value)
    if isinstance(value, str) and _ISO.match(value):
        return seconds_of(datetime.fromisoformat(value))
    if isinstance(value, bool | np.bool_) or value in ("True", "False"):
        raise ValueError("not a time")
    return _number(value)


class _Codes(dict[Any, float]):
    """A vocabulary's codes. A yes-or-no vocabulary knows its two values by any usual spelling."""

    def __init__(self, vocabulary: tuple[str, ...]) -> None:
        super().__init__({"": nan} | {word: float(code) for code, word in enumerate(vocabulary)})
        if set(vocabulary) <= {*_TRUTHS[0], *_TRUTHS[1]}:
            for spellings in _TRUTHS:
                if len(known := [word for word in spellings if word in self]) == 1:
                    self.update(dict.fromkeys(spellings, self[known[0]]))

    def __missing__(self, value: Any) -> float:
        if is_missing(value):
            return nan
        if isinstance(value, Sized) and not isinstance(value, str | bytes):
            raise ValueError("a column is not a value")
        if isinstance(value, date | timedelta | np.datetime64):
            raise ValueError("a time is not a category")
        return self.get(spell(value), float(UNSEEN))
