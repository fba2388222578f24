"""The models that the tests of the server and of the client serve."""

from dataclasses import replace

import numpy as np

import hedgerow
from hedgerow import storage
from hedgerow.model import Decision, Feature, Format, Schema, Target
from tests import generate

X = np.random.default_rng(0).normal(size=(20, 3))
LABELS = {
    "truths": (False, True),
    "integers": (-1, 7),
    "fractions": (0.5, 2.0),
    "digits": ("1", "2"),
}


def numeric(seed=0, classes=2, **shape):
    """A forest that takes `X`."""
    return generate.model("forest", classes, seed, vocabularies=(), **shape)


def save_all(folder):
    """Save one of each sort, and give them by name as they load locally."""
    mixed = generate.model("forest", 3, times=1)
    *plain, time = mixed.schema.features
    dated = Feature(time.name, "time", format=Format(dates="dmy", century=1900))
    target = replace(mixed.schema.target, missing=("-", "n/a"))
    models = {
        "mixed": replace(mixed, schema=Schema((*plain, dated), target)),
        "numeric": numeric(),
        "deep": numeric(members=60, depth=9),
        "regressor": generate.model("median", 0),
        "stack": generate.model("stack", 2),
        "cascade": generate.model("cascade", 3),
    }
    for name, classes in LABELS.items():
        schema = Schema(numeric().schema.features, Target("y", classes))
        models[name] = replace(numeric(), schema=schema, decision=Decision(0, 0.4))
    for name, model in models.items():
        storage.save(model, folder / name)
    return {name: hedgerow.load(folder / name) for name in models}


def columns_for(predictor, count=20, seed=0):
    features = predictor.model.schema.features
    return generate.columns(features, generate.matrix(features, count, seed))
