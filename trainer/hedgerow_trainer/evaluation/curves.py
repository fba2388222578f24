"""Small summaries of held-out answers, from which a report can be drawn without the data."""

from typing import Any

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow_trainer.evaluation.metrics import Ranking

_POINTS = 100
_BINS = 10


def charts(answers: Floats, truths: Array, positive: int) -> dict[str, dict[str, list[Any]]]:
    if answers.ndim == 1:
        return {"residuals": _residuals(answers, truths - answers)}
    if answers.shape[1] > 2:
        return {"calibration": _calibration(answers.max(axis=1), answers.argmax(axis=1) == truths)}
    chances, happened = answers[:, positive], truths == positive
    curves = _curves(Ranking.of(chances, happened)) if 0 < happened.sum() < len(truths) else {}
    return curves | {"calibration": _calibration(chances, happened)}


def _curves(ranking: Ranking) -> dict[str, dict[str, list[Any]]]:
    """Points spaced evenly along the ROC curve's length, so that its steep start is kept."""
    length = ranking.recall + ranking.fallout
    kept = np.unique(np.searchsorted(length, np.linspace(0, 2, _POINTS)))
    recall, fallout = _short(ranking.recall[kept]), _short(ranking.fallout[kept])
    return {
        "roc": {"fpr": [0.0, *fallout], "tpr": [0.0, *recall]},
        "pr": {"recall": recall, "precision": _short(ranking.precision[kept])},
    }


def _calibration(chances: Floats, happened: Array) -> dict[str, list[Any]]:
    bins = np.minimum(chances * _BINS, _BINS - 1).astype(int)
    rows = np.bincount(bins)
    predicted, observed = (
        _short(np.bincount(bins, each)[rows > 0] / rows[rows > 0]) for each in (chances, happened)
    )
    return {"predicted": predicted, "observed": observed, "rows": rows[rows > 0].tolist()}


def _residuals(answers: Floats, residuals: Floats) -> dict[str, list[Any]]:
    """Bins hold ten rows or more where there are so many, so that none gives a row away."""
    count = min(max(len(answers) // 10, 1), 2 * _BINS)
    bins = np.array_split(np.argsort(answers, kind="stable"), count)
    low, high = np.transpose([np.quantile(residuals[rows], [0.1, 0.9]) for rows in bins]).tolist()
    return {
        "predicted": [float(answers[rows].mean()) for rows in bins],
        "mean": [float(residuals[rows].mean()) for rows in bins],
        "low": low,
        "high": high,
        "rows": [len(rows) for rows in bins],
    }


def _short(fractions: Floats) -> list[float]:
    return list(fractions.round(5).tolist())
