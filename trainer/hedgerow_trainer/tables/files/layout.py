"""Where the table stands among a file's rows: below any title, and above any totals."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.errors import InputError, quoted
from hedgerow.rows.tables import loosely
from hedgerow.values.numbers import DECIMALS, parse_number
from hedgerow.values.text import BLANKS
from hedgerow_trainer.tables.columns.cells import flags, unpadded
from hedgerow_trainer.tables.options import ReadOptions
from hedgerow_trainer.tables.sheet import Batch, LineError, check_width

_HEAD_ROWS = 60  # that are looked at to find the header

_NUMERIC = re.compile(r"\W{0,3}\d[\d\W]*((e|t|[a-z]{3,9}\W)[\d\W]+)?([ap]m|z)?")
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def end(self) -> int:
        """The line after it."""
        return self.line + 1 + "".join(self.cells).count("\n")

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Layout:
    label: str
    unit: str
    header: list[str]
    first_line: int | None  # of the data, if there is any
    cut_short: dict[int, InputError] | None = None  # as in `Source`

    def batch(self, records: Iterable[Record]) -> Batch:
        """Records as columns. One of another width is an error."""
        kept = list(records)
        rows = [self._fitted(record) for record in kept]
        columns = zip(*rows, strict=True) if rows else [()] * len(self.header)
        lines = np.array([record.line for record in kept], np.int64)
        return Batch(
            [pa.array([cell or None for cell in column], pa.string()) for column in columns], lines
        )

    def batches(self, read_from: Callable[[int], Iterable[Batch]]) -> Iterator[Batch]:
        """The rows of data. Totals would pass for one, so they are refused."""
        empty = np.empty(0, int)
        for whole in read_from(self.first_line) if self.first_line else ():
            batch = _without(whole, [""] * len(self.header))
            if len(batch) < len(whole):
                empty = np.append(empty, np.setdiff1d(whole.lines, batch.lines, assume_unique=True))
            if sum(map(bool, self.header)) > 1:
                batch = _without(batch, self.header)  # It recurs where files were joined.
            if label := _total_label(batch):
                problem = f"{quoted(label)} starts a row of totals, which is not data; remove it"
                raise LineError(self.label, batch.lines[-1], problem, self.unit)
            if len(batch):
                skipped, empty = np.split(empty, [empty.searchsorted(batch.lines[-1])])
                yield replace(batch, skipped=skipped.tolist())

    def _fitted(self, record: Record) -> list[str]:
        cells, width = record.cells, len(self.header)
        if len(cells) == width:
            return cells
        if not any(map(str.strip, cells)):
            return [""] * width
        # A separator at the end of only some lines adds or takes away nothing.
        if any(map(str.strip, cells[width:])) or len(cells) < width - (not self.header[-1]):
            found = f"{len(cells)} cells" if cells[1:] else f"only {quoted(cells[0])}"
            problem = (
                f"this row has {found}, but the table has {width} columns. "
                "Mend or remove the row, or pass --separator if the columns were misjudged"
            )
            error = LineError(self.label, record.line, problem, self.unit)
            if self.cut_short is None or len(cells) > width:
                raise error
            self.cut_short[record.line], cells = error, [""] * width
        return [*cells, ""][:width]


def first_records(records: Iterable[Record]) -> list[Record]:
    return list(islice((record for record in records if record.filled), _HEAD_ROWS))


def find_layout(
    label: str, unit: str, head: Sequence[Record], options: ReadOptions, expected: Collection[str]
) -> Layout:
    """The layout of a table whose first records, none of them empty, are `head`."""
    if not head:
        raise InputError(f"{label} is empty")
    check_width(label, max(len(record.cells) for record in head))
    usual = sorted(record.filled for record in head)[len(head) // 2]
    candidates = [record for record in head if 2 * record.filled > usual]
    header = _named_header(candidates, expected) or _apparent_header(candidates)
    if header is None and options.header == "yes":
        header = candidates[0]
    if header is None or options.header == "no":
        width = _usual_width(head)
        first = next(record for record in head if len(record.cells) >= width - 1)
        return Layout(label, unit, [""] * width, first.line)
    body = [record for record in head if record.line > header.line]
    above = header
    if len(body) > 1 and not "".join(body[0].cells).strip("- "):
        above = body.pop(0)  # Dashes that underline the header, or stand for its units.
    first_line = min(above.end, body[0].line) if body else None
    return Layout(label, unit, _aligned(header.cells, body), first_line)


def _named_header(records: Sequence[Record], expected: Collection[str]) -> Record | None:
    """The record that has the most of the expected names. One alone could be a value."""
    wanted = {loosely(name) for name in expected if not name.isdigit()}
    counts = [len(wanted & {loosely(cell) for cell in each.cells}) for each in records]
    best = counts.index(max(counts))
    fullest = all(above.filled < records[best].filled for above in records[:best])
    return records[best] if counts[best] > 1 or (counts[best] and fullest) else None


def _apparent_header(records: Sequence[Record]) -> Record | None:
    """The record that has the most words above numeric columns, before the data begins."""
    body = records[len(records) // 2 :]
    width = _usual_width(body)
    columns = zip_longest(*(record.cells for record in body), fillvalue="")
    numeric = {at for at, column in enumerate(columns) if _mostly_numeric(column)}
    best, most = None, len(numeric) // 3
    for record in records:
        words = sum(_is_word(cell) for at, cell in enumerate(record.cells) if at in numeric)
        if words > most:
            best, most = record, words
        elif not words and record.filled > min(2, width - 1):
            break
    return best or (records[0] if _stands_apart(records, numeric) else None)


def _stands_apart(records: Sequence[Record], numeric: set[int]) -> bool:
    """Whether the first record's words never recur, and any numbers count up, as years do."""
    first, *rest = (record.cells for record in records)
    words = {at: cell for at, cell in enumerate(first) if _is_word(cell)}
    if any(row[at : at + 1] == [cell] for row in rest for at, cell in words.items()):
        return False
    numbers = [cell.strip() for at, cell in enumerate(first) if at in numeric and at not in words]
    if len(numbers) > 2 and all(re.fullmatch("[0-9]{1,4}", number) for number in numbers):
        counting = all(int(b) - int(a) == 1 for a, b in pairwise(numbers))
        return counting and (numbers[0] == "0" or len(numbers[0]) == 4)
    return bool(words) and not numbers


