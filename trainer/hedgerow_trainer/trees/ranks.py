"""A table as the grower reads it: each value replaced by its rank in its column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.model import Feature
from hedgerow_trainer.trees.kernels.lanes import LANES
from hedgerow_trainer.trees.kernels.workspace import COMPLETE, GAPPED

_BLOCK = 2048  # rows that are transposed together
_CACHED = 2**15  # values that are ranked together, so that a small table takes few calls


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
        together = max(1, _CACHED // max(1, len(x)))
        width = max(together, LANES)  # Transposing one column at a time would waste the cache.
        for first in range(0, len(features), width):
            group = slice(first, first + width)
            traits[group] = _rank_group(x[:, group], features[group], matrix[:, group], together)
        return cls(x, flat, traits, int(traits.max(initial=0)))

    @cached_property
    def floats(self) -> Floats:
        """The matrix as the engine reads it, for half-spaces."""
        return np.require(self.x, np.float64, ["C", "A", "W", "E"])


def _rank_group(x: Array, features: Sequence[Feature], out: Ints, together: int) -> Array:
    columns = np.empty(x.shape[::-1], np.float32 if x.dtype == np.float32 else np.float64)
    ranks = np.empty(columns.shape, np.int32)
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(x), _BLOCK)]
    for rows in blocks:
        columns[:, rows] = x[rows].T
    parts = (slice(at, at + together) for at in range(0, len(features), together))
    traits = [_rank(columns[some], features[some], ranks[some]) for some in parts]
    for rows in blocks:
        out[rows] = ranks[:, rows].T
    return np.concatenate(traits)


def _rank(columns: Array, features: Sequence[Feature], ranks: Ints) -> Array:
    """Fill in the ranks of some columns, which are spoilt, and return their traits."""
    categories = [at for at, feature in enumerate(features) if feature.kind == "category"]
    codes, gaps = np.fmax(columns[categories], -1) + 1, np.isnan(columns)
    gapped = np.asarray(gaps.any(axis=1))
    if len(categories) < len(features):
        columns[gaps] = -np.inf
        order = _order(columns)
        order += np.arange(len(columns))[:, None] * columns.shape[1]
        ascending, steps = columns.take(order), np.empty_like(ranks)
        steps[:, :1] = ~gapped[:, None]
        steps[:, 1:] = ascending[:, 1:] != ascending[:, :-1]
        ranks.reshape(-1)[order] = steps.cumsum(axis=1, dtype=np.int32)
    traits = np.where(gapped, GAPPED, COMPLETE)
    traits[categories] = [len(features[at].vocabulary) for at in categories]
    ranks[categories] = codes
    return traits


def _order(columns: Array) -> Array:
    """`argsort`. Sorting values is much quicker, so the rows ride in their unused low bits."""
    bits: Array = columns.astype(np.float64).view(np.int64)
    size = columns.shape[1]
    rows = (1 << size.bit_length()) - 1
    if (bits & rows).any():
        return columns.argsort()
    bits ^= bits >> 63 & (np.iinfo(np.int64).max - rows)  # Now they order as the floats did.
    bits |= np.arange(size)
    bits.sort()
    bits &= rows
    return bits
