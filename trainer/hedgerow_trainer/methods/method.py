"""What all methods have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar, dataclass_transform

from hedgerow.errors import InputError
from hedgerow.model import Reading
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.methods.options import check_options

MAX_NESTING = 12
CLASSIFYING = ("two classes", "classes")


@dataclass_transform(eq_default=False)
@dataclass(eq=False, repr=False)
class Method(ABC):
    """Its fields are its options, under the same names in Python and in recipes."""

    name: ClassVar[str]
    tasks: ClassVar[tuple[str, ...]] = ("regression", *CLASSIFYING)

    def __init_subclass__(cls, **settings: Any) -> None:
        """Each is a dataclass that leaves comparing and printing to scikit-learn's bases."""
        super().__init_subclass__(**settings)
        cls.__doc__ = cls.__doc__ or cls.__bases__[-1].__doc__
        dataclass(eq=False, repr=False)(cls)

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
        for inner in _methods_in([getattr(self, field.name) for field in fields(self)]):
            inner.check(data, depth + 1)


def _methods_in(value: Any) -> Iterator[Method]:
    if isinstance(value, Method):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _methods_in(item)


def reading_for(voting: str, data: Dataset) -> Reading:
    return "probabilities" if voting == "soft" and data.classes else "label"