def _aligned(names: list[str], body: Sequence[Record]) -> list[str]:
    """A name for each cell of the rows, which may have one more or fewer than the header."""
    width = _usual_width(body) if body else len(names)
    if width < len(names):
        return names if any(map(str.strip, names[width:])) else names[:width]
    if width == len(names) + 1:
        rows = [record.cells for record in body if len(record.cells) == width]
        if not any(row[-1].strip() for row in rows):
            return [*names, ""]
        # R writes a name for each row, and no header above those. Others do so with the class.
        numeric = [_mostly_numeric(column) for column in zip(*rows, strict=True)]
        named = len({row[0] for row in rows}) == len(body) or (all(numeric[1:]) and not numeric[0])
        if width > 2 and len(body) > 1 and named:
            return ["", *names]
    return names


def _usual_width(records: Sequence[Record]) -> int:
    widths = Counter(len(record.cells) for record in records)
    return max(widths, key=lambda width: (widths[width], width))


def _mostly_numeric(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if cell.strip().lower() not in BLANKS]
    return 2 * sum(map(_is_word, present)) < len(present)


def _is_word(cell: str) -> bool:
    cell = cell.strip().lower()
    return cell not in BLANKS and not _NUMERIC.fullmatch(cell)


def _without(batch: Batch, row: Sequence[str]) -> Batch:
    """The batch without any row that holds just these cells, padding aside."""
    same = np.arange(len(batch))
    for column, cell in zip(batch.columns, row, strict=True):
        cells = unpadded(column if len(same) == len(batch) else column.take(same))
        same = same[flags(pc.equal(cells.fill_null(""), cell.strip()))]
        if not len(same):
            return batch
    return batch.take(np.delete(np.arange(len(batch)), same))


def _total_label(batch: Batch) -> str | None:
    """The word that starts the last row, if it says "total" and a number beside it could be one."""
    if len(batch) < 3:
        return None
    lasts = ((column[-1].as_py() or "").strip() for column in batch.columns)
    label = next(filter(None, lasts), "")
    if _TOTAL.fullmatch(label):
        for column in batch.columns:
            texts = unpadded(column.fill_null("")).to_pylist()
            for mark in DECIMALS:
                values = np.array([parse_number(text, mark) for text in texts])
                if values[-1] >= 0.999 * np.nansum(values[:-1]) > np.nanmax(values[:-1], initial=0):
                    return label
    return None
