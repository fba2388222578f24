"""Labelled rows as a caller has them, before any schema is applied."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError, all_quoted, quoted
from hedgerow.model import Feature, Label, Schema, Target
from hedgerow.rows import Column, Rows, Texts, Times, as_table
from hedgerow.rows.encoder import encode_column
from hedgerow.values.text import as_text

_LARGEST = 1e50  # Impurities square sums of weight x target, which must stay finite.


@dataclass(frozen=True, eq=False)
class Examples:
    """`found` is what a file showed of each column's kind and rules, and `sha256` its digest."""

    features: Rows
    target: Column
    target_name: str = "target"
    weights: Column | None = None
    found: Schema | None = None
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
        weights = encode_column(self.weights, Feature("weight")).astype(np.float64)
        for row in np.flatnonzero(~((weights >= 0) & (weights <= _LARGEST)))[:1]:
            found = "is missing" if np.isnan(weights[row]) else f"is {weights[row]:g}"
            raise InputError(
                f"the weight of row {row + 1:,} {found}; weights run from 0 to {_LARGEST:g}"
            )
        return weights

    def classes(self) -> list[Label]:
        """The target's distinct values, sorted."""
        return sorted({*distinct(self.target)} - {None, ""})

    def truths(self, target: Target) -> Array:
        """Each row's number, or its index among the classes: -1 if it is none of them."""
        if target.classes:
            classes = Feature(self.target_name, "category", tuple(map(as_text, target.classes)))
            indices = np.fmax(encode_column(self.target, classes), -1).astype(np.int32)
            if (indices < 0).all():
                raise InputError(
                    f"no row's target is one of the model's classes: the rows have "
                    f"{all_quoted(self.classes())}, and the model {all_quoted(target.classes)}"
                )
            return indices
        numbers = encode_column(self.target, Feature(self.target_name)).astype(np.float64)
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


def distinct(column: Column) -> list[Any]:
    """The values that some row has. None stands for a missing one."""
    if isinstance(column, Texts):
        values = [None, *column.values]
        return [values[at] for at in np.flatnonzero(np.bincount(column.indices + 1)).tolist()]
    numbers = np.unique(column.seconds if isinstance(column, Times) else column).tolist()
    return [number if number == number else None for number in numbers]
