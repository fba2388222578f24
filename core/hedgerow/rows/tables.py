"""One view of every kind of table that a caller may pass as rows."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow.rows.columns import Column, column_of

Rows = Any
"""A 2-D array, a dict of columns, a list of dicts, one dict, or a pandas, Polars or Arrow table."""


@dataclass(frozen=True, slots=True)
class Table:
    """`column(index)` types a column when asked, so that those which nobody reads cost nothing."""

    size: int
    width: int
    column: Callable[[int], Column]
    names: tuple[str, ...] | None = None  # None if columns are known by position
    matrix: Array | None = None  # the whole table, if it is a 2-D array of numbers


def as_table(rows: Rows) -> Table:
    if isinstance(rows, Table):
        return rows
    if isinstance(rows, np.ndarray):
        return _from_array(rows)
    if isinstance(rows, Mapping):
        return _from_columns(rows)
    if hasattr(rows, "columns"):
        return _from_frame(rows)
    if isinstance(rows, list | tuple):
        if rows and isinstance(rows[0], Mapping):
            return _from_records(rows)
        return _from_array(np.array(rows, object) if rows else np.empty((0, 0)))
    if hasattr(rows, "__array__"):
        return _from_array(np.asarray(rows))
    raise InputError(
        "rows must be a dense 2-D array, a dict of columns, a list of dicts or a data frame, "
        f"not {type(rows).__name__}"
    )


def find_column(name: str, names: Sequence[str]) -> int:
    """Where `name` stands. Letter case and padding may differ if only one column fits."""
    fits = [index for index, each in enumerate(names) if each == name] or [
        index for index, each in enumerate(names) if _loosely(each) == _loosely(name)
    ]
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise InputError(f"{len(fits)} columns could be {quoted(name)}; rename all but one")
    found = ", ".join(map(quoted, names[:12])) + (", ..." if len(names) > 12 else "")
    raise InputError(f"column {quoted(name)} is absent; the rows have {found or 'no columns'}")


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Where each of `wanted` stands. No column serves for two."""
    counts = Counter(names)
    exact = {name: index for index, name in enumerate(names) if counts[name] == 1}
    found = [exact[name] if name in exact else find_column(name, names) for name in wanted]
    uses = Counter(found)
    for name, index in zip(wanted, found, strict=True):
        if uses[index] > 1 and names[index] != name:
            raise InputError(f"column {quoted(name)} is absent")
    return found


def _loosely(name: str) -> str:
    return name.strip().casefold()


def _from_array(array: Array) -> Table:
    if array.dtype.names and array.ndim == 1:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise InputError(
            f"rows must be rows x features, all of one length, but their shape is {array.shape}. "
            "Reshape your data: one row alone is [[a, b, ...]]"
        )
    if not np.ma.isMaskedArray(array):
        array = np.asarray(array)
    plain = array.dtype.kind in "fiub" and type(array) is np.ndarray
    size, width = array.shape
    return Table(size, width, lambda at: column_of(array[:, at]), matrix=array if plain else None)


def _from_columns(columns: Mapping[Any, Any]) -> Table:
    names, values = tuple(map(str, columns)), list(columns.values())
    sizes = [
        len(v) if isinstance(v, Sized) and not isinstance(v, str | bytes) else None for v in values
    ]
    if sizes and sizes[0] is None:
        return _from_records([columns])
    for name, size in zip(names, sizes, strict=True):
        if size != sizes[0]:
            found = "is a single value" if size is None else f"has {size:,} values"
            raise InputError(
                f"column {quoted(name)} {found}, but {quoted(names[0])} has {sizes[0]:,}"
            )
    return Table(
        len(values[0]) if values else 0, len(names), lambda at: column_of(values[at]), names
    )


def _from_records(records: Sequence[Any]) -> Table:
    if not all(issubclass(kind, Mapping) for kind in set(map(type, records))):
        raise InputError("the first row is a dict, so every row must be one")
    keys = tuple(dict.fromkeys(chain.from_iterable(records)))

    def column(at: int) -> Column:
        key = keys[at]
        try:
            return column_of([record[key] for record in records])
        except KeyError:
            row = next(row for row, record in enumerate(records) if key not in record)
            raise InputError(
                f"column {quoted(key)} is absent from row {row}; a missing value is None"
            ) from None

    return Table(len(records), len(keys), column, tuple(map(str, keys)))


def _from_frame(frame: Any) -> Table:
    labels = list(getattr(frame, "column_names", frame.columns))
    size, width = frame.shape

    def column(at: int) -> Column:
        if hasattr(frame, "iloc"):
            return column_of(frame[labels[at]] if frame.columns.is_unique else frame.iloc[:, at])
        return column_of(frame.column(at) if hasattr(frame, "column_names") else frame[:, at])

    by_position = labels == list(range(width))
    return Table(size, width, column, None if by_position else tuple(map(str, labels)))
