"""How delimited text marks off its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from hedgerow.errors import InputError, quoted
from hedgerow_trainer.tables.sheet import MAX_CELL

_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_SNIFFED_LINES = 200
# A cell between semicolons or tabs that has a decimal comma, which would pass for a separator.
_DECIMAL_COMMA = re.compile(
    r"(?m)(?:^(?=.*[;\t])|(?<=[;\t]))[^;\t,\n]{0,20}\d,\d+[^;\t,\n]{0,4}(?=[;\t]|$)"
)

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))


@dataclass(frozen=True)
class Dialect:
    separator: str
    escape: str | None = None

    def records(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )


def given_dialect(separator: str) -> Dialect:
    character = _NAMED.get(separator, separator)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise InputError(
            f'--separator takes one character, "tab" or "space", not {quoted(separator)}'
        )
    return Dialect(character)


def sniffed_dialect(head: str) -> Dialect:
    """The dialect in which most of the first rows have one width. One column counts as commas."""
    lines = [line + "\n" for line in head.split("\n")[:_SNIFFED_LINES] if line.strip()]
    lines = [_DECIMAL_COMMA.sub("0", line) if "," in line else line for line in lines]
    escapes = (None, "\\") if '\\"' in head else (None,)
    dialects = (Dialect(separator, escape) for separator in ",;\t|" for escape in escapes)
    return max(dialects, key=lambda each: _fit(each, lines))


def _fit(dialect: Dialect, lines: list[str]) -> tuple[int, ...]:
    """The rows of the usual width, whether their quotes are sound, and that width."""
    widths, sound = Counter[int](), False
    with suppress(csv.Error):
        widths.update(len(row) for row in dialect.records(lines))
        sound = all(dialect.records(lines, strict=True))
    rows, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return (rows, sound, width) if width > 1 else ()
