"""The schema that a table of examples implies."""

from dataclasses import replace
from typing import Literal

import numpy as np

from hedgerow.errors import InputError, quoted
from hedgerow.model import Feature, Kind, Label, Schema, Target
from hedgerow.rows import Column, Table, Texts, Times, as_table, find_column, spell
from hedgerow_trainer.examples import Examples

Task = Literal["classification", "regression"]

MAX_CLASSES = 1_000
MAX_CATEGORIES = 100_000
FEW_VALUES = 20  # A numeric target with no more whole values than this is taken as classes.

_NEW_SCHEMA = "To change the folder's features or classes, pass --new-schema."


def schema_of(examples: Examples, task: Task | None, kept: Schema | None = None) -> Schema:
    """With `kept`, the features' order and kinds and the classes are that schema's."""
    table = as_table(examples.features)
    if not table.width:
        raise InputError(
            f"there are 0 feature(s) (shape=({table.size}, 0)) while a minimum of 1 is required."
        )
    names = table.names or tuple(f"x{at}" for at in range(table.width))
    if kept is None:
        floats = table.matrix is not None and table.matrix.dtype.kind == "f"
        features = [
            Feature(name) if floats else _feature(name, table.column(at))
            for at, name in enumerate(names)
        ]
        for name in names if len({*names}) < len(names) else ():
            find_column(name, names)
        target = _target(examples, task)
    else:
        features = [_kept_feature(feature, table, names) for feature in kept.features]
        target = _kept_target(examples, task, kept.target)
    if spellings := examples.spellings:
        features = [replace(each, spelling=spellings.get(each.name, {})) for each in features]
        target = replace(target, spelling=spellings.get(target.name, {}))
    return Schema(tuple(features), target)


def _feature(name: str, column: Column, kind: Kind | None = None) -> Feature:
    kinds: dict[type, Kind] = {Texts: "category", Times: "time"}
    kind = kind or kinds.get(type(column), "number")
    if kind != "category":
        _require_exact(name, column)
        return Feature(name, kind)
    vocabulary = sorted(map(spell, _distinct(column)))
    if len(vocabulary) > MAX_CATEGORIES:
        raise InputError(
            f"column {quoted(name)} has {len(vocabulary):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Leave it out, or group its rare values."
        )
    return Feature(name, kind, tuple(vocabulary))


def _kept_feature(feature: Feature, table: Table, names: tuple[str, ...]) -> Feature:
    try:
        return _feature(feature.name, table.column(find_column(feature.name, names)), feature.kind)
    except InputError as error:
        raise InputError(f"{error}. {_NEW_SCHEMA}") from None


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


def _distinct(column: Column) -> list[Label]:
    """The values that some row has, sorted."""
    if isinstance(column, Texts):
        used = np.flatnonzero(np.bincount(column.indices + 1)[1:])
        return sorted({column.values[index] for index in used.tolist()} - {""})
    values = np.unique(column.seconds if isinstance(column, Times) else column)
    return list(values[values == values].tolist())


def _target(examples: Examples, task: Task | None) -> Target:
    name, column = examples.target_name, examples.target
    if isinstance(column, Times):
        raise InputError(f"the target {quoted(name)} holds times, but must hold classes or numbers")
    if task == "regression":
        return Target(name)
    classes = _distinct(column)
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
    if kept.classes and (new := _distinct(examples.target[examples.truths(target) < 0])):
        raise InputError(f"class {quoted(new[0])} is new to the folder's model. {_NEW_SCHEMA}")
    return target
