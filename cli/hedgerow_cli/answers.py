"""Predictions as CSV, in which no user's text can become a spreadsheet's formula."""

import sys
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.arrays import Array
from hedgerow.prediction import Attributions, Breakdown, Prediction
from hedgerow_cli.terminal import plain

Field = tuple[str, pa.Array]

_FORMULA = r"^(\s*[-+=@＝＋－＠]|[\t\r])"  # noqa: RUF001
_HARMLESS = r"^[-+]((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)?$"
_NEEDS_QUOTES = r'[",;\t\r\n]'


def fields(answer: Prediction) -> Iterator[Field]:
    """The columns for a prediction. With over two classes, amounts are of the predicted one."""
    if answer.classes is None or answer.probabilities is None:
        yield "prediction", pa.array(answer.labels)
    else:
        classes = list(map(str, answer.classes.tolist()))
        yield "prediction", pa.array(classes).take(answer.label_indices)
        for name, probabilities in zip(classes, answer.probabilities.T, strict=True):
            yield f"probability_{name}", pa.array(probabilities)


def breakdown_fields(answer: Prediction, breakdown: Breakdown) -> Iterator[Field]:
    rows, scored = _scored(answer)
    yield "score", pa.array(answer.scores[rows, scored])
    yield "bias", pa.array(breakdown.bias[scored])
    amounts = breakdown.contributions[rows, :, scored].astype(np.float64)
    if breakdown.indices is None or breakdown.remainder is None:
        for name, column in zip(breakdown.learners, amounts.T, strict=True):
            yield f"contribution_{name}", pa.array(column)
    else:
        yield from _ranked("learner", breakdown.learners, breakdown.indices, amounts)
        yield "remainder", pa.array(breakdown.remainder[rows, scored])


def reason_fields(answer: Prediction, reasons: Attributions, count: int) -> Iterator[Field]:
    """Only what pushed towards a row's class is a reason for it. For a number, either way is."""
    rows, scored = _scored(answer)
    amounts = pushes = reasons.values[rows, :, scored]
    if answer.label_indices is None:
        pushes = np.abs(amounts)
    elif answer.scores.shape[1] == 1:
        pushes = amounts * (2 * answer.label_indices[:, None] - 1)
    kept = rows[:, None], np.argsort(-pushes, axis=1, kind="stable")[:, :count]
    return _ranked("reason", reasons.features, kept[1], amounts[kept], pushes[kept] <= 0)


class CsvWriter:
    """Writes UTF-8 to stdout, with a header before the first rows."""

    def __init__(self) -> None:
        self._started = False

    def write(self, columns: Sequence[Field]) -> None:
        if not self._started:
            self._started = True
            header = _cells(pa.array([name for name, _ in columns]))
            self._write_lines([",".join(header.to_pylist())])
        cells = (_cells(column) for _, column in columns)
        self._write_lines(pc.binary_join_element_wise(*cells, ",").to_pylist())

    def _write_lines(self, lines: list[str]) -> None:
        if sys.stdout.isatty():
            lines = [plain(line).plain for line in lines]
        sys.stdout.buffer.write("\n".join([*lines, ""]).encode())
        sys.stdout.buffer.flush()


def _scored(answer: Prediction) -> tuple[Array, Array]:
    """Each row's index, and that of the score which decided it."""
    rows = np.arange(len(answer))
    if answer.label_indices is None or answer.scores.shape[1] == 1:
        return rows, np.zeros_like(rows)
    return rows, answer.label_indices


def _ranked(
    noun: str, names: Sequence[str], order: Array, amounts: Array, blank: Array | None = None
) -> Iterator[Field]:
    words = pa.array(names, pa.string())
    for rank in range(order.shape[1]):
        mask = None if blank is None else blank[:, rank]
        yield f"{noun}_{rank + 1}", words.take(pa.array(order[:, rank], mask=mask))
        yield f"{noun}_{rank + 1}_contribution", pa.array(amounts[:, rank], mask=mask)


def _cells(column: pa.Array) -> pa.Array:
    if not pa.types.is_string(column.type):
        return column.cast(pa.string()).fill_null("")
    text, matches = column.fill_null(""), pc.match_substring_regex
    active = pc.and_not(matches(text, _FORMULA), matches(text, _HARMLESS))
    text = pc.if_else(active, pc.binary_join_element_wise("'", text, ""), text)
    wrapped = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(matches(text, _NEEDS_QUOTES), wrapped, text)
