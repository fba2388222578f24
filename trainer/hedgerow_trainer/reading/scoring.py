"""A file read by a model's schema, so that one row alone is read as it is among a million."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature, Schema
from hedgerow.rows import Column, Texts, Times
from hedgerow.rows.tables import find_columns
from hedgerow_trainer.examples import Examples
from hedgerow_trainer.reading.formats import Source, open_sheet
from hedgerow_trainer.reading.meaning.cells import unpadded
from hedgerow_trainer.reading.meaning.choices import Arbiter
from hedgerow_trainer.reading.meaning.columns import ColumnReader, spellings_of
from hedgerow_trainer.reading.meaning.kinds import missing_option, refuse_nulls
from hedgerow_trainer.reading.options import AS_FOUND, Options
from hedgerow_trainer.reading.sheet import Batch, Sheet, name_at, tidy

Columns = dict[str, Column]


@dataclass(frozen=True)
class Rows:
    features: Columns
    carried: Sequence[tuple[str, pa.Array]]  # other columns, as text
    lines: Array
    unit: str  # what `lines` counts

    def pieces(self, size: int) -> Iterator["Rows"]:
        for start in range(0, max(len(self.lines), 1), size):
            rows = slice(start, start + size)
            features = {name: column[rows] for name, column in self.features.items()}
            carried = [(name, column[rows]) for name, column in self.carried]
            yield Rows(features, carried, self.lines[rows], self.unit)

    def cite(self, feature: str, row: int) -> str:
        """A category, and where it stands in the file."""
        column = self.features[feature]
        assert isinstance(column, Texts)
        return f"{quoted(column.values[column.indices[row]])} on {self.unit} {self.lines[row]}"


def read_batches(
    path: str | Source,
    features: Sequence[Feature],
    options: Options = AS_FOUND,
    carry: Sequence[str] = (),
) -> Iterator[Rows]:
    """The file's rows in order, a bounded number at a time. A file with none gives one batch."""
    with open_sheet(path, options, [*(each.name for each in features), *carry]) as sheet:
        readers = _readers(sheet, features, options)
        carriers = [ColumnReader(Arbiter(sheet), sheet.find(name), options) for name in carry]
        for batch in _batches(sheet):
            carried = [
                (each.name, unpadded(each.text(batch.columns[each.at]))) for each in carriers
            ]
            columns = {each.feature.name: each(batch) for each in readers}
            yield Rows(columns, carried, batch.lines, sheet.unit)


def read_rows(
    path: str | Source, features: Sequence[Feature], options: Options = AS_FOUND
) -> Columns:
    """All of the file's rows."""
    return _joined([rows.features for rows in read_batches(path, features, options)])


def read_row(
    path: str, features: Sequence[Feature], row: int, options: Options = AS_FOUND
) -> Columns:
    """One row, counted from 1. A fault in another row's cells does not matter."""
    with open_sheet(path, options, [each.name for each in features]) as sheet:
        readers, seen = _readers(sheet, features, options), 0
        for batch in sheet.batches():
            if 0 <= (at := row - 1 - seen) < len(batch):
                alone = batch.take(np.array([at]))
                return {each.feature.name: each(alone) for each in readers}
            seen += len(batch)
        raise InputError(f"{sheet.label} has no row {row}: its {seen:,} rows count from 1")


def read_examples(path: str, schema: Schema, options: Options = AS_FOUND) -> Examples:
    """All of the file's rows, with their targets."""
    target = schema.target
    words = tuple(str(each) for each in target.classes if isinstance(each, str | bool))
    answer = Feature(target.name, "category" if words else "number", words, target.spelling)
    with open_sheet(path, options, [*schema.names, target.name]) as sheet:
        readers, parts = _readers(sheet, [*schema.features, answer], options), []
        for batch in _batches(sheet):
            parts.append({each.feature.name: each(batch) for each in readers})
            if isinstance(found := parts[-1][target.name], Texts):
                reader = readers[-1].reader
                refuse_nulls(reader, batch.columns[reader.at], batch.lines, found, words)
    columns = _joined(parts)
    if not len(labels := columns.pop(target.name)):
        raise InputError(f"{sheet.label} has no rows")
    return Examples(columns, labels, target.name)


class _FeatureReader:
    def __init__(self, feature: Feature, reader: ColumnReader) -> None:
        self.feature, self.reader = feature, reader
        self._vocabulary = spellings_of(feature.vocabulary)

    def __call__(self, batch: Batch) -> Column:
        cells, kind = batch.columns[self.reader.at], self.feature.kind
        if kind == "category":
            return self.reader.texts(cells, self._vocabulary)
        values, strays = (self.reader.times if kind == "time" else self.reader.numbers)(cells)
        for row in strays[:1]:
            option = missing_option(str(cells[row].as_py()).strip())
            wanted = "a date, such as 2024-01-31" if kind == "time" else "a number"
            rest = f"but the model takes {wanted}. Fix the cell, or pass {option}."
            raise self.reader.stray(cells, batch.lines, row, rest)
        return Times(values) if kind == "time" else values


def _readers(sheet: Sheet, features: Sequence[Feature], options: Options) -> list[_FeatureReader]:
    placed = list(zip(features, _positions(sheet, features), strict=True))
    known = {choice for each in features for choice in each.spelling.values()}
    arbiter = Arbiter(sheet, known, tuple(at for each, at in placed if each.kind == "number"))
    return [
        _FeatureReader(each, ColumnReader(arbiter, at, options, each.spelling))
        for each, at in placed
    ]


def _positions(sheet: Sheet, features: Sequence[Feature]) -> Sequence[int]:
    """Where each feature stands: by name or, with no header, as it stood in the training file."""
    names, width, trained = list(sheet.names), len(sheet.names), features[0].spelling
    if not sheet.headed:
        if trained.get("columns") == str(width + 1):
            lacking = trained.get("target")
            names = [name_at(at) for at in range(width + 1) if str(at + 1) != lacking]
        elif trained.get("columns") != str(width):
            if width == len(features):
                return range(width)
            raise sheet.absent(f"it has {width} columns, where {len(features)} are needed")
    try:
        return find_columns(
            [tidy(each.name) if each.name not in names else each.name for each in features], names
        )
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
