"""What a model reads and what it answers. `hedgerow.values` applies the rules that it holds.

Learners never see a caller's values. They read an *encoded matrix*: rows x features, float64, in
which a time is seconds since 1970 (UTC), a category is its index in the vocabulary or `UNSEEN`,
and a missing value is NaN.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Kind = Literal["number", "time", "category"]
Label = bool | int | float | str

UNSEEN = -1


@dataclass(frozen=True)
class Format:
    """How the training file wrote a column. None leaves a choice open."""

    decimal: Literal["point", "comma"] | None = None
    thousands: bool = False  # Beside its decimal commas, points marked thousands.
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    century: int = 1930  # the earliest year that two digits can mean, as in spreadsheets


@dataclass(frozen=True)
class Feature:
    """One input column, and the rules for reading its values."""

    name: str
    kind: Kind = "number"
    vocabulary: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # markers, such as -999, beside those that every column has
    format: Format = Format()
    fill: str | None = None  # the category, such as NA, for which an empty value stands
    exact: bool = False  # Text is not normalised, and finds a category only as it is written.


@dataclass(frozen=True)
class Target:
    """What is predicted: one of `classes`, which are sorted, or a number if there are none."""

    name: str = "target"
    classes: tuple[Label, ...] = ()
    missing: tuple[str, ...] = ()
    format: Format = Format()

    def as_feature(self) -> Feature:
        """The column as a file holds it, where only text and truths are categories."""
        words = tuple(str(each) for each in self.classes if isinstance(each, str | bool))
        return Feature(
            self.name, "category" if words else "number", words, self.missing, self.format
        )

    @property
    def width(self) -> int:
        """Scores in a row: one for a number or for two classes, else one for each class."""
        return len(self.classes) if len(self.classes) > 2 else 1


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    target: Target
    layout: tuple[int, ...] = ()  # of a training file with no header: its width, the target's index

    @cached_property
    def first_category(self) -> str | None:
        return next((each.name for each in self.features if each.kind == "category"), None)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)
