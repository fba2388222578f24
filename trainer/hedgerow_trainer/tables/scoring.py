"""A file read by a model's schema, so that one row alone is read as it is among a million."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature, Schema
from hedgerow.rows import Column, Texts, Times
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
        for batch in _batches(sheet):
            carried = [(each.name, unpadded(each.text(batch.columns[each.at]))) for each in kept]
            yield RowBatch(_read(readers, batch), carried, batch.lines, sheet.unit, batch.skipped)


def read_rows(path: str | Source, schema: Schema, options: ReadOptions = AS_FOUND) -> Columns:
    """All of the file's rows."""
    return _joined([rows.features for rows in read_batches(path, schema, options)])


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
        parts, last = [], readers[-1]
        for batch in _batches(sheet):
            parts.append(_read(readers, batch))
            if words := target.vocabulary:
                parts[-1][target.name] = read_classes(
                    last, batch.columns[last.at], batch.lines, words
                )
    columns = _joined(parts)
    if not len(labels := columns.pop(target.name)):
        raise InputError(f"{sheet.label} has no rows")
    return Examples(columns, labels, target.name)


def _read(readers: Sequence[ColumnReader], batch: Batch) -> Columns:
    return {
        each.feature.name: _column(each, batch.columns[each.at], batch.lines) for each in readers
    }


def _column(reader: ColumnReader, cells: pa.Array, lines: Array) -> Column:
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


def _batches(sheet: Sheet) -> Iterator[Batch]:
    batches = sheet.batches()
    yield next(batches, Batch([pa.array([], pa.string())] * len(sheet.names), np.empty(0, int)))
    yield from batches


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: _join([part[name] for part in parts]) for name in parts[0]}


def _join(parts: Sequence[Column]) -> Column:
    if texts := [part for part in parts if isinstance(part, Texts)]:
        codes: dict[str, int] = {}
        recoded = [[*(codes.setdefault(w, len(codes)) for w in part.values), -1] for part in texts]
        indices = [
            np.array(new, np.int32)[part.indices] for new, part in zip(recoded, texts, strict=True)
        ]
        return Texts(list(codes), np.concatenate(indices))
    if times := [part.seconds for part in parts if isinstance(part, Times)]:
        return Times(np.concatenate(times))
    return np.concatenate([part for part in parts if isinstance(part, np.ndarray)])
