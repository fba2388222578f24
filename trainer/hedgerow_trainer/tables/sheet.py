"""A table in any format, before its cells have a meaning."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Array
from hedgerow.errors import InputError
from hedgerow.rows.tables import find_column
from hedgerow.values.text import normalised

MAX_COLUMNS = 50_000
MAX_CELL = 1_000_000  # characters

BATCH_CELLS = 500_000


@dataclass(frozen=True)
class Batch:
    """Some rows. A column holds text, unless its format gives it a type."""

    columns: Sequence[pa.Array]
    lines: Array  # where each row stands in the file, from 1
    skipped: Sequence[int] = ()  # the lines of the empty rows that were left out before its last

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Array) -> "Batch":
        return Batch([column.take(rows) for column in self.columns], self.lines[rows])


@dataclass(frozen=True)
class Sheet:
    label: str  # the file, as messages name it
    header: Sequence[str]  # a blank for each column that has no name
    batches: Callable[[], Iterator[Batch]]  # from the first row, each time that it is called
    unit: str = "line"
    separator: str = ""  # in delimited text
    typed: Container[int] = ()  # the columns whose numbers were stored as numbers, not as text
    commas: bool = True  # whether any cell may have a decimal comma

    def __post_init__(self) -> None:
        check_width(self.label, len(self.header))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A name of its own for each column: a blank is its position, and a repeat is numbered."""
        given = [normalised(name) or name_at(at) for at, name in enumerate(self.header)]
        taken, uses, names = set(given), Counter[str](), []
        for name in given:
            uses[name] += 1
            while uses[name] > 1 and f"{name}_{uses[name]}" in taken:
                uses[name] += 1
            names.append(name if uses[name] == 1 else f"{name}_{uses[name]}")
        return tuple(names)

    @cached_property
    def first(self) -> Batch:
        """The first rows, of a sheet that has some."""
        return next(self.batches())

    def whole(self, wanted: Collection[int]) -> tuple[dict[int, pa.ChunkedArray], Array]:
        """All the cells of some columns, and each row's line."""
        parts = [(each.lines, *(each.columns[at] for at in wanted)) for each in self.batches()]
        if not parts:
            raise InputError(f"{self.label} has no rows")
        lines, *columns = zip(*parts, strict=True)
        return dict(zip(wanted, map(pa.chunked_array, columns), strict=True)), np.concatenate(lines)

    @property
    def headed(self) -> bool:
        return any(self.header)

    def find(self, name: str) -> int:
        """The column that a user means, by its name or else by its position from 1."""
        name = normalised(name)
        if name not in self.names and re.fullmatch("[1-9][0-9]{0,8}", name):
            if int(name) > len(self.names):
                raise self.absent(f"there is no column {name}, only {len(self.names)}")
            return int(name) - 1
        try:
            return find_column(name, self.names)
        except InputError as error:
            raise self.absent(str(error)) from None

    def absent(self, problem: str) -> InputError:
        """The error for a column that cannot be found, with the likeliest reason."""
        if self.separator and len(self.names) == 1:
            problem += ". If its cells are separated by spaces, pass --separator space"
        elif not self.headed:
            problem += ". No header was found; if the first row is one, pass --header yes"
        return InputError(f"{self.label}: {problem}")

    def error(self, line: int, problem: str) -> "LineError":
        return LineError(self.label, line, problem, self.unit)


class LineError(InputError):
    """A fault at a known place in a file."""

    def __init__(self, label: str, line: int, problem: str, unit: str = "line") -> None:
        super().__init__(f"{label}, {unit} {line}: {problem}")
        self.line = line


def check_width(label: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{label} has {width:,} columns, past the limit of {MAX_COLUMNS:,}")


def name_at(position: int) -> str:
    return f"column_{position + 1}"
