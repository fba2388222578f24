"""scikit-learn's pipelines. A transformer changes what the next step's inputs mean."""

from dataclasses import replace
from functools import singledispatch
from math import nan
from typing import Any

import numpy as np
import sklearn
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline

from hedgerow.model import Learner
from hedgerow.values.text import is_missing
from hedgerow_trainer.converting.building.inputs import Input, Scaling, refusal
from hedgerow_trainer.converting.building.scope import Scope, encoded
from hedgerow_trainer.converting.sources.dispatch import learner_of


@learner_of.register(Pipeline)
def _pipeline(pipeline: Any, scope: Scope) -> Learner:
    return learner_of(pipeline[-1], transformed(pipeline[:-1], scope))


@learner_of.register(BaseSearchCV)
def _search(search: Any, scope: Scope) -> Learner:
    return learner_of(search.best_estimator_, scope)


@learner_of.register(FrozenEstimator)
def _frozen(frozen: Any, scope: Scope) -> Learner:
    return learner_of(frozen.estimator, scope)


@singledispatch
def transformed(transformer: Any, scope: Scope) -> Scope:
    """The scope of whatever comes after `transformer`."""
    plain = isinstance(transformer, preprocessing.FunctionTransformer) and transformer.func is None
    if plain or transformer in (None, "passthrough"):
        return scope
    raise refusal(type(transformer).__name__, "docs/converting.md lists the steps that can")


@transformed.register(Pipeline)
def _steps(pipeline: Any, scope: Scope) -> Scope:
    for _, step in pipeline.steps:
        scope = transformed(step, scope)
    return scope


@transformed.register(ColumnTransformer)
def _by_column(transformer: Any, scope: Scope) -> Scope:
    inputs: list[Input] = []
    for name, step, _ in transformer.transformers_:
        chosen = [scope.inputs[at] for at in transformer._transformer_to_input_indices[name]]
        if step == "drop" or not chosen:
            scope.columns.dropped.update(each.column for each in chosen)
            continue
        part = transformed(step, scope.taking(chosen))
        if (weight := (transformer.transformer_weights or {}).get(name)) is not None:
            part = _scaled(part, times=scope.columns.precision(weight))
        inputs += part.inputs
    return replace(scope, inputs=inputs, sparse=transformer.sparse_output_)


@transformed.register(SelectorMixin)
def _selected(selector: Any, scope: Scope) -> Scope:
    return scope.taking(scope.inputs[at] for at in selector.get_support(indices=True))


@transformed.register(SimpleImputer)
def _imputed(imputer: Any, scope: Scope) -> Scope:
    if not is_missing(imputer.missing_values):
        raise refusal(f"a SimpleImputer with missing_values={imputer.missing_values!r}")
    kept = [at for at, fill in enumerate(imputer.statistics_) if not is_missing(fill)]
    fills = imputer.statistics_[kept]
    fills = fills.astype(getattr(imputer, "_fill_dtype", fills.dtype))  # Early versions cast none.
    inputs = [scope.inputs[at].filled(fill) for at, fill in zip(kept, fills, strict=True)]
    flagged = imputer.indicator_.features_ if imputer.add_indicator else ()
    return scope.taking(inputs + [scope.inputs[at].indicator() for at in flagged])


@transformed.register(preprocessing.StandardScaler)
def _standardised(scaler: Any, scope: Scope) -> Scope:
    terms = [scaler.mean_ if scaler.with_mean else None, scaler.scale_]
    if not scope.sparse and not sklearn.__version__.startswith(("1.6.", "1.7.")):  # They cast none.
        terms = [each if each is None else scope.columns.precision(each) for each in terms]
    return _centred(scope, *terms)


@transformed.register(preprocessing.RobustScaler)
def _robustly_scaled(scaler: Any, scope: Scope) -> Scope:
    return _centred(scope, scaler.center_, scaler.scale_)


@transformed.register(preprocessing.MinMaxScaler)
def _ranged(scaler: Any, scope: Scope) -> Scope:
    if scaler.clip:
        raise refusal("a MinMaxScaler with clip=True")
    return _scaled(scope, times=scaler.scale_, plus=scaler.min_)


@transformed.register(preprocessing.OrdinalEncoder)
def _ordinal(encoder: Any, scope: Scope) -> Scope:
    other = nan if encoder.unknown_value is None else float(encoder.unknown_value)
    inputs = []
    for at, (each, categories) in enumerate(zip(scope.inputs, encoder.categories_, strict=True)):
        blank = categories[-1] is not None and is_missing(categories[-1])
        groups = _groups(encoder, at, len(categories) - blank).tolist()
        codes = map(float, groups + [encoder.encoded_missing_value] * blank)
        words = scope.declare(each, categories)
        inputs.append(encoded(each, dict(zip(words, codes, strict=True)), other))
    return scope.taking(inputs)


@transformed.register(preprocessing.OneHotEncoder)
def _one_hot(encoder: Any, scope: Scope) -> Scope:
    inputs = []
    for at, (each, categories) in enumerate(zip(scope.inputs, encoder.categories_, strict=True)):
        words, groups = scope.declare(each, categories), _groups(encoder, at, len(categories))
        last = int(groups.max())
        dropped = None if encoder.drop_idx_ is None else encoder.drop_idx_[at]
        # Unseen categories may join the infrequent ones, which are the last group.
        joins = encoder.handle_unknown in ("infrequent_if_exist", "warn") and _rare(encoder, at)
        for group in range(last + 1):
            if dropped is not None and group == groups[dropped]:
                continue
            other = float(bool(joins) and group == last)
            differing = np.flatnonzero((groups == group) != other)
            inputs.append(encoded(each, {words[word]: 1 - other for word in differing}, other))
    return replace(scope, inputs=inputs, sparse=encoder.sparse_output)


def _rare(encoder: Any, at: int) -> list[int]:
    """Where one column's infrequent categories stand among all of its categories."""
    indices = encoder._infrequent_indices[at] if encoder._infrequent_enabled else None
    return [] if indices is None else list(indices)


def _groups(encoder: Any, at: int, count: int) -> Any:
    """A number for each category: the frequent ones in turn, and then one for all the rest."""
    frequent = ~np.isin(np.arange(count), _rare(encoder, at))
    return np.where(frequent, frequent.cumsum() - 1, frequent.sum())


def _centred(scope: Scope, centre: Any, scale: Any) -> Scope:
    """Either may be None. A sparse matrix is multiplied, not divided, which rounds otherwise."""
    minus, over = 0 if centre is None else centre, 1 if scale is None else scale
    return _scaled(scope, times=1 / over) if scope.sparse else _scaled(scope, minus, over)


def _scaled(scope: Scope, minus: Any = 0, over: Any = 1, times: Any = 1, plus: Any = 0) -> Scope:
    *terms, _ = np.broadcast_arrays(minus, over, times, plus, np.empty(len(scope.inputs)))
    if np.any(times <= 0):
        raise refusal("a transformer with a weight that is not positive")
    return scope.taking(
        each.scaled(Scaling(*map(float, own)), scope.columns.precision)
        for each, *own in zip(scope.inputs, *terms, strict=True)
    )
