"""A training file: which of its columns are features, and what kind each one is."""

import shlex
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature, Kind, Schema, Target
from hedgerow.rows import Column, Texts, Times
from hedgerow.rows.encoder import encode_column
from hedgerow.rows.tables import loosely
from hedgerow.values.categories import NULL_WORDS, with_vocabulary
from hedgerow_trainer.datasets.examples import Examples
from hedgerow_trainer.datasets.schemas import MAX_CATEGORIES, texts_in
from hedgerow_trainer.tables import screening
from hedgerow_trainer.tables.columns.formats import FormatSurvey
from hedgerow_trainer.tables.columns.kinds import read_feature, read_target
from hedgerow_trainer.tables.columns.reader import ColumnReader
from hedgerow_trainer.tables.files import open_source, sheet_of
from hedgerow_trainer.tables.options import AS_FOUND, ReadOptions
from hedgerow_trainer.tables.sheet import LineError, Sheet

Role = Literal["drop", "keep", "category", "number", "weight"]
_KINDS: dict[Role, Kind] = {"category": "category", "number": "number", "weight": "number"}


@dataclass(frozen=True)
class Roles:
    """What the user says of the columns, each by its name or its position from 1."""

    target: str
    columns: Mapping[str, Role] = field(default_factory=dict)
    carried: Mapping[str, Role] = field(default_factory=dict)  # from the model's last version
    task: str | None = None
    earlier: Schema | None = None  # of the model's last version, whose features keep their rules


@dataclass(frozen=True)
class TrainingTable:
    examples: Examples
    schema: Schema  # by which to read another file like this one; its classes are not yet sorted
    roles: dict[str, Role]  # that were applied, by the columns' own names
    notes: list[str]  # what the user should know of how the file was read


class _Read(NamedTuple):
    feature: Feature
    column: Column
    values: Array  # as the feature encodes the column


def read_training(path: str, roles: Roles, options: ReadOptions = AS_FOUND) -> TrainingTable:
    with open_source(path) as source, ThreadPoolExecutor(pa.cpu_count()) as pool:
        digest = pool.submit(source.sha256)
        sheet = sheet_of(source, options, [roles.target, *roles.columns])
        plan = _Plan(sheet, roles, options)
        columns = plan.read(pool)
        notes = plan.screen(columns)
        return plan.table(columns, digest.result(), notes)


