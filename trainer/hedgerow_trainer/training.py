"""From examples to a Model: the one path that the command line and the estimators both take."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import InstanceOf

import hedgerow
from hedgerow.arrays import Array
from hedgerow.engine.threads import available
from hedgerow.errors import InputError
from hedgerow.model import Decision, Model, Schema
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.datasets.examples import Examples
from hedgerow_trainer.datasets.schemas import Task, schema_of
from hedgerow_trainer.evaluation.curves import charts
from hedgerow_trainer.evaluation.decisions import (
    ClassWeight,
    decision_for,
    recalling,
    weigh_classes,
)
from hedgerow_trainer.evaluation.importances import importances, spreads_of
from hedgerow_trainer.evaluation.metrics import metrics_of
from hedgerow_trainer.evaluation.validation import Fold, apart, cross_validated, held_out
from hedgerow_trainer.jobs.job import Fit, HeldOut, Job
from hedgerow_trainer.jobs.sampling import TooFewRowsError
from hedgerow_trainer.jobs.workers import Workers, cluster
from hedgerow_trainer.methods.method import Method
from hedgerow_trainer.methods.options import (
    Count,
    Depth,
    Fraction,
    Learners,
    Probability,
    Seed,
    check_options,
)
from hedgerow_trainer.recipes import SIZES, method_of, read_recipe, recipe_of


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """What `hedgerow train` can be told. A `recipe` takes the place of `method`."""

    method: str = "forest"
    recipe: Path | Mapping[str, Any] | None = None
    learners: Learners | None = None
    max_depth: Depth | None = None
    seed: Seed = 0
    threads: Count | None = None
    task: Task | None = None
    class_weight: ClassWeight = None
    validation: InstanceOf[Examples] | None = None
    positive: Any = None
    threshold: Probability | None = None
    min_recall: Fraction | None = None
    cluster: str | None = None
    schema: InstanceOf[Schema] | None = None  # the folder's, whose features and classes are kept
    progress: Callable[[int, int], None] | None = None  # told the steps done, and those in all

    def __post_init__(self) -> None:
        check_options(self)
        if self.threshold is not None and self.min_recall is not None:
            raise InputError("give a threshold or a minimum recall, but not both")


def train(examples: Examples, options: TrainOptions) -> Model:
    """A model whose record has metrics from rows that it did not learn from."""
    method = _method(options)
    # On a cluster, any count but 1 leaves the choice to it.
    threads = max(2, available()) if options.cluster else options.threads or available()
    with cluster(options.cluster) if options.cluster else nullcontext():
        workers = Workers(threads, options.progress)
        model = learn(method, examples, options, workers, assess=True)
    return replace(model, record={**model.record, "importances": importances(model).tolist()})


def learn(
    method: Method, examples: Examples, options: TrainOptions, workers: Workers, assess: bool
) -> Model:
    """Train `method`. Held-out metrics may cost further fits, so they come only with `assess`."""
    labelled = examples.labelled()
    present = labelled.weighty()
    data = Dataset.of(present, schema_of(present, options.task, options.schema))
    method.check(data)
    decision = decision_for(data, options.positive, options.threshold, options.min_recall)
    validation, repeated, recipe = None, 0, recipe_of(method)
    if options.validation is not None:
        validation, repeated = apart(Dataset.of(options.validation.labelled(), data.schema), data)
    if options.min_recall is not None:
        method, assess = method.graded(), True
    weights, weighing = weigh_classes(data, present.row_weights(), options.class_weight)
    job = Job(data, weights, options.seed, workers, root=True, assess=assess and not validation)
    fit = method.learn(job)
    dropped = {"unlabelled": len(examples) - len(labelled), "weightless": len(labelled) - len(data)}
    dropped |= {"repeated": repeated} if repeated else {}
    record = {
        "hedgerow": hedgerow.__version__,
        "method": method.name,
        "options": recipe,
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


def _method(options: TrainOptions) -> Method:
    given = options.recipe or {"method": options.method}
    method = read_recipe(given) if isinstance(given, Path) else method_of(given)
    for flag, key in SIZES.items():
        if (value := getattr(options, flag)) is not None:
            if not hasattr(method, key):
                raise InputError(
                    f"--{flag.replace('_', '-')} does not apply to the method {method.name}"
                )
            method = replace(method, **{key: value})
    return method


def _held_out(
    method: Method, job: Job, fit: Fit, validation: Dataset | None, whole: bool
) -> HeldOut:
    """`whole` is for choosing a threshold, which needs every positive row and a full-size model.

    A holdout has a fifth of the rows, and an out-of-bag answer comes from a third of the members.
    """
    if validation:
        return held_out("validation", validation, [Fold(fit.learner, np.arange(len(validation)))])
    if fit.held_out and (not whole or fit.held_out.source == "out-of-fold"):
        return fit.held_out
    with suppress(TooFewRowsError):  # The method needs more rows than a fold leaves it.
        return cross_validated(method.learn, job, whole)
    return fit.held_out or held_out("training", job.data, [Fold(fit.learner, job.rows)])


def _validation(held: HeldOut, truths: Array, schema: Schema, decision: Decision) -> dict[str, Any]:
    progress = {"learners": list(held.progress), "error": list(held.progress.values())}
    return {
        "source": held.source,
        **metrics_of(held.answers, truths, schema.target, decision),
        **charts(held.answers, truths, decision.positive),
        **({"progress": progress} if len(held.progress) > 1 else {}),
    }
