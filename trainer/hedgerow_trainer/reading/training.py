"""A training file: which of its columns are features, and what kind each one is."""

import shlex
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature, Kind, Schema, Target
from hedgerow.rows import Column, Texts, Times
from hedgerow_trainer.examples import Examples
from hedgerow_trainer.reading import screening
from hedgerow_trainer.reading.formats import open_source, sheet_of
from hedgerow_trainer.reading.meaning.choices import Arbiter
from hedgerow_trainer.reading.meaning.columns import ColumnReader
from hedgerow_trainer.reading.meaning.kinds import read_feature, read_target
from hedgerow_trainer.reading.options import AS_FOUND, Options
from hedgerow_trainer.reading.sheet import MAX_CATEGORIES, LineError, Sheet


@dataclass(frozen=True)
class Roles:
    """What the user says of the columns, each by its name or its position from 1."""

    target: str
    weight: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()  # although they look like identifiers
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    task: str | None = None
    earlier: Schema | None = None  # of the model's last version, whose features keep their kinds


@dataclass(frozen=True)
class TrainingTable:
    examples: Examples
    schema: Schema  # by which to read another file like this one; its classes are not yet sorted
    notes: list[str]  # what the user should know of how the file was read


def read_training(path: str, roles: Roles, options: Options = AS_FOUND) -> TrainingTable:
    with open_source(path) as source, ThreadPoolExecutor(pa.cpu_count()) as pool:
        digest = pool.submit(source.sha256)
        sheet = sheet_of(source, options, [roles.target, *roles.drop, *roles.keep, *roles.kinds])
        plan = _Plan(sheet, roles, options)
        columns = plan.read(pool)
        notes = plan.screen(columns)
        return plan.table(columns, digest.result(), notes)


class _Plan:
    def __init__(self, sheet: Sheet, roles: Roles, options: Options) -> None:
        self.sheet, self.task = sheet, roles.task
        self.target = sheet.find(roles.target)
        self.weight = None if roles.weight is None else sheet.find(roles.weight)
        dropped = set(map(sheet.find, roles.drop))
        if self.target in dropped or self.target == self.weight:
            raise InputError(f"{quoted(roles.target)} is the target, and can have no other role")
        earlier = {each.name: each for each in (roles.earlier.features if roles.earlier else ())}
        self.kinds = {
            at: earlier[name].kind for at, name in enumerate(sheet.names) if name in earlier
        }
        self.kinds |= {sheet.find(name): kind for name, kind in roles.kinds.items()}
        self.kept = {*self.kinds, *map(sheet.find, roles.keep)}
        if self.weight is not None:
            self.kinds[self.weight] = "number"
        arbiter = Arbiter(sheet)
        self.readers = {
            at: ColumnReader(arbiter, at, options)
            for at in range(len(sheet.names))
            if at not in dropped or at == self.weight
        }

    def read(self, pool: ThreadPoolExecutor) -> dict[int, Column]:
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

    def screen(self, columns: dict[int, Column]) -> list[str]:
        """Take out the columns that are no features, and say what the user should know."""
        notes = []
        for at in self._features(columns):
            if not self.sheet.header[at].strip() and _is_empty(columns[at]):
                del columns[at]  # left by a separator at the end of each line
        for at in self._features(columns):
            header = self.sheet.header[at] if self.sheet.headed else None
            reason = at not in self.kept and screening.identifies_rows(columns[at], header)
            if reason and len(columns) - len({self.target, self.weight} - {None}) > 1:
                del columns[at]
                name = self.sheet.names[at]
                option = f"--keep {shlex.quote(name)}"
                notes.append(f"Left out {quoted(name)}: {reason}. To use it, pass {option}.")
        if not self._features(columns):
            raise self.sheet.absent("there is no column to learn from, besides the target")
        return notes + [note for at in columns for note in self._doubts(at, columns)]

    def table(self, columns: dict[int, Column], sha256: str, notes: list[str]) -> TrainingTable:
        names, target = self.sheet.names, columns[self.target]
        place = {"columns": str(len(names)), "target": str(self.target + 1)}
        spellings = {
            names[at]: self.readers[at].spelling | ({} if self.sheet.headed else place)
            for at in columns
        }
        features = {names[at]: columns[at] for at in self._features(columns)}
        weights = None if self.weight is None else columns[self.weight]
        name = names[self.target]
        classes = tuple(target.values) if isinstance(target, Texts) else ()
        schema = Schema(
            tuple(_feature(each, column, spellings[each]) for each, column in features.items()),
            Target(name, classes, spellings[name]),
        )
        examples = Examples(features, target, name, weights, spellings, sha256)
        return TrainingTable(examples, schema, notes)

    def _column(self, at: int, chunks: list[pa.Array], lines: Array) -> Column:
        cells = pa.concat_arrays(chunks)
        chunks.clear()
        if at == self.target and at not in self.kinds:
            return read_target(self.readers[at], cells, lines, self.task)
        return read_feature(self.readers[at], cells, lines, self.kinds.get(at))

    def _features(self, columns: dict[int, Column]) -> list[int]:
        return [at for at in columns if at not in (self.target, self.weight)]

    def _doubts(self, at: int, columns: dict[int, Column]) -> list[str]:
        column, name, doubts = columns[at], self.sheet.names[at], []
        drop = f"--drop {shlex.quote(name)}"
        if isinstance(column, Texts):
            if len(column.values) > MAX_CATEGORIES:
                raise InputError(
                    f"{self.sheet.label}: column {quoted(name)} has {len(column.values):,} "
                    f"categories, past the limit of {MAX_CATEGORIES:,}. Group them, or pass {drop}."
                )
            if twins := screening.near_twins(column):
                spelt = " and ".join(map(quoted, twins[:3]))
                doubts.append(f"{quoted(name)} holds {spelt}, which count as different values.")
        if at not in (self.target, self.weight) and screening.gives_away(
            column, columns[self.target]
        ):
            doubts.append(
                f"{quoted(name)} gives the target away. "
                f"If it will not be known at prediction, pass {drop}."
            )
        return doubts


def _is_empty(column: Column) -> bool:
    return isinstance(column, Texts) and not column.values


def _feature(name: str, column: Column, spelling: Mapping[str, str]) -> Feature:
    if isinstance(column, Texts):
        return Feature(name, "category", tuple(column.values), spelling)
    return Feature(name, "time" if isinstance(column, Times) else "number", (), spelling)
