"""A model on one HTML page, which runs no script and loads nothing.

Users' text reaches the page only through the templates, which escape it.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hedgerow import __version__
from hedgerow.engine.predictor import Predictor
from hedgerow.model import Feature, Label, Model
from hedgerow_cli import summary
from hedgerow_cli.report import charts
from hedgerow_cli.report.trees import drawings
from hedgerow_cli.terminal import counted, plain
from hedgerow_trainer.evaluation.importances import importances

_MISTAKES = 9


class _Mistake(NamedTuple):
    truth: Label
    answer: Label
    rows: int


def render(predictor: Predictor) -> str:
    model = predictor.model
    record, metrics = model.record, model.record.get("validation", {})
    page = _templates().get_template("page.html")
    return page.render(
        predictor=predictor,
        record=record,
        metrics=metrics,
        classes=model.schema.target.classes,
        headline=summary.headline(model),
        shown_metrics=summary.shown_metrics(metrics),
        source=summary.SOURCES.get(metrics.get("source"), ""),
        mistakes=_mistakes(metrics) if "confusion" in metrics else (),
        quality=list(charts.of_quality(model)),
        learning=list(charts.of_learning(model)),
        features=_ranked_features(model),
        outline=list(summary.outline(record.get("method", "model"), model.root, "")),
        drawings=drawings(model),
        facts=[fact for fact in _facts(model) if fact[1] not in (None, "")],
        hedgerow=__version__,
    )


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else plain(value).plain,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        counted=counted, listed=summary.listed, percent=_percent, whole="{:,}".format
    )
    return templates


def _percent(fraction: float) -> str:
    return "< 0.1%" if 0 < fraction < 0.0005 else f"{fraction:.1%}"


def _ranked_features(model: Model) -> list[tuple[Feature, float]]:
    fractions = model.record.get("importances") or importances(model).tolist()
    return sorted(zip(model.schema.features, fractions, strict=True), key=lambda pair: -pair[1])


def _mistakes(metrics: Mapping[str, Any]) -> list[_Mistake]:
    counts, classes = np.array(metrics["confusion"]), metrics["classes"]
    np.fill_diagonal(counts, 0)
    commonest = np.argsort(-counts, axis=None, kind="stable")[:_MISTAKES]
    return [
        _Mistake(classes[truth], classes[answer], counts[truth, answer])
        for truth, answer in zip(*np.unravel_index(commonest, counts.shape), strict=True)
        if counts[truth, answer]
    ]


def _facts(model: Model) -> Iterator[tuple[str, object]]:
    """What the record tells of the data and the training. An unknown fact is None or empty."""
    record, classes = model.record, model.schema.target.classes
    yield "Target", model.schema.target.name
    if "rows" in record:
        yield "Rows", f"{record['rows']:,}"
    if counts := record.get("class_counts"):
        sizes = (f"{label} ({count:,})" for label, count in zip(classes, counts, strict=True))
        yield "Classes", ", ".join(sizes)
    else:
        yield "Classes", ", ".join(map(str, classes))
    yield "Left out", "; ".join(summary.left_out(model))
    yield "Decision", summary.decision(model)
    yield "Method", record.get("method")
    yield "Stopped because", record.get("stopped")
    yield "Seed", record.get("seed")
    yield "Made by Hedgerow", record.get("hedgerow")
    yield "Data SHA-256", record.get("sha256")
