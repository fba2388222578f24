"""Rows, matched to a schema's features, as the matrix that learners read."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError, all_quoted, quoted
from hedgerow.model import UNSEEN, Feature
from hedgerow.prediction import Unseen
from hedgerow.rows.columns import Column, Texts, Times, cell_at
from hedgerow.rows.records import few_records
from hedgerow.rows.tables import Rows, Table, as_table, find_columns
from hedgerow.values.readers import Reader, marked_values, may_not_be_seconds, reader_for
from hedgerow.values.text import as_text

_FEW_ROWS = 128  # Up to here, reading dicts cell by cell is quicker than making columns of them.
_LAST_SECOND = 253402300800  # the end of the year 9999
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
        self._times = [at for at, feature in enumerate(features) if feature.kind == "time"]
        markers = zip_longest(*(f.missing and marked_values(f) for f in features), fillvalue=np.nan)
        self._markers = list(map(np.array, markers))  # Each has an entry for each feature.

    def __call__(self, rows: Rows) -> Encoded:
        if type(rows) is np.ndarray:
            plain = rows.dtype.kind in "fiub" and not self._categories
            if plain and rows.shape[1:] == (len(self._names),):
                matrix = _unmarked(rows, self._markers) if self._markers else rows
                if not self._times or not may_not_be_seconds(matrix[:, self._times]).any():
                    return Encoded(matrix)
        else:
            # Whatever fails here is read again as a table, which mends it or names the cause.
            with suppress(LookupError, TypeError, ValueError, OverflowError):
                if records := few_records(rows, _FEW_ROWS):
                    return self._from_records(records)
        return self._from_table(as_table(rows))

    def _from_records(self, records: list[Any]) -> Encoded:
        cells = [read(record[name]) for record in records for name, read in self._readers]
        matrix = np.array(cells, np.float64).reshape(len(records), -1)
        return Encoded(matrix, self._warnings(matrix) if UNSEEN in cells else ())

    def _from_table(self, table: Table) -> Encoded:
        matrix = np.empty((table.size, len(self._names)), order="F")
        if not table.size and not table.width:
            return Encoded(matrix)
        for at, source in enumerate(self._sources(table)):
            read = self._readers[at][1]
            matrix[:, at] = encode_column(table.column(source), self._features[at], read)
        return Encoded(matrix, self._warnings(matrix))

    def _sources(self, table: Table) -> Sequence[int]:
        if table.names is not None and table.names != self._names:
            return find_columns(self._names, table.names)
        if table.width != len(self._names):
            raise InputError(
                f"the rows have {table.width} columns, "
                f"but the model takes {len(self._names)}: {all_quoted(self._names)}"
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


def read_column(column: Column, feature: Feature, read: Reader) -> Array:
    """What `read` gives for each row, and infinity where it finds no meaning."""
    if isinstance(column, Texts):  # Index -1 finds the last, which is missing.
        return _each([*column.values, None], read).take(column.indices)
    if isinstance(column, Times) and feature.kind != "time":
        return np.where(np.isnan(column.seconds), read(None), np.inf)
    values = column.seconds if isinstance(column, Times) else column
    if feature.kind == "category":
        return _by_distinct(values, read)
    values = _unmarked(values, marked_values(feature)) if feature.missing else values
    if feature.kind == "time":
        values = values.astype(np.float64)
        typed = isinstance(column, Times)
        odd = abs(values) > _LAST_SECOND if typed else may_not_be_seconds(values)
        values[odd] = _by_distinct(values[odd], read) if odd.any() else ()
    return values


def encode_column(column: Column, feature: Feature, read: Reader | None = None) -> Array:
    """`read_column`, but a value with no meaning is an error."""
    read = read or reader_for(feature)
    values = read_column(column, feature, read)
    if (type(column), feature.kind) in ((np.ndarray, "number"), (Texts, "category")):
        return values  # Every value has a meaning. The engine refuses an infinite one.
    for row in np.flatnonzero(np.isinf(values))[:1]:
        cell = cell_at(column, row)
        timed = isinstance(column, Times) and feature.kind != "time"
        found = "times" if timed else quoted(as_text(cell))
        fault = f"column {quoted(feature.name)} takes {_EXPECTED[feature.kind]}, but holds {found}"
        raise InputError.in_row(f"{fault} in row ", row, advice(read, cell), feature.name)
    return values


def infinite(matrix: Array, names: Sequence[str], start: int = 0) -> InputError:
    """The error for the first infinite value of a matrix whose first row is number `start`."""
    row, at = np.argwhere(np.isinf(matrix))[0]
    fault = f"column {quoted(names[at])} holds {matrix[row, at]} in row "
    return InputError.in_row(
        fault, start + row, "; send a finite number, or a missing value", names[at]
    )


def advice(read: Reader, value: Any) -> str:
    """What to do about a value that has no meaning, if its reader knows."""
    try:
        read(value)
    except ValueError as error:
        return f"; {error}" if error.args else ""
    return ""


def _unmarked(values: Array, markers: Iterable[Any]) -> Array:
    for marker in markers:
        values = np.where(values == np.asarray(marker), np.nan, values)
    return values


def _by_distinct(values: Array, read: Reader) -> Floats:
    distinct, indices = np.unique(values, return_inverse=True)
    return _each(distinct.tolist(), read)[indices]


def _each(values: Sequence[Any], read: Reader) -> Floats:
    found: list[float] = []
    rest = map(read, values)
    while len(found) < len(values):
        try:
            found.extend(rest)
        except ValueError:
            found.append(np.inf)
    return np.array(found, np.float64)
