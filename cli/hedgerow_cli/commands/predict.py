"""`hedgerow predict`: a table in and CSV out, a batch at a time."""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from cyclopts import Parameter, validators

from hedgerow.errors import quoted
from hedgerow.prediction import Prediction
from hedgerow_cli import answers
from hedgerow_cli.inputs import AS_FOUND, Data, ModelVersion, Reading, Server, open_model
from hedgerow_cli.progress import progress
from hedgerow_cli.terminal import counted, note
from hedgerow_trainer.reading import Rows, read_batches

Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1), metavar="K")]

# Rows to score at once. A detailed answer can be a thousand times the size of its row.
_PLAIN_ROWS = 32_768
_DETAILED_ROWS = 1024


def predict(
    model: str,
    data: Data,
    /,
    *,
    keep: Annotated[tuple[str, ...], Parameter(metavar="COLUMN")] = (),
    breakdown: bool = False,
    top: Count = None,
    reasons: Count = None,
    server: Server = None,
    model_version: ModelVersion = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Write a model's answer for each row, as CSV.

    Args:
        model: A model's file or folder.
        keep: A column to copy to the output, such as an ID. Repeatable.
        breakdown: Add the score, the bias and each learner's contribution.
        top: Add a breakdown of only the K learners that mattered most.
        reasons: Add the K features that mattered most, and their contributions.
    """
    writer, unseen = answers.CsvWriter(), _UnseenRows()
    size = _DETAILED_ROWS if breakdown or top or reasons else _PLAIN_ROWS
    with (
        open_model(model, server, model_version) as opened,
        progress("Predicting", shown=not sys.stdout.isatty()),
    ):
        for batch in read_batches(data, opened.schema.features, reading, keep):
            for rows in batch.pieces(size):
                answer = opened.predict(
                    rows.features, breakdown=breakdown, top=top, attributions=bool(reasons)
                )
                writer.write([*rows.carried, *_fields(answer, reasons)])
                unseen.add(rows, answer)
    unseen.report()


def _fields(answer: Prediction, reasons: int | None) -> Iterator[answers.Field]:
    yield from answers.fields(answer)
    if answer.attributions is not None and reasons:
        yield from answers.reason_fields(answer, answer.attributions, reasons)
    if answer.breakdown is not None:
        yield from answers.breakdown_fields(answer, answer.breakdown)


class _UnseenRows:
    """Categories never seen in training, told once for each feature."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._firsts: dict[str, str] = {}

    def add(self, rows: Rows, answer: Prediction) -> None:
        for feature, found in answer.warnings:
            self._counts[feature] += len(found)
            self._firsts.setdefault(feature, rows.cite(feature, found[0]))

    def report(self) -> None:
        for feature, count in self._counts.items():
            note(
                f"{quoted(feature)} has a category never seen in training in "
                f"{counted(count, 'row')}, first {self._firsts[feature]}.",
                "yellow",
            )
