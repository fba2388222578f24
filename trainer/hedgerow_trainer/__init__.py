"""Tables in, models out: scikit-learn estimators for every method, and `convert`.

Names are imported when first used, so that reading a table loads neither scikit-learn nor Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hedgerow_trainer.converting import convert as convert
    from hedgerow_trainer.estimators import *  # noqa: F403


def __dir__() -> list[str]:
    names = dir(import_module(f"{__name__}.estimators"))
    estimators = [name for name in names if name[1:].endswith(("Classifier", "Regressor"))]
    return [*estimators, "Pretrained", "Rule", "convert"]


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name == "convert" or name[0].isupper():
        home = import_module(f"{__name__}.{'converting' if name == 'convert' else 'estimators'}")
        if hasattr(home, name):
            return getattr(home, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
