"""Finding what kind of column a training file holds, where no model says so yet."""

import shlex

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.arrays import Array, Floats
from hedgerow.model import Kind
from hedgerow.rows import Column, Texts, Times
from hedgerow.values.text import NULLS, as_text
from hedgerow_trainer.datasets.notations import DATES, NUMBERS, Notation
from hedgerow_trainer.tables.columns.cells import attempt, holds, is_text, present, unpadded
from hedgerow_trainer.tables.columns.reader import ColumnReader

_SAMPLE = 1000  # cells, from all through a column
_FEW_VALUES = 20


def read_feature(reader: ColumnReader, cells: pa.Array, lines: Array, kind: Kind | None) -> Column:
    """A column as the `kind` that was asked for, or else as the kind that its cells show."""
    for notation in NUMBERS, DATES:
        if kind == notation.kind or (not kind and _resembles(reader, cells, notation)):
            values = _unless_text(reader, cells, lines, notation, bool(kind))
            if values is not None and notation is DATES:
                return Times(values)
            if values is not None and (kind or not _are_codes(reader, cells, values)):
                return values
            break
    return reader.texts(cells)


def read_target(reader: ColumnReader, cells: pa.Array, lines: Array, task: str | None) -> Column:
    """A target as numbers, or as text if its classes would be written otherwise as numbers."""
    if task == "regression" or _resembles(reader, cells, NUMBERS):
        column = read_feature(reader, cells, lines, "number" if task == "regression" else None)
        if isinstance(column, np.ndarray) and not _needs_text(reader, cells, column, task):
            return column
    return read_classes(reader, cells, lines, ())


def read_classes(
    reader: ColumnReader, cells: pa.Array, lines: Array, classes: tuple[str, ...]
) -> Texts:
    """In a text target, NA may be a class or the lack of one."""
    texts = reader.words(cells)
    for code, word in enumerate(texts.values):
        if word.lower() in NULLS and word not in classes:
            keep = "" if classes else f", or --category {shlex.quote(reader.name)} if it is a class"
            row = int(np.argmax(texts.indices == code))
            options = f"Pass {missing_option(word)} to leave such rows out{keep}."
            raise reader.stray(
                cells, lines, row, f"which may be a class or a missing value. {options}"
            )
    return texts


def missing_option(cell: str) -> str:
    glue = "=" if cell.startswith("-") else " "
    return f"--missing{glue}{shlex.quote(cell) if len(cell) <= 40 else 'CELL'}"


def _filled(reader: ColumnReader, cells: pa.Array) -> pa.Array:
    return present(reader.text(cells), reader.feature.missing).drop_null()


def _resembles(reader: ColumnReader, cells: pa.Array, notation: Notation) -> bool:
    """Whether half of a sample, or of its distinct cells, are in the notation."""
    if pa.types.is_dictionary(cells.type):
        return False
    cells = cells.drop_null() if cells.null_count else cells
    sample = _filled(reader, cells.take(np.arange(0, len(cells), len(cells) // _SAMPLE + 1)))
    # If the sample holds only blanks such as NA, the whole column must tell.
    if not len(sample := sample if len(sample) else _filled(reader, cells)):
        return False
    if attempt(sample, pa.float64()) is not None:
        return notation is NUMBERS
    texts, weights = (each.to_pylist() for each in sample.value_counts().flatten())
    fits = [any(notation.fits(text, choice) for choice in notation.choices) for text in texts]
    return bool(np.mean(fits) >= 0.5 or np.average(fits, weights=weights) >= 0.5)


def _unless_text(
    reader: ColumnReader, cells: pa.Array, lines: Array, notation: Notation, required: bool
) -> Floats | None:
    """The values, or None if so many cells are something else that the column is text."""
    values = reader.values(cells, notation)
    if not len(strays := np.flatnonzero(np.isinf(values))):
        return values
    sound, odd = (
        values[np.isfinite(values)],
        _filled(reader, cells.take(strays)).unique().to_pylist(),
    )
    few = len(strays) <= max(2, len(sound) / 50) and len(strays) < len(sound)
    varied = len(np.unique(sound)) >= max(_FEW_VALUES, 10 * len(odd))
    mixed = any(all(notation.fits(text, choice) for text in odd) for choice in notation.choices)
    if not (required or few or varied or mixed):
        return None
    if not len(sound):
        raise reader.stray(cells, lines, strays[0], f"but it must hold {notation.noun}.")
    count = f"the first of {len(strays):,} stray cells;" if len(strays) > 1 else "but"
    found = f"{count} its other {len(sound):,} values are {notation.noun}"
    options = f"{missing_option(odd[0])} or --category {shlex.quote(reader.name)}"
    raise reader.stray(cells, lines, strays[0], f"{found}. Fix the cell, or pass {options}.")


def _are_codes(reader: ColumnReader, cells: pa.Array, values: Floats) -> bool:
    """Whether whole numbers are really names: 007, or too long for a float to tell apart."""
    if pa.types.is_floating(cells.type) or (values > np.floor(values)).any():
        return False
    if (np.abs(values) >= 2**53).any():
        return len(_filled(reader, cells).unique()) > len(np.unique(values[~np.isnan(values)]))
    if not is_text(cells):
        return False
    suspects = cells.filter(pc.less(cells, "1"))  # Padding, too, sorts before 1.
    return holds(unpadded(suspects.unique()), r"^0\d+$")


def _needs_text(reader: ColumnReader, cells: pa.Array, values: Floats, task: str | None) -> bool:
    numbers = np.unique(values[~np.isnan(values)])
    if task == "regression" or (numbers % 1).any():
        return task == "classification"
    if task is None and len(numbers) > _FEW_VALUES:
        return False
    # A whole number that ends in .0 has only passed through a program that knows no integers.
    written = {cell.removesuffix(".0") for cell in _filled(reader, cells).unique().to_pylist()}
    return not written <= {*map(as_text, numbers)}
