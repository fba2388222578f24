"""How delimited text marks off its cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from hedgerow.errors import InputError, quoted
from hedgerow_trainer.reading.sheet import MAX_CELL

_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_SNIFF = """
    SELECT Delimiter, Escape, len(Columns)
    FROM sniff_csv(?, all_varchar = true, quote = '"', comment = '', ignore_errors = ?)
"""
_SNIFFED_LINES = 200
# A cell between semicolons or tabs that has a decimal comma, which DuckDB takes for a separator.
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


def sniffed_dialect(head: str, scratch: Path) -> Dialect:
    """What DuckDB finds in the first lines. A table of one column counts as comma-separated."""
    lines = [line for line in head.split("\n")[:_SNIFFED_LINES] if line.strip()]
    sample = scratch / "sample.csv"
    sample.write_text(_DECIMAL_COMMA.sub("0", "\n".join([*lines, ""])), "utf-8")
    with duckdb.connect() as database:
        # Strictly it sees past a title, and leniently past a broken row.
        for lenient in (False, True):
            with suppress(duckdb.Error):
                [found] = database.execute(_SNIFF, [str(sample), lenient]).fetchall()
                separator, escape, width = found
                if width > 1:
                    return Dialect(separator, escape if escape == "\\" else None)
    return Dialect(",")
