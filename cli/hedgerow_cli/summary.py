"""A model and its quality, in words and small tables for a terminal."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import Group, RenderableType

from hedgerow.errors import quoted
from hedgerow.model import Learner, Linear, Model, Schema, Stack, Tree
from hedgerow.rows import Column, Encoder, Rows, Texts, as_table
from hedgerow.rows.tables import find_columns
from hedgerow_cli.terminal import counted, grid, plain

_LISTED = 40  # characters of a list of values
_WIDEST_CONFUSION = 10  # classes
_NAMED_MEMBERS = 8  # An ensemble of more is summed up.
_FEW_ROUNDS = 10

_METRICS = {
    "log_loss": "log loss",
    "precision": "precision",
    "recall": "recall",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R2",
}
_LEFT_OUT = {
    "unlabelled": "with no target",
    "weightless": "of weight zero",
    "repeated": "of the validation table that the training table has too",
}
SOURCES = {
    "out-of-bag": "(out-of-bag: each judged by the learners that never saw it)",
    "out-of-fold": "(out-of-fold: each judged by learners that never saw it)",
    "holdout": "held out from a second fit",
    "validation": "of the validation table",
    "training": "that it learned from, since there were too few to hold any out",
}


def training(model: Model) -> RenderableType:
    """What was trained, and how well it does on rows that it did not learn from."""
    return Group(plain(headline(model), "bold"), *_structure(model), *_held_out(model))


def description(model: Model, fingerprint: str) -> RenderableType:
    record = model.record
    facts = [("fingerprint", fingerprint), ("data SHA-256", record.get("sha256"))]
    facts += [("seed", record.get("seed")), ("Hedgerow", record.get("hedgerow"))]
    known = grid(fact for fact in facts if fact[1] is not None)
    return Group(
        known, "", training(model), *_rounds(record.get("rounds", ())), "", _features(model)
    )


def shown_metrics(metrics: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each defined metric's name and value."""
    rows = []
    if (accuracy := metrics.get("accuracy")) is not None:
        rows += [("error", f"{1 - accuracy:.2%}"), ("accuracy", f"{accuracy:.2%}")]
    for key, name in _METRICS.items():
        if (value := metrics.get(key)) is not None:
            about = f" for {metrics['positive']}" if key in ("precision", "recall") else ""
            rows.append((name + about, f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.4g}"))
    return rows


def quality(metrics: Mapping[str, Any]) -> RenderableType:
    """The metrics that `evaluate` gives."""
    rows = shown_metrics(metrics)
    classes = metrics.get("classes", ())
    if not 0 < len(classes) <= _WIDEST_CONFUSION:
        return grid(rows, right=1)
    confusion = [
        (label, *(f"{count:,}" for count in counts))
        for label, counts in zip(classes, metrics["confusion"], strict=True)
    ]
    headers = ("true \\ predicted", *map(str, classes))
    return Group(grid(rows, right=1), "", grid(confusion, headers, right=len(classes)))


def left_out(model: Model) -> list[str]:
    counts = model.record.get("dropped", {}).items()
    return [f"{counted(count, 'row')} {_LEFT_OUT[why]}" for why, count in counts if count]


def training_notes(model: Model, target: Column, task: str | None) -> Iterator[str]:
    """What training decided that the user did not ask for."""
    yield from (f"Left out {rows}." for rows in left_out(model))
    if task is None and not isinstance(target, Texts):
        name, classes = quoted(model.schema.target.name), model.schema.target.classes
        chosen = f"{len(classes)} classes" if classes else "a quantity"
        other = "regression" if classes else "classification"
        yield f"Took the numbers in {name} as {chosen}. If that is wrong, pass --task {other}."


def unused_columns(schema: Schema, rows: Rows) -> Iterator[str]:
    """Columns that a new version left out, because the versions before it lack them."""
    names = as_table(rows).names or schema.names
    used = set(find_columns(schema.names, names))
    if unused := [quoted(name) for at, name in enumerate(names) if at not in used]:
        yield f"Left out {listed(unused)}, to keep the folder's features. --new-schema lifts that."


def unseen_categories(schema: Schema, rows: Rows) -> Iterator[str]:
    categories = [feature for feature in schema.features if feature.kind == "category"]
    if categories:
        yield from (f"{warning}." for warning in Encoder(categories)(rows).warnings)


def listed(values: Sequence[object]) -> str:
    """As many values as fit in a few words, and a count of the rest."""
    shown: list[str] = []
    for value in map(str, values):
        if shown and len(", ".join([*shown, value])) > _LISTED:
            return f"{', '.join(shown)} and {len(values) - len(shown):,} more"
        shown.append(value if len(value) <= _LISTED else value[: _LISTED - 3] + "...")
    return ", ".join(shown)


def headline(model: Model) -> str:
    record, target = model.record, model.schema.target
    answers = listed(target.classes) or "a number"
    features = counted(len(model.schema.features), "feature")
    line = f"Predicts {target.name} ({answers}) from {features}"
    return line + (f"; learned from {counted(record['rows'], 'row')}" if "rows" in record else "")


def _structure(model: Model) -> Iterator[RenderableType]:
    yield grid(outline(model.record.get("method", "model"), model.root, ""))
    if stopped := model.record.get("stopped"):
        yield plain(f"  Stopped: {stopped}")
    if rule := decision(model):
        yield plain(f"  Answers {rule} up")


def decision(model: Model) -> str:
    if (threshold := model.decision.threshold) is None:
        return ""
    positive = model.schema.target.classes[model.decision.positive]
    return f"{positive} from a probability of {threshold:.4g}"


def outline(name: str, learner: Learner, indent: str) -> Iterator[tuple[str, str]]:
    if isinstance(learner, Tree):
        yield indent + name, f"a tree of depth {learner.depth}, with {len(learner.leaves):,} leaves"
        return
    if isinstance(learner, Linear):
        yield indent + name, "a linear model"
        return
    kinds = Counter(_noun(member.learner) for member in learner.members)
    *others, last = (counted(count, kind) for kind, count in kinds.items())
    members = f"{', '.join(others)} and {last}" if others else last
    yield indent + name, f"a {_noun(learner)} of {members}"
    if len(learner.members) <= _NAMED_MEMBERS and set(kinds) != {"tree"} and len(indent) < 6:
        for member in learner.members:
            yield from outline(member.name, member.learner, indent + "  ")
    if isinstance(learner, Stack):
        yield from outline("combiner", learner.combiner, indent + "  ")


def _noun(learner: Learner) -> str:
    return "linear model" if isinstance(learner, Linear) else type(learner).__name__.lower()


def _held_out(model: Model) -> Iterator[RenderableType]:
    if metrics := model.record.get("validation"):
        source = SOURCES.get(metrics.get("source"), "")
        yield ""
        yield plain(f"On {counted(metrics['rows'], 'row')} {source}", "bold")
        yield quality(metrics)


def _rounds(rounds: Sequence[Mapping[str, float]]) -> Iterator[RenderableType]:
    if rounds:
        keys = [key for key in ("error", "alpha", "z") if rounds[0].get(key) is not None]
        rows = [
            (number, *(f"{each[key]:.6f}" for key in keys))
            for number, each in enumerate(rounds[:_FEW_ROUNDS], 1)
        ]
        yield ""
        yield plain(f"Rounds 1 to {len(rows)} of {len(rounds):,}", "bold")
        yield grid(rows, ("round", *keys), right=len(keys) + 1)


def _features(model: Model) -> RenderableType:
    features = model.schema.features
    shown = [f"{each:.1%}" for each in model.record.get("importances", ())] or [""] * len(features)
    pairs = zip(features, shown, strict=True)
    rows = [(each.name, each.kind, listed(each.vocabulary), text) for each, text in pairs]
    return grid(rows, ("Feature", "Kind", "Categories", "Importance"), right=1)
