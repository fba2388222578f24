"""The tensors of the Open Inference Protocol, to and from NumPy: raw bytes, and lists of values."""

from contextlib import suppress
from itertools import chain
from math import prod
from struct import Struct
from struct import error as StructError
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow_proto.parts import Part, numbers, texts

DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    "BYTES": np.dtype(object),
    **{f"INT{bits}": np.dtype(f"<i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": np.dtype(f"<u{bits // 8}") for bits in (8, 16, 32, 64)},
    **{f"FP{bits}": np.dtype(f"<f{bits // 8}") for bits in (16, 32, 64)},
}
DATATYPES = {dtype: name for name, dtype in DTYPES.items()}

_LENGTH = Struct("<I")
_CELLS_AT_ONCE = 2**14
_ONE_NUMBER = {
    "FP32": Struct("<f"),
    "FP64": Struct("<d"),
    "INT32": Struct("<i"),
    "INT64": Struct("<q"),
}
_EXACT_CELL = {"FP64": float, "BYTES": str, "BOOL": bool}
_CELL_TYPES: dict[str, tuple[type, ...]] = {"b": (bool,), "O": (str, bytes)}  # or else numbers

Contents = bytes | list[Any]
"""A tensor's values: raw bytes, or a flat list."""


class Tensor(NamedTuple):
    """What a message says of an input or an output, apart from its contents."""

    name: str
    datatype: str
    shape: tuple[int, ...]

    def require_form(self) -> None:
        if self.datatype not in DTYPES:
            raise self.error(f"has the unknown datatype {quoted(self.datatype)}")
        if len(self.shape) not in (1, 2) or not all(0 <= n < 2**31 for n in self.shape):
            raise self.error(
                f"has shape {quoted(list(self.shape))}; it must be [rows] or [rows, columns]"
            )

    def values(self, contents: Contents) -> Array:
        """The contents as a flat array."""
        flat = (
            self._from_raw(contents) if isinstance(contents, bytes) else self._from_list(contents)
        )
        if len(flat) != prod(self.shape):
            raise self._mismatch(f"{len(flat):,} values")
        return flat

    def values_of_all(self, contents: list[Contents]) -> Array:
        """The contents of several calls as one flat array. No call's may spill into the next's."""
        if len(contents) == 1:
            return self.values(contents[0])
        if self.datatype.startswith("FP") and len({*map(len, contents)}) == 1:
            same: list[Any] = contents
            whole = b"".join(same) if type(same[0]) is bytes else list(chain.from_iterable(same))
            return Tensor(self.name, self.datatype, (len(same), *self.shape)).values(whole)
        return np.concatenate(list(map(self.values, contents)), casting="no")

    def value(self, contents: Contents) -> Any:
        """The contents, which are one value. The usual kinds need no array."""
        if not isinstance(contents, bytes):
            if len(contents) == 1 and type(contents[0]) is _EXACT_CELL.get(self.datatype):
                return contents[0]
        elif number := _ONE_NUMBER.get(self.datatype):
            if len(contents) == number.size:
                return number.unpack(contents)[0]
        elif self.datatype == "BYTES" and int.from_bytes(contents[:4], "little") + 4 == len(
            contents
        ):
            return contents[4:].decode("utf-8", "backslashreplace")
        return self.values(contents).item()

    def error(self, problem: str) -> InputError:
        return InputError(f"input {quoted(self.name)} {problem}")

    def _mismatch(self, found: str) -> InputError:
        return self.error(f"is {self.datatype} of shape {list(self.shape)}, but holds {found}")

    def _from_raw(self, data: bytes) -> Array:
        dtype = DTYPES[self.datatype]
        if dtype.kind == "O":
            return np.array(self._strings(data), object)
        if len(data) % dtype.itemsize:
            raise self._mismatch(f"{len(data):,} bytes")
        return np.frombuffer(data, "u1") != 0 if dtype.kind == "b" else np.frombuffer(data, dtype)

    def _strings(self, data: bytes) -> list[str]:
        strings, end, length_at = [], 0, _LENGTH.unpack_from
        with suppress(StructError):  # The data ends early.
            for _ in range(prod(self.shape)):
                start = end + 4
                end = start + length_at(data, end)[0]
                strings.append(data[start:end].decode("utf-8", "backslashreplace"))
        if end != len(data):
            raise self._mismatch(f"{len(data):,} bytes that are not so many strings")
        return strings

    def _from_list(self, cells: list[Any]) -> Array:
        """A long list is read in pieces, between which other threads can take the GIL."""
        dtype, starts = DTYPES[self.datatype], range(0, len(cells), _CELLS_AT_ONCE)
        types: set[type] = set()
        for start in starts:
            types.update(map(type, cells[start : start + _CELLS_AT_ONCE]))
        allowed = {NoneType, *_CELL_TYPES.get(dtype.kind, (int, float))}
        if not types <= allowed:
            stray = next(cell for cell in cells if type(cell) not in allowed)
            raise self._mismatch(quoted(stray) if type(stray) is str else _as_json(stray))
        if dtype.kind in "iu" and float in types:
            dtype = DTYPES["FP64"]  # It holds NaN, or its numbers are written as 3.0.
        elif dtype.kind != "f" and NoneType in types:
            dtype = DTYPES["BYTES"]  # Only objects can be None and keep every digit.
        try:
            if dtype.char not in "ef":  # Only a narrow float can overflow with a warning.
                return _array(cells, dtype)
            with np.errstate(over="ignore"):
                return _array(cells, dtype)
        except OverflowError:
            raise self._mismatch("a number outside that type's range") from None


def _as_json(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return "an array" if isinstance(cell, list) else "an object"
    return str(cell).lower()[:60]


def _array(cells: list[Any], dtype: np.dtype[Any]) -> Array:
    if len(cells) <= _CELLS_AT_ONCE:
        return np.array(cells, dtype)
    starts = range(0, len(cells), _CELLS_AT_ONCE)
    return np.concatenate(
        [np.array(cells[start : start + _CELLS_AT_ONCE], dtype) for start in starts]
    )


def raw_parts(array: Array, calls: int) -> list[Part]:
    return texts(array, calls, _raw_text) if array.dtype.kind == "O" else numbers(array, calls)


def _raw_text(text: str) -> bytes:
    data = text.encode()
    return _LENGTH.pack(len(data)) + data
