"""What every scorer does with its scores: answer, be read by a parent, and explain."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine import links
from hedgerow.engine.top import keep_top
from hedgerow.model import Decision, Learner, Link, Reading, Schema
from hedgerow.prediction import Breakdown, Prediction, class_array

_PLAIN = Decision()


class Detail(NamedTuple):
    """What a breakdown should hold."""

    top: int | None = None
    rules: bool = False


class Scorer(ABC):
    """Scores a C-ordered, writable, float64 encoded matrix, which it trusts."""

    cost: float  # about how many nanoseconds a row takes, to judge whether threads pay

    def __init__(self, link: Link, schema: Schema) -> None:
        self.link = link
        self.schema = schema
        self.width = schema.target.width
        self.vote_type = np.int16 if schema.target.classes else np.float64

    @abstractmethod
    def scores(self, x: Floats) -> Floats:
        """Rows x scores."""

    @abstractmethod
    def break_down(self, x: Floats, detail: Detail) -> tuple[Floats, Breakdown]:
        """The very same scores, and each learner's contribution to them."""

    def read(self, x: Floats, reading: Reading) -> Floats:
        return links.read(self.scores(x), self.link, reading)

    def votes(self, scores: Floats) -> Array:
        if self.classes is None:
            return links.number(scores, self.link)
        return links.choose(scores).astype(np.int16)

    def rules(self, x: Floats) -> list[str]:
        """The path that each row took, if this is a tree."""
        return [""] * len(x)

    def answer(self, scores: Floats, decision: Decision = _PLAIN) -> Prediction:
        if (classes := self.classes) is None:
            return Prediction(links.number(scores, self.link), scores)
        probabilities, indices = links.classify(scores, self.link, decision)
        return Prediction(classes.take(indices), scores, classes, probabilities, indices)

    def explain(self, x: Floats, detail: Detail, rows: Array | None = None) -> Prediction:
        """This learner's prediction as a member, for the given rows of its parent or else all."""
        scores, breakdown = self.break_down(x, detail)
        prediction = self.answer(scores)
        prediction.breakdown = breakdown
        prediction.rows = np.arange(len(x)) if rows is None else rows
        return prediction

    @cached_property
    def classes(self) -> Array | None:
        if not self.schema.target.classes:
            return None
        classes = class_array(self.schema.target.classes)
        classes.flags.writeable = False  # Every prediction shares it.
        return classes

    def _finish(
        self, x: Floats, scores: Floats, breakdown: Breakdown, parts: "Scorers", detail: Detail
    ) -> tuple[Floats, Breakdown]:
        """Cut a whole breakdown to its top, and add the rules of what remains."""
        if detail.top is not None:
            keep_top(breakdown, scores, detail.top)
        if detail.rules:
            shape = breakdown.votes.shape
            which = np.indices(shape)[1] if breakdown.indices is None else breakdown.indices
            if self.classes is not None:
                which = np.where(breakdown.votes < 0, -1, which)
            breakdown.rules = np.full(shape, "", object)
            for index in np.unique(which[(which >= 0) & (which < len(parts))]):
                rows, columns = np.nonzero(which == index)
                breakdown.rules[rows, columns] = np.array(parts[index].rules(x[rows]), object)
        return scores, breakdown


Scorers = Sequence[Scorer]
Factory = Callable[[Learner, Schema], Scorer]
