"""Reading one column of a sheet as a given kind, the same way in every batch.

The feature's reader gives each cell its meaning. Arrow only spares it the plainest cells.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature, Format
from hedgerow.rows import Column, Texts, Times, column_of
from hedgerow.rows.encoder import read_column
from hedgerow.values.categories import words_of
from hedgerow.values.numbers import AMOUNT
from hedgerow.values.readers import reader_for
from hedgerow.values.text import normalised
from hedgerow_trainer.datasets.notations import DATES, NUMBERS, Notation
from hedgerow_trainer.tables.columns.cells import (
    attempt,
    holds,
    matches,
    present,
    swap_marks,
)
from hedgerow_trainer.tables.columns.formats import GLANCE, FormatSurvey
from hedgerow_trainer.tables.options import ReadOptions
from hedgerow_trainer.tables.sheet import MAX_CELL

_TIMES = pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")
_DAY_AND_CLOCK = r"^(?P<day>\d\d?[-/.]\d\d?[-/.]\d+) (?P<clock>\d\d?:\d\d.*)$"
_DAY_NUMBER = r"^\s*-?\d{1,7}(\.\d*)?\s*$"  # Spreadsheets count days, so it may not be seconds.


class ColumnReader:
    """`known` has the rules that a model learned, and `feature` those of this file."""

    def __init__(self, survey: FormatSurvey, at: int, options: ReadOptions, known: Feature) -> None:
        self.sheet, self.at, self.name = survey.sheet, at, survey.sheet.names[at]
        self._options, self._learned, self._survey = options, known.format, survey
        missing = tuple(sorted({*map(normalised, options.missing), *known.missing}))
        self.feature = replace(known, missing=missing, format=Format())

    def values(self, cells: pa.Array, notation: Notation) -> Floats:
        """Numbers or seconds: NaN where a cell is missing, and infinity where it is a stray."""
        whole = pa.types.is_integer(cells.type)
        if pa.types.is_primitive(cells.type) or pa.types.is_decimal(cells.type) or not len(cells):
            column = column_of(cells.cast(pa.float64(), safe=False) if whole else cells)
        else:
            column = (self._times if notation is DATES else self._numbers)(self.text(cells))
        feature = replace(self.feature, kind=notation.kind)
        values = read_column(column, feature, reader_for(feature, strict=True))
        if notation is DATES and isinstance(column, Texts | np.ndarray):
            values[matches(self.text(cells), _DAY_NUMBER) & ~np.isnan(values)] = np.inf
        return values.astype(np.float64, copy=False)

    def texts(self, cells: pa.Array) -> Texts:
        """Categories, as they are written."""
        texts = column_of(self.text(cells))
        assert isinstance(texts, Texts)
        if max(map(len, texts.values), default=0) > MAX_CELL:
            raise self._error(f"has a cell past the limit of {MAX_CELL:,} characters")
        return replace(texts, categorical=True)

    def words(self, cells: pa.Array) -> Texts:
        """Classes, which are normalised once and for all."""
        texts = self.texts(cells)
        return replace(texts, values=words_of(texts.values, self.feature.missing))

    def unmarked(self, texts: Texts) -> Texts:
        """Categories less those that `--missing` names, since the model may not know of them."""
        if not (markers := self._options.missing):
            return texts
        absent = np.array([*(not word for word in words_of(texts.values, markers)), True])
        return replace(texts, indices=np.where(absent[texts.indices], -1, texts.indices))

    def text(self, cells: pa.Array) -> pa.Array:
        if pa.types.is_boolean(cells.type):
            return pc.if_else(cells, "True", "False")
        if pa.types.is_duration(cells.type):
            cells = pa.array(column_of(cells), from_pandas=True)
        try:
            return cells.cast(pa.string())
        except pa.ArrowException:
            raise self._error(
                f"is of type {cells.type}, but a feature is a number, a time or text. "
                "In training, leave it out with --drop."
            ) from None

    def stray(self, cells: pa.Array, lines: Array, row: int, rest: str) -> InputError:
        cell = quoted(str(cells[row].as_py()).strip())
        return self.sheet.error(lines[row], f"column {quoted(self.name)} holds {cell}, {rest}")

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self.sheet.label}: column {quoted(self.name)} {problem}")

    def _numbers(self, cells: pa.Array) -> Column:
        plain = self._is_plain()
        decimal = "point" if plain else self._choice(cells[:GLANCE], NUMBERS)
        settled = decimal or b"." not in bytes(cells.buffers()[2] or b"")
        if settled and (quick := attempt(_pointed(cells, decimal), pa.float64())) is not None:
            return column_of(quick)
        cells = present(cells, self.feature.missing)
        decimal = self._choice(cells, NUMBERS, "," if plain else "")
        quick = attempt(pointed := _pointed(cells, decimal), pa.float64())
        if quick is None and matches(pointed, f"^{AMOUNT}$").sum() == len(cells) - cells.null_count:
            quick = pc.replace_substring_regex(pointed, r"[^-.\d]+", "").cast(pa.float64())
        return column_of(cells if quick is None else quick)

    def _times(self, cells: pa.Array) -> Column:
        self._note(century=self._options.century or self._learned.century)
        if (quick := attempt(cells, *_TIMES)) is None:
            cells = present(cells, self.feature.missing)
            self._choice(cells, DATES)
            if (quick := attempt(cells, *_TIMES)) is None:
                return self._by_parts(cells) or column_of(cells)
        return column_of(quick)

    def _by_parts(self, cells: pa.Array) -> Times | None:
        """A column has far fewer days, and times of day, than cells. So read those instead."""
        if (parts := pc.extract_regex(cells, _DAY_AND_CLOCK)).null_count > cells.null_count:
            return None
        days, clocks = parts.flatten()
        halves = days, pc.binary_join_element_wise("1970-01-01", clocks, " ")
        feature = Feature(self.name, "time", format=self.feature.format)
        read = reader_for(feature, strict=True)
        day, clock = (read_column(column_of(each), feature, read) * 1e6 for each in halves)
        return Times((day + clock.round()) / 1e6)

    def _is_plain(self) -> bool:
        """Whether a point is a decimal point, as far as a column with no commas goes."""
        sheet = self.sheet
        if choice := self._options.decimal or self.feature.format.decimal:
            return choice == "point"
        if self.at in sheet.typed or sheet.separator not in ("", ",") or self._learned.thousands:
            return self.at in sheet.typed
        return not sheet.commas or self._survey.shown(NUMBERS) != {"comma"}

    def _choice(self, cells: pa.Array, notation: Notation, pattern: str = "") -> str | None:
        """The column's choice, which is made when a cell first needs it."""
        option, pattern = notation.option, pattern or notation.open_cells
        if not getattr(self.feature.format, option) and holds(cells, pattern):
            given, learned = getattr(self._options, option), getattr(self._learned, option)
            self._note(**{option: given or self._survey.settle(self.at, notation, learned)})
        found = self.feature.format
        if found.decimal == "comma" and not found.thousands and holds(cells, r"\."):
            self._note(thousands=True)
        return found.decimal if notation is NUMBERS else found.dates

    def _note(self, **choices: Any) -> None:
        self.feature = replace(self.feature, format=replace(self.feature.format, **choices))


def _pointed(cells: pa.Array, decimal: str | None) -> pa.Array:
    return swap_marks(cells) if decimal == "comma" else cells
