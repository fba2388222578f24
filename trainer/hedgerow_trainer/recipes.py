"""Methods as plain data: a TOML recipe has a method's name and its options, nested to any depth."""

import tomllib
from collections.abc import Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hedgerow.errors import InputError, quoted
from hedgerow.model import Model
from hedgerow_trainer.methods.adaboost import AdaBoost, Hedge, RealAdaBoost
from hedgerow_trainer.methods.bagging import Bagging, Forest
from hedgerow_trainer.methods.cascading import Cascading
from hedgerow_trainer.methods.linear import HalfSpace, Logistic
from hedgerow_trainer.methods.majority import ConfidenceBoosting, MajorityOfThree
from hedgerow_trainer.methods.method import MAX_NESTING, Method
from hedgerow_trainer.methods.options import check_options
from hedgerow_trainer.methods.pools import Pretrained, Rule
from hedgerow_trainer.methods.stacking import Stacking
from hedgerow_trainer.methods.trees import DecisionTree, ObliqueTree, Stump
from hedgerow_trainer.methods.voting import Voting

KINDS: dict[str, type[Method]] = {
    kind.name: kind
    for kind in (
        *(Forest, AdaBoost, Stacking, Bagging),
        *(DecisionTree, Stump, ObliqueTree, HalfSpace, Logistic),
        *(RealAdaBoost, Hedge, MajorityOfThree, ConfidenceBoosting, Voting, Cascading),
        *(Rule, Pretrained),
    )
}

SIZES = {"learners": "n_estimators", "max_depth": "max_depth"}  # options, by their flags
MAX_BYTES = 2**20


def read_recipe(path: Path) -> Method:
    """A path inside a recipe is relative to the recipe's folder."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        return method_of(tomllib.loads(data.decode("utf-8-sig")), path.parent)
    except RecursionError:
        raise InputError(f"recipe {path}: it is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"recipe {path}: {error}") from None


def method_of(recipe: Any, folder: Path = Path(), where: tuple[str, ...] = ()) -> Method:
    """`where` holds the keys that lead to this part of a recipe."""
    place = f"in {'.'.join(where)}, " if where else ""
    if len(where) > MAX_NESTING:
        raise InputError(f"methods are nested more than {MAX_NESTING} deep")
    if not isinstance(recipe, Mapping):
        raise InputError(f"{'.'.join(where)} must be a table with a method, not {quoted(recipe)}")
    given = dict(recipe)
    name = given.pop("method", None)
    if not isinstance(name, str) or name not in KINDS:
        found = "is missing" if name is None else f"cannot be {quoted(name)}"
        raise InputError(f"{place}method {found}; choose from {', '.join(KINDS)}")
    keys = [field.name for field in fields(KINDS[name])]
    for key in (key for key in given if key not in keys):
        raise InputError(f"{place}{name} has no key {quoted(key)}; choose from {', '.join(keys)}")
    method = KINDS[name](**{key: _option(key, given[key], folder, where) for key in given})
    try:
        check_options(method)
    except InputError as error:
        raise InputError(f"{place}{error}") from None
    return method


def _option(key: str, value: Any, folder: Path, where: tuple[str, ...]) -> Any:
    if key in ("estimator", "final_estimator"):
        return method_of(value, folder, (*where, key))
    if key == "model" and isinstance(value, str):
        return folder / value
    if key not in ("estimators", "pool"):
        return value
    if not isinstance(value, list) or not all(isinstance(each, Mapping) for each in value):
        raise InputError(f"{'.'.join((*where, key))} must be a list of tables: [[{key}]]")
    members = []
    for at, each in enumerate(map(dict, value), 1):
        name = each.pop("name", each.get("method"))
        members.append((name, method_of(each, folder, (*where, f"{key}[{at}]"))))
    return members if key == "estimators" else [method for _, method in members]


def recipe_of(method: Method) -> dict[str, Any]:
    """The options that are set, as JSON can hold them."""
    values = ((each, getattr(method, each.name)) for each in fields(KINDS[method.name]))
    own = {f.name: _plain(value) for f, value in values if value is not None or f.default}
    return {"method": method.name} | own


def _plain(value: Any) -> Any:
    match value:
        case Method():
            return recipe_of(value)
        case (str(name), Method() as member):
            return {"name": name} | recipe_of(member)
        case list() | tuple() | np.ndarray():
            return [_plain(item) for item in value]
        case np.generic():
            return value.item()
        case PathLike():
            return Path(value).name  # Where the file lay is no part of the model.
        case Model():
            return "a fitted estimator"
    return value if isinstance(value, str | int | float | None) else str(value)
