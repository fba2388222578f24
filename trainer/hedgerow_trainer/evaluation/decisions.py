"""What mistakes cost: class weights, the positive class and the threshold."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError
from hedgerow.model import Decision
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.evaluation.metrics import Ranking
from hedgerow_trainer.jobs.job import HeldOut
from hedgerow_trainer.methods.options import Weight

ClassWeight = Literal["balanced"] | Mapping[Any, Weight] | None


def weigh_classes(
    data: Dataset, weights: Floats, class_weight: ClassWeight
) -> tuple[Floats, dict[str, Any]]:
    """The rows' weights times their classes', and the notes on classes for the record."""
    if not data.classes:
        if class_weight is not None:
            raise InputError("class weights need classes, but the target is a number")
        return weights, {}
    notes = {"class_counts": np.bincount(data.y, minlength=data.classes).tolist()}
    if class_weight is None:
        return weights, notes
    factors = np.ones(data.classes)
    if isinstance(class_weight, str):
        masses = np.bincount(data.y, weights, data.classes)
        factors[masses > 0] = masses[masses > 0].mean() / masses[masses > 0]
    else:
        for label, factor in class_weight.items():
            factors[data.index_of(label)] = factor
    if not factors[data.y].any():
        raise InputError("every class's weight is zero")
    return weights * factors[data.y], notes | {
        "class_weights": factors.tolist(),
        "balanced": class_weight == "balanced",
    }


def decision_for(
    data: Dataset, positive: object, threshold: float | None, min_recall: float | None
) -> Decision:
    if data.classes != 2 and (positive, threshold, min_recall) != (None, None, None):
        found = f"has {data.classes}" if data.classes else "is a number"
        raise InputError(
            "a positive class, a threshold or a minimum recall needs two classes, "
            f"but the target {found}"
        )
    index = 1 if positive is None else data.index_of(positive)
    return Decision(index, None if threshold is None else float(threshold))


def recalling(min_recall: float, positive: int, held: HeldOut, truths: Array) -> Decision:
    """The highest threshold that finds this fraction of the held-out positives, and a little more.

    Without that margin of one standard error, new rows would miss the minimum half of the time.
    The lowest threshold is never chosen: it flags every row, which needs no model.
    """
    if held.source == "training" or not (truths == positive).any():
        raise InputError(
            "a minimum recall needs positive rows that the model did not learn from, and there "
            "are none. Bring more, or give a threshold."
        )
    ranking = Ranking.of(held.answers[:, positive], truths == positive)
    most = ranking.recall[:-1].max(initial=0)
    if most < min_recall:
        raise InputError(
            f"this model reaches a recall of {min_recall:g} only by flagging every row; short of "
            f"that its best is {np.floor(most * 1000) / 1000:g}. Ask for less, or try another "
            "method, such as adaboost."
        )
    margin = np.sqrt(min_recall * (1 - min_recall) / ranking.hits[-1])
    threshold = ranking.thresholds[np.argmax(ranking.recall >= min(min_recall + margin, most))]
    return Decision(positive, float(np.clip(threshold, 0, 1)))
