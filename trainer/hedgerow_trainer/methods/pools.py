"""Learners that the user supplies ready-made, and the pool from which boosting picks them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from os import PathLike
from typing import Any

import numpy as np
from pydantic import InstanceOf

from hedgerow import storage
from hedgerow.errors import InputError, quoted
from hedgerow.model import PROBABILITIES, Model, Schema, Tree
from hedgerow.model.tree import CATEGORIES, LEAF, THRESHOLD
from hedgerow.rows.tables import find_column
from hedgerow.values.categories import Codes
from hedgerow.values.text import as_text
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.methods.method import CLASSIFYING, Method


class Pool:
    """Candidates that are fixed before the first round. One that needs training gets it then."""

    def __init__(self, candidates: Sequence[Method], job: Job) -> None:
        jobs = (job.part(key, reads="label").alone() for key in range(len(candidates)))
        fits = [each.fixed().learn(part) for each, part in zip(candidates, jobs, strict=True)]
        labels = np.array([fit.labels(job.data) for fit in fits])
        self._learners = [fit.learner for fit in fits]
        self._losses = labels != job.data.y if job.data.classes else np.abs(labels - job.data.y)

    def best(self, job: Job) -> Fit:
        """The candidate with the least weighted error, and the first of those that tie."""
        errors = np.array([(losses * job.weights).sum() for losses in self._losses])
        return Fit(self._learners[int(np.argmax(errors <= errors.min() * (1 + 1e-12)))])


class Rule(Method):
    """A fixed stump: `then` if the feature is `above` a number, or `among` some categories.

    Any other value, or a missing one, gives `otherwise`.
    """

    name = "rule"
    tasks = CLASSIFYING
    feature: str = ""
    _: KW_ONLY
    above: float | None = None
    among: Sequence[Any] | None = None
    then: Any = None
    otherwise: Any = None

    def learn(self, job: Job) -> Fit:
        data = job.data
        at = find_column(self.feature, data.schema.names)
        feature = data.schema.features[at]
        listing = feature.kind == "category"
        if (self.among is not None, self.above is not None) != (listing, not listing):
            key = "among" if listing else "above"
            raise InputError(
                f"a rule on the {feature.kind} {quoted(feature.name)} takes {key} alone"
            )
        words, codes = {as_text(word) for word in self.among or ()}, Codes(feature)
        listed = sorted({int(codes[word]) for word in words if codes[word] >= 0})
        if listing and not listed:
            raise InputError(f"no row's {quoted(feature.name)} is among {quoted(sorted(words))}")
        values = data.floats()[:, at]
        right = np.isin(values, listed) if self.above is None else values > self.above
        sides = np.bincount(right, job.weights, minlength=2)
        tree = Tree(
            kinds=np.array([CATEGORIES if listing else THRESHOLD, LEAF, LEAF], np.uint8),
            weights=np.array([sides.sum(), *sides]),
            features=np.array([at], np.int32),
            thresholds=np.array([self.above or 0], np.float64),
            flags=np.zeros(1, np.uint8),
            leaves=~np.array([data.index_of(self.otherwise), data.index_of(self.then)], np.int32),
            values=np.empty((0, data.width)),
            link=PROBABILITIES,
            sizes=np.array([len(listed)] * listing, np.int32),
            listed=np.array(listed, np.int32),
        )
        return Fit(tree)


class Pretrained(Method):
    """A model that was trained before, or the path of one, as a member that learns nothing more."""

    name = "pretrained"
    model: str | InstanceOf[PathLike[str]] | InstanceOf[Model] = ""

    def learn(self, job: Job) -> Fit:
        model = self.model
        if not isinstance(model, Model):
            model = storage.read(storage.locate(model).file).model
        if _layout(model.schema) != _layout(job.data.schema):
            raise InputError(
                "a pretrained member must have this table's features, in the same order and with "
                "the same categories, and its classes"
            )
        return Fit(model.root)


def _layout(schema: Schema) -> object:
    features = [(each.name, each.kind, each.vocabulary) for each in schema.features]
    return features, schema.target.classes
