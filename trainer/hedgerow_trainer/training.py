"""From examples to a Model: the one path that the command line and the estimators both take."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

import hedgerow
from hedgerow.arrays import Array
from hedgerow.engine.threads import available
from hedgerow.errors import InputError
from hedgerow.model import Decision, Model, Schema
from hedgerow_trainer.charts import charts
from hedgerow_trainer.decisions import ClassWeight, decision_for, recalling, weigh_classes
from hedgerow_trainer.examples import Examples
from hedgerow_trainer.importances import importances, spreads_of
from hedgerow_trainer.learning.dataset import Dataset
from hedgerow_trainer.learning.holding import Trial, cross_validated, held_out
from hedgerow_trainer.learning.jobs import Fit, HeldOut, Job
from hedgerow_trainer.learning.options import (
    Count,
    Depth,
    Learners,
    Probability,
    Seed,
    Share,
    check_options,
)
from hedgerow_trainer.learning.schemas import Task, schema_of
from hedgerow_trainer.learning.workers import Workers, cluster
from hedgerow_trainer.measures import figures
from hedgerow_trainer.methods.method import Method
from hedgerow_trainer.recipes import method_of, read_recipe, recipe_of


@dataclass(frozen=True, kw_only=True)
class Options:
    """What `hedgerow train` can be told. A `recipe` takes the place of `method`."""

    method: str = "forest"
    recipe: Path | None = None
    learners: Learners | None = None
    max_depth: Depth | None = None
    seed: Seed = 0
    threads: Count | None = None
    task: Task | None = None
    class_weight: ClassWeight = None
    validation: Examples | None = None
    positive: Any = None
    threshold: Probability | None = None
    min_recall: Share | None = None
    cluster: str | None = None
    schema: Schema | None = None  # that of the folder, whose features and classes must be kept
    progress: Callable[[int, int], None] | None = None  # told the steps done, and those in all

    def __post_init__(self) -> None:
        check_options(self)
        if self.threshold is not None and self.min_recall is not None:
            raise InputError("give a threshold or a minimum recall, but not both")


def train(examples: Examples, options: Options) -> Model:
    """A model whose record has figures from rows that it did not learn from."""
    method = _method(options)
    # On a cluster, any count but 1 leaves the choice to it.
    threads = max(2, available()) if options.cluster else options.threads or available()
    with cluster(options.cluster) if options.cluster else nullcontext():
        workers = Workers(threads, options.progress)
        model = learn(method, examples, options, workers, assess=True)
    return replace(model, record={**model.record, "importances": importances(model).tolist()})


def learn(
    method: Method, examples: Examples, options: Options, workers: Workers, assess: bool
) -> Model:
    """Train `method`. Held-out figures may cost further fits, so they come only with `assess`."""
    labelled = examples.labelled()
    present = labelled.weighty()
    data = Dataset.of(present, schema_of(present, options.task, options.schema))
    method.check(data)
    decision = decision_for(data, options.positive, options.threshold, options.min_recall)
    validation = None if options.validation is None else _apart(options.validation, data)
    if options.min_recall is not None:
        method, assess = method.graded(), True
    weights, weighing = weigh_classes(data, present.row_weights(), options.class_weight)
    job = Job(data, weights, options.seed, workers, root=True, assess=assess and not validation)
    fit = method.learn(job)
    dropped = {"unlabelled": len(examples) - len(labelled), "weightless": len(labelled) - len(data)}
    record = {
        "hedgerow": hedgerow.__version__,
        "method": method.name,
        "options": recipe_of(method),
        "seed": int(options.seed),
        "rows": len(data),
        "dropped": dropped,
        "sha256": examples.sha256 or data.digest(),
        "spreads": spreads_of(data.x),
        **weighing,
        **fit.notes,
    }
    if assess:
        held = _held_out(method, job, fit, validation, whole=options.min_recall is not None)
        truths = (validation or data).y[held.rows]
        if options.min_recall is not None:
            decision = recalling(options.min_recall, decision.positive, held, truths)
            record["min_recall"] = float(options.min_recall)
        record["validation"] = _validation(held, truths, data.schema, decision)
    return Model(data.schema, fit.learner, decision, record)


def _method(options: Options) -> Method:
    given = options.recipe
    method = read_recipe(given) if given else method_of({"method": options.method})
    keys = {field.name for field in fields(method)}
    changes: dict[str, Any] = {}
    for flag, key, value in (
        ("--learners", "n_estimators", options.learners),
        ("--max-depth", "max_depth", options.max_depth),
    ):
        if value is not None:
            if key not in keys:
                raise InputError(f"{flag} does not apply to the method {method.name}")
            changes[key] = value
    return replace(method, **changes)


def _apart(examples: Examples, data: Dataset) -> Dataset:
    validation = Dataset.of(examples.labelled(), data.schema)
    if len(validation) == len(data) and validation.digest() == data.digest():
        raise InputError(
            "the validation table is the training table, so its figures would flatter the model. "
            "Give other rows, or leave out --validation."
        )
    return validation


def _held_out(
    method: Method, job: Job, fit: Fit, validation: Dataset | None, whole: bool
) -> HeldOut:
    """`whole` is for choosing a threshold, which needs every positive row and a full-size model.

    A holdout has a fifth of the rows, and an out-of-bag answer comes from a third of the members.
    """
    if validation:
        return held_out("validation", validation, [Trial(fit.learner, np.arange(len(validation)))])
    if fit.held_out and (not whole or fit.held_out.source == "out-of-fold"):
        return fit.held_out
    with suppress(InputError):  # The method needs more rows than a fold leaves it.
        return cross_validated(method.learn, job, whole)
    return fit.held_out or held_out("training", job.data, [Trial(fit.learner, job.rows)])


def _validation(held: HeldOut, truths: Array, schema: Schema, decision: Decision) -> dict[str, Any]:
    progress = {"learners": list(held.progress), "error": list(held.progress.values())}
    return {
        "source": held.source,
        **figures(held.answers, truths, schema.target, decision),
        **charts(held.answers, truths, decision.positive),
        **({"progress": progress} if len(held.progress) > 1 else {}),
    }
