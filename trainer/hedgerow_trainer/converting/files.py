"""Other libraries' model files, told apart by their contents."""

import re
import warnings
from importlib import import_module
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import sklearn
from sklearn.exceptions import InconsistentVersionWarning

from hedgerow.errors import InputError
from hedgerow_trainer.converting.sources.xgboost import XGBoostBooster

# A pickle, bare or as joblib compresses it: zlib, gzip, bzip2, xz, lzma, lz4.
_PICKLE = re.compile(
    rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|]\0\0|\x04\"M"
)
# XGBoost's version comes last. Its reader runs past the end of a file that has none, and may crash.
_UBJSON_END = re.compile(rb"\x07version\[#L\0{7}\x03.{6,27}\}\Z", re.DOTALL)


def load_source(path: str | PathLike[str], trust_pickle: bool = False) -> Any:
    """An XGBoost or LightGBM model or, if it is trusted to run code, whatever a pickle holds."""
    content = Path(path).read_bytes()
    if _PICKLE.match(content):
        if not trust_pickle:
            raise InputError(
                f"{path} is a pickle, and loading one runs any code that it holds. "
                "If you trust whoever made it, use hedgerow convert --trust-pickle."
            )
        return _unpickled(path)
    content = content.removeprefix(b"\xef\xbb\xbf")
    if re.match(rb"tree\r?\n", content):
        return _lightgbm(path, content)
    if re.match(rb'\s*\{\s*"name":\s*"tree"', content):
        raise InputError(f"{path} is from LightGBM's dump_model; it must be from save_model")
    if content.lstrip().startswith(b"{"):
        return _xgboost(path, content.lstrip())
    if re.search(rb"\Abinf|\0\0(gbtree|dart|gblinear)", content[:256]):
        raise InputError(
            f"{path} is in XGBoost's old binary form. Load it with an XGBoost before 3.1, and save "
            'it again: xgboost.Booster(model_file=...).save_model("model.json")'
        )
    raise InputError(
        f"{path} is not an XGBoost model (JSON or UBJSON), a LightGBM one (text) or a pickle"
    )


def _unpickled(path: str | PathLike[str]) -> Any:
    """Another scikit-learn would score it by its own rules, and the check would then agree."""
    advice = "Install Hedgerow where the model was trained, and convert it there."
    with warnings.catch_warnings():
        warnings.simplefilter("error", InconsistentVersionWarning)
        series = re.escape(".".join(sklearn.__version__.split(".")[:2]))
        warnings.filterwarnings("ignore", rf"Trying to unpickle .* from version {series}\.")
        try:
            return joblib.load(path)
        except InconsistentVersionWarning as found:
            theirs = found.original_sklearn_version
            problem = f"is from scikit-learn {theirs}, but this is {sklearn.__version__}"
        except Exception as error:  # Its code may raise anything.
            problem = f"cannot be loaded: {type(error).__name__}: {error}"
    raise InputError(f"{path} {problem}. {advice}")


def _lightgbm(path: str | PathLike[str], content: bytes) -> Any:
    lightgbm = library("lightgbm")
    text = content.decode(errors="replace").replace("\r\n", "\n")
    # Its Python package adds the categories' names last, after a blank line.
    names = r"\n+pandas_categorical:(null|\[.*\])\s*"
    early = "\nend of trees" not in text  # Such a file ends with its importances.
    end = r"importances:(\n.+=\d+)*\n" if early else r"\nend of parameters\n"
    if not re.search(rf"{end}({names})?\Z", text):
        raise InputError(f"{path} is a LightGBM model that is cut short")
    try:
        # Given the trees' sizes it reads them on threads, where an error ends the process.
        return lightgbm.Booster(model_str=re.sub(r"\ntree_sizes=.*", "", text, count=1))
    except (lightgbm.basic.LightGBMError, ValueError) as error:
        raise InputError(f"LightGBM cannot read {path}: {error}") from None


def _xgboost(path: str | PathLike[str], content: bytes) -> Any:
    xgboost = library("xgboost")
    if content.startswith(b"{L") and not _UBJSON_END.search(content[-40:]):
        raise InputError(f"{path} is an XGBoost model that is cut short")
    try:
        with warnings.catch_warnings(action="ignore"):  # It remarks on every old file.
            booster = xgboost.Booster(model_file=bytearray(content))
    except ValueError:
        raise InputError(
            f"XGBoost cannot read {path}; it must be a whole file from save_model, not dump_model"
        ) from None
    return XGBoostBooster(booster)


def library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"converting this model needs {name}: pip install {name}") from None
