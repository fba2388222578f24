"""Reading one column of a sheet as a given kind, the same way in every batch."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError, quoted
from hedgerow.rows import Texts
from hedgerow_trainer.reading.meaning.cells import (
    NO_TEXT,
    Notation,
    as_text,
    attempt,
    distinct,
    flags,
    floats,
    holds,
    is_text,
    present,
)
from hedgerow_trainer.reading.meaning.choices import GLANCE, Arbiter
from hedgerow_trainer.reading.meaning.dates import CENTURY, dates, seconds
from hedgerow_trainer.reading.meaning.numbers import NUMBERS, swap_marks
from hedgerow_trainer.reading.options import Options
from hedgerow_trainer.reading.sheet import MAX_CELL, LineError, tidy

_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")


class Measured(NamedTuple):
    values: Floats  # NaN if missing
    strays: Array  # the rows whose cell is neither a value nor missing


class ColumnReader:
    """`learned` is how the training file spelt this column, and `spelling` how this file does."""

    def __init__(
        self,
        arbiter: Arbiter,
        at: int,
        options: Options,
        learned: Mapping[str, str] | None = None,
    ) -> None:
        self.sheet, self.at, self.name = arbiter.sheet, at, arbiter.sheet.names[at]
        self._options, self._learned, self._arbiter = options, learned or {}, arbiter
        self.missing = sorted(
            {*map(tidy, options.missing), *self._learned.get("missing", "").splitlines()}
        )
        self.spelling = {"missing": "\n".join(self.missing)} if self.missing else {}
        century = str(options.century or self._learned.get("century", ""))
        self.dates = dates(int(century) if century.isdecimal() else CENTURY)
        self._century = {"century": century} if century else {}

    def numbers(self, cells: pa.Array) -> Measured:
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            measured = _finite(floats(cells))
        elif (bare := self._bare_numbers(cells)) is None:
            measured = self._measure(cells, NUMBERS)
        else:
            measured = _finite(floats(bare))
        if not self.missing:
            return measured
        # -999 also stands for -999.0.
        absent = np.isin(measured.values, NUMBERS.parse(pa.array(self.missing), "point"))
        return Measured(
            np.where(absent, np.nan, measured.values), measured.strays[~absent[measured.strays]]
        )

    def times(self, cells: pa.Array) -> Measured:
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            return _finite(seconds(cells))
        self.spelling |= self._century
        if not self.missing and (plain := attempt(self.text(cells), pa.date32())) is not None:
            return _finite(seconds(plain))
        return self._measure(cells, self.dates)

    def texts(self, cells: pa.Array, vocabulary: Mapping[str, str] | None = None) -> Texts:
        """Categories. One that `vocabulary` has under another spelling takes that spelling."""
        found, indices = distinct(self.text(cells))
        if max(map(len, found), default=0) > MAX_CELL:
            raise InputError(
                f"{self.sheet.label}: column {quoted(self.name)} has a cell past the limit of "
                f"{MAX_CELL:,} characters"
            )
        words = [self._word(cell, vocabulary or {}) for cell in found]
        codes = {word: code for code, word in enumerate(filter(None, dict.fromkeys(words)))}
        recoded = np.array([*(codes.get(word, -1) for word in words), -1], np.int32)
        return Texts(list(codes), recoded[indices])

    def text(self, cells: pa.Array) -> pa.Array:
        try:
            return as_text(cells)
        except pa.ArrowException:
            raise InputError(
                f"{self.sheet.label}: column {quoted(self.name)} is of type {cells.type}, but a "
                "feature is a number, a time or text. In training, leave it out with --drop."
            ) from None

    def stray(self, cells: pa.Array, lines: Array, row: int, rest: str) -> LineError:
        cell = quoted(str(cells[row].as_py()).strip())
        return self.sheet.error(lines[row], f"column {quoted(self.name)} holds {cell}, {rest}")

    def _word(self, cell: str, vocabulary: Mapping[str, str]) -> str:
        word = tidy(cell)
        if word in self.missing:
            return ""
        known = vocabulary.get(cell) or vocabulary.get(word)
        if not known and (whole := _WHOLE.fullmatch(word)):
            known = vocabulary.get(whole[1])
        return known or ("" if word in NO_TEXT else word)

    def _bare_numbers(self, cells: pa.Array) -> pa.Array | None:
        """The quick way, for a column in which every cell is a number and nothing more."""
        text = self.text(cells)
        if self._plain(cells):
            return attempt(text, pa.float64())
        choice = self._choice(present(text[:GLANCE], self.missing), NUMBERS)
        kind = pa.float64() if choice else pa.int64()
        return attempt(swap_marks(text) if choice == "comma" else text, kind)

    def _plain(self, cells: pa.Array) -> bool:
        """Whether a point is a decimal point, as far as a column with no commas goes."""
        if not is_text(cells) or not len(cells):
            return True
        if choice := self._options.decimal or self.spelling.get("decimal"):
            return choice == "point"
        if self.sheet.separator not in ("", ",") or "thousands" in self._learned:
            return False
        return self.at in self.sheet.plain or self._arbiter.shown(NUMBERS) != {"comma"}

    def _choice(self, cells: pa.Array, notation: Notation, pattern: str = "") -> str | None:
        """The column's choice, which is made when a cell first needs it."""
        option = notation.option
        if option not in self.spelling and holds(cells, pattern or notation.open_cells):
            given, learned = getattr(self._options, option), self._learned.get(option)
            self.spelling[option] = given or self._arbiter.settle(self.at, notation, learned)
        return self.spelling.get(option)

    def _measure(self, cells: pa.Array, notation: Notation) -> Measured:
        plain = notation is NUMBERS and self._plain(cells)
        cells = present(self.text(cells), self.missing)
        choice = self._choice(cells, notation, "," if plain else "")
        if choice == "comma" and holds(cells, r"\."):
            self.spelling["thousands"] = "point"
        values = notation.parse(cells, choice or notation.choices[0])
        return Measured(values, np.flatnonzero(flags(cells.is_valid()) & ~np.isfinite(values)))


def spellings_of(words: Sequence[str]) -> dict[str, str]:
    """Each word of a vocabulary, under every spelling by which a file may give it."""
    wholes = {whole[1]: word for word in words if (whole := _WHOLE.fullmatch(word))}
    return wholes | {tidy(word): word for word in words} | {word: word for word in words}


def _finite(values: Floats) -> Measured:
    return Measured(values, np.flatnonzero(np.isinf(values)))
