"""One view of every kind of table that a caller may pass as rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from hedgerow.arrays import Array
from hedgerow.errors import InputError, all_quoted, quoted
from hedgerow.rows.columns import Column, column_of
from hedgerow.values.text import normalised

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
    if hasattr(rows, "columns") and len(getattr(rows, "shape", ())) == 2:
        return _from_frame(rows)
    if (row := _by_name(rows)) is not None:
        return _from_columns(row)
    if isinstance(rows, list | tuple):
        if not set(map(type, rows)) <= {list, tuple} and any(_by_name(r) is not None for r in rows):
            return _from_records(rows)
        return _from_array(np.array(rows, object) if rows else np.empty((0, 0)))
    if hasattr(rows, "__array__"):
        return _from_array(np.asarray(rows))
    raise InputError(
        "rows must be a dense 2-D array, a dict of columns, a list of dicts or a data frame, "
        f"not {type(rows).__name__}"
    )


def find_column(name: str, names: Sequence[str]) -> int:
    return find_columns([name], names)[0]


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Where each of `wanted` stands: under its own name, or else under the only one like it."""
    found: dict[str, int] = {}
    for key in str, lambda name: normalised(name).casefold(), loosely:
        if absent := [name for name in wanted if name not in found]:
            fits = defaultdict(list)
            for at, name in enumerate(names):
                fits[key(name)].append(at)
            for name in absent:
                if len(own := fits[key(name)]) > 1:
                    raise InputError(
                        f"{len(own)} columns could be {quoted(name)}; rename all but one"
                    )
                found.update(zip([name], own, strict=False))
    uses = Counter(found.values())  # No column serves for two.
    for name in wanted:
        if name not in found or (uses[found[name]] > 1 and names[found[name]] != name):
            present = all_quoted(names) or "no columns"
            raise InputError(f"column {quoted(name)} is absent; the rows have {present}")
    return [found[name] for name in wanted]


def loosely(name: str) -> str:
    """What `Signup Date` and `signup_date` have in common. `1.5` and `15` stay apart."""
    return re.sub(r"(?<!\d)[\s_.-]|[\s_.-](?!\d)", "", normalised(name).casefold()) or name


def _by_name(row: Any) -> Mapping[Any, Any] | None:
    """A row that carries names, such as a pandas Series or a named tuple, as a mapping."""
    if isinstance(row, Mapping):
        return row
    fields = row.dtype.names if isinstance(row, np.void) else getattr(row, "_fields", None)
    names = list(row.keys() if hasattr(row, "keys") else fields or ())
    return dict(zip(names, row, strict=True)) if names != list(range(len(names))) else None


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
    if set(map(type, records)) != {dict}:
        records = list(map(_by_name, records))
        if None in records:
            raise InputError("one row has names for its values, so every row must have them")
    keys = tuple(dict.fromkeys(chain.from_iterable(records)))

    def column(at: int) -> Column:
        key = keys[at]
        try:
            return column_of([record[key] for record in records])
        except KeyError:
            row = next(row for row, record in enumerate(records) if key not in record)
            fault = f"column {quoted(key)} is absent from row "
            raise InputError.in_row(fault, row, "; a missing value is None", str(key)) from None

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
