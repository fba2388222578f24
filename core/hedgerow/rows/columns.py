"""The three forms that a column takes before any schema is applied: numbers, times and text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from numbers import Integral, Real
from types import NoneType
from typing import Any, Self

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError


@dataclass(frozen=True, slots=True)
class Texts:
    """A column of text: its distinct values, and each row's index into them, or -1 if missing."""

    values: Sequence[str]
    indices: Array

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.values, self.indices[rows])


@dataclass(frozen=True, slots=True)
class Times:
    """A column of seconds since 1970 in UTC, NaN if missing."""

    seconds: Floats

    def __len__(self) -> int:
        return len(self.seconds)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.seconds[rows])


Column = Array | Times | Texts  # An array is of floats, NaN if missing, or of integers.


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


def is_missing(value: Any) -> bool:
    """True for None, NaN, and the NA and NaT of pandas and NumPy."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.generic | Decimal) and bool(value != value)


def spell(value: Any) -> str:
    """The text by which a value is known as a category, so that 3, 3.0 and "3" are one."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | np.floating | Decimal):
        number = float(value)
        return str(int(number)) if number.is_integer() else repr(number)
    return str(value)


def seconds_of(moment: date | np.datetime64) -> float:
    """Seconds since 1970, to the microsecond. A time with no zone is taken to be in UTC."""
    if isinstance(moment, np.datetime64):
        return float(_from_datetimes(np.asarray([moment])).seconds[0])
    day, clock = (moment, moment.timetz()) if isinstance(moment, datetime) else (moment, time())
    return datetime.combine(day, clock, clock.tzinfo or UTC).timestamp()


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
            return _from_datetimes(array)
        case "c":
            raise InputError("Complex data not supported: features must be real numbers")
    return _from_cells(array.tolist())


def _from_datetimes(array: Array) -> Times:
    return Times((array.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _from_cells(cells: Sequence[Any]) -> Column:
    types = set(map(type, cells))
    if types <= {float, NoneType}:
        return np.array(cells, np.float64)
    if not types <= {str, int, NoneType}:
        cells = [None if is_missing(cell) else cell for cell in cells]
        types = set(map(type, cells))
    present = types - {NoneType}
    if bool not in present and all(issubclass(kind, Real | Decimal) for kind in present):
        return _from_numbers(cells, whole=all(issubclass(kind, Integral) for kind in present))
    if all(issubclass(kind, date | np.datetime64) for kind in present):
        return Times(np.array([np.nan if cell is None else seconds_of(cell) for cell in cells]))
    return _as_texts(cells if present == {str} else [c if c is None else spell(c) for c in cells])


def _from_numbers(cells: Sequence[Any], whole: bool) -> Column:
    """Integers too long for a float, such as IDs, keep every digit."""
    if not whole or all(-(2**53) <= cell <= 2**53 for cell in cells if cell is not None):
        with suppress(OverflowError):
            return np.array(cells, np.float64)
    array = np.array(cells)
    if array.dtype.kind in "iu":
        return array
    return _as_texts([None if cell is None else str(cell) for cell in cells])


def _as_texts(cells: Sequence[str | None]) -> Texts:
    values = [cell for cell in dict.fromkeys(cells) if cell is not None]
    indices = {None: -1} | {value: index for index, value in enumerate(values)}
    return Texts(values, np.fromiter(map(indices.__getitem__, cells), np.int32, len(cells)))


def _from_pandas(series: Any) -> Column:
    dtype = series.dtype
    if dtype.kind == "M":
        return _from_datetimes(series.to_numpy("datetime64[us]"))
    if dtype.kind == "f":
        return column_of(series.to_numpy())
    if dtype.name == "category":
        return Texts([spell(value) for value in dtype.categories], series.array.codes)
    if dtype.name.startswith(("str", "large_string")):
        indices, values = series.array.factorize()
        return Texts(values.tolist(), indices)
    plain = isinstance(dtype, np.dtype) or not series.hasnans
    return _from_array(series.to_numpy()) if plain else _from_cells(series.tolist())


def _from_polars(series: Any) -> Column:
    dtype = series.dtype
    if (name := dtype.base_type().__name__) in ("String", "Categorical", "Enum"):
        return _from_arrow(series.cast(str).to_arrow())
    whole = dtype.is_integer() and not series.has_nulls()
    plain = whole or dtype.is_float() or name in ("Date", "Datetime")
    return _from_array(series.to_numpy()) if plain else _from_cells(series.to_list())


def _from_arrow(array: Any) -> Column:
    array = array.combine_chunks() if hasattr(array, "chunks") else array
    name = str(array.type)
    if name.startswith(("dictionary", "string", "large_string")):
        coded = array.dictionary_encode()
        values = [value or "" for value in coded.dictionary.cast("large_string").to_pylist()]
        return Texts(values, coded.indices.cast("int32").fill_null(-1).to_numpy())
    whole = name.startswith(("int", "uint")) and not array.null_count
    if whole or name.startswith(("float", "double", "timestamp", "date")):
        return _from_array(array.to_numpy(zero_copy_only=False))
    return _from_cells(array.to_pylist())
