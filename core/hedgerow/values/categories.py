"""Categories: the vocabulary that training finds, and the category that a later value is."""

from collections.abc import Hashable, Iterable, Sized
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from math import isnan, nan
from typing import Any

import numpy as np

from hedgerow.model import UNSEEN, Feature
from hedgerow.values.numbers import NUMERAL, parse_duration
from hedgerow.values.text import NO_TEXT, TRUTHS, as_text, is_missing, normalised
from hedgerow.values.times import parse_time, seconds_of

_PRINTED = ("None", "nan", "<NA>")  # what Python's clients send where text has no null
# pandas reads each of these as missing, so a caller cannot tell them from an empty cell.
NULL_WORDS = frozenset({*_PRINTED, "NA", "N/A", "n/a", "#N/A", "#NA", "NULL", "null", "NaN"})


def words_of(texts: Iterable[str], markers: Iterable[str]) -> list[str]:
    """Each text as training knows it, or "" if it is missing. The first TRUE stands for all."""
    words, absent = list(map(normalised, texts)), set(map(_key, markers))
    first = {word.lower(): word for word in reversed(words) if word.lower() in TRUTHS}
    words = [first.get(word.lower(), word) for word in words] if first else words
    return ["" if word in NO_TEXT or (absent and _key(word) in absent) else word for word in words]


def with_vocabulary(feature: Feature, texts: list[str]) -> Feature:
    """Where training has a word such as NA and no empty cell, the two are one value."""
    words = dict.fromkeys(words_of(texts, feature.missing))
    empty = {"", *NULL_WORDS.intersection(feature.missing)}
    nulls = sorted(NULL_WORDS & words.keys())
    nulls = nulls if nulls and empty.isdisjoint(map(normalised, texts)) else []
    vocabulary = tuple(word for word in words if word and word not in nulls[1:])
    return replace(feature, kind="category", vocabulary=vocabulary, fill=min(nulls, default=None))


class Codes(dict[Any, float]):
    """Each value's index in a vocabulary. One that is not there as written finds the only fit."""

    def __init__(self, feature: Feature) -> None:
        super().__init__({word: float(code) for code, word in enumerate(feature.vocabulary)})
        self._feature, empty = feature, self.get(feature.fill, nan)
        self.update({word: empty for word in (None, "", *_PRINTED) if word not in self})
        self.update(dict.fromkeys(feature.missing, nan))

    def __missing__(self, value: Any) -> float:
        if not isinstance(value, str | bytes):
            if is_missing(value):
                return self[None]
            if isinstance(value, Sized | date | np.datetime64):
                raise ValueError
            value = seconds_of(value) if isinstance(value, timedelta | np.timedelta64) else value
        if (word := as_text(value)) in self or self._feature.exact:
            return self.get(word, UNSEEN)
        return self.get(normalised(word), self._fits.get(_key(word), UNSEEN))

    @cached_property
    def _fits(self) -> dict[Hashable, float]:
        fits: dict[Hashable, float] = {}
        for code, key in enumerate(map(_key, self._feature.vocabulary)):
            fits[key] = UNSEEN if key in fits else code
        if fits.keys() <= {*TRUTHS, *TRUTHS.values()}:  # True is 1, in a column of yes or no.
            for word, digit in TRUTHS.items():
                fits.setdefault(digit, fits.setdefault(word, fits.get(digit, UNSEEN)))
        absent = dict.fromkeys(map(_key, self._feature.missing), nan)
        return {**dict.fromkeys(NULL_WORDS, self[None]), "?": nan, **fits, **absent}


def _key(text: str) -> Hashable:
    """What is left of a text once other programs have handled it: 02134 comes back as 2134."""
    if NUMERAL.fullmatch(word := normalised(text)):
        return Decimal(word)
    if word.lower() in TRUTHS:
        return word.lower()
    if word[4:5] == "-" and not isnan(seconds := parse_time(word)):
        return "time", seconds
    seconds = parse_duration(word + ":00" * (word.count(":") == 1))  # 09:30 comes back as 09:30:00
    return word if isnan(seconds) else Decimal(repr(seconds))
