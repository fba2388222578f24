"""The path that a row took through a tree, in the user's own column names and values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf, isfinite

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.engine.kernels.walk import Splits
from hedgerow.model import UNSEEN, Feature, Tree
from hedgerow.model.tree import CATEGORIES, HALF_SPACE, LEAF, ZERO, ZERO_IS_MISSING
from hedgerow.values.times import time_text

_MOST_NAMED = 6  # categories in one condition
_SHALLOW = 64  # leaves. The paths of such a tree are few enough to keep.


@dataclass
class _Bounds:
    """What a path asks of a feature: to be above `low`, at most `high`, and of some categories.

    A set of categories is an integer with a bit for each, as there may be many thousands.
    """

    low: float = -inf
    high: float = inf
    among: int = -1  # all of them
    zero_is_missing: bool = False


# Each feature's bounds, in the order that the tree asked, and the half-spaces crossed.
_Path = tuple[dict[int, _Bounds], list[tuple[int, bool]]]


class Rules:
    def __init__(self, tree: Tree, splits: Splits, features: Sequence[Feature]) -> None:
        self._splits, self._features = splits, features
        self._split_nodes = np.flatnonzero(tree.kinds != LEAF)
        self._leaf_nodes = np.flatnonzero(tree.kinds == LEAF)
        self._kept: dict[int, _Path] = {}

    def describe(self, x: Floats, leaves: Ints) -> list[str]:
        paths = {leaf: self._kept.get(leaf) or self._path(leaf) for leaf in set(leaves.tolist())}
        if len(self._leaf_nodes) <= _SHALLOW:
            self._kept.update(paths)
        return [
            self._rule(row, *paths[leaf])
            for row, leaf in zip(x.tolist(), leaves.tolist(), strict=True)
        ]

    def question(self, split: int) -> tuple[str, int]:
        """One split as a condition, and the side on which it holds: 0 for left, 1 for right."""
        if self._splits.kinds[split] == HALF_SPACE:
            return self._half_space([0.0] * len(self._features), split, False), 0
        feature, bounds = self._features[self._splits.features[split]], _Bounds()
        listed = self._splits.listed[self._entries(split)].tolist()
        self._narrow(bounds, split, bool(listed))
        value = min(listed, default=0) if feature.kind == "category" else -inf
        return _condition(feature, bounds, value), int(bool(listed))

    def _path(self, leaf: int) -> _Path:
        turns, node = [], self._leaf_nodes.item(leaf)
        while node:
            split, right = divmod(node - 1, 2)
            turns.append((split, bool(right)))
            node = self._split_nodes.item(split)
        bounds: dict[int, _Bounds] = {}
        half_spaces = []
        for split, right in reversed(turns):
            if self._splits.kinds.item(split) == HALF_SPACE:
                half_spaces.append((split, right))
            else:
                self._narrow(
                    bounds.setdefault(self._splits.features.item(split), _Bounds()), split, right
                )
        return bounds, half_spaces

    def _narrow(self, bounds: _Bounds, split: int, right: bool) -> None:
        splits = self._splits
        if splits.kinds.item(split) == CATEGORIES:
            listed = _as_bits(splits.listed[self._entries(split)])
            bounds.among &= listed if right else ~listed
            return
        bounds.zero_is_missing |= bool(splits.flags.item(split) & ZERO_IS_MISSING)
        if right:
            bounds.low = max(bounds.low, splits.thresholds.item(split))
        else:
            bounds.high = min(bounds.high, splits.thresholds.item(split))

    def _entries(self, split: int) -> slice:
        return slice(*self._splits.starts[split : split + 2])

    def _rule(
        self, row: list[float], bounds: dict[int, _Bounds], half_spaces: list[tuple[int, bool]]
    ) -> str:
        conditions = [_condition(self._features[at], each, row[at]) for at, each in bounds.items()]
        conditions += [self._half_space(row, split, right) for split, right in half_spaces]
        return " and ".join(dict.fromkeys(conditions)) or "always"

    def _half_space(self, row: list[float], split: int, right: bool) -> str:
        entries, terms = self._entries(split), []
        for at, weight in zip(
            self._splits.listed[entries], self._splits.coefficients[entries], strict=True
        ):
            if row[at] != row[at]:
                return f"{self._features[at].name} is missing"
            terms.append(
                f"{'-' if weight < 0 else '+'} {abs(weight):.4g} * {self._features[at].name}"
            )
        total = " ".join(terms).removeprefix("+ ") or "0"
        return f"{total} {'>' if right else '<='} {self._splits.thresholds[split]:.6g}"


def _condition(feature: Feature, bounds: _Bounds, value: float) -> str:
    name = feature.name
    if value != value:
        return f"{name} is missing"
    if feature.kind == "category":
        return f"{name} is new" if value == UNSEEN else _categories(feature, bounds, int(value))
    if bounds.zero_is_missing and abs(value) <= ZERO:
        return f"{name} is 0"
    show = _time if feature.kind == "time" else _number
    if isfinite(bounds.low) and isfinite(bounds.high):
        return f"{show(bounds.low, value)} < {name} <= {show(bounds.high, value)}"
    if isfinite(bounds.low):
        return f"{name} > {show(bounds.low, value)}"
    return (
        f"{name} <= {show(bounds.high, value)}" if isfinite(bounds.high) else f"{name} is present"
    )


def _categories(feature: Feature, bounds: _Bounds, own: int) -> str:
    """Name the allowed categories or the others, whichever are fewer."""
    words = feature.vocabulary
    every = (1 << len(words)) - 1
    if (count := (allowed := bounds.among & every).bit_count()) == len(words):
        return f"{feature.name} is present"
    if count > _MOST_NAMED and len(words) - count > _MOST_NAMED:
        return f"{feature.name} is {words[own]} or one of {count - 1:,} others"
    if count <= len(words) - count:
        return f"{feature.name} is {' or '.join(words[code] for code in _codes(allowed))}"
    return f"{feature.name} is not {' or '.join(words[code] for code in _codes(every ^ allowed))}"


def _as_bits(codes: Ints) -> int:
    return int.from_bytes(np.packbits(np.bincount(codes), bitorder="little").tobytes(), "little")


def _codes(bits: int) -> Iterator[int]:
    while bits:
        yield (lowest := bits & -bits).bit_length() - 1
        bits ^= lowest


def _number(threshold: float, value: float) -> str:
    """The threshold to six digits, or to as many more as keep `value` on its side."""
    text, shown = _rounded(threshold, more := 0)
    while (value > shown) != (value > threshold):
        text, shown = _rounded(threshold, more := more + 1)
    return text


@lru_cache(2**14)
def _rounded(threshold: float, more: int) -> tuple[str, float]:
    digits = max(6, len(f"{abs(threshold):.0f}") + 1) if abs(threshold) < 1e15 else 6
    return (text := f"{threshold + 0.0:.{digits + more}g}"), float(text)


def _time(threshold: float, value: float) -> str:
    return time_text(threshold) or _number(threshold, value)
