"""Columns that would mislead a model: identifiers, and features that give the target away."""

import re
from collections import defaultdict

import numpy as np

from hedgerow.arrays import Array
from hedgerow.rows import Column, Texts, Times

_ID_LIKE = re.compile(
    r"(?i:|#|id|idx|index|no\.?|nr\.?|(row|record|serial|s)[ ._]*(id|no\.?|names?|num|number)?"
    r"|unnamed: \d+|.*[ ._-]id|id[ ._-].*)|.*[a-z](Id|ID)"
)
_SAMPLE = 20_000  # rows in which to look for a leak
_ENOUGH = 30  # rows; in fewer, a perfect feature may be chance


def identifies_rows(column: Column, header: str | None) -> str | None:
    """Why a column only names its rows, if it does. `header` is None in a table that has none."""
    if isinstance(column, Texts):
        filled = np.count_nonzero(column.indices >= 0)
        unique = len(column.values) == filled and 2 * filled > len(column)
        return "text that differs in every row" if unique else None
    if isinstance(column, Times) or header is None or not _ID_LIKE.fullmatch(header.strip()):
        return None
    counts = (column % 1 == 0).all() and len(np.unique(column)) == len(column)
    return "a row counter" if counts else None


def gives_away(column: Column, target: Column) -> bool:
    """Whether a feature alone tells the target: by its categories, its ranges or its size."""
    rows = slice(None, None, len(target) // _SAMPLE + 1)
    x, y = _values(column[rows]), _values(target[rows])
    known = ~np.isnan(x) & ~np.isnan(y)
    if known.sum() < max(_ENOUGH, len(y) / 2):
        return False
    order = np.lexsort((y[known], x[known]))
    x, y = x[known][order], y[known][order]
    steps, changes = x[1:] != x[:-1], y[1:] != y[:-1]
    if not changes.any() or (changes & ~steps).any():
        return False
    if isinstance(column, Texts):
        return bool(steps.sum() < len(x) / 10)
    outcomes = len(np.unique(y))
    if outcomes < len(y) / 10:
        return bool(changes.sum() < outcomes)
    return not isinstance(target, Texts) and bool(
        (np.diff(y) >= 0).all() or (np.diff(y) <= 0).all()
    )


def near_twins(texts: Texts) -> list[str]:
    """The first values that differ only in letter case or a final point, if there are any."""
    groups = defaultdict(list)
    for word in texts.values:
        groups[word.casefold().rstrip(".")].append(word)
    return next((words for words in groups.values() if len(words) > 1), [])


def _values(column: Column) -> Array:
    if isinstance(column, Texts):
        return np.where(column.indices < 0, np.nan, column.indices)
    return column.seconds if isinstance(column, Times) else column
