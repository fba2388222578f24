"""Mistakes that a user can mend. Each message names the cause and is fit to show as it is."""

import json
from collections.abc import Sequence
from typing import Self

_LONGEST_QUOTE = 60


class HedgerowError(Exception):
    """The base of every error that is not a fault in Hedgerow itself."""


class InputError(HedgerowError, ValueError):
    """Rows, a table or an option that cannot be used. It may name the `row` and the `column`."""

    row: int | None = None
    column: str | None = None
    row_at: int | None = None  # where the row's number starts in the message

    @classmethod
    def in_row(cls, before: str, row: int, after: str, column: str | None = None) -> Self:
        error = cls(f"{before}{row}{after}")
        error.row, error.row_at, error.column = int(row), len(before), column
        return error

    def shifted(self, rows: int) -> Self:
        """This error, for a table in which so many rows come before those that raised it."""
        if self.row is None or self.row_at is None:
            return self
        before, rest = str(self)[: self.row_at], str(self)[self.row_at :]
        return self.in_row(before, self.row + rows, rest.removeprefix(str(self.row)), self.column)


class ModelFileError(HedgerowError, ValueError):
    """A model that is damaged, inconsistent or of a newer format."""


class ModelNotFoundError(HedgerowError, LookupError):
    """No such model or version."""


def quoted(value: object) -> str:
    """A user's value as it appears in a message: in quotes, short, and free of line breaks."""
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE] + "..."
    return json.dumps(text, ensure_ascii=not text.isprintable())


def all_quoted(values: Sequence[object]) -> str:
    """The first dozen values, each quoted."""
    return ", ".join(map(quoted, values[:12])) + ", ..." * (len(values) > 12)
