"""The last step of a conversion: the model and its source must answer alike."""

import warnings
from typing import Any

import numpy as np

from hedgerow.arrays import Array
from hedgerow.engine.predictor import Predictor
from hedgerow.errors import InputError, quoted
from hedgerow.rows import Rows
from hedgerow.rows.encoder import Encoded
from hedgerow.rows.tables import find_columns
from hedgerow_trainer.converting.building.scope import Columns
from hedgerow_trainer.converting.probes import as_source_rows, made_rows

TOLERANCE = 1e-5  # of a probability, or of a number's size


def verify(
    predictor: Predictor, source: Any, columns: Columns, rows: Rows | None
) -> dict[str, Any]:
    """Raise InputError unless they agree. Return what was compared, for the record."""

    def accepts(matrix: Array) -> bool:
        try:
            source.predict(as_source_rows(matrix, source, columns))
        except (TypeError, ValueError):
            return False
        return True

    with warnings.catch_warnings(action="ignore"):  # The source remarks on each unseen category.
        if rows is None:
            theirs = as_source_rows(made_rows(predictor.model, columns, accepts), source, columns)
            ours = predictor.encode(_renamed(theirs, columns))
        else:
            ours = predictor.encode(columns.rows)
            theirs = _given(rows, ours, source, columns)
        try:
            labels = source.predict(theirs).reshape(len(ours.matrix), -1)[:, -1]
            probabilities = (
                source.predict_proba(theirs) if hasattr(source, "predict_proba") else None
            )
        except (TypeError, ValueError, KeyError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"the source model cannot score the rows: {reason}") from error
    answer = predictor.predict(ours)
    if answer.probabilities is None:
        found, expected = answer.labels, labels
        gaps = _relative_gaps(found, expected, predictor.model.root.link.kind == "identity")
    else:
        found, chosen = answer.probabilities, np.searchsorted(source.classes_, labels)
        gaps = found.max(axis=1) - found[np.arange(len(found)), chosen]  # nothing, in a tie
        expected = labels if probabilities is None else probabilities
        if probabilities is not None:
            gaps = np.maximum(gaps / 2, np.abs(found - probabilities).max(axis=1))
    if len(wrong := np.flatnonzero(~(gaps <= TOLERANCE))):
        row = wrong[0]
        raise InputError(
            f"the converted model differs from its source on {len(wrong):,} of {len(gaps):,} "
            f"{'made' if rows is None else 'given'} rows. For row {row} it gives "
            f"{quoted(found[row])}, and the source {quoted(expected[row])}."
        )
    on = "made" if rows is None else "given"
    return {"on": on, "rows": len(gaps), "difference": float(f"{gaps.max():.1g}")}


def _relative_gaps(found: Array, expected: Array, summed: bool) -> Array:
    """A sum in float32 is rounded at the size of its terms, for which the mean answer stands."""
    limits = np.finfo(np.float32)
    found, expected = np.clip([found, expected], -limits.max, limits.max)
    size = np.abs(expected) + summed * np.abs(expected).mean()
    return np.asarray(np.abs(found - expected) / np.maximum(size, limits.tiny))


def _given(rows: Rows, encoded: Encoded, source: Any, columns: Columns) -> Rows:
    """The user's rows for the source: as they are, if it can be expected to take them so."""
    if isinstance(rows, np.ndarray):
        return rows
    if not hasattr(rows, "iloc") or columns.rows is None or columns.rows.names is None:
        return as_source_rows(encoded.matrix, source, columns)
    wanted = [name for name in columns.names if name in columns.rows.names]
    frame = rows.iloc[:, find_columns(wanted, columns.rows.names)]
    own = dict(zip(columns.names, getattr(source, "feature_names_in_", ()), strict=False))
    return frame.set_axis([own[name] for name in wanted], axis=1) if own else frame


def _renamed(rows: Rows, columns: Columns) -> Rows:
    return rows if isinstance(rows, np.ndarray) else rows.set_axis(columns.names, axis=1)
