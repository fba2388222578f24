"""`hedgerow predict`: a table in and CSV out, a batch at a time."""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from cyclopts import Parameter, validators

from hedgerow.errors import quoted
from hedgerow.prediction import Prediction
from hedgerow_cli import answers
from hedgerow_cli.inputs import AS_FOUND, Data, ModelVersion, Server, TableOptions, open_model
from hedgerow_cli.progress import progress
from hedgerow_cli.terminal import counted, warn
from hedgerow_trainer.tables.scoring import RowBatch, read_batches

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
    reading: TableOptions = AS_FOUND,
) -> None:
    """Write a model's answer for each row, as CSV.

    Args:
        model: A model's file or folder.
        keep: A column to copy to the output, such as an ID. Repeatable.
        breakdown: Add the score, the bias and each learner's contribution.
        top: Add a breakdown of only the K learners that mattered most.
        reasons: Add the K features that pushed most towards the answer, and their attributions.
    """
    writer, remarks = answers.CsvWriter(), _Remarks()
    size = _DETAILED_ROWS if breakdown or top or reasons else _PLAIN_ROWS
    with (
        open_model(model, server, model_version) as opened,
        progress("Predicting", shown=not sys.stdout.isatty()),
    ):
        for batch in read_batches(data, opened.schema, reading, keep):
            remarks.note_skipped(batch)
            for rows in batch.pieces(size):
                answer = opened.predict(
                    rows.features, breakdown=breakdown, top=top, attributions=bool(reasons)
                )
                writer.write([*rows.carried, *_fields(answer, reasons)])
                remarks.note_unseen(rows, answer)
    warn(remarks.lines())


def _fields(answer: Prediction, reasons: int | None) -> Iterator[answers.Field]:
    yield from answers.fields(answer)
    if answer.attributions is not None and reasons:
        yield from answers.reason_fields(answer, answer.attributions, reasons)
    if answer.breakdown is not None:
        yield from answers.breakdown_fields(answer, answer.breakdown)


class _Remarks:
    """Empty rows, and categories never seen in training: how many there are, and the first."""

    def __init__(self) -> None:
        self._counts = Counter[str | None]()  # by feature; None stands for empty rows
        self._firsts: dict[str | None, str] = {}

    def note_skipped(self, rows: RowBatch) -> None:
        if rows.skipped:
            self._counts[None] += len(rows.skipped)
            self._firsts.setdefault(None, f"on {rows.unit} {rows.skipped[0]}")

    def note_unseen(self, rows: RowBatch, answer: Prediction) -> None:
        for feature, found in answer.warnings:
            self._counts[feature] += len(found)
            self._firsts.setdefault(feature, rows.cite(feature, found[0]))

    def lines(self) -> Iterator[str]:
        for feature, count in self._counts.items():
            unseen = f"{quoted(feature)} has a category never seen in training in"
            rows = counted(count, "empty row" if feature is None else "row")
            yield f"{unseen if feature else 'Skipped'} {rows}, first {self._firsts[feature]}."
