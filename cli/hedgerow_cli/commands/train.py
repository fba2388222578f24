"""`hedgerow train`: a table in, a saved model out."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from hedgerow import storage
from hedgerow.errors import InputError
from hedgerow.storage.folders import require_model_folder
from hedgerow_cli import summary
from hedgerow_cli.columns import columns_as_read
from hedgerow_cli.inputs import AS_FOUND, Data, TableOptions
from hedgerow_cli.progress import progress
from hedgerow_cli.terminal import note, show, warn
from hedgerow_trainer.evaluation.requirements import Requirement
from hedgerow_trainer.names import METHODS
from hedgerow_trainer.tables.scoring import read_examples
from hedgerow_trainer.tables.training import Roles, read_training

_COLUMNS = Parameter(
    group=Group("Columns, by name or by position from 1", sort_key=1), metavar="COLUMN"
)
_METHOD = Parameter(group=Group("Method", sort_key=2))
_DECISIONS = Parameter(group=Group("Decisions and quality", sort_key=3))

Columns = Annotated[tuple[str, ...], _COLUMNS]


def train(
    data: Data,
    /,
    *,
    target: Annotated[str, _COLUMNS],
    out: Path,
    new_schema: bool = False,
    reset_options: bool = False,
    drop: Columns = (),
    keep: Columns = (),
    category: Columns = (),
    number: Columns = (),
    weight: Annotated[str | None, _COLUMNS] = None,
    method: Annotated[str | None, _METHOD, Parameter(choices=METHODS)] = None,
    recipe: Annotated[Path | None, _METHOD] = None,
    task: Annotated[Literal["classification", "regression"] | None, _METHOD] = None,
    learners: Annotated[int | None, _METHOD] = None,
    max_depth: Annotated[int | None, _METHOD] = None,
    seed: Annotated[int | None, _METHOD] = None,
    threads: Annotated[int | None, _METHOD] = None,
    cluster: Annotated[str | None, _METHOD, Parameter(metavar="ADDRESS")] = None,
    class_weight: Annotated[Literal["balanced"] | None, _DECISIONS] = None,
    positive: Annotated[str | None, _DECISIONS, Parameter(metavar="CLASS")] = None,
    threshold: Annotated[float | None, _DECISIONS] = None,
    min_recall: Annotated[float | None, _DECISIONS] = None,
    validation: Annotated[str | None, _DECISIONS, Parameter(metavar="DATA")] = None,
    require: Annotated[tuple[str, ...], _DECISIONS, Parameter(metavar="BOUND")] = (),
    reading: TableOptions = AS_FOUND,
) -> None:
    """Train a model on a table, and save it.

    Args:
        target: The column to predict.
        out: A model's folder, which gains a version, or a .msgpack file, which is replaced.
        new_schema: Let the new version differ from the folder's in its features or classes.
        reset_options: Carry over no option from the folder's last version.
        drop: Leave a column out. Repeatable, like the next three.
        keep: Use a column although it looks like an identifier.
        category: Read a column as text, whatever it looks like.
        number: Read a column as numbers, whatever it looks like.
        weight: The column that gives each row's weight.
        method: The kind of model; a forest if neither this nor a recipe is given.
        recipe: A TOML file that describes any ensemble.
        task: Whether the target holds classes or a quantity.
        learners: The number of trees, rounds or members.
        max_depth: The depth of each tree.
        seed: 0 by default. The same data, options and seed give the same file.
        threads: By default, one for each CPU.
        cluster: Train on the workers of this Dask scheduler.
        class_weight: Give each class the same total weight.
        positive: The class that precision, recall and the threshold are about.
        threshold: Answer the positive class from this probability up.
        min_recall: Choose the threshold that reaches this recall on held-out rows.
        validation: A table on which to measure the model.
        require: Save nothing unless a held-out metric is met, such as 'pr_auc>=0.6'. Repeatable.
    """
    given = {k: v for k, v in (locals() | vars(reading)).items() if v not in (None, ())}
    from hedgerow_cli import carry_over
    from hedgerow_trainer import training

    if method and recipe:
        raise InputError("give --method or --recipe, not both")
    _check_writable(out)
    last = storage.last_model(out)
    kept = None if new_schema or last is None else last.schema
    carried = {} if reset_options or last is None else carry_over.carried(last, given)
    flags = carried | given
    flags |= {key: (*carried.get(key, ()), *given.get(key, ())) for key in carry_over.ADDED_TO}
    requirements = list(map(Requirement.parse, flags["require"]))
    reading = replace(reading, missing=flags["missing"], century=flags.get("century"))
    before = {k: v for k, v in carried.get("columns", {}).items() if not (weight and v == "weight")}
    roles = Roles(target, _roles(given), before, flags.get("task"), kept)
    with progress("Reading"):
        table = read_training(data, roles, reading)
        held_out = None if validation is None else read_examples(validation, table.schema, reading)
    note(columns_as_read(table))
    if words := carry_over.in_words(carried, dict(sorted(before.items() & table.roles.items()))):
        note(f"Carried over from the last version: {words}. --reset-options drops them.", "yellow")
    warn(table.notes)

    with progress("Training") as advance:
        chosen = {k: v for k, v in flags.items() if hasattr(training.TrainOptions, k)}
        chosen |= {"validation": held_out, "schema": kept, "progress": advance}
        model = training.train(table.examples, training.TrainOptions(**chosen))
    if last and "threshold" in carried:
        carry_over.require_same_scale(last, model)
    own = {"columns": table.roles, "task": flags.get("task"), "require": flags.get("require")}
    model = replace(model, record={**model.record, "flags": {k: v for k, v in own.items() if v}})
    warn(summary.training_notes(model, table.examples.target, flags.get("task")))
    warn(summary.unused_columns(kept, table.examples.features) if kept else ())
    unseen = summary.unseen_categories(model.schema, held_out.features) if held_out else ()
    warn(f"In the validation table, {line}" for line in unseen)
    show(summary.training(model))
    for requirement in requirements:
        requirement.check(model.record["validation"])
    show(f"Saved {storage.save(model, out, new_schema=new_schema)}", "bold green")


def _check_writable(out: Path) -> None:
    """Saving would find this too, but only after the work is done."""
    folder = out.parent if out.suffix == ".msgpack" else out
    nearest = next(filter(Path.exists, (folder, *folder.parents)))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"cannot save to {out}: {nearest} is not a folder that you can write to")
    if folder == out:
        require_model_folder(out)


def _roles(given: dict[str, Any]) -> dict[str, Any]:
    for name in {*given.get("category", ())} & {*given.get("number", ())}:
        raise InputError(f"give {name} to --category or to --number, not both")
    order = "keep", "category", "number", "drop"  # The last that names a column wins.
    roles = {name: role for role in order for name in given.get(role, ())}
    return roles | ({given["weight"]: "weight"} if "weight" in given else {})
