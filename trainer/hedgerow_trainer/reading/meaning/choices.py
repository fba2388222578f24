"""Settling what a cell such as `1.234` or `03/04/2024` leaves open, without guessing."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pyarrow as pa

from hedgerow.errors import quoted
from hedgerow_trainer.reading.meaning.cells import Notation, as_text, holds, present
from hedgerow_trainer.reading.sheet import Sheet

_GLANCE = 500  # cells, which nearly always settle it


def settle(
    sheet: Sheet, at: int, notation: Notation, learned: str | None, known: Collection[str]
) -> str:
    """The choice for one column, which its own cells make if they can.

    Failing that it is the one `learned` from the training file, unless the other columns show a
    choice not `known` from that file. Last come the other columns, and then custom.
    """
    choices = _fitting(notation, _pieces(sheet, at))
    if len(choices) == 1:
        return choices[0]
    line, cell = _first_doubt(sheet, at, notation, choices)
    others = _shown_by_others(sheet, notation)
    hints = (others if others.isdisjoint(known) else (), [learned], others)
    for hint in (*hints, notation.usual(cell, sheet.separator)):
        choices = [choice for choice in choices if choice in hint] or choices
    if len(choices) == 1 or not cell:
        return choices[0]
    options = " or ".join(f"--{notation.option} {choice}" for choice in choices)
    raise sheet.error(
        line,
        f"column {quoted(sheet.names[at])} holds {quoted(cell)}, which can be read in more than "
        f"one way, and no other cell settles which. Pass {options}.",
    )


def _pieces(sheet: Sheet, at: int) -> Iterator[pa.Array]:
    yield as_text(sheet.first.columns[at][:_GLANCE])
    for batch in sheet.batches():
        yield as_text(batch.columns[at])


def _fitting(notation: Notation, pieces: Iterable[pa.Array]) -> list[str]:
    """The choices that the most cells fit, read only as far as it takes to leave one."""
    choices = list(notation.choices)
    for piece in pieces:
        cells = present(piece).unique()
        counts = [np.isfinite(notation.parse(cells, choice)).sum() for choice in choices]
        choices = [
            each for each, count in zip(choices, counts, strict=True) if count == max(counts)
        ]
        if len(choices) == 1:
            break
    return choices


def _first_doubt(sheet: Sheet, at: int, notation: Notation, choices: list[str]) -> tuple[int, str]:
    """The first cell whose value depends on the choice, and its line. Blank if there is none."""
    for batch in sheet.batches():
        cells = present(as_text(batch.columns[at]))
        readings = np.array([notation.parse(cells, choice) for choice in choices])
        for row in np.flatnonzero(np.ptp(readings, axis=0) > 0)[:1]:
            return batch.lines[row], cells[row].as_py()
    return 0, ""


def _shown_by_others(sheet: Sheet, notation: Notation) -> set[str]:
    """The choices that suit the first cells of every column that is in this notation."""
    choices = set(notation.choices)
    for column in sheet.first.columns:
        if pa.types.is_string(column.type):
            cells = present(column[:_GLANCE]).drop_null()
            if holds(cells, notation.open_cells):
                fits = {c for c in notation.choices if np.isfinite(notation.parse(cells, c)).all()}
                choices &= fits or choices
    return choices
