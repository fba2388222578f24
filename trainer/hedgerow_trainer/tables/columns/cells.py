"""Work on a whole column of cells, in Arrow."""

from collections.abc import Collection
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.arrays import Array
from hedgerow.values.text import BLANKS

_PADDING = " \t\n\0\ufeff\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type))


def unpadded(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, _PADDING)


def present(cells: pa.Array, missing: Collection[str] = ()) -> pa.Array:
    """Cells without their padding, and null where a number or a date is missing."""
    cells = unpadded(cells)
    absent = pc.is_in(pc.ascii_lower(cells), pa.array(BLANKS))
    if missing:
        absent = pc.or_(absent, pc.is_in(cells, pa.array(missing, pa.string())))
    return pc.if_else(absent, None, cells)


def attempt(cells: pa.Array, *types: pa.DataType) -> pa.Array | None:
    """The cells as the first of the types to which Arrow can convert them all."""
    for each in types:
        with suppress(pa.ArrowInvalid):
            cells[:64].cast(each)  # Arrow goes on past a failure, and slowly.
            return cells.cast(each)
    return None


def swap_marks(cells: pa.Array) -> pa.Array:
    """The cells with a point for each comma, and a comma for each point."""
    valid, offsets, data = cells.buffers()
    swapped = pa.py_buffer(bytes(data or b"").translate(bytes.maketrans(b".,", b",.")))
    buffers = [valid, offsets, swapped]
    return pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)


def matches(cells: pa.Array, pattern: str) -> Array:
    return flags(pc.match_substring_regex(cells, pattern))


def holds(cells: pa.Array, pattern: str) -> bool:
    """Whether any cell matches. If one does, it is most often among the first."""
    return any(matches(some, pattern).any() for some in (cells[:64], cells))


def flags(truths: pa.Array) -> Array:
    array: Array = truths.fill_null(False).to_numpy(zero_copy_only=False)
    return array
