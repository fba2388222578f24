"""Columns that would mislead a model: identifiers, free text, and what gives the target away.

Each comes as its feature and its encoded values.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hedgerow.arrays import Array
from hedgerow.model import Feature

_ID_LIKE = re.compile(
    r"(?i:|#|id|idx|index|no\.?|nr\.?|(row|record|serial|s)[ ._]*(id|no\.?|names?|num|number)?"
    r"|unnamed: \d+|.*[ ._-](id|no\.?|nr\.?|key)|.*number|id[ ._-].*)|.*[a-z](Id|ID|No|Nr|Key)"
)
SAMPLE = 20_000  # rows in which to look for a leak
_ENOUGH = 30  # rows; in fewer, a perfect feature may be chance
_SENTENCE = 4  # spaces


def identifies_rows(feature: Feature, values: Array, header: str | None) -> str | None:
    """Why a column tells only of its own row. `header` is None in a table that has none."""
    if feature.kind == "category":
        words, filled = feature.vocabulary, np.count_nonzero(values >= 0)
        if len(words) == filled and 2 * filled > len(values):
            return "text that differs in every row"
        prose = is_mostly_distinct(feature, values) and "".join(words).count(
            " "
        ) >= _SENTENCE * len(words)
        return "free text" if prose else None
    if feature.kind == "time" or header is None or not _ID_LIKE.fullmatch(header.strip()):
        return None
    counts = (values % 1 == 0).all() and len(np.unique(values)) == len(values)
    return "a number that differs in every row" if counts else None


def is_mostly_distinct(feature: Feature, values: Array) -> bool:
    count = len(feature.vocabulary)
    return count >= _ENOUGH and 2 * count > int(np.count_nonzero(values >= 0))


def gives_away(feature: Feature, x: Array, target: Feature, y: Array) -> bool:
    """Whether a feature alone tells the target: by its categories, its ranges or its size."""
    known = ~np.isnan(x) & ~np.isnan(y)
    if known.sum() < max(_ENOUGH, len(y) / 2):
        return False
    order = np.lexsort((y[known], x[known]))
    x, y = x[known][order], y[known][order]
    steps, changes = x[1:] != x[:-1], y[1:] != y[:-1]
    if not changes.any() or (changes & ~steps).any():
        return False
    if feature.kind == "category":
        return bool(steps.sum() < len(x) / 10)
    outcomes = len(np.unique(y))
    if outcomes < len(y) / 10:
        return bool(changes.sum() < outcomes)
    return target.kind != "category" and bool((np.diff(y) >= 0).all() or (np.diff(y) <= 0).all())


def near_twins(words: Sequence[str]) -> list[str]:
    """The first words that differ only in letter case or a final point, if there are any."""
    groups = defaultdict(list)
    for word in words:
        groups[word.casefold().rstrip(".")].append(word)
    return next((group for group in groups.values() if len(group) > 1), [])
