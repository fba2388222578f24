"""CSV and its kin, a block of lines at a time.

Arrow splits a block in which every line is one full row. Any other block goes to Python's slower
reader, which copes with what can be mended and knows the line of what cannot.
"""

import csv
import re
from collections.abc import Collection, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from io import StringIO
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hedgerow_trainer.tables.files.dialect import Dialect, given_dialect, sniffed_dialect
from hedgerow_trainer.tables.files.layout import Layout, Record, find_layout, first_records
from hedgerow_trainer.tables.files.source import Source
from hedgerow_trainer.tables.options import ReadOptions
from hedgerow_trainer.tables.sheet import BATCH_CELLS, MAX_CELL, Batch, LineError, Sheet

_HEAD = 200_000  # characters
# Arrow refuses a line longer than two strides, and so any cell past the limit.
_STRIDE = MAX_CELL // 2


def delimited_sheet(
    source: Source, encoding: str, options: ReadOptions, expected: Collection[str]
) -> Sheet:
    with source.text(encoding) as stream:
        head = source.lines(stream, _HEAD)
        if options.separator is None:
            dialect = sniffed_dialect(head)
        else:
            dialect = given_dialect(options.separator)
        text = _Text(source, encoding, dialect)
        first = first_records(text.records(chain(StringIO(head), text.rest(stream)), 1))
    layout = find_layout(source.label, "line", first, options, expected)
    layout = replace(layout, cut_short=source.cut_short)
    commas = any(re.search(r"\d,\d", cell) for record in first for cell in record.cells)
    return Sheet(
        source.label,
        layout.header,
        lambda: layout.batches(partial(text.batches, layout)),
        separator=dialect.separator,
        commas=commas,
    )


@dataclass(frozen=True)
class _Text:
    source: Source
    encoding: str
    dialect: Dialect

    def batches(self, layout: Layout, line: int) -> Iterator[Batch]:
        with self.source.text(self.encoding) as stream:
            for _ in islice(self.rest(stream), line - 1):
                pass
            blocks = self.source.blocks(stream, partial(self._split, width=len(layout.header)))
            for block, columns in blocks:
                if columns is None:
                    texts = chain([block], (text for text, _ in blocks))
                    line = yield from self._record_by_record(layout, texts, line)
                else:
                    lines = np.arange(line, line + len(columns[0]))
                    yield Batch(columns, lines)
                    line += len(lines)

    def rest(self, stream: IO[str]) -> Iterator[str]:
        return iter(lambda: self.source.lines(stream, 0), "")

    def records(self, lines: Iterable[str], line: int) -> Iterator[Record]:
        """The records in `lines`, of which the first is number `line`."""
        taken: list[str] = []

        def take(text: str) -> str:
            taken.append(text)
            return text

        try:
            for cells in self.dialect.records(map(take, lines)):
                if len(taken) > 1 or (cells and cells[-1].endswith("\n")):
                    # A stray quote would swallow the rows below it, and only this would tell.
                    next(self.dialect.records(taken, strict=True))
                yield Record(line, cells)
                line += len(taken)
                taken.clear()
        except csv.Error as error:
            problem = "a quote opens here and does not close properly"
            if "limit" in str(error):
                problem = f"a cell or an open quote runs past the limit of {MAX_CELL:,} characters"
            raise LineError(self.source.label, line, problem) from None

    def _record_by_record(
        self, layout: Layout, blocks: Iterable[str], line: int
    ) -> Generator[Batch, None, int]:
        """Read on until a record ends with its block. Returns the number of the next line."""
        end, records = line, []

        def lines() -> Iterator[str]:
            nonlocal end
            for block in blocks:
                end += _count_lines(block)
                yield from StringIO(block)

        for record in self.records(lines(), line):
            records.append(record)
            if record.end >= end:
                break
            if len(records) * len(layout.header) >= BATCH_CELLS:
                yield layout.batch(records)
                records.clear()
        yield layout.batch(records)
        return end

    def _split(self, block: str, width: int) -> list[pa.Array] | None:
        separator = self.dialect.separator
        quotes = '"' in block
        if separator == " " or (
            quotes and (f'{separator} "' in block or f"{separator}  " in block)
        ):
            return None  # Arrow would not see past the padding.
        data, names = block.encode(), list(map(str, range(width)))
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, block_size=_STRIDE),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    escape_char=self.dialect.escape or False,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if quotes and (len(table) != _count_lines(block) or "\n" in str(table[-1][-1])):
            return None
        return [column.combine_chunks() for column in table.columns]


def _count_lines(block: str) -> int:
    return block.count("\n") + (not block.endswith("\n"))
