"""A table as the grower reads it: each value replaced by its rank in its column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature
from hedgerow_trainer.growing.kernels.workspace import COMPLETE, GAPPED


@dataclass(frozen=True, eq=False)
class Ranks:
    """Made once for a table, and shared by every tree, round, fold and thread.

    Distinct numbers have distinct ranks, from 1 up, so no precision is lost. A category's rank is
    its code plus 1. Rank 0 is a missing value or an unseen category.
    """

    x: Array  # the encoded matrix, from which thresholds are read
    matrix: Ints  # rows x features, with a row's ranks side by side
    traits: Ints  # for each feature: its number of categories, or COMPLETE or GAPPED
    categories: int  # the most that any feature has

    @classmethod
    def of(cls, x: Array, features: Sequence[Feature]) -> Self:
        matrix = np.empty(x.shape, np.int32)
        traits = np.empty(len(features), np.int32)
        for at, feature in enumerate(features):
            column = np.array(x[:, at], np.float32 if x.dtype == np.float32 else np.float64)
            if np.isinf(column).any():
                raise InputError(f"column {quoted(feature.name)} holds an infinite value")
            if feature.kind == "category":
                matrix[:, at], traits[at] = np.fmax(column, -1) + 1, len(feature.vocabulary)
            else:
                matrix[:, at], traits[at] = _rank(column)
        return cls(x, matrix, traits, int(traits.max(initial=0)))

    @cached_property
    def floats(self) -> Floats:
        """The matrix as the engine reads it, for half-spaces."""
        return np.require(self.x, np.float64, "CAWE")


def _rank(column: Array) -> tuple[Ints, int]:
    gaps = np.isnan(column)
    gapped = bool(gaps.any())
    column[gaps] = -np.inf  # NaN would also keep NumPy from its vectorised sort.
    order = column.argsort()
    ascending = column[order]
    steps = np.empty(len(column), np.int32)
    steps[:1] = not gapped
    steps[1:] = ascending[1:] != ascending[:-1]
    ranks = np.empty_like(steps)
    ranks[order] = steps.cumsum(dtype=np.int32)
    return ranks, GAPPED if gapped else COMPLETE
