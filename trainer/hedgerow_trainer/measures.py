"""How good a model's answers are, and requirements on those figures. Each row counts once."""

from __future__ import annotations

import operator
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError, quoted
from hedgerow.model import Decision, Target
from hedgerow_trainer.examples import Examples

if TYPE_CHECKING:
    from hedgerow.engine.predictor import Predictor

MEASURES = ("accuracy", "log_loss", "precision", "recall", "roc_auc", "pr_auc", "rmse", "mae", "r2")

_LEAST_PROBABILITY = 1e-15
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_REQUIREMENT = re.compile(r"\s*(\w+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


def evaluate(predictor: Predictor, examples: Examples) -> dict[str, Any]:
    """The model's figures on labelled rows, as JSON can hold them. An undefined one is None."""
    target, labelled = predictor.model.schema.target, examples.labelled()
    prediction = predictor.predict(labelled.features)
    answers = prediction.labels if prediction.probabilities is None else prediction.probabilities
    found = figures(answers, labelled.truths(target), target, predictor.model.decision)
    return found | {"unlabelled": len(examples) - len(labelled)}


def figures(answers: Floats, truths: Array, target: Target, decision: Decision) -> dict[str, Any]:
    """From probabilities and class indices, where -1 is an unknown class, or from numbers."""
    if not target.classes:
        return {"rows": len(truths)} | _of_numbers(answers, truths)
    count, known = len(target.classes), np.flatnonzero(truths >= 0)
    if not len(known):
        choices = ", ".join(map(quoted, target.classes[:12]))
        raise InputError(f"no row's target is one of the model's classes: {choices}")
    labels = decided(answers, decision)
    cells = truths[known] * count + labels[known]
    likelihoods = np.maximum(answers[known, truths[known]], _LEAST_PROBABILITY)
    found = {
        "rows": len(truths),
        "unknown": len(truths) - len(known),
        "accuracy": float(np.mean(labels == truths)),
        "log_loss": float(abs(np.log(likelihoods).mean())),
        "classes": list(target.classes),
        "confusion": np.bincount(cells, minlength=count**2).reshape(count, count).tolist(),
    }
    if count > 2:
        return found
    positive = decision.positive
    return (
        found
        | {"positive": target.classes[positive]}
        | _of_positives(answers[:, positive], labels == positive, truths == positive)
    )


def decided(probabilities: Floats, decision: Decision) -> Array:
    """Each row's class index under a decision rule."""
    if decision.threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    flagged = probabilities[:, decision.positive] >= decision.threshold
    return np.where(flagged, decision.positive, 1 - decision.positive)


def error_of(answers: Floats, truths: Array) -> float:
    """The share of wrong classes or, for numbers, the root of the mean squared error."""
    if answers.ndim == 2:
        return float(np.mean(answers.argmax(axis=1) != truths))
    return _root_mean_square(answers - truths)


class Ranking(NamedTuple):
    """What each threshold would flag, from the highest probability down."""

    thresholds: Floats
    hits: Array
    alarms: Array  # flagged, but not positive

    @classmethod
    def of(cls, probabilities: Floats, positive: Array) -> Self:
        levels, level_of = np.unique(-probabilities, return_inverse=True)
        hits, alarms = (np.bincount(level_of, each).cumsum() for each in (positive, ~positive))
        return cls(-levels, hits, alarms)

    @property
    def recall(self) -> Floats:
        return np.asarray(self.hits / self.hits[-1])

    @property
    def precision(self) -> Floats:
        return np.asarray(self.hits / (self.hits + self.alarms))

    @property
    def fallout(self) -> Floats:
        return np.asarray(self.alarms / self.alarms[-1])


def _of_positives(probabilities: Floats, flagged: Array, positive: Array) -> dict[str, Any]:
    found: dict[str, Any] = dict.fromkeys(("precision", "recall", "roc_auc", "pr_auc"))
    ranking = Ranking.of(probabilities, positive)
    if flagged.any():
        found["precision"] = float(positive[flagged].mean())
    if positive.any():
        found["recall"] = float(flagged[positive].mean())
        found["pr_auc"] = float((np.diff(ranking.recall, prepend=0) * ranking.precision).sum())
    if positive.any() and not positive.all():
        heights = ranking.recall - np.diff(ranking.recall, prepend=0) / 2
        found["roc_auc"] = float(np.diff(ranking.fallout, prepend=0) @ heights)
    return found


def _of_numbers(answers: Floats, truths: Floats) -> dict[str, Any]:
    rmse, spread = error_of(answers, truths), _root_mean_square(truths - truths.mean())
    r2 = 1 - (rmse / spread) ** 2 if np.ptp(truths) and rmse < 1e100 * spread else None
    return {"rmse": rmse, "mae": float(np.abs(answers - truths).mean()), "r2": r2}


def _root_mean_square(values: Floats) -> float:
    largest = float(np.abs(values).max()) or 1.0
    return largest * float(np.sqrt(np.mean((values / largest) ** 2)))


class Requirement(NamedTuple):
    """A bound on one measure, such as `pr_auc>=0.6`."""

    measure: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _REQUIREMENT.fullmatch(text)):
            raise InputError(
                f"a requirement looks like 'pr_auc>=0.6', in quotes, but this is {quoted(text)}"
            )
        if match[1] not in MEASURES:
            raise InputError(f"{quoted(match[1])} is no measure; choose from {', '.join(MEASURES)}")
        return cls(match[1], match[2], float(match[3]))

    def __str__(self) -> str:
        return f"{self.measure}{self.comparison}{self.bound:g}"

    def check(self, found: Mapping[str, Any]) -> None:
        """Raise InputError unless the figures meet this."""
        if found.get("source") == "training":
            raise InputError(f"{self} cannot be checked: the table is too small to hold rows out")
        if self.measure not in found:
            choices = ", ".join(measure for measure in MEASURES if measure in found)
            raise InputError(f"this model has no {self.measure}; its measures are {choices}")
        value = found[self.measure]
        if value is None or not _COMPARISONS[self.comparison](value, self.bound):
            shown = "undefined" if value is None else f"{value:.6g}"
            raise InputError(
                f"the model misses {self}: its {self.measure} is {shown} "
                f"on {found['rows']:,} rows that it did not learn from"
            )
