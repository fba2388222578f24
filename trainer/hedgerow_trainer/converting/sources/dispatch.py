"""From an estimator to its importer. XGBoost and LightGBM are optional, so they go by name."""

from functools import singledispatch
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from hedgerow.errors import InputError
from hedgerow.model import Learner
from hedgerow_trainer.converting.building.inputs import refusal
from hedgerow_trainer.converting.building.scope import Scope
from hedgerow_trainer.converting.sources import lightgbm, xgboost
from hedgerow_trainer.converting.sources.boosters import Booster


@singledispatch
def learner_of(estimator: Any, scope: Scope) -> Learner:
    if isinstance(estimator, xgboost.XGBoostBooster) or _is(estimator, "xgboost", "XGBModel"):
        return xgboost.learner_of(estimator, scope)
    if isinstance(estimator, lightgbm.LightGBMBooster) or _is(estimator, "lightgbm", "LGBMModel"):
        return lightgbm.learner_of(estimator, scope)
    raise refusal(type(estimator).__name__, "docs/converting.md lists the models that can")


def as_estimator(fitted: Any) -> Any:
    """What was given, with the attributes and methods of a fitted scikit-learn estimator."""
    if isinstance(fitted, Booster):
        return fitted
    if _is(fitted, "xgboost", "Booster"):
        return xgboost.XGBoostBooster(fitted)
    if _is(fitted, "lightgbm", "Booster"):
        return lightgbm.LightGBMBooster(fitted)
    name = type(fitted).__name__
    try:
        check_is_fitted(fitted)
    except NotFittedError:
        raise InputError(f"this {name} is not fitted yet") from None
    except (TypeError, AttributeError):
        raise InputError(f"a {name} is not a scikit-learn, XGBoost or LightGBM model") from None
    if not hasattr(fitted, "n_features_in_"):
        raise refusal(f"a {name} that does not take a table")
    return fitted


def _is(estimator: Any, package: str, name: str) -> bool:
    kinds = type(estimator).__mro__
    return any(kind.__name__ == name and kind.__module__.startswith(package) for kind in kinds)
