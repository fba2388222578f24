"""`hedgerow evaluate`: how well a model does on labelled rows."""

import hedgerow
from hedgerow_cli import summary
from hedgerow_cli.inputs import AS_FOUND, Data, ModelVersion, Reading
from hedgerow_cli.progress import progress
from hedgerow_cli.terminal import counted, note, show, show_json
from hedgerow_trainer.reading import read_examples


def evaluate(
    model: str,
    data: Data,
    /,
    *,
    json: bool = False,
    model_version: ModelVersion = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Measure a model on labelled rows.

    Args:
        model: A model's file or folder.
        json: Write the figures as JSON.
    """
    from hedgerow_trainer import measures

    with progress("Evaluating"):
        predictor = hedgerow.load(model, model_version)
        examples = read_examples(data, predictor.model.schema, reading)
        figures = measures.evaluate(predictor, examples)
    for line in summary.unseen_categories(predictor.model.schema, examples.features):
        note(line, "yellow")
    if skipped := figures.get("unlabelled"):
        note(f"Left out {counted(skipped, 'row')} with no target.", "yellow")
    if unknown := figures.get("unknown"):
        note(
            f"Counted as wrong: {counted(unknown, 'row')} of a class that the model lacks.",
            "yellow",
        )
    if json:
        show_json(figures)
    else:
        show(f"On {counted(figures['rows'], 'row')}", "bold")
        show(summary.quality(figures))
