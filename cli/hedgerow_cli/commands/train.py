"""`hedgerow train`: a table in, a saved model out."""

import os
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from hedgerow import storage
from hedgerow.errors import InputError
from hedgerow.model import Kind
from hedgerow_cli import summary
from hedgerow_cli.columns import columns_as_read
from hedgerow_cli.inputs import AS_FOUND, Data, Reading
from hedgerow_cli.progress import progress
from hedgerow_cli.terminal import note, show
from hedgerow_trainer.measures import Requirement
from hedgerow_trainer.names import METHODS
from hedgerow_trainer.reading import Roles, read_examples, read_training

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
    seed: Annotated[int, _METHOD] = 0,
    threads: Annotated[int | None, _METHOD] = None,
    cluster: Annotated[str | None, _METHOD, Parameter(metavar="ADDRESS")] = None,
    class_weight: Annotated[Literal["balanced"] | None, _DECISIONS] = None,
    positive: Annotated[str | None, _DECISIONS, Parameter(metavar="CLASS")] = None,
    threshold: Annotated[float | None, _DECISIONS] = None,
    min_recall: Annotated[float | None, _DECISIONS] = None,
    validation: Annotated[str | None, _DECISIONS, Parameter(metavar="DATA")] = None,
    require: Annotated[tuple[str, ...], _DECISIONS, Parameter(metavar="FIGURE")] = (),
    reading: Reading = AS_FOUND,
) -> None:
    """Train a model on a table, and save it.

    Args:
        target: The column to predict.
        out: A model's folder, which gains a version, or a .msgpack file, which is replaced.
        new_schema: Let the new version differ from the folder's in its features or classes.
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
        seed: The same data, options and seed give the same file.
        threads: By default, one for each CPU.
        cluster: Train on the workers of this Dask scheduler.
        class_weight: Give each class the same total weight.
        positive: The class that precision, recall and the threshold are about.
        threshold: Answer the positive class from this probability up.
        min_recall: Choose the threshold that reaches this recall on held-out rows.
        validation: A table on which to measure the model.
        require: Save nothing unless a held-out figure is met, such as 'pr_auc>=0.6'. Repeatable.
    """
    if method and recipe:
        raise InputError("give --method or --recipe, not both")
    requirements = list(map(Requirement.parse, require))
    _check_writable(out)
    earlier = None if new_schema or not out.is_dir() else storage.folder_schema(out)
    roles = Roles(target, weight, drop, keep, _kinds(category, number), task, earlier)
    with progress("Reading"):
        table = read_training(data, roles, reading)
        held_out = None if validation is None else read_examples(validation, table.schema, reading)
    note(columns_as_read(table))
    for line in table.notes:
        note(line, "yellow")

    with progress("Training") as advance:
        from hedgerow_trainer import training

        options = training.Options(
            method=method or training.Options.method,
            recipe=recipe,
            learners=learners,
            max_depth=max_depth,
            seed=seed,
            threads=threads,
            task=task,
            class_weight=class_weight,
            validation=held_out,
            positive=positive,
            threshold=threshold,
            min_recall=min_recall,
            cluster=cluster,
            schema=earlier,
            progress=advance,
        )
        model = training.train(table.examples, options)
    for line in summary.training_notes(model, table.examples.target, task):
        note(line, "yellow")
    if earlier is not None:
        for line in summary.unused_columns(earlier, table.examples.features):
            note(line, "yellow")
    if held_out is not None:
        for line in summary.unseen_categories(model.schema, held_out.features):
            note(f"In the validation table, {line}", "yellow")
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


def _kinds(categories: tuple[str, ...], numbers: tuple[str, ...]) -> dict[str, Kind]:
    for name in {*categories} & {*numbers}:
        raise InputError(f"give {name} to --category or to --number, not both")
    kinds: dict[str, Kind] = dict.fromkeys(categories, "category")
    return kinds | dict.fromkeys(numbers, "number")
