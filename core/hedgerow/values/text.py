"""Any value as text, and the ways in which a value is missing."""

from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np

TRUTHS = {"false": 0, "true": 1}
NO_TEXT = ("", "?")  # missing in any column
NULLS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})  # These could be words too.
BLANKS = NULLS | {
    *NO_TEXT,
    *("none", "nil", "nat", "n.a.", "missing", "-", "--", ".", "..", "\N{EN DASH}", "\N{EM DASH}"),
}  # missing among numbers or times, in any letter case


def is_missing(value: Any) -> bool:
    """True for None, NaN, and the NA and NaT of pandas and NumPy."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.generic | Decimal) and bool(value != value)


def as_text(value: Any) -> str:
    """The text by which a value is known as a category, so that 3, 3.0 and "3" are one."""
    if type(value) is str:
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | np.floating | Decimal):
        number = float(value)
        return str(int(number)) if number.is_integer() else repr(number)
    return str(value)


def normalised(text: str) -> str:
    """Text without its padding, and with one form of each accent and space."""
    return normalize("NFC", text.strip().strip("\0\ufeff").replace("\N{NO-BREAK SPACE}", " "))