class _Plan:
    def __init__(self, sheet: Sheet, roles: Roles, options: ReadOptions) -> None:
        self.sheet, self.task = sheet, roles.task
        self.target = sheet.find(roles.target)
        self.roles = {
            sheet.find(name): role
            for name, role in roles.carried.items()
            if name in sheet.names or role == "weight"
        } | {sheet.find(name): role for name, role in roles.columns.items()}
        self.weight = next((at for at, role in self.roles.items() if role == "weight"), None)
        if self.roles.get(self.target) in ("drop", "weight"):
            raise InputError(f"{quoted(roles.target)} is the target, and can have no other role")
        before = (
            {loosely(each.name): each for each in roles.earlier.features} if roles.earlier else {}
        )
        earlier = {
            at: before[key] for at, key in enumerate(map(loosely, sheet.names)) if key in before
        }
        self.kinds = {at: feature.kind for at, feature in earlier.items()}
        self.kinds |= {at: _KINDS[role] for at, role in self.roles.items() if role in _KINDS}
        self.kept = {*self.kinds, *self.roles}
        survey, blank = FormatSurvey(sheet), Feature("")
        self.readers = {
            at: ColumnReader(
                survey, at, options, Feature(name, format=earlier.get(at, blank).format)
            )
            for at, name in enumerate(sheet.names)
            if self.roles.get(at) != "drop"
        }

    def read(self, pool: ThreadPoolExecutor) -> dict[int, _Read]:
        """Every column that is not dropped. Of several faults, the first in the file is raised."""
        chunks: dict[int, list[pa.Array]] = {at: [] for at in self.readers}
        lines = []
        for batch in self.sheet.batches():
            lines.append(batch.lines)
            for at, cells in chunks.items():
                cells.append(batch.columns[at])
        if not lines:
            raise InputError(f"{self.sheet.label} has no rows")
        all_lines = np.concatenate(lines)
        jobs = {at: pool.submit(self._column, at, chunks.pop(at), all_lines) for at in self.readers}
        faults = (job.exception() for job in jobs.values())
        if placed := [fault for fault in faults if isinstance(fault, LineError)]:
            raise min(placed, key=lambda fault: fault.line)
        return {at: job.result() for at, job in jobs.items()}

    def screen(self, columns: dict[int, _Read]) -> list[str]:
        """Take out the columns that are no features, and say what the user should know."""
        notes = []
        for at in self._features(columns):
            if not self.sheet.header[at].strip() and np.isnan(columns[at].values).all():
                del columns[at]  # left by a separator at the end of each line
        for at in self._features(columns):
            header = self.sheet.header[at] if self.sheet.headed else None
            feature, _, values = columns[at]
            reason = at not in self.kept and screening.identifies_rows(feature, values, header)
            if reason and len(columns) - len({self.target, self.weight} - {None}) > 1:
                del columns[at]
                name = self.sheet.names[at]
                option = f"--keep {shlex.quote(name)}"
                notes.append(f"Left out {quoted(name)}: {reason}. To use it, pass {option}.")
        if not self._features(columns):
            raise self.sheet.absent("there is no column to learn from, besides the target")
        return notes + [note for at in columns for note in self._doubts(at, columns)]

    def table(self, columns: dict[int, _Read], sha256: str, notes: list[str]) -> TrainingTable:
        features = [columns[at] for at in self._features(columns)]
        (own, labels, _), layout = columns[self.target], (len(self.sheet.names), self.target)
        target = Target(own.name, own.vocabulary, own.missing, own.format)
        schema = Schema(tuple(f for f, *_ in features), target, () if self.sheet.headed else layout)
        weights = None if self.weight is None else columns[self.weight].column
        rows = {each.feature.name: each.column for each in features}
        roles = {self.sheet.names[at]: role for at, role in sorted(self.roles.items())}
        return TrainingTable(
            Examples(rows, labels, own.name, weights, schema, sha256), schema, roles, notes
        )

    def _column(self, at: int, chunks: list[pa.Array], lines: Array) -> _Read:
        cells, reader = pa.concat_arrays(chunks), self.readers[at]
        chunks.clear()
        if at != self.target:
            column = read_feature(reader, cells, lines, self.kinds.get(at))
        elif self.kinds.get(at) == "category":
            column = reader.words(cells)
        else:
            column = read_target(
                reader, cells, lines, "regression" if at in self.kinds else self.task
            )
        if not isinstance(column, Texts):
            feature = replace(
                reader.feature, kind="time" if isinstance(column, Times) else "number"
            )
            return _Read(feature, column, column.seconds if isinstance(column, Times) else column)
        # An empty text keeps classes such as NA and None apart.
        feature = with_vocabulary(reader.feature, texts_in(column) + [""] * (at == self.target))
        return _Read(feature, column, encode_column(column, feature))

    def _features(self, columns: dict[int, _Read]) -> list[int]:
        return [at for at in columns if at not in (self.target, self.weight)]

    def _doubts(self, at: int, columns: dict[int, _Read]) -> Iterator[str]:
        (feature, column, values), target = columns[at], columns[self.target]
        name, drop = quoted(feature.name), f"--drop {shlex.quote(feature.name)}"
        if (count := len(feature.vocabulary)) > MAX_CATEGORIES:
            raise InputError(
                f"{self.sheet.label}: column {name} has {count:,} "
                f"categories, past the limit of {MAX_CATEGORIES:,}. Group them, or pass {drop}."
            )
        if twins := " and ".join(map(quoted, screening.near_twins(feature.vocabulary)[:3])):
            yield f"{name} holds {twins}, which count as different values."
        if feature.fill and len(nulls := sorted(NULL_WORDS.intersection(texts_in(column)))) > 1:
            yield f"{name} holds {' and '.join(map(quoted, nulls))}, which count as one value."
        if at in (self.target, self.weight):
            return
        if at not in self.kept and screening.is_mostly_distinct(feature, values):
            yield f"{name} has {count:,} values, most of them rare. If it names rows, pass {drop}."
        rows = slice(None, None, len(values) // screening.SAMPLE + 1)
        if screening.gives_away(feature, values[rows], target.feature, target.values[rows]):
            advice = f"If it will not be known at prediction, pass {drop}."
            yield f"{name} gives the target away. {advice}"
