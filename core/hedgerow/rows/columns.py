"""The three forms that a column takes before any schema is applied: numbers, times and text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from importlib.util import find_spec
from numbers import Number, Real
from types import NoneType
from typing import Any, Self, cast

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError
from hedgerow.values.numbers import AMBIGUOUS
from hedgerow.values.text import as_text, is_missing
from hedgerow.values.times import in_seconds, seconds_of

_HAS_ARROW = find_spec("pyarrow") is not None


@dataclass(frozen=True, slots=True)
class Texts:
    """A column of text: its distinct values, and each row's index into them, or -1 if missing."""

    values: Sequence[str]
    indices: Array
    categorical: bool = False  # Its source says that these are categories, whatever they look like.

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.values, self.indices[rows], self.categorical)


@dataclass(frozen=True, slots=True)
class Times:
    """A column of seconds since 1970 in UTC, NaN if missing."""

    seconds: Floats

    def __len__(self) -> int:
        return len(self.seconds)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.seconds[rows])


Column = Array | Times | Texts  # An array is of floats, NaN if missing, or of integers.


def cell_at(column: Column, row: int) -> Any:
    """One row's text, number or seconds."""
    if isinstance(column, Texts):
        return column.values[column.indices[row]] if column.indices[row] >= 0 else None
    return (column.seconds if isinstance(column, Times) else column)[row].item()


def column_of(values: Any) -> Column:
    """Type a sequence, an array, or a pandas, Polars or Arrow column. Booleans count as text."""
    if isinstance(values, np.ndarray):
        return _from_array(values)
    if isinstance(values, Texts | Times):
        return values
    match type(values).__module__.partition(".")[0]:
        case "pandas":
            return _from_pandas(values)
        case "polars":
            return _from_polars(values)
        case "pyarrow":
            return _from_arrow(values)
    return _from_cells(values)


def _from_array(array: Array) -> Column:
    if array.ndim != 1:
        raise InputError(f"a column must have one dimension, but one has shape {array.shape}")
    if np.ma.isMaskedArray(array):
        return _from_cells(array.tolist())
    match array.dtype.kind:
        case "f" | "i" | "u":
            return array
        case "b":
            return Texts(("False", "True"), array.astype(np.int32))
        case "M":
            return Times(in_seconds(array))
        case "m":
            return in_seconds(array)
        case "c":
            raise InputError("Complex data not supported: features must be real numbers")
    return _from_cells(array.tolist())


def _from_cells(cells: Sequence[Any]) -> Column:
    types = set(map(type, cells))
    if types <= {float, NoneType}:
        return np.array(cells, np.float64)
    if not types <= {str, int, NoneType}:
        cells = list(map(_plain, cells))
        types = set(map(type, cells))
    present = types - {NoneType}
    if bool not in present and all(issubclass(kind, Real | Decimal) for kind in present):
        # Integers too long for a float, such as IDs, keep every digit.
        if all(abs(cell) <= 2**53 for cell in cells if type(cell) is int):
            return np.array(cells, np.float64)
        if (array := np.array(cells)).dtype.kind in "iu":
            return array
    if all(issubclass(kind, date | np.datetime64) for kind in present):
        return Times(np.array([np.nan if cell is None else seconds_of(cell) for cell in cells]))
    return _as_texts(cells if present == {str} else [c if c is None else _text(c) for c in cells])


def _plain(cell: Any) -> Any:
    if type(cell) in (str, float, int):
        return cell if cell == cell else None
    if is_missing(cell):
        return None
    if isinstance(cell, timedelta | np.timedelta64):
        return seconds_of(cell)
    return int(cell) if isinstance(cell, np.integer) else cell


def _text(cell: Any) -> str:
    """Among text, the number 7.251 is written 7.2510, which nobody can take for thousands."""
    text = as_text(cell)
    return text + "0" if isinstance(cell, Number) and re.fullmatch(AMBIGUOUS, text) else text


def _as_texts(cells: Sequence[str | None]) -> Texts:
    values = [cell for cell in dict.fromkeys(cells) if cell is not None]
    indices = {None: -1} | {value: index for index, value in enumerate(values)}
    return Texts(values, np.fromiter(map(indices.__getitem__, cells), np.int32, len(cells)))


def _from_pandas(series: Any) -> Column:
    dtype = series.dtype
    if dtype.kind == "M":
        return _from_array(series.to_numpy("datetime64[us]"))
    if dtype.kind == "f":
        return column_of(series.to_numpy())
    if dtype.name == "category":
        return Texts([_text(_plain(value)) for value in dtype.categories], series.array.codes, True)
    if dtype.name.startswith(("str", "large_string")):
        indices, values = series.array.factorize()
        return Texts(values.tolist(), indices)
    plain = isinstance(dtype, np.dtype) or not series.hasnans
    return _from_array(series.to_numpy()) if plain else _from_cells(series.tolist())


def _from_polars(series: Any) -> Column:
    dtype = series.dtype
    if (name := dtype.base_type().__name__) in ("String", "Categorical", "Enum"):
        text = series.cast(str)  # The light client may lack Arrow, which is the quick way.
        texts = _from_arrow(text.to_arrow()) if _HAS_ARROW else _as_texts(text.to_list())
        return replace(cast(Texts, texts), categorical=name != "String")
    whole = dtype.is_integer() and not series.has_nulls()
    plain = whole or dtype.is_float() or name in ("Date", "Datetime", "Duration")
    return _from_array(series.to_numpy()) if plain else _from_cells(series.to_list())


def _from_arrow(array: Any) -> Column:
    array = array.combine_chunks() if hasattr(array, "chunks") else array
    name = str(array.type)
    if name.startswith(("dictionary", "string", "large_string")):
        coded = array.dictionary_encode()
        values = [value or "" for value in coded.dictionary.cast("large_string").to_pylist()]
        indices = coded.indices.cast("int32").fill_null(-1).to_numpy()
        return Texts(values, indices, name.startswith("dictionary"))
    whole = name.startswith(("int", "uint")) and not array.null_count
    if whole or name.startswith(("float", "double", "timestamp", "date", "duration")):
        return _from_array(array.to_numpy(zero_copy_only=False))
    return _from_cells(array.to_pylist())
