"""Settling what a cell such as `1.234` or `03/04/2024` leaves open, without guessing."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from threading import Lock

import pyarrow as pa

from hedgerow.errors import quoted
from hedgerow.values.numbers import AMBIGUOUS
from hedgerow.values.text import as_text
from hedgerow.values.times import time_text
from hedgerow_trainer.datasets.notations import NUMBERS, Notation
from hedgerow_trainer.tables.columns.cells import holds, is_text, matches, present
from hedgerow_trainer.tables.sheet import Batch, Sheet

GLANCE = 500  # cells, which nearly always settle it


class FormatSurvey:
    """Makes the choices for a sheet's columns. `known` holds those that the training file made.

    `used` are the columns that may be read as numbers, if that is not all of them. However many
    columns are in doubt, they share one further pass through the file.
    """

    def __init__(
        self, sheet: Sheet, known: Collection[str | None] = (), used: tuple[int, ...] = ()
    ) -> None:
        self.sheet, self._known, self._used, self._lock = sheet, known, used, Lock()
        self._surveyed = cache(partial(_surveyed, sheet))
        self._shown = cache(partial(_shown_by_all, sheet))

    def shown(self, notation: Notation) -> set[str]:
        """The choices that the used columns, taken together, leave open."""
        with self._lock:
            return self._shown(notation, self._used)

    def settle(self, at: int, notation: Notation, learned: str | None) -> str:
        """The choice for one column, which its own cells make if they can.

        Failing that it is the one `learned` from the training file, unless the other columns show
        a choice that this file did not. Last come the other columns, and then custom.
        """
        sheet = self.sheet
        with self._lock:
            choices = _fitting(notation, notation.choices, sheet.first.columns[at][:GLANCE])
            if len(choices) > 1:
                choices = self._surveyed(notation)[at]
            if len(choices) == 1:
                return choices[0]
            others = self._shown(notation)
        line, cell = _first_doubt(sheet, at, notation, choices)
        hints: list[Collection[str | None]] = [others if others.isdisjoint(self._known) else ()]
        hints += [learned], others, notation.usual(cell, sheet.separator)
        if learned == "comma" and "." in cell and sheet.separator in ("", ","):
            hints = [others]  # A program writes a point in such a file, whatever training had.
        for hint in hints:
            choices = [choice for choice in choices if choice in hint] or choices
        if len(choices) == 1 or not cell:
            return choices[0]
        options = " or ".join(f"--{notation.option} {choice}" for choice in choices)
        show = as_text if notation is NUMBERS else time_text
        readings = " or ".join(show(notation.parse(cell, choice)) for choice in choices)
        raise sheet.error(
            line,
            f"column {quoted(sheet.names[at])} holds {quoted(cell)}, which can be read as "
            f"{readings}, and no other cell settles which. Pass {options}.",
        )


def _fitting(notation: Notation, choices: Sequence[str], cells: pa.Array) -> Sequence[str]:
    """Those of the choices that the most cells fit."""
    if len(choices) == 1 or not is_text(cells):
        return choices
    telling = matches(cells, notation.open_cells) & ~matches(cells, f"^{AMBIGUOUS}$")
    return notation.best(_texts(cells.filter(telling)), choices)


def _texts(cells: pa.Array) -> list[str]:
    return list(present(cells.unique()).drop_null().to_pylist())


def _surveyed(sheet: Sheet, notation: Notation) -> list[Sequence[str]]:
    """For each column, the choices that are left at the end of the file."""
    left = [_fitting(notation, notation.choices, cells[:GLANCE]) for cells in sheet.first.columns]
    for batch in _batches(sheet):
        left = list(map(partial(_fitting, notation), left, batch.columns))
    return left


def _shown_by_all(sheet: Sheet, notation: Notation, among: Sequence[int] = ()) -> set[str]:
    """The choices that suit the first cells of every column that is in this notation."""
    choices, columns = set(notation.choices), sheet.first.columns
    for at in among or range(len(columns)):
        cells = columns[at][:GLANCE]
        if is_text(cells) and at not in sheet.typed and holds(cells, notation.open_cells):
            texts = _texts(cells)
            fits = {c for c in notation.choices if all(notation.fits(text, c) for text in texts)}
            choices &= fits or choices
    return choices


def _first_doubt(
    sheet: Sheet, at: int, notation: Notation, choices: Sequence[str]
) -> tuple[int, str]:
    """The first cell whose value depends on the choice, and its line. Blank if there is none."""
    for batch in _batches(sheet):
        cells = present(batch.columns[at].cast(pa.string()))
        rows = matches(cells, notation.open_cells)
        for line, cell in zip(batch.lines[rows], cells.filter(rows).to_pylist(), strict=True):
            readings = [notation.parse(cell, choice) for choice in choices]
            if len({each for each in readings if each == each}) > 1:
                return line, cell
    return 0, ""


def _batches(sheet: Sheet) -> Iterator[Batch]:
    """The file is opened again only if the first batch is not enough."""
    yield sheet.first
    yield from islice(sheet.batches(), 1, None)
