"""The base of the methods whose members are of different kinds: stacks, votes and cascades."""

from collections import Counter
from collections.abc import Mapping, Sequence, Sized
from dataclasses import KW_ONLY, replace
from typing import Any

from pydantic import InstanceOf

from hedgerow.errors import InputError, quoted
from hedgerow.model import Member, Reading
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.methods.adaboost import AdaBoost
from hedgerow_trainer.methods.bagging import Forest
from hedgerow_trainer.methods.linear import HalfSpace, Logistic
from hedgerow_trainer.methods.method import Method
from hedgerow_trainer.methods.options import Depth, Learners


class Committee(Method):
    """`estimators` are (name, method) pairs. `n_estimators` and `max_depth` size the defaults."""

    estimators: Sequence[tuple[str, InstanceOf[Method]]] | None = None
    _: KW_ONLY
    n_estimators: Learners | None = None
    max_depth: Depth | None = None

    def check(self, data: Dataset, depth: int = 0) -> None:
        super().check(data, depth)
        if self.estimators is None:
            return
        if self.n_estimators or self.max_depth:
            raise InputError(
                f"this {self.name} names its members, so n_estimators and max_depth go on them"
            )
        names = [name for name, _ in self.estimators]
        if not names:
            raise InputError(f"a {self.name} needs members, but estimators is empty")
        for name, count in Counter(names).items():
            if name in ("", "features"):
                raise InputError(f"a member of a {self.name} cannot be named {quoted(name)}")
            if count > 1:
                raise InputError(
                    f"{count} members of this {self.name} are named {quoted(name)}; "
                    "give each a name of its own"
                )

    def members(self, data: Dataset) -> dict[str, Method]:
        return self.defaults(data) if self.estimators is None else dict(self.estimators)

    def trained(self, job: Job) -> dict[str, Fit]:
        members = enumerate(self.members(job.data).items())
        return {name: method.learn(job.part(key)) for key, (name, method) in members}

    def defaults(self, data: Dataset) -> dict[str, Method]:
        linear = linear_for(data)
        return {
            "forest": self.sized(Forest()),
            "adaboost": self.sized(AdaBoost()),
            linear.name: linear,
        }

    def sized(self, method: Forest | AdaBoost) -> Method:
        count = self.n_estimators or method.n_estimators
        return replace(method, n_estimators=count, max_depth=self.max_depth)

    def require_each(self, option: str, values: object, count: int) -> None:
        if isinstance(values, Sized) and not isinstance(values, str) and len(values) != count:
            raise InputError(f"this {self.name} needs {count} {option}, but has {len(values)}")


def linear_for(data: Dataset) -> Method:
    return Logistic() if data.classes else HalfSpace()


def as_members(
    fits: Mapping[str, Fit], reads: Reading
) -> tuple[tuple[Member, ...], dict[str, Any]]:
    """The members, and the notes that gather theirs."""
    members = tuple(Member(name, fit.learner, reads) for name, fit in fits.items())
    return members, {"members": {name: dict(fit.notes) for name, fit in fits.items()}}
