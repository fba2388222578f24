"""Mistakes that a user can mend. Each message names the cause and is fit to show as it is."""

import json
from collections.abc import Sequence

_LONGEST_QUOTE = 60


class HedgerowError(Exception):
    """The base of every error that is not a fault in Hedgerow itself."""


class InputError(HedgerowError, ValueError):
    """Rows, a table or an option that cannot be used."""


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
