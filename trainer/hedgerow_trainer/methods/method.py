"""What all methods have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.errors import InputError
from hedgerow.model import IDENTITY, SHARES, Learner, Member, Reading, Vote
from hedgerow_trainer.learning.dataset import Dataset
from hedgerow_trainer.learning.jobs import Fit, Job
from hedgerow_trainer.learning.options import check_options

_Class = TypeVar("_Class", bound=type)

MAX_NESTING = 12
CLASSIFYING = ("two classes", "classes")


@dataclass_transform(eq_default=False)
def options(cls: _Class) -> _Class:
    """A dataclass that leaves comparing and printing to its bases, as estimators need."""
    dataclass(eq=False, repr=False)(cls)
    return cls


@options
class Method(ABC):
    """Its fields are its options, under the same names in Python and in recipes."""

    name: ClassVar[str]
    tasks: ClassVar[tuple[str, ...]] = ("regression", *CLASSIFYING)

    @abstractmethod
    def learn(self, job: Job) -> Fit: ...

    def fixed(self) -> "Method":
        """What stands for this in a pool: itself, unless it has been fitted already."""
        return self

    def graded(self) -> "Method":
        """What to train if a threshold will be chosen, for which pure leaves are too coarse."""
        return self

    def check(self, data: Dataset, depth: int = 0) -> None:
        """Refuse, before any work is done, options that are wrong or that do not suit the data."""
        if depth > MAX_NESTING:
            raise InputError(f"methods are nested more than {MAX_NESTING} deep")
        check_options(self)
        task = {0: "regression", 2: "two classes"}.get(data.classes, "classes")
        if task not in self.tasks:
            raise InputError(
                f"{self.name} needs two classes, but the target has {data.classes}"
                if data.classes
                else f"{self.name} needs classes, but the target is a number"
            )
        for field in fields(self):
            for inner in _methods_in(getattr(self, field.name)):
                inner.check(data, depth + 1)


def _methods_in(value: Any) -> Iterator[Method]:
    if isinstance(value, Method):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _methods_in(item)


def numbered(learners: Sequence[Learner], word: str, reads: Reading) -> tuple[Member, ...]:
    """Members named "tree 1", "tree 2" and so on."""
    return tuple(Member(f"{word} {at}", each, reads) for at, each in enumerate(learners, 1))


def average(members: Sequence[Member], data: Dataset, weights: Floats | None = None) -> Vote:
    """The mean of the members' readings, which for labels is a majority vote."""
    weights = np.ones(len(members)) if weights is None else weights
    link = SHARES if data.classes else IDENTITY
    return Vote(tuple(members), weights / weights.sum(), np.zeros(data.width), link)


def reading_for(voting: str, data: Dataset) -> Reading:
    return "probabilities" if voting == "soft" and data.classes else "label"
