"""What a model reads and what it answers.

Learners never see a caller's values. They read an *encoded matrix*: rows x features, float64, in
which a time is seconds since 1970 (UTC), a category is its index in the vocabulary or `UNSEEN`,
and a missing value is NaN.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["number", "time", "category"]
Label = bool | int | float | str

UNSEEN = -1


@dataclass(frozen=True)
class Feature:
    """One input column. `spelling` is how the training file wrote it, such as its decimal mark."""

    name: str
    kind: Kind = "number"
    vocabulary: tuple[str, ...] = ()
    spelling: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    """What is predicted: one of `classes`, which are sorted, or a number if there are none."""

    name: str = "target"
    classes: tuple[Label, ...] = ()
    spelling: Mapping[str, str] = field(default_factory=dict)

    @property
    def width(self) -> int:
        """Scores in a row: one for a number or for two classes, else one for each class."""
        return len(self.classes) if len(self.classes) > 2 else 1


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    target: Target

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)
