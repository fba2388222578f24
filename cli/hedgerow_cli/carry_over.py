"""What a folder's new version takes over from the last one, unless a flag says otherwise."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from hedgerow.errors import InputError
from hedgerow.model import Format, Model
from hedgerow_trainer.evaluation.requirements import Requirement
from hedgerow_trainer.recipes import KINDS, SIZES, recipe_of
from hedgerow_trainer.training import TrainOptions

Flags = dict[str, Any]  # by the names of `train`'s parameters

ADDED_TO = {"missing", "require"}  # A new marker or bound joins the old ones.

_RESET = "or pass --reset-options"
_OVERRIDES = {"threshold": "min_recall", "min_recall": "threshold"}


def carried(model: Model, given: Mapping[str, Any]) -> Flags:
    """What was set for `model`, and is not given now. Its method comes as a recipe."""
    record, target, decision = model.record, model.schema.target, model.decision
    columns = (*model.schema.features, target.as_feature())
    flags = {
        "recipe": _recipe(record.get("options"), given),
        "seed": record.get("seed") or None,
        "class_weight": _class_weight(model),
        "positive": target.classes[0] if decision.positive == 0 else None,
        "threshold": None if "min_recall" in record else decision.threshold,
        "min_recall": record.get("min_recall"),
        "missing": sorted({marker for each in columns for marker in each.missing}),
        "century": min({each.format.century for each in columns} - {Format.century}, default=None),
        **record.get("flags", {}),
    }
    replaced = {Requirement.parse(each).metric for each in given.get("require", ())}
    bounds = flags.pop("require", ())
    flags["require"] = [each for each in bounds if Requirement.parse(each).metric not in replaced]
    won = {_OVERRIDES.get(name) for name in given} | given.keys() - ADDED_TO
    return {
        name: value for name, value in flags.items() if value not in (None, []) and name not in won
    }


def in_words(flags: Flags, roles: Mapping[str, str]) -> str:
    """The flags, and the columns' roles, much as a user would type them."""
    own = dict(flags.get("recipe", {}))
    words = [f"--method {own.pop('method')}"] if own else []
    words += [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in own.items()]
    for name in [name for name in flags if name not in ("recipe", "columns")]:
        values = flags[name] if isinstance(flags[name], list) else [flags[name]]
        words += [f"--{name.replace('_', '-')} {value}" for value in values]
    return ", ".join(words + [f"--{role} {name}" for name, role in roles.items()])


def require_same_scale(old: Model, new: Model) -> None:
    """A threshold means nothing for probabilities of another scale."""
    scales = [(m.root.link.kind, _class_weight(m), m.decision.positive) for m in (old, new)]
    if scales[0] != scales[1]:
        raise InputError(
            f"the last version's threshold of {old.decision.threshold:g} cannot carry over, since "
            "the new probabilities differ in calibration, class weights or positive class. "
            f"Give --threshold or --min-recall, {_RESET}."
        )


def _recipe(recipe: Any, given: Mapping[str, Any]) -> Flags | None:
    """The method, and those of its options that are not the defaults."""
    if not recipe or given.get("method", recipe["method"]) != recipe["method"] or "recipe" in given:
        return None
    if '"method": "pretrained"' in json.dumps(recipe):
        raise InputError(f"the last version has a pretrained member. Give its --recipe, {_RESET}.")
    defaults = recipe_of(KINDS[recipe["method"]]()) | {"method": None}
    defaults |= {key: recipe.get(key) for flag, key in SIZES.items() if flag in given}
    own = {key: value for key, value in recipe.items() if value != defaults.get(key)}
    return None if own == {"method": TrainOptions.method} else own


def _class_weight(model: Model) -> str | dict[Any, float] | None:
    record = model.record
    if not (factors := record.get("class_weights")):
        return None
    masses = np.multiply(factors, record["class_counts"])
    if record.get("balanced") or np.allclose(masses, masses[0]):
        return "balanced"
    return dict(zip(model.schema.target.classes, factors, strict=True))
