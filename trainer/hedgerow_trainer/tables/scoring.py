"""A file read by a model's schema, so that one row alone is read as it is among a million."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature, Schema
from hedgerow.rows import Column, Times
from hedgerow.rows.columns import cell_at
from hedgerow.rows.encoder import advice
from hedgerow.rows.tables import find_columns
from hedgerow.values.readers import reader_for
from hedgerow_trainer.datasets.examples import Examples
from hedgerow_trainer.datasets.notations import DATES, NUMBERS
from hedgerow_trainer.tables.columns.cells import unpadded
from hedgerow_trainer.tables.columns.formats import FormatSurvey
from hedgerow_trainer.tables.columns.kinds import missing_option, read_classes
from hedgerow_trainer.tables.columns.reader import ColumnReader
from hedgerow_trainer.tables.files import Source, open_sheet
from hedgerow_trainer.tables.options import AS_FOUND, ReadOptions
from hedgerow_trainer.tables.sheet import Batch, Sheet, name_at

Columns = dict[str, Column]
_Classes = dict[str, tuple[str, ...]]  # of the target, by its name


@dataclass(frozen=True)
class RowBatch:
    features: Columns
    carried: Sequence[tuple[str, pa.Array]]  # other columns, as text
    lines: Array
    unit: str  # what `lines` counts
    skipped: Sequence[int] = ()  # the empty rows among these

    def pieces(self, size: int) -> Iterator["RowBatch"]:
        for start in range(0, max(len(self.lines), 1), size):
            rows = slice(start, start + size)
            features = {name: column[rows] for name, column in self.features.items()}
            carried = [(name, column[rows]) for name, column in self.carried]
            yield RowBatch(features, carried, self.lines[rows], self.unit)

    def cite(self, feature: str, row: int) -> str:
        """A category, and where it stands in the file."""
        return f"{quoted(cell_at(self.features[feature], row))} on {self.unit} {self.lines[row]}"


def read_batches(
    path: str | Source, schema: Schema, options: ReadOptions = AS_FOUND, carry: Sequence[str] = ()
) -> Iterator[RowBatch]:
    """The file's rows in order, a bounded number at a time. A file with none gives one batch."""
    with open_sheet(path, options, [*schema.names, *carry]) as sheet:
        readers, survey = _readers(sheet, schema, options), FormatSurvey(sheet)
        kept = [ColumnReader(survey, sheet.find(name), options, Feature(name)) for name in carry]
        batches, none = sheet.batches(), [pa.array([], pa.string())] * len(sheet.names)
        for batch in chain([next(batches, Batch(none, np.empty(0, int)))], batches):
            carried = [(each.name, unpadded(each.text(batch.columns[each.at]))) for each in kept]
            yield RowBatch(_read(readers, batch), carried, batch.lines, sheet.unit, batch.skipped)


def read_rows(path: str | Source, schema: Schema, options: ReadOptions = AS_FOUND) -> Columns:
    """All of the file's rows."""
    with open_sheet(path, options, schema.names) as sheet:
        return _read_whole(sheet, _readers(sheet, schema, options), {})


def read_row(path: str, schema: Schema, row: int, options: ReadOptions = AS_FOUND) -> Columns:
    """One row, counted from 1. A fault in another row's cells does not matter."""
    with open_sheet(path, options, schema.names) as sheet:
        readers, seen = _readers(sheet, schema, options), 0
        for batch in sheet.batches():
            if 0 <= (at := row - 1 - seen) < len(batch):
                return _read(readers, batch.take(np.array([at])))
            seen += len(batch)
        raise InputError(f"{sheet.label} has no row {row}: its {seen:,} rows count from 1")


def read_examples(path: str, schema: Schema, options: ReadOptions = AS_FOUND) -> Examples:
    """All of the file's rows, with their targets."""
    target = schema.target.as_feature()
    with open_sheet(path, options, [*schema.names, target.name]) as sheet:
        readers = _readers(sheet, replace(schema, features=(*schema.features, target)), options)
        columns = _read_whole(sheet, readers, {target.name: target.vocabulary})
    return Examples(columns, columns.pop(target.name), target.name)


def _read_whole(sheet: Sheet, readers: list[ColumnReader], classes: _Classes) -> Columns:
    cells, lines = sheet.whole([each.at for each in readers])
    return {
        each.feature.name: _column(each, cells.pop(each.at).combine_chunks(), lines, classes)
        for each in readers
    }


def _read(readers: Sequence[ColumnReader], batch: Batch) -> Columns:
    return {r.feature.name: _column(r, batch.columns[r.at], batch.lines, {}) for r in readers}


def _column(reader: ColumnReader, cells: pa.Array, lines: Array, classes: _Classes) -> Column:
    if words := classes.get(reader.feature.name):
        return read_classes(reader, cells, lines, words)
    if (kind := reader.feature.kind) == "category":
        return reader.unmarked(reader.texts(cells))
    values = reader.values(cells, DATES if kind == "time" else NUMBERS)
    for row in np.flatnonzero(np.isinf(values))[:1]:
        cell = str(cells[row].as_py()).strip()
        wanted = "a date, such as 2024-01-31" if kind == "time" else "a number"
        wanted += advice(reader_for(reader.feature, strict=True), cell)
        rest = f"but the model takes {wanted}. Fix the cell, or pass {missing_option(cell)}."
        raise reader.stray(cells, lines, row, rest)
    return Times(values) if kind == "time" else values


def _readers(sheet: Sheet, schema: Schema, options: ReadOptions) -> list[ColumnReader]:
    placed = list(zip(_positions(sheet, schema), schema.features, strict=True))
    known = {choice for _, each in placed for choice in (each.format.decimal, each.format.dates)}
    survey = FormatSurvey(sheet, known, tuple(at for at, each in placed if each.kind == "number"))
    return [ColumnReader(survey, at, options, feature) for at, feature in placed]


def _positions(sheet: Sheet, schema: Schema) -> Sequence[int]:
    """Where each feature stands: by name or, with no header, as it stood in the training file."""
    names, width, needed = list(sheet.names), len(sheet.names), len(schema.features)
    trained, target = schema.layout or (-1, -1)
    if not sheet.headed and trained == width + 1:
        names = [name_at(at) for at in range(trained) if at != target]
    elif not sheet.headed and trained != width:
        if width == needed:
            return range(width)
        raise sheet.absent(f"it has {width} columns, where {needed} are needed")
    try:
        return find_columns(schema.names, names)
    except InputError as error:
        raise sheet.absent(str(error)) from None
