"""`convert`: find the source's columns and classes, build its learners, and verify them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import hedgerow
from hedgerow.engine.predictor import Predictor
from hedgerow.errors import InputError, ModelFileError
from hedgerow.model import Label, Model, Reading, Schema, Target
from hedgerow.model.checks import check
from hedgerow.rows import Rows, as_table
from hedgerow_trainer.converting.building import Columns, Input, Scope, refusal
from hedgerow_trainer.converting.files import load_source
from hedgerow_trainer.converting.sources import as_estimator, learner_of
from hedgerow_trainer.converting.verifying import verify


def convert(
    fitted: Any,
    rows: Rows | None = None,
    *,
    features: Sequence[str] | None = None,
    target: str = "target",
    classes: Sequence[Label] | None = None,
) -> Predictor:
    """A scikit-learn, XGBoost or LightGBM model as a Hedgerow one, with `predict` and `save`.

    `fitted` may also be the path of an XGBoost or LightGBM model file. The two models are compared
    on `rows` or, without any, on rows made from the thresholds. InputError says what cannot be
    converted exactly, or where the answers differ.

    `features` names the source's columns, and `classes` its classes, in the source's order.
    """
    source = as_estimator(load_source(fitted) if isinstance(fitted, str | os.PathLike) else fitted)
    columns = _columns(source, rows, features)
    labels = _classes(source, classes)
    inputs = [Input(column) for column in range(len(columns.names))]
    reads: Reading = "probabilities" if labels else "label"
    scope = Scope(columns, inputs, len(labels), range(len(labels)), reads)
    root = learner_of(source, scope)
    if len(columns.layouts) > 1:  # Later members told more of the columns than the first knew.
        root = learner_of(source, scope)
    schema = Schema(tuple(columns.layout().values()), Target(target, labels))
    name = type(source).__name__
    record: dict[str, Any] = {"hedgerow": hedgerow.__version__, "method": f"converted {name}"}
    model = Model(schema, root, record=record)
    try:
        check(model)
    except ModelFileError as error:
        raise refusal(f"this {name}", str(error)) from None
    predictor = Predictor(model)
    record["verified"] = verify(predictor, source, columns, rows)
    return predictor


def _columns(source: Any, rows: Rows | None, features: Sequence[str] | None) -> Columns:
    own = [str(name) for name in getattr(source, "feature_names_in_", ())]
    width = source.n_features_in_
    names = own or [f"x{at}" for at in range(width)]
    table = None if rows is None else as_table(rows)
    if features is not None:
        names = [str(name) for name in features]
        if not len(names) == len({*names}) == width:
            raise InputError(f"the model has {width} features, so it needs {width} distinct names")
    elif table and table.names and own:  # LightGBM writes each space as an underscore.
        spaced = {name.replace(" ", "_"): name for name in table.names}
        names = [name if name in table.names else spaced.get(name, name) for name in own]
    elif table and table.names and table.width == width:
        names = list(table.names)
    if table is None:
        return Columns(names, bool(own))
    if not table.size:
        raise InputError("there are no rows on which to compare the two models")
    if table.names is None:
        if table.width != width:
            raise InputError(f"the rows have {table.width} columns, but the model takes {width}")
        table = replace(table, names=tuple(names))
    dtypes = _dtypes(rows, table.names or (), names)
    wide = {str(each).lower() for each in dtypes.values()} & {
        "float32",
        "float64",
        "int32",
        "int64",
    }
    categories = {
        at: list(each.categories) for at, each in dtypes.items() if str(each) == "category"
    }
    precision = np.float32 if wide == {"float32"} else np.float64
    return Columns(names, bool(own), table, precision, categories)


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
    if names is not None and (len(names) != len(own) or list(names) != sorted({*names})):
        raise InputError(f"the model has {len(own)} classes: name each once, in ascending order")
    labels = own if names is None else names
    return tuple(each.item() if isinstance(each, np.generic) else each for each in labels)
