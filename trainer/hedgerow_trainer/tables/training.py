"""A training file: which of its columns are features, and what kind each one is."""

import shlex
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature, Format, Kind, Schema, Target
from hedgerow.rows import Texts
from hedgerow.rows.encoder import encode_column
from hedgerow.rows.tables import loosely
from hedgerow.values.categories import with_vocabulary
from hedgerow_trainer.datasets.examples import Examples
from hedgerow_trainer.datasets.schemas import kind_of, texts_in
from hedgerow_trainer.tables.columns.formats import FormatSurvey
from hedgerow_trainer.tables.columns.kinds import read_feature, read_target
from hedgerow_trainer.tables.columns.reader import ColumnReader
from hedgerow_trainer.tables.files import open_source, sheet_of
from hedgerow_trainer.tables.options import AS_FOUND, ReadOptions
from hedgerow_trainer.tables.screening import Screened
from hedgerow_trainer.tables.sheet import LineError, Sheet

Role = Literal["drop", "keep", "category", "number", "weight"]
_KINDS: dict[Role | None, Kind] = {"category": "category", "number": "number", "weight": "number"}
_RARE = 500  # One row in so many may be cut short, and is then left out.


@dataclass(frozen=True)
class Roles:
    """What the user says of the columns, each by its name or its position from 1."""

    target: str
    columns: Mapping[str, Role] = field(default_factory=dict)
    carried: Mapping[str, Role] = field(default_factory=dict)  # from the model's last version
    task: str | None = None
    earlier: Schema | None = None  # of the model's last version, whose features keep their rules


class TrainingTable(NamedTuple):
    examples: Examples
    schema: Schema  # by which to read another file like this one; its classes are not yet sorted
    roles: dict[str, Role]  # that were applied, by the columns' own names
    notes: list[str]  # what the user should know of how the file was read


def read_training(path: str, roles: Roles, options: ReadOptions = AS_FOUND) -> TrainingTable:
    cut: dict[int, InputError] = {}
    with open_source(path) as source, ThreadPoolExecutor(pa.cpu_count()) as pool:
        digest = pool.submit(source.sha256)
        sheet = sheet_of(replace(source, cut_short=cut), options, [roles.target, *roles.columns])
        plan = _Plan(sheet, roles, options)
        cells, lines = sheet.whole(plan.readers)
        if _RARE * len(cut) > len(lines):
            raise cut[min(cut)]
        jobs = {at: pool.submit(plan.read, at, cells, lines) for at in plan.readers}
        if faults := [e for job in jobs.values() if isinstance(e := job.exception(), LineError)]:
            raise min(faults, key=lambda fault: fault.line)
        table = plan.table({at: job.result() for at, job in jobs.items()}, digest.result())
    if cut:
        rows = f"{len(cut):,} row{'s' * (len(cut) > 1)}"
        table.notes.insert(0, f"Left out {rows} with too few cells, first on line {min(cut)}.")
    return table


class _Plan:
    def __init__(self, sheet: Sheet, roles: Roles, options: ReadOptions) -> None:
        self.sheet, self.task, self.target = sheet, roles.task, sheet.find(roles.target)
        carried = {k: v for k, v in roles.carried.items() if k in sheet.names or v == "weight"}
        self.roles = {sheet.find(name): role for name, role in {**carried, **roles.columns}.items()}
        self.weight = next((at for at, role in self.roles.items() if role == "weight"), -1)
        if self.roles.get(self.target) in ("drop", "weight"):
            raise InputError(f"{quoted(roles.target)} is the target, and can have no other role")
        before = roles.earlier.features if roles.earlier else ()
        earlier = {key(each.name): each for key in (loosely, str) for each in before}
        self.kinds, self.readers, survey = {}, {}, FormatSurvey(sheet)
        for at, name in enumerate(sheet.names):
            known, role = earlier.get(name) or earlier.get(loosely(name)), self.roles.get(at)
            if role != "drop":
                self.kinds[at] = _KINDS.get(role, known.kind if known else None)
                rules = Feature(name, format=known.format if known else Format())
                self.readers[at] = ColumnReader(survey, at, options, rules)

    def read(self, at: int, columns: dict[int, pa.ChunkedArray], lines: Array) -> Screened:
        cells, reader, kind = columns.pop(at).combine_chunks(), self.readers[at], self.kinds[at]
        if at != self.target or kind == "number":
            column = read_feature(reader, cells, lines, kind)
        else:
            column = reader.words(cells) if kind else read_target(reader, cells, lines, self.task)
        feature = replace(reader.feature, kind=kind_of(column))
        if isinstance(column, Texts):  # An empty text keeps classes such as NA and None apart.
            feature = with_vocabulary(feature, texts_in(column) + [""] * (at == self.target))
        return Screened(feature, column, encode_column(column, feature))

    def table(self, columns: dict[int, Screened], sha256: str) -> TrainingTable:
        sheet, label = self.sheet, columns.pop(self.target)
        weights = columns.pop(self.weight).column if self.weight >= 0 else None
        notes = self._leave_out(columns)
        for at, each in {**columns, self.target: label}.items():
            chosen = bool(self.kinds[at] or self.roles.get(at))
            notes += each.doubts(None if each is label else label, chosen)
        own, layout = label.feature, () if sheet.headed else (len(sheet.names), self.target)
        target = Target(own.name, own.vocabulary, own.missing, own.format)
        schema = Schema(tuple(each.feature for each in columns.values()), target, layout)
        rows = {each.feature.name: each.column for each in columns.values()}
        examples = Examples(rows, label.column, own.name, weights, schema, sha256)
        roles = {sheet.names[at]: role for at, role in sorted(self.roles.items())}
        return TrainingTable(examples, schema, roles, notes)

    def _leave_out(self, columns: dict[int, Screened]) -> list[str]:
        """Take out the columns that are no features, and say which."""
        sheet, notes = self.sheet, []
        for at in list(columns):
            if not sheet.header[at].strip() and np.isnan(columns[at].values).all():
                del columns[at]  # left by a separator at the end of each line
        for at in [at for at in columns if not (self.kinds[at] or self.roles.get(at))]:
            reason = columns[at].identifies_rows(sheet.header[at] if sheet.headed else None)
            if reason and len(columns) > 1:
                name = columns.pop(at).feature.name
                option = f"--keep {shlex.quote(name)}"
                notes.append(f"Left out {quoted(name)}: {reason}. To use it, pass {option}.")
        if not columns:
            raise sheet.absent("there is no column to learn from, besides the target")
        return notes
