"""How good a model's answers are. Each row counts once.

The tests hold these to scikit-learn's, which would take longer to import than a small table takes
to evaluate.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine.links import choose, coded
from hedgerow.engine.predictor import Predictor
from hedgerow.model import Decision, Target
from hedgerow_trainer.datasets.examples import Examples

_LEAST_PROBABILITY = 1e-15


def evaluate(predictor: Predictor, examples: Examples) -> dict[str, Any]:
    """The model's metrics on labelled rows, as JSON can hold them. An undefined one is None."""
    target, labelled = predictor.model.schema.target, examples.labelled()
    prediction = predictor.predict(labelled.features)
    answers = prediction.labels if prediction.probabilities is None else prediction.probabilities
    found = metrics_of(answers, labelled.truths(target), target, predictor.model.decision)
    return found | {"unlabelled": len(examples) - len(labelled)}


def metrics_of(
    answers: Floats, truths: Array, target: Target, decision: Decision
) -> dict[str, Any]:
    """From probabilities and class indices, where -1 is an unknown class, or from numbers."""
    if not target.classes:
        return {"rows": len(truths)} | _of_numbers(answers, truths)
    count, known = len(target.classes), np.flatnonzero(truths >= 0)
    labels = choose(coded(answers), np.ascontiguousarray(answers), decision)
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


def error_of(answers: Floats, truths: Array) -> float:
    """The fraction of wrong classes or, for numbers, the root of the mean squared error."""
    if answers.ndim == 2:
        return float(np.mean(choose(coded(answers)) != truths))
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
