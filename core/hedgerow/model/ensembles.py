"""Learners made of other learners. Any member may be any learner."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hedgerow.arrays import Floats
from hedgerow.model.linear import Linear
from hedgerow.model.links import PROBABILITIES, Link
from hedgerow.model.schema import Feature, Schema
from hedgerow.model.tree import Tree

Names = tuple[str, ...]
Reading = Literal["label", "probabilities", "scores"]


@dataclass(frozen=True, eq=False)
class Member:
    """A learner, and what its parent reads of it.

    Every reading is as wide as the scores. With two classes, probabilities are coded as p1 - p0.
    A label is the probabilities of a certain answer or, in regression, the member's number.
    """

    name: str
    learner: Learner
    reads: Reading


@dataclass(frozen=True, eq=False)
class Vote:
    """Scores are `bias` plus the sum of weight x reading.

    With a `gate`, each member's weight is also multiplied by its entry in the softmax of the
    gate's scores, which are one for each member. Under the probabilities link the weights sum to 1,
    or with a gate are all 1.
    """

    members: tuple[Member, ...]
    weights: Floats
    bias: Floats
    link: Link
    gate: Linear | None = None


@dataclass(frozen=True, eq=False)
class Median:
    """The lowest reading at which the running weight reaches half of the total. Regression only."""

    members: tuple[Member, ...]
    weights: Floats

    @property
    def link(self) -> Link:
        return Link("identity")


@dataclass(frozen=True, eq=False)
class Stack:
    """The combiner answers, from the members' readings and, with `passthrough`, the features."""

    members: tuple[Member, ...]
    combiner: Learner
    passthrough: bool = False

    @property
    def link(self) -> Link:
        return self.combiner.link


@dataclass(frozen=True, eq=False)
class Cascade:
    """The first stage whose largest probability reaches its threshold answers, or else the last."""

    members: tuple[Member, ...]  # the stages, which are read as probabilities
    thresholds: Floats  # for each stage but the last

    @property
    def link(self) -> Link:
        return PROBABILITIES


Learner = Tree | Linear | Vote | Median | Stack | Cascade


def combiner_schema(schema: Schema, members: Names, passthrough: bool) -> Schema:
    """What a stack's combiner reads: each member's reading in turn, then any features."""
    target = schema.target
    suffixes = [f" for {label}" for label in target.classes] if target.width > 1 else [""]
    readings = tuple(Feature(name + suffix) for name in members for suffix in suffixes)
    return Schema(readings + (schema.features if passthrough else ()), target)


def weak_learners(learner: Learner, path: Names = ()) -> Iterator[tuple[Names, Tree | Linear]]:
    """Each tree or linear learner that reads the features, and the members that lead to it."""
    if isinstance(learner, Tree | Linear):
        yield path, learner
    else:
        for member in learner.members:
            yield from weak_learners(member.learner, (*path, member.name))
