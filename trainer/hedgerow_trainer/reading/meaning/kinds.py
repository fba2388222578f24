"""Finding what kind of column a training file holds, where no model says so yet."""

import shlex
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.arrays import Array, Floats
from hedgerow.model import Kind
from hedgerow.rows import Column, Texts, Times, spell
from hedgerow_trainer.reading.meaning.cells import (
    NULLS,
    Notation,
    holds,
    is_text,
    present,
    unpadded,
)
from hedgerow_trainer.reading.meaning.columns import ColumnReader, Measured
from hedgerow_trainer.reading.meaning.numbers import NUMBERS

_SAMPLE = 1000  # cells, from all through a column
_FEW_VALUES = 20
_TRUTHS = ("true", "false")


def read_feature(reader: ColumnReader, cells: pa.Array, lines: Array, kind: Kind | None) -> Column:
    """A column as the `kind` that was asked for, or else as the kind that its cells show."""
    if kind != "category" and (kind or _could_be_measured(cells)):
        if kind == "number" or (not kind and _resembles(reader, cells, NUMBERS)):
            values = _measured(reader, cells, lines, reader.numbers, NUMBERS, bool(kind))
            if values is not None and (kind or not _are_codes(reader, cells, values)):
                return values
        elif kind == "time" or _resembles(reader, cells, reader.dates):
            values = _measured(reader, cells, lines, reader.times, reader.dates, bool(kind))
            if values is not None:
                return Times(values)
    return _one_spelling_of_truth(reader.texts(cells))


def read_target(reader: ColumnReader, cells: pa.Array, lines: Array, task: str | None) -> Column:
    """A target as numbers, or as text if its classes would lose their spelling as numbers."""
    if task == "regression":
        return read_feature(reader, cells, lines, "number")
    if _could_be_measured(cells) and _resembles(reader, cells, NUMBERS):
        column = read_feature(reader, cells, lines, None)
        if isinstance(column, np.ndarray) and not _needs_spelling(reader, cells, column, task):
            return column
    texts = _one_spelling_of_truth(reader.texts(cells))
    refuse_nulls(reader, cells, lines, texts, ())
    return texts


def refuse_nulls(
    reader: ColumnReader, cells: pa.Array, lines: Array, texts: Texts, classes: tuple[object, ...]
) -> None:
    """In a text target, NA may be a class or the lack of one."""
    for code, word in enumerate(texts.values):
        if word.lower() in NULLS and word not in classes:
            keep = "" if classes else f", or --category {shlex.quote(reader.name)} if it is a class"
            raise reader.stray(
                cells,
                lines,
                int(np.argmax(texts.indices == code)),
                f"which may be a class or a missing value. "
                f"Pass --missing {shlex.quote(word)} to leave such rows out{keep}.",
            )


def _could_be_measured(cells: pa.Array) -> bool:
    return not pa.types.is_dictionary(cells.type)


def _resembles(reader: ColumnReader, cells: pa.Array, notation: Notation) -> bool:
    """Whether half of a sample, or of its distinct cells, are in the notation."""
    if cells.null_count:
        cells = cells.drop_null()
    sample = cells.take(np.arange(0, len(cells), len(cells) // _SAMPLE + 1))
    counts = present(reader.text(sample), reader.missing).drop_null().value_counts()
    if not len(counts):
        # All that the sample holds is blanks such as NA, so only the whole column can tell.
        counts = present(reader.text(cells), reader.missing).drop_null().value_counts()
    values, weights = counts.field("values"), counts.field("counts").to_numpy()
    fits = np.zeros(len(values), bool)
    for choice in notation.choices:
        fits |= ~np.isnan(notation.parse(values, choice))
        if len(values) and (fits.mean() >= 0.5 or np.average(fits, weights=weights) >= 0.5):
            return True
    return False


def _measured(
    reader: ColumnReader,
    cells: pa.Array,
    lines: Array,
    read: Callable[[pa.Array], Measured],
    notation: Notation,
    required: bool,
) -> Floats | None:
    """The values, or None if so many cells are something else that the column is text."""
    values, strays = read(cells)
    if not len(strays):
        return values
    sound = values[np.isfinite(values)]
    odd = present(reader.text(cells.take(strays))).unique()
    few = len(strays) <= max(2, len(sound) / 50) and len(strays) < len(sound)
    varied = len(np.unique(sound)) >= max(_FEW_VALUES, 10 * len(odd))
    mixed = any(np.isfinite(notation.parse(odd, choice)).all() for choice in notation.choices)
    if not (required or few or varied or mixed):
        return None
    if not len(sound):
        raise reader.stray(cells, lines, strays[0], f"but it must hold {notation.noun}.")
    rest = f"{len(sound):,} values are {notation.noun}"
    if len(strays) == 1:
        found = f"but its other {rest}"
    else:
        found = f"the first of {len(strays):,} stray cells; its other {rest}"
    options = f"{missing_option(odd[0].as_py())} or --category {shlex.quote(reader.name)}"
    raise reader.stray(cells, lines, strays[0], f"{found}. Fix the cell, or pass {options}.")


def missing_option(cell: str) -> str:
    glue = "=" if cell.startswith("-") else " "
    return f"--missing{glue}{shlex.quote(cell) if len(cell) <= 40 else 'CELL'}"


def _are_codes(reader: ColumnReader, cells: pa.Array, values: Floats) -> bool:
    """Whether whole numbers are really names: 007, or too long for a float to tell apart."""
    if pa.types.is_floating(cells.type) or (values > np.floor(values)).any():
        return False
    text = reader.text(cells)
    if (np.abs(values) >= 2**53).any():
        return len(present(text).drop_null().unique()) > len(np.unique(values[~np.isnan(values)]))
    return is_text(cells) and _has_leading_zeros(text)


def _has_leading_zeros(cells: pa.Array) -> bool:
    suspects = cells.filter(pc.less(cells, "1"))  # Padding, too, sorts before 1.
    return holds(unpadded(suspects.unique()), r"^0\d+$")


def _needs_spelling(
    reader: ColumnReader, cells: pa.Array, values: Floats, task: str | None
) -> bool:
    numbers = np.unique(values[~np.isnan(values)])
    if (numbers % 1).any():
        return task == "classification"
    if task is None and len(numbers) > _FEW_VALUES:
        return False
    # A whole number that ends in .0 has only passed through a program that knows no integers.
    spelt = present(reader.text(cells), reader.missing).drop_null().unique().to_pylist()
    return not {cell.removesuffix(".0") for cell in spelt} <= {*map(spell, numbers)}


def _one_spelling_of_truth(texts: Texts) -> Texts:
    """TRUE and true are one value, which keeps the spelling that comes first."""
    lowered = [word.lower() for word in texts.values[:7]]
    if (
        not set(lowered) <= set(_TRUTHS)
        or len(set(lowered)) == len(texts.values)
        or len(lowered) > 6
    ):
        return texts
    truths = list(dict.fromkeys(lowered))
    codes = np.array([*map(truths.index, lowered), -1], np.int32)
    return Texts([texts.values[lowered.index(truth)] for truth in truths], codes[texts.indices])
