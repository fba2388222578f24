"""Rows, matched to a schema's features, as the matrix that learners read."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow.model import UNSEEN, Feature
from hedgerow.prediction import Unseen
from hedgerow.rows.cells import Reader, reader_for
from hedgerow.rows.columns import Column, Texts, Times
from hedgerow.rows.records import few_records
from hedgerow.rows.tables import Rows, Table, as_table, find_columns

_FEW_ROWS = 128  # Up to here, reading dicts cell by cell is quicker than making columns of them.
_EXPECTED = {"number": "numbers", "time": "times (ISO 8601, or seconds)", "category": "categories"}


class Encoded(NamedTuple):
    """An encoded matrix, of any real type and memory order. It may be the caller's own array."""

    matrix: Array
    warnings: tuple[Unseen, ...] = ()


class Encoder:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._names = tuple(feature.name for feature in features)
        self._readers = [(feature.name, reader_for(feature)) for feature in features]
        categories = (at for at, feature in enumerate(features) if feature.kind == "category")
        self._categories = sorted(categories, key=self._names.__getitem__)

    def __call__(self, rows: Rows) -> Encoded:
        if type(rows) is np.ndarray:
            plain = rows.dtype.kind in "fiub" and not self._categories
            if plain and rows.shape[1:] == (len(self._names),):
                return Encoded(rows)
        else:
            # Whatever fails here is read again as a table, which mends it or names the cause.
            with suppress(LookupError, TypeError, ValueError, OverflowError):
                if records := few_records(rows, _FEW_ROWS):
                    return self._from_records(records)
        return self._from_table(as_table(rows))

    def _from_records(self, records: list[Any]) -> Encoded:
        cells = [read(record[name]) for record in records for name, read in self._readers]
        matrix = np.array(cells).reshape(len(records), -1)
        return Encoded(matrix, self._warnings(matrix) if UNSEEN in cells else ())

    def _from_table(self, table: Table) -> Encoded:
        matrix = np.empty((table.size, len(self._names)), order="F")
        if not table.size and not table.width:
            return Encoded(matrix)
        for at, source in enumerate(self._sources(table)):
            matrix[:, at] = _encode(table.column(source), self._features[at], self._readers[at][1])
        return Encoded(matrix, self._warnings(matrix))

    def _sources(self, table: Table) -> Sequence[int]:
        if table.names is not None and table.names != self._names:
            return find_columns(self._names, table.names)
        if table.width != len(self._names):
            names = ", ".join(map(quoted, self._names[:12])) + ", ..." * (len(self._names) > 12)
            raise InputError(
                f"the rows have {table.width} columns, "
                f"but the model takes {len(self._names)}: {names}"
            )
        return range(table.width)

    def _warnings(self, matrix: Array) -> tuple[Unseen, ...]:
        if not self._categories:
            return ()
        unseen = matrix.T[self._categories] == UNSEEN
        return tuple(
            Unseen(self._names[self._categories[at]], np.flatnonzero(unseen[at]))
            for at in np.flatnonzero(unseen.any(axis=1))
        )


def _encode(column: Column, feature: Feature, read: Reader) -> Array:
    if isinstance(column, Texts):
        return _encode_texts(column, feature, read)
    if isinstance(column, Times):
        if feature.kind != "time":
            raise _mismatch(feature, "times")
        return column.seconds
    if feature.kind != "category":
        return column
    values, indices = np.unique(column, return_inverse=True)
    return np.array([read(value) for value in values.tolist()], np.float64)[indices]


def _encode_texts(column: Texts, feature: Feature, read: Reader) -> Array:
    codes = np.full(len(column.values) + 1, np.nan)  # Index -1 finds the last, which is missing.
    try:
        codes[:-1] = list(map(read, column.values))
    except ValueError:
        used, firsts = np.unique(column.indices, return_index=True)
        for row, index in sorted(zip(firsts[used >= 0], used[used >= 0], strict=True)):
            try:
                codes[index] = read(column.values[index])
            except ValueError:
                raise _mismatch(feature, f"{quoted(column.values[index])} in row {row}") from None
    return codes.take(column.indices)


def _mismatch(feature: Feature, found: str) -> InputError:
    return InputError(
        f"column {quoted(feature.name)} takes {_EXPECTED[feature.kind]}, but holds {found}"
    )
