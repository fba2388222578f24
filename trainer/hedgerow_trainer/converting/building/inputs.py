"""Preprocessing, followed symbolically: each input of an estimator is a function of one column."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from math import nan
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.errors import InputError
from hedgerow.values.text import is_missing


def refusal(what: str, advice: str = "") -> InputError:
    return InputError(f"{what} cannot be converted exactly" + (advice and f"; {advice}"))


class Scaling(NamedTuple):
    """A rising line, as the operations that scalers perform, since each of them rounds."""

    minus: Any = 0.0
    over: Any = 1.0
    times: Any = 1.0
    plus: Any = 0.0

    def apply(self, values: Any, precision: type[np.floating[Any]]) -> Any:
        values = precision(values)
        for step, term in zip((np.subtract, np.divide, np.multiply, np.add), self, strict=True):
            values = precision(step(values, term, dtype=np.float64))
        return np.float64(values)


@dataclass(frozen=True)
class Input:
    """A number is its column after `scalings`. A category is its entry in `codes`, or `other`."""

    column: int  # Below zero it is a member's reading, in a stack.
    missing: Any = nan  # what a missing value has become
    scalings: tuple[Scaling, ...] = ()
    codes: Mapping[str, float] | None = None
    other: float = nan

    def filled(self, fill: Any) -> Self:
        return self.mapped(lambda value: fill if is_missing(value) else value)

    def scaled(self, scaling: Scaling, precision: type[np.floating[Any]]) -> Self:
        moved = self.mapped(lambda value: scaling.apply(value, precision))
        return replace(moved, scalings=(*self.scalings, scaling)) if self.codes is None else moved

    def indicator(self) -> Self:
        """1 where this is missing, else 0."""
        coded = replace(self, scalings=(), codes={}, other=0.0) if self.codes is None else self
        return coded.mapped(lambda value: float(is_missing(value)))

    def mapped(self, change: Callable[[Any], Any]) -> Self:
        """With `change` applied to each value that is known ahead of any row."""
        if self.codes is None:
            return replace(self, missing=change(self.missing))
        codes = {word: change(code) for word, code in self.codes.items()}
        return replace(self, missing=change(self.missing), codes=codes, other=change(self.other))

    def table(self, vocabulary: tuple[str, ...]) -> Floats:
        """The value for a missing category, for an unseen one, and for each known one."""
        table, positions = (
            np.full(2 + len(vocabulary), self.other, np.float64),
            _positions(vocabulary),
        )
        table[0] = self.missing
        for word, code in (self.codes or {}).items():
            if word in positions:
                table[positions[word]] = code
        return table

    def line(self) -> tuple[float, float]:
        """The slope and the offset that the scalings come to."""
        slope, offset = (1.0, 0.0) if self.codes is None else (0.0, self.other)
        for scaling in self.scalings:
            slope = slope / float(scaling.over) * float(scaling.times)
            offset = scaling.apply(offset, np.float64)
        return slope, offset


@lru_cache(maxsize=1)  # The inputs of one one-hot column come in a run.
def _positions(vocabulary: tuple[str, ...]) -> dict[str, int]:
    return {word: position for position, word in enumerate(vocabulary, 2)}
