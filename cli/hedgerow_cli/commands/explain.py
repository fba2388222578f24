"""`hedgerow explain`: why a model gave one row its answer."""

from typing import Annotated

from cyclopts import Parameter, validators

from hedgerow_cli.explanation import explanation
from hedgerow_cli.inputs import AS_FOUND, Data, ModelVersion, Server, TableOptions, open_model
from hedgerow_cli.terminal import show
from hedgerow_trainer.tables.scoring import read_row

_FROM_ONE = validators.Number(gte=1)


def explain(
    model: str,
    data: Data,
    /,
    *,
    row: Annotated[int, Parameter(validator=_FROM_ONE, metavar="N")],
    top: Annotated[int | None, Parameter(validator=_FROM_ONE, metavar="K")] = None,
    server: Server = None,
    model_version: ModelVersion = None,
    reading: TableOptions = AS_FOUND,
) -> None:
    """Show why a model gave one row its answer.

    Args:
        model: A model's file or folder.
        row: Which row to explain. The first one under the header is 1.
        top: How many features and learners to name. The others are summed.
    """
    with open_model(model, server, model_version) as opened:
        cells = read_row(data, opened.schema, row, reading)
        account = explanation(opened, cells, top)
    show(f"Row {row:,}, by version {opened.version} of {opened.name}", "dim")
    show(account)
