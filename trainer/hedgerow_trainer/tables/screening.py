"""Columns that would mislead a model: identifiers, free text, and what gives the target away."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array
from hedgerow.errors import quoted
from hedgerow.model import Feature
from hedgerow.rows import Column
from hedgerow.values.categories import NULL_WORDS
from hedgerow_trainer.datasets.schemas import texts_in

_ID_LIKE = re.compile(
    r"(?i:|#|id|idx|index|no\.?|nr\.?|(row|record|serial|s)[ ._]*(id|no\.?|names?|num|number)?"
    r"|unnamed: \d+|.*[ ._-](id|no\.?|nr\.?|key)|.*number|id[ ._-].*)|.*[a-z](Id|ID|No|Nr|Key)"
)
_SAMPLE = 20_000  # rows in which to look for a leak
_ENOUGH = 30  # rows; in fewer, a perfect feature may be chance
_SENTENCE = 4  # spaces


class Screened(NamedTuple):
    feature: Feature
    column: Column
    values: Array  # as the feature encodes the column

    def identifies_rows(self, header: str | None) -> str | None:
        """Why it tells only of its own row. `header` is None in a table that has none."""
        words, values = self.feature.vocabulary, self.values
        if words and len(words) == np.count_nonzero(values >= 0) > len(values) / 2:
            return "text that differs in every row"
        if self._seldom_repeats() and "".join(words).count(" ") >= _SENTENCE * len(words):
            return "free text"
        if (
            self.feature.kind != "number"
            or header is None
            or not _ID_LIKE.fullmatch(header.strip())
        ):
            return None
        counts = (values % 1 == 0).all() and len(np.unique(values)) == len(values)
        return "a number that differs in every row" if counts else None

    def doubts(self, target: "Screened | None", chosen: bool) -> Iterator[str]:
        """What the user should know of it. One that was `chosen` is known to be wanted."""
        name, drop = quoted(self.feature.name), f"pass --drop {shlex.quote(self.feature.name)}"
        words, alike = self.feature.vocabulary, defaultdict(list)
        for word in words:
            alike[word.casefold().rstrip(".")].append(word)
        if twins := next((group for group in alike.values() if len(group) > 1), None):
            yield f"{name} holds {_both(twins)}, which count as different values."
        if self.feature.fill and len(nulls := sorted(NULL_WORDS & {*texts_in(self.column)})) > 1:
            yield f"{name} holds {_both(nulls)}, which count as one value."
        if target and not chosen and self._seldom_repeats():
            yield f"{name} has {len(words):,} values, most of them rare. If it names rows, {drop}."
        if target and self._gives_away(target):
            yield f"{name} gives the target away. If it will not be known at prediction, {drop}."

    def _seldom_repeats(self) -> bool:
        count = len(self.feature.vocabulary)
        return count >= _ENOUGH and 2 * count > int(np.count_nonzero(self.values >= 0))

    def _gives_away(self, target: "Screened") -> bool:
        """Whether it alone tells the target: by its categories, its ranges or its size."""
        x, y = (each.values[:: len(self.values) // _SAMPLE + 1] for each in (self, target))
        known = ~np.isnan(x) & ~np.isnan(y)
        if known.sum() < max(_ENOUGH, len(y) / 2):
            return False
        order = np.lexsort((y[known], x[known]))
        x, y = x[known][order], y[known][order]
        steps, changes = x[1:] != x[:-1], y[1:] != y[:-1]
        if not changes.any() or (changes & ~steps).any():
            return False
        if self.feature.vocabulary:
            return bool(steps.sum() < len(x) / 10)
        if (outcomes := len(np.unique(y))) < len(y) / 10:
            return bool(changes.sum() < outcomes)
        return not target.feature.vocabulary and abs(np.sign(np.diff(y)).sum()) == changes.sum()


def _both(words: list[str]) -> str:
    return " and ".join(map(quoted, words[:3]))
