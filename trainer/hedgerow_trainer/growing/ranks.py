"""A table as the grower reads it: each value replaced by its rank in its column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature
from hedgerow_trainer.growing.kernels.lanes import LANES
from hedgerow_trainer.growing.kernels.workspace import COMPLETE, GAPPED

_BLOCK = 2048  # rows that are transposed together


@dataclass(frozen=True, eq=False)
class Ranks:
    """Made once for a table, and shared by every tree, round, fold and thread.

    Distinct numbers have distinct ranks, from 1 up, so no precision is lost. A category's rank is
    its code plus 1. Rank 0 is a missing value or an unseen category.
    """

    x: Array  # the encoded matrix, from which thresholds are read
    flat: Ints  # rows x features, with a row's ranks side by side, and a vector to spare
    traits: Ints  # for each feature: its number of categories, or COMPLETE or GAPPED
    categories: int  # the most that any feature has

    @classmethod
    def of(cls, x: Array, features: Sequence[Feature]) -> Self:
        flat = np.zeros(x.size + LANES, np.int32)
        matrix = flat[: x.size].reshape(x.shape)
        traits = np.empty(len(features), np.int32)
        exact = np.float32 if x.dtype == np.float32 else np.float64
        for first in range(0, len(features), LANES):  # One column at a time would waste the cache.
            group = slice(first, first + LANES)
            columns = _transposed(x[:, group], exact)
            ranks = np.empty(columns.shape, np.int32)
            for at, feature in enumerate(features[group]):
                traits[first + at] = _rank(columns[at], feature, ranks[at])
            for start in range(0, len(x), _BLOCK):
                matrix[start : start + _BLOCK, group] = ranks[:, start : start + _BLOCK].T
        return cls(x, flat, traits, int(traits.max(initial=0)))

    @cached_property
    def floats(self) -> Floats:
        """The matrix as the engine reads it, for half-spaces."""
        return np.require(self.x, np.float64, ["C", "A", "W", "E"])


def _transposed(x: Array, dtype: type) -> Array:
    columns: Array = np.empty(x.shape[::-1], dtype)
    for start in range(0, len(x), _BLOCK):
        columns[:, start : start + _BLOCK] = x[start : start + _BLOCK].T
    return columns


def _rank(column: Array, feature: Feature, ranks: Ints) -> int:
    """Fill in the ranks of a column, which is spoilt, and return its trait."""
    if np.isinf(column).any():
        raise InputError(f"column {quoted(feature.name)} holds an infinite value")
    if feature.kind == "category":
        ranks[:] = np.fmax(column, -1) + 1
        return len(feature.vocabulary)
    gaps = np.isnan(column)
    gapped = bool(gaps.any())
    column[gaps] = -np.inf
    order = _order(column)
    ascending = column.take(order)
    steps = np.empty_like(ranks)
    steps[:1] = not gapped
    steps[1:] = ascending[1:] != ascending[:-1]
    ranks[order] = steps.cumsum(dtype=np.int32)
    return GAPPED if gapped else COMPLETE


def _order(column: Array) -> Array:
    """`argsort`. Sorting values is much quicker, so the rows ride in their unused low bits."""
    bits = column.astype(np.float64).view(np.int64)
    rows = (1 << len(column).bit_length()) - 1
    if (bits & rows).any():
        return column.argsort()
    bits ^= bits >> 63 & (np.iinfo(np.int64).max - rows)  # Now they order as the floats did.
    bits |= np.arange(len(column))
    bits.sort()
    return bits & rows
