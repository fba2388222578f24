"""The charts that a model's training record can fill. What it lacks is left out."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hedgerow.model import Model
from hedgerow_cli.report.plot import Line, Plot

Metrics = Mapping[str, Any]


def of_quality(model: Model) -> Iterator[Plot]:
    metrics = model.record.get("validation", {})
    if "roc" in metrics:
        yield from _curves(metrics, model.decision.positive)
    if bins := metrics.get("calibration"):
        positive = metrics.get("positive")
        subject = "the answer" if positive is None else positive
        yield Plot(
            "Calibration",
            f"How often {subject} was right, by its probability. Larger dots hold more rows.",
            "predicted probability",
            "observed rate",
            [
                Line("model", bins["predicted"], bins["observed"], rows=bins["rows"]),
                Line("perfect", (0, 1), (0, 1), "guide"),
            ],
            "fractions",
        )
    if bins := metrics.get("residuals"):
        yield from _residuals(bins)


def of_learning(model: Model) -> Iterator[Plot]:
    classes, rounds = model.schema.target.classes, model.record.get("rounds", ())
    counts = range(1, len(rounds) + 1)
    errors, caption = [], "How the error changes as learners are added."
    if progress := model.record.get("validation", {}).get("progress"):
        errors.append(Line("held-out error", progress["learners"], progress["error"]))
    if rounds and (len(classes) == 2 or (classes and model.record.get("method") == "adaboost")):
        with np.errstate(over="ignore"):
            bound = np.minimum(np.cumprod([each["z"] for each in rounds]), 1).tolist()
        errors.append(Line("bound on training error", counts, bound, "guide"))
        caption += " The bound is the product of the rounds' normalisers, Z."
    if any(len(line.x) > 1 for line in errors):
        metric = "error" if classes else "RMSE"
        yield Plot("Error by number of learners", caption, "learners", metric, errors, "counts")
    if len(rounds) > 1:
        chance = 1 - 1 / len(classes) if classes else 0.5
        yield Plot(
            "Each round's error",
            "The learner's error on the rows as that round weighted them.",
            "round",
            "e",
            [
                Line("e", counts, [each["error"] for each in rounds]),
                Line("chance", (1, len(rounds)), (chance, chance), "guide"),
            ],
            "counts",
        )
        alphas = [Line("alpha", counts, [each["alpha"] for each in rounds])]
        caption = "The weight of the learner's vote in the ensemble."
        yield Plot("Each round's weight", caption, "round", "alpha", alphas, "counts")


def _curves(metrics: Metrics, positive: int) -> Iterator[Plot]:
    roc, pr, label = metrics["roc"], metrics["pr"], metrics["positive"]
    confusion = np.array(metrics["confusion"])
    prevalence = confusion[positive].sum() / confusion.sum()
    fallout = confusion[1 - positive, positive] / confusion[1 - positive].sum()
    recall, precision = metrics["recall"], metrics["precision"]
    yield Plot(
        "ROC curve",
        f"Rows of {label} found, against false alarms, at every threshold.",
        "false positive rate",
        "true positive rate",
        [
            Line("model", roc["fpr"], roc["tpr"]),
            Line("chance", (0, 1), (0, 1), "guide"),
            Line("threshold in use", [fallout], [recall], "mark"),
        ],
        "fractions",
    )
    yield Plot(
        "Precision and recall",
        f"How often an answer of {label} is right, as more such rows are found.",
        "recall",
        "precision",
        [
            Line("model", [0, *pr["recall"]], [pr["precision"][0], *pr["precision"]]),
            Line("chance", (0, 1), (prevalence, prevalence), "guide"),
            *(
                []
                if precision is None
                else [Line("threshold in use", [recall], [precision], "mark")]
            ),
        ],
        "fractions",
    )


def _residuals(bins: Metrics) -> Iterator[Plot]:
    predicted = np.array(bins["predicted"])
    for title, caption, y_title, level in (
        ("Actual against predicted", "Rows are grouped by their prediction.", "actual", predicted),
        ("Residuals", "Above zero, the model predicts too little.", "actual - predicted", 0),
    ):
        mean, low, high = (np.add(bins[key], level).tolist() for key in ("mean", "low", "high"))
        lines = [
            Line("mean", bins["predicted"], mean),
            Line("10th and 90th percentile", bins["predicted"], low, "guide"),
            Line("", bins["predicted"], high, "guide"),
        ]
        yield Plot(title, caption, "predicted", y_title, lines)
