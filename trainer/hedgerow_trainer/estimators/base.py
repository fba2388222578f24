"""What makes a method a scikit-learn estimator."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from hedgerow import storage
from hedgerow.arrays import Array, Floats
from hedgerow.engine.predictor import Predictor
from hedgerow.engine.threads import available
from hedgerow.errors import InputError
from hedgerow.model import Model
from hedgerow.prediction import Prediction
from hedgerow.rows import Rows
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.datasets.schemas import Task
from hedgerow_trainer.estimators.inputs import examples_of, rows_of, seed_of
from hedgerow_trainer.evaluation.decisions import ClassWeight
from hedgerow_trainer.evaluation.importances import importances
from hedgerow_trainer.jobs.workers import Workers
from hedgerow_trainer.methods.method import Method
from hedgerow_trainer.methods.options import Fraction, Probability, Seed, check_options
from hedgerow_trainer.methods.pools import Pretrained
from hedgerow_trainer.training import TrainOptions, learn


@dataclass(eq=False)
class _Derived:
    """What follows from a model. It is made on first use, so that fitting does not pay for it."""

    model: Model

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.model)

    @cached_property
    def importances(self) -> Floats:
        return importances(self.model)


class Estimator(Method, BaseEstimator):  # type: ignore[misc]
    """A method with `fit`, `predict` and `save`. It takes arrays, and tables with text and gaps.

    `n_jobs` is the number of threads: -1 for every core, or None to leave it to joblib. A member's
    `n_jobs` and `random_state` give way to those of the outermost estimator.

    Once fitted, it has `model_`, `record_`, `predictor_` and `feature_importances_`.
    """

    task: ClassVar[Task]
    _: KW_ONLY
    n_jobs: int | None = None
    random_state: Seed | np.random.RandomState | None = 0

    def fit(self, X: Rows, y: Any, sample_weight: Any = None) -> Self:
        check_options(self)
        examples, table = examples_of(X, y, sample_weight, self.task)
        chosen = TrainOptions(task=self.task, seed=seed_of(self.random_state), **self._decisions())
        model = learn(self, examples, chosen, Workers(self._threads()), assess=False)
        self.model_ = self._adopt(model, examples.target)
        self._derived = _Derived(self.model_)
        self.n_features_in_ = table.width
        self.feature_names_in_ = np.array(table.names, object)
        if table.names is None:
            del self.feature_names_in_
        return self

    def save(self, path: str | PathLike[str], *, new_schema: bool = False) -> Path:
        """Replace the file if `path` ends in .msgpack, or else add the folder's next version."""
        return storage.save(self._fitted().model, path, new_schema=new_schema)

    @property
    def predictor_(self) -> Predictor:
        """What `hedgerow.load` would return, with its breakdowns and attributions."""
        return self._fitted().predictor

    @property
    def record_(self) -> dict[str, Any]:
        return dict(self._fitted().model.record)

    @property
    def feature_importances_(self) -> Floats:
        return self._fitted().importances.copy()

    def fixed(self) -> Method:
        return Pretrained(self.model_) if hasattr(self, "model_") else self

    def check(self, data: Dataset, depth: int = 0) -> None:
        if depth and (self.task == "classification") != bool(data.classes):
            raise InputError(f"{type(self).__name__} is for {self.task}, unlike its ensemble")
        for name in (name for name, value in self._decisions().items() if value is not None):
            if depth:
                raise InputError(f"{name} belongs on the outermost estimator, not on a member")
        super().check(data, depth)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """As in scikit-learn's ensembles, `forest__max_depth` reaches the member named "forest"."""
        params: dict[str, Any] = super().get_params(deep)
        for name, member in self._named().items() if deep else ():
            inner = member.get_params() if isinstance(member, Estimator) else {}
            params |= {name: member} | {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        if "estimators" in params:
            super().set_params(estimators=params.pop("estimators"))
        if params.keys() & (named := self._named()):
            members = [(name, params.pop(name, member)) for name, member in named.items()]
            super().set_params(estimators=members)
        super().set_params(**params)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fitted(self) -> _Derived:
        if not self.__sklearn_is_fitted__():  # The full check takes longer than scoring a row.
            check_is_fitted(self)
        return self._derived

    def _named(self) -> dict[str, Any]:
        """Members by name. Parameters may hold anything until `fit` checks them."""
        try:
            named = dict(getattr(self, "estimators", None) or ())
        except (TypeError, ValueError):
            return {}
        own = {field.name for field in fields(self)}
        return {} if own & named.keys() else named

    def _threads(self) -> int | None:
        if self.n_jobs == 0:
            raise InputError("n_jobs cannot be 0; use 1 for one thread, or -1 for every core")
        if self.n_jobs is None or self.n_jobs > 0:
            return self.n_jobs
        return max(1, available() + 1 + self.n_jobs)

    def _prediction(self, X: Rows) -> Prediction:
        predictor = self.predictor_
        return predictor.predict(rows_of(X, self), threads=self._threads() or 1)

    def _decisions(self) -> dict[str, Any]:
        return {}

    def _adopt(self, model: Model, target: Any) -> Model:
        return model


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """`class_weight` is "balanced", or a weight for each class that is named.

    With two classes, `positive` wins if its probability reaches `threshold`. `min_recall` chooses
    that threshold on held-out rows.
    """

    task = "classification"
    _: KW_ONLY
    class_weight: ClassWeight = None
    positive: Any = None
    threshold: Probability | None = None
    min_recall: Fraction | None = None

    def predict(self, X: Rows) -> Array:
        indices = self._prediction(X).label_indices
        assert indices is not None
        return self.classes_.take(indices)

    def predict_proba(self, X: Rows) -> Floats:
        return np.asarray(self._prediction(X).probabilities)

    def decision_function(self, X: Rows) -> Floats:
        """The scores: for two classes, one that is above zero for `classes_[1]`."""
        scores = self._prediction(X).scores
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def check(self, data: Dataset, depth: int = 0) -> None:
        if data.classes > 2 and "classes" not in self.tasks:  # scikit-learn looks for these words.
            raise InputError(
                f"Only binary classification is supported. y has {data.classes} classes"
            )
        super().check(data, depth)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = "classes" in self.tasks
        tags.classifier_tags.poor_score = self.name == "stump"
        return tags

    def _decisions(self) -> dict[str, Any]:
        names = ("class_weight", "positive", "threshold", "min_recall")
        return {name: getattr(self, name) for name in names}

    def _adopt(self, model: Model, target: Any) -> Model:
        """Classes keep the type that the caller gave them, so 1.0 stays a float."""
        dtype = target.dtype if isinstance(target, np.ndarray) else object
        self.classes_: Array = np.array(model.schema.target.classes, dtype)
        typed = replace(model.schema.target, classes=tuple(self.classes_.tolist()))
        return replace(model, schema=replace(model.schema, target=typed))


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    task = "regression"

    def predict(self, X: Rows) -> Floats:
        return self._prediction(X).labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = self.name == "stump"
        return tags
