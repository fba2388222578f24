"""The schema that a table of examples implies."""

import re
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from hedgerow.errors import InputError, all_quoted, quoted
from hedgerow.model import Feature, Format, Kind, Schema, Target
from hedgerow.rows import Column, Texts, Times, as_table
from hedgerow.rows.tables import find_columns
from hedgerow.values.categories import with_vocabulary
from hedgerow.values.text import BLANKS, as_text, normalised
from hedgerow_trainer.datasets.examples import Examples, distinct
from hedgerow_trainer.datasets.notations import DATES, NUMBERS

Task = Literal["classification", "regression"]

MAX_CLASSES = 1_000
MAX_CATEGORIES = 100_000
FEW_VALUES = 20  # A numeric target with no more whole values than this is taken as classes.

_SAMPLE = 200  # distinct texts
_WHOLE = re.compile(r"[-+]?\d+")
_NEW_SCHEMA = "To change the folder's features or classes, pass --new-schema."


def schema_of(examples: Examples, task: Task | None, kept: Schema | None = None) -> Schema:
    """With `kept`, the features' order and kinds and the classes are that schema's."""
    table = as_table(examples.features)
    if not table.width:
        raise InputError(
            f"there are 0 feature(s) (shape=({table.size}, 0)) while a minimum of 1 is required."
        )
    names = table.names or tuple(f"x{at}" for at in range(table.width))
    found = examples.found or Schema((), Target())
    rules = {feature.name: feature for feature in found.features}
    if kept is None:
        floats = table.matrix is not None and table.matrix.dtype.kind == "f"
        features = [
            Feature(name) if floats else _feature(table.column(at), rules.get(name, Feature(name)))
            for at, name in enumerate(names)
        ]
        if len({*names}) < len(names):
            find_columns(names, names)  # It names the one that stands twice.
        target = _target(examples, task)
    else:
        try:
            sources = find_columns(kept.names, names)
        except InputError as error:
            raise InputError(f"among the features, {error}. {_NEW_SCHEMA}") from None
        features = [
            _feature(
                table.column(at), replace(rules.get(names[at], each), name=each.name), each.kind
            )
            for at, each in zip(sources, kept.features, strict=True)
        ]
        target = _kept_target(examples, task, kept.target)
    target = replace(target, missing=found.target.missing, format=found.target.format)
    return Schema(tuple(features), target, found.layout)


def kind_of(column: Column) -> Kind:
    if isinstance(column, Texts):
        return "category"
    return "time" if isinstance(column, Times) else "number"


def texts_in(column: Column) -> list[str]:
    return ["" if value is None else as_text(value) for value in distinct(column)]


def _feature(column: Column, rules: Feature, kind: Kind | None = None) -> Feature:
    untyped = kind is None and isinstance(column, Texts) and not column.categorical
    kind = kind or kind_of(column)
    if kind != "category":
        _require_exact(rules.name, column)
        return replace(rules, kind=kind)
    texts = texts_in(column)
    if untyped and (plain := _plainly(rules, texts)):
        return plain
    feature = with_vocabulary(rules, texts)
    if (count := len(feature.vocabulary)) > MAX_CATEGORIES:
        raise InputError(
            f"column {quoted(rules.name)} has {count:,} categories, past the limit of "
            f"{MAX_CATEGORIES:,}. Leave it out (--drop), or group its rare values."
        )
    return replace(feature, vocabulary=tuple(sorted(feature.vocabulary)))


def _plainly(rules: Feature, texts: list[str]) -> Feature | None:
    """The feature for text that is plainly a quantity or a time. Whole numbers may be codes."""
    sample = map(normalised, texts[:: len(texts) // _SAMPLE + 1])
    words = [word for word in sample if word.lower() not in BLANKS]
    for notation in NUMBERS, DATES:
        best, usual = notation.best(words), notation.usual("".join(words), ";")
        choice, *others = [each for each in best if each in usual] or best
        fitting = [word for word in words if notation.fits(word, choice)]
        if 10 * len(fitting) >= 9 * len(words) and not all(map(_WHOLE.fullmatch, fitting)):
            found: dict[str, Any] = {} if others else {notation.option: choice}
            return replace(rules, kind=notation.kind, format=Format(**found))
    return None


def _require_exact(name: str, column: Column) -> None:
    if not isinstance(column, np.ndarray) or column.dtype.kind == "f" or column.itemsize < 8:
        return
    if max(-int(column.min()), int(column.max())) > 2**53:
        distinct = np.unique(column)
        if (np.diff(distinct.astype(np.float64)) == 0).any():
            raise InputError(
                f"column {quoted(name)} holds whole numbers beyond 2**53 that float64 cannot tell "
                "apart. Leave it out, subtract a constant from it, or make it text or a time."
            )


def _target(examples: Examples, task: Task | None) -> Target:
    name, column = examples.target_name, examples.target
    if isinstance(column, Times):
        raise InputError(f"the target {quoted(name)} holds times, but must hold classes or numbers")
    if task == "regression":
        return Target(name)
    classes = examples.classes()
    if isinstance(column, np.ndarray):
        whole = bool((column == np.trunc(column)).all())
        if task is None and not (whole and len(classes) <= FEW_VALUES):
            return Target(name)
        if np.isinf(column).any():
            raise InputError(f"the target {quoted(name)} holds an infinite value")
        # A file does not tell 1 from 1.0, and one empty cell turns a whole column into floats.
        if whole and column.dtype.kind == "f" and np.abs(column).max() <= 2**53:
            classes = [int(label) for label in classes]
    if len(classes) == 1:
        raise InputError(
            f"the target {quoted(name)} has one class, {quoted(classes[0])}; learning needs two"
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"the target {quoted(name)} has {len(classes):,} classes, and the limit is "
            f"{MAX_CLASSES:,}. If it is a quantity, train a regression on it."
        )
    return Target(name, tuple(classes))


def _kept_target(examples: Examples, task: Task | None, kept: Target) -> Target:
    if task is not None and (task == "classification") != bool(kept.classes):
        raise InputError(f"the folder's model is not a {task}. {_NEW_SCHEMA}")
    target = Target(examples.target_name, kept.classes)
    if kept.classes and (new := distinct(examples.target[examples.truths(target) < 0])):
        raise InputError(
            f"class {quoted(new[0])} is new to the folder's model, "
            f"which has {all_quoted(kept.classes)}. {_NEW_SCHEMA}"
        )
    return target
