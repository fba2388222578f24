"""`convert`: find the source's columns and classes, build its learners, and verify them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

import hedgerow
from hedgerow.engine.predictor import Predictor
from hedgerow.errors import InputError, ModelFileError, quoted
from hedgerow.model import Feature, Label, Model, Reading, Schema, Target
from hedgerow.model.checks import check
from hedgerow.rows import Encoder, Rows, Table, as_table
from hedgerow.values.text import as_text
from hedgerow_trainer.converting.building.inputs import Input, refusal
from hedgerow_trainer.converting.building.scope import Columns, Scope
from hedgerow_trainer.converting.files import load_source
from hedgerow_trainer.converting.sources import as_estimator, learner_of
from hedgerow_trainer.converting.verifying import verify

_WIDE = {"float32", "float64", "int32", "int64"}  # The narrower types all fit in float32.


def convert(
    fitted: Any,
    rows: Rows | None = None,
    *,
    features: Sequence[str] | None = None,
    target: str = "target",
    classes: Sequence[Label] | None = None,
    missing: Sequence[object] = (),
) -> Predictor:
    """A scikit-learn, XGBoost or LightGBM model as a Hedgerow one, with `predict` and `save`.

    `fitted` may also be the path of an XGBoost or LightGBM model file. The two models are compared
    on `rows` or, without any, on rows made from the thresholds. InputError says what cannot be
    converted exactly, or where the answers differ.

    `features` names the source's columns, and `classes` its classes, in the source's order.
    `missing` holds markers that callers send for a missing value, such as -999.
    """
    source = as_estimator(load_source(fitted) if isinstance(fitted, str | os.PathLike) else fitted)
    columns = _columns(source, rows, features, target)
    labels = _classes(source, classes)
    inputs = [Input(column) for column in range(len(columns.names))]
    reads: Reading = "probabilities" if labels else "label"
    scope = Scope(columns, inputs, len(labels), range(len(labels)), reads)
    root = learner_of(source, scope)
    if len(columns.layouts) > 1:  # Later members told more of the columns than the first knew.
        root = learner_of(source, scope)
    as_given = columns.rows if isinstance(rows, np.ndarray) or hasattr(rows, "iloc") else None
    read = tuple(_as_the_source(each, as_given) for each in columns.layout().values())
    schema = Schema(read, Target(target, labels))
    name = type(source).__name__
    record: dict[str, Any] = {"hedgerow": hedgerow.__version__, "method": f"converted {name}"}
    model = Model(schema, root, record=record)
    try:
        check(model)
    except ModelFileError as error:
        raise refusal(f"this {name}", str(error)) from None
    predictor = Predictor(model)
    record["verified"] = verify(predictor, source, columns, rows)
    if not (markers := set(map(as_text, missing))):
        return predictor
    read = tuple(replace(each, missing=tuple(sorted(markers.union(each.missing)))) for each in read)
    return Predictor(replace(model, schema=replace(schema, features=read)))


def feature_names(fitted: Any, header: Sequence[str] = (), target: str | None = None) -> list[str]:
    """The source's own names for its columns or, if it has none, those in a table's `header`."""
    source = as_estimator(fitted)
    if hasattr(source, "feature_names_in_"):  # LightGBM writes each space as an underscore.
        spaced = {name.replace(" ", "_"): name for name in header}
        own = map(str, source.feature_names_in_)
        return [name if name in header else spaced.get(name, name) for name in own]
    names, width = [name for name in header if name != target], source.n_features_in_
    numbered = [f"x{at}" for at in range(width)]
    if len(names) == width:
        return names
    if header and not {*numbered} <= {*header}:
        raise InputError(
            f"the model takes {width} columns and has no names for them, but the rows have "
            f"{len(names)}; name them with --features, or the column to leave out with --target"
        )
    return numbered


def _columns(
    source: Any, rows: Rows | None, features: Sequence[str] | None, target: str
) -> Columns:
    named, width = hasattr(source, "feature_names_in_"), source.n_features_in_
    table = None if rows is None else as_table(rows)
    if features is None:
        names = feature_names(source, (table and table.names) or (), target)
    else:
        names = [str(name) for name in features]
        if not len(names) == len({*names}) == width:
            raise InputError(f"the model has {width} features, so it needs {width} distinct names")
    if table is None:
        return Columns(names, named)
    if not table.size:
        raise InputError("there are no rows on which to compare the two models")
    if table.names is None:
        if table.width != width:
            raise InputError(f"the rows have {table.width} columns, but the model takes {width}")
        table = replace(table, names=tuple(names))
    dtypes = _dtypes(rows, table.names or (), names)
    wide = {str(each).lower() for each in dtypes.values()} & _WIDE
    categories = {
        at: list(each.categories) for at, each in dtypes.items() if str(each) == "category"
    }
    precision = np.float32 if wide == {"float32"} else np.float64
    return Columns(names, named, table, precision, categories)


def _as_the_source(feature: Feature, rows: Table | None) -> Feature:
    """Text is matched exactly if the rows have any that only normalising would find."""
    exact = replace(feature, exact=True)
    if rows is None or not feature.vocabulary:
        return feature
    normalising, literal = (Encoder([each])(rows).matrix for each in (feature, exact))
    return feature if np.array_equal(normalising, literal, equal_nan=True) else exact


def _dtypes(rows: Rows, given: Sequence[str], names: Sequence[str]) -> dict[int, Any]:
    """The type of each of the model's columns in an array or a data frame."""
    if isinstance(rows, np.ndarray):
        return dict.fromkeys(range(len(names)), rows.dtype)
    by_name = dict(zip(given, getattr(rows, "dtypes", ()), strict=False))
    return {at: by_name[name] for at, name in enumerate(names) if name in by_name}


def _classes(source: Any, names: Sequence[Label] | None) -> tuple[Label, ...]:
    own = getattr(source, "classes_", ())
    if any(np.ndim(each) for each in own):
        raise refusal("a model with several targets")
    if len(own) == 1:
        raise refusal("a classifier that knows only one class")
    if names is not None:
        _check_names(names, len(own))
    labels = own if names is None else names
    return tuple(each.item() if isinstance(each, np.generic) else each for each in labels)


def _check_names(names: Sequence[Any], classes: int) -> None:
    if not classes:
        raise InputError("the model predicts a number, so it has no classes to name")
    if not len(names) == len({*names}) == classes:
        raise InputError(f"the model has {classes} classes, so it needs {classes} distinct names")
    for first, second in pairwise(names):
        if first > second:
            raise InputError(
                f"the names of classes must be in ascending order, but {quoted(first)} sorts after "
                f"{quoted(second)}. Moving them would mislabel the answers, so keep the source's "
                f"order and number them, as in 0_{names[0]} 1_{names[1]}."
            )
