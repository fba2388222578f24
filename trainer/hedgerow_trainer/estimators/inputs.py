"""What scikit-learn's conventions let a caller pass, in Hedgerow's terms."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_random_state, column_or_1d

from hedgerow.errors import InputError
from hedgerow.rows import Column, Rows, Table, as_table, column_of
from hedgerow_trainer.datasets.examples import Examples
from hedgerow_trainer.datasets.schemas import Task


def examples_of(X: Rows, y: Any, sample_weight: Any, task: Task) -> tuple[Examples, Table]:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    table, name = _table(X), getattr(y, "name", None)
    weights = None if sample_weight is None else column_of(np.asarray(sample_weight))
    examples = Examples(table, _target(y, task), str(name or "target"), weights)
    if empty := len(examples) - len(examples.labelled()):
        raise InputError(f"y is empty or NaN in {empty:,} rows; leave those rows out")
    return examples, table


def rows_of(X: Rows, fitted: Any) -> Rows:
    """Columns are matched by name if both tables have names, and otherwise by position."""
    table = _table(X)
    if table.names is not None and hasattr(fitted, "feature_names_in_"):
        return table
    if table.width != fitted.n_features_in_:
        raise InputError(
            f"X has {table.width} features, but {type(fitted).__name__} "
            f"is expecting {fitted.n_features_in_} features as input"
        )
    return Table(table.size, table.width, table.column) if table.matrix is None else table.matrix


def seed_of(random_state: int | np.random.RandomState | None) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31))
    return int(random_state)


def _table(X: Rows) -> Table:
    if issparse(X):
        raise InputError("sparse input is not supported; pass categories as text, not one-hot")
    return as_table(X)


def _target(y: Any, task: Task) -> Column:
    values = np.asarray(y, object if isinstance(y, list | tuple) else None)
    values = column_or_1d(values, warn=True) if values.ndim != 1 else values
    if values.dtype == object and not any(isinstance(cell, str) for cell in values):
        typed = np.array(values.tolist())  # Whole numbers and booleans stay what they are.
        values = values if typed.dtype == object else typed
    column = values if values.dtype == bool else column_of(values)
    fractions = isinstance(column, np.ndarray) and (column > np.floor(column)).any()
    if task == "classification" and fractions:
        raise InputError("Unknown label type: y is continuous, so it needs a regressor")
    return column
