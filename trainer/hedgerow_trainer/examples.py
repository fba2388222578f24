"""Labelled rows as a caller has them, before any schema is applied."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature, Target
from hedgerow.rows import Column, Encoder, Rows, Table, Texts, Times, as_table, spell

_LARGEST = 1e50  # Impurities square sums of weight x target, which must stay finite.


@dataclass(frozen=True, eq=False)
class Examples:
    """`spellings` says how a file wrote each column, by name; `sha256` is that file's digest."""

    features: Rows
    target: Column
    target_name: str = "target"
    weights: Column | None = None
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    sha256: str | None = None

    def __post_init__(self) -> None:
        size = as_table(self.features).size
        for what, column in ("target values", self.target), ("weights", self.weights):
            if column is not None and len(column) != size:
                raise InputError(f"there are {size:,} rows, but {len(column):,} {what}")

    def __len__(self) -> int:
        return len(self.target)

    def labelled(self) -> Self:
        """The rows whose target is not empty."""
        target = self.target
        if not len(target):
            raise InputError("the table has no rows: 0 sample(s)")
        if isinstance(target, Texts):
            kept = np.array([*map(bool, target.values), False])[target.indices]
        else:
            kept = ~np.isnan(target.seconds if isinstance(target, Times) else target)
        if not kept.any():
            raise InputError(f"the target {quoted(self.target_name)} is empty in every row")
        return self._only(kept)

    def weighty(self) -> Self:
        """The rows whose weight is above zero."""
        kept = self.row_weights() > 0
        if not kept.any():
            raise InputError("every row's weight is zero")
        return self._only(kept)

    def row_weights(self) -> Floats:
        if self.weights is None:
            return np.ones(len(self))
        weights = _encoded(self.weights, Feature("weight"))
        for row in np.flatnonzero(~((weights >= 0) & (weights <= _LARGEST)))[:1]:
            found = "is missing" if np.isnan(weights[row]) else f"is {weights[row]:g}"
            raise InputError(
                f"the weight of row {row + 1:,} {found}; weights run from 0 to {_LARGEST:g}"
            )
        return weights

    def truths(self, target: Target) -> Array:
        """Each row's number, or its index among the classes: -1 if it is none of them."""
        if target.classes:
            classes = Feature(self.target_name, "category", tuple(map(spell, target.classes)))
            return _encoded(self.target, classes).astype(np.int32)
        numbers = _encoded(self.target, Feature(self.target_name))
        for value in numbers[np.abs(numbers) > _LARGEST][:1]:
            found = "an infinite value" if np.isinf(value) else f"a value beyond {_LARGEST:g}"
            raise InputError(f"the target {quoted(self.target_name)} holds {found}")
        return numbers

    def _only(self, kept: Array) -> Self:
        if kept.all():
            return self
        table = as_table(self.features)
        matrix = None if table.matrix is None else table.matrix[kept]
        features = replace(
            table, size=int(kept.sum()), column=lambda at: table.column(at)[kept], matrix=matrix
        )
        weights = None if self.weights is None else self.weights[kept]
        return replace(self, features=features, target=self.target[kept], weights=weights)


def _encoded(column: Column, feature: Feature) -> Floats:
    return Encoder([feature])(Table(len(column), 1, lambda _: column)).matrix[:, 0]
