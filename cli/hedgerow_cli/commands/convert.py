"""`hedgerow convert`: another library's model in, a saved model out."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hedgerow_cli.inputs import AS_FOUND, TableOptions
from hedgerow_cli.progress import progress
from hedgerow_cli.terminal import counted, show
from hedgerow_trainer.tables.files import open_source, sheet_of
from hedgerow_trainer.tables.scoring import read_rows

Names = Annotated[tuple[str, ...], Parameter(metavar="NAME", consume_multiple=True)]


def convert(
    source: Path,
    /,
    *,
    out: Path,
    new_schema: bool = False,
    trust_pickle: bool = False,
    rows: Annotated[str | None, Parameter(metavar="DATA", allow_leading_hyphen=True)] = None,
    features: Names = (),
    target: Annotated[str, Parameter(metavar="NAME")] = "target",
    classes: Names = (),
    reading: TableOptions = AS_FOUND,
) -> None:
    """Turn a scikit-learn, XGBoost or LightGBM model into a Hedgerow one.

    Args:
        source: A model file that XGBoost or LightGBM saved, or a pickle or joblib file.
        out: A model's folder, which gains a version, or a .msgpack file, which is replaced.
        new_schema: Let the new version differ from the folder's in its features or classes.
        trust_pickle: Load a pickle or joblib file, which runs any code that it holds.
        rows: A table on which to compare the two models, in place of rows made from thresholds.
        features: Names for the model's columns, in its order.
        target: The name of the column that it predicts.
        classes: Names for its classes, in its order.
    """
    from hedgerow_trainer import converting

    with progress("Converting"):
        fitted = converting.load_source(source, trust_pickle)
        run = partial(converting.convert, fitted, target=target, classes=classes or None)
        run = partial(run, missing=reading.missing)
        if rows is None:
            converted = run(features=features or None)
        else:
            with open_source(rows) as file:
                sheet = sheet_of(file, reading, features or converting.feature_names(fitted))
                header = sheet.names if sheet.headed else ()
                names = features or converting.feature_names(fitted, header, target)
                kinds = run(features=names).model.schema  # It says how to read the rows.
                converted = run(read_rows(file, kinds, reading), features=names)
    schema, verified = converted.model.schema, converted.model.record["verified"]
    answers = f"{len(schema.target.classes):,} classes" if schema.target.classes else "a number"
    show(f"From {counted(len(schema.features), 'feature')} to {answers}.")
    show(
        f"It agrees with its source on {counted(verified['rows'], verified['on'] + ' row')}; "
        f"the largest difference is {verified['difference']:g}."
    )
    show(f"Saved {converted.save(out, new_schema=new_schema)}", "bold green")
