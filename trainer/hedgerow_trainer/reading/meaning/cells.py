"""What every kind of column shares: padding, missing values, and notations."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.arrays import Array, Floats

NO_TEXT = ("", "?")  # missing in any column
NULLS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})  # These could be words too.
BLANKS = NULLS | {
    *NO_TEXT,
    *("none", "nil", "nat", "n.a.", "missing", "-", "--", ".", "..", "\N{EN DASH}", "\N{EM DASH}"),
}  # missing among numbers or dates, in any letter case

_PADDING = " \t\n\0\ufeff\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"


@dataclass(frozen=True)
class Notation:
    """A way to write numbers or times, which leaves one choice open."""

    noun: str
    option: str  # that makes the choice, and its key in a feature's spelling
    choices: tuple[str, ...]
    parse: Callable[[pa.Array, str], Floats]  # NaN for each cell that does not fit the choice
    open_cells: str  # a pattern for the cells whose value can depend on the choice
    usual: Callable[[str, str], Collection[str]]  # what custom allows, by a cell and the separator


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type))


def as_text(cells: pa.Array) -> pa.Array:
    """Cells of any type as text. Raises ArrowException for those that have none, such as lists."""
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    return cells if is_text(cells) else cells.cast(pa.string())


def unpadded(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, _PADDING)


def present(cells: pa.Array, missing: Collection[str] = ()) -> pa.Array:
    """Cells without their padding, and null where a number or a date is missing."""
    cells = unpadded(cells)
    absent = pc.is_in(pc.ascii_lower(cells), pa.array(BLANKS))
    if missing:
        absent = pc.or_(absent, pc.is_in(cells, pa.array(missing, pa.string())))
    return pc.if_else(absent, None, cells)


def attempt(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cells as Arrow converts them, if it can convert them all."""
    try:
        cells[:64].cast(kind)  # Arrow goes on past a failure, and slowly.
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def floats(cells: pa.Array) -> Floats:
    values: Floats = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return values


def matches(cells: pa.Array, pattern: str) -> Array:
    return flags(pc.match_substring_regex(cells, pattern))


def holds(cells: pa.Array, pattern: str) -> bool:
    """Whether any cell matches. If one does, it is most often among the first."""
    return any(matches(some, pattern).any() for some in (cells[:64], cells))


def flags(truths: pa.Array) -> Array:
    array: Array = truths.fill_null(False).to_numpy(zero_copy_only=False)
    return array


def distinct(cells: pa.Array) -> tuple[list[str], Array]:
    """The different cells, and each row's index among them, or -1 for a null."""
    coded = cells.dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.fill_null(-1).to_numpy()


def spread(values: Iterable[float], indices: Array) -> Floats:
    """Each row's value, from those of the distinct cells."""
    return np.array([*values, np.nan])[indices]
