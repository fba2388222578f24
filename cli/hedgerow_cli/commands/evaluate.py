"""`hedgerow evaluate`: how well a model does on labelled rows."""

import hedgerow
from hedgerow.errors import all_quoted
from hedgerow_cli import summary
from hedgerow_cli.inputs import AS_FOUND, Data, ModelVersion, TableOptions
from hedgerow_cli.progress import progress
from hedgerow_cli.terminal import counted, note, show, show_json, warn
from hedgerow_trainer.tables.scoring import read_examples


def evaluate(
    model: str,
    data: Data,
    /,
    *,
    json: bool = False,
    model_version: ModelVersion = None,
    reading: TableOptions = AS_FOUND,
) -> None:
    """Measure a model on labelled rows.

    Args:
        model: A model's file or folder.
        json: Write the metrics as JSON.
    """
    from hedgerow_trainer.evaluation.metrics import evaluate as metrics_on

    with progress("Evaluating"):
        predictor = hedgerow.load(model, model_version)
        examples = read_examples(data, predictor.model.schema, reading)
        metrics = metrics_on(predictor, examples)
    warn(summary.unseen_categories(predictor.model.schema, examples.features))
    if skipped := metrics.get("unlabelled"):
        note(f"Left out {counted(skipped, 'row')} with no target.", "yellow")
    if unknown := metrics.get("unknown"):
        classes = f"The rows have {all_quoted(examples.classes())}, and the model"
        lacking = f"Counted as wrong: {counted(unknown, 'row')} of a class that the model lacks."
        note(f"{lacking} {classes} {all_quoted(metrics['classes'])}.", "yellow")
    if json:
        show_json(metrics)
    else:
        show(f"On {counted(metrics['rows'], 'row')}", "bold")
        show(summary.quality(metrics))
