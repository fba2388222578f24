"""What a model answers, whether it ran in this process or on a server.

In the shapes below K counts classes, L learners and F features. S counts scores: K if there are
more than two classes, else 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.model import Label


class Unseen(NamedTuple):
    """Rows whose category in one feature never appeared in training."""

    feature: str
    rows: Array

    def __str__(self) -> str:
        count = f"{len(self.rows):,} rows have" if len(self.rows) > 1 else "1 row has"
        return f'{count} a category of "{self.feature}" that was never seen in training'


@dataclass(slots=True, eq=False)
class Breakdown:
    """By learner: `scores == bias + contributions.sum(axis=1)`, plus any `remainder`.

    With `top=k` the learner axis has length k, and `indices` says which learner each entry is.
    """

    learners: tuple[str, ...]
    votes: Array  # rows x L: a class's index (int16; -1 if it was not asked), or a number
    weights: Floats | None  # rows x L
    contributions: Floats  # rows x L x S
    bias: Floats  # S
    members: dict[str, Prediction] = field(default_factory=dict)
    indices: Ints | None = None  # rows x k
    remainder: Floats | None = None  # rows x S
    rules: Array | None = None  # rows x L, text: the path that a tree took, "" for other learners


@dataclass(slots=True, eq=False)
class Attributions:
    """By feature: `scores == baseline + values.sum(axis=1)`."""

    features: tuple[str, ...]
    values: Floats  # rows x F x S
    baseline: Floats  # S


@dataclass(slots=True, eq=False)
class Prediction:
    """The answers for a batch of rows."""

    labels: Array  # rows: the class, or the number
    scores: Floats  # rows x S
    classes: Array | None = None  # K
    probabilities: Floats | None = None  # rows x K
    label_indices: Ints | None = None  # rows: where each label stands in `classes`
    model: str = ""
    version: int = 0
    fingerprint: str = ""
    warnings: tuple[Unseen, ...] = ()
    breakdown: Breakdown | None = None
    attributions: Attributions | None = None
    rows: Array | None = None  # for a member: which of its parent's rows it answered, ascending

    def __len__(self) -> int:
        return len(self.scores)


def class_array(classes: Sequence[Label]) -> Array:
    """Classes as predictions hold them: text as Python strings, the rest in NumPy's own types."""
    return np.array(classes, dtype=object if isinstance(classes[0], str) else None)
