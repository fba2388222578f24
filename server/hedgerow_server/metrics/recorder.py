"""One worker's counts.

Calls that are answered together only append one note. Notes are folded into the
counts many at a time, with NumPy, when enough have gathered or when someone asks for a snapshot.
No label is ever made of what a caller sent: names come from the model that answered.
"""

from collections import defaultdict, deque
from itertools import chain
from threading import Lock
from time import perf_counter
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array
from hedgerow.engine.predictor import Predictor
from hedgerow.prediction import Unseen
from hedgerow_server.metrics import families
from hedgerow_server.metrics.families import Family, Snapshot, add

_MANY_NOTES = 256
_MANY_CELLS = 2**19  # Notes hold the rows that were scored, which folding frees.

_LIMITS = (
    *("max-request-bytes", "max-rows", "max-answer-bytes", "max-calls", "max-streams"),
    *("max-attribution-calls", "max-attribution-steps", "max-memory"),
)


class Scored(NamedTuple):
    seconds: float
    matrix: Array
    label_indices: Array | None
    warnings: tuple[Unseen, ...]


_Key = tuple[str, Predictor | None, str]  # the API, the model if one was found, and the status
_Note = tuple[_Key, list[float], float, int, Scored | None]


class Recorder:
    def __init__(self) -> None:
        self._notes: deque[_Note] = deque()
        self._cells, self._lock = 0, Lock()
        # A counter that appears with its first event hides that event from rate().
        self._counts: Snapshot = {(families.REFUSALS, (limit,)): [0] for limit in _LIMITS}

    def note(
        self,
        api: str,
        predictor: Predictor | None,
        status: str,
        started: list[float],
        rows: int,
        scored: Scored | None,
    ) -> None:
        """Record calls of `rows` rows each, which end now. One turned away has no start."""
        self._notes.append(((api, predictor, status), started, perf_counter(), rows, scored))
        self._cells += scored.matrix.size if scored else 0  # A rough count will do.
        if len(self._notes) >= _MANY_NOTES or self._cells > _MANY_CELLS:
            self.fold()

    def count_refusal(self, limit: str) -> None:
        self._count(families.REFUSALS, limit, 1)

    def count_load_failure(self, model: str) -> None:
        self._count(families.LOAD_FAILURES, model, 1)

    def introduce(self, model: str) -> None:
        self._count(families.LOAD_FAILURES, model, 0)

    def snapshot(self) -> Snapshot:
        self.fold()
        with self._lock:
            return dict(self._counts)

    def fold(self) -> None:
        with self._lock:
            groups, self._cells = defaultdict(list), 0
            for _ in range(len(self._notes)):
                note = self._notes.popleft()
                groups[note[0]].append(note)
            for key, notes in groups.items():
                self._fold_calls(key, notes)

    def _count(self, family: Family, label: str, amount: int) -> None:
        with self._lock:
            add(self._counts, family, (label,), amount)

    def _fold_calls(self, key: _Key, notes: list[_Note]) -> None:
        api, predictor, status = key
        model, version = (predictor.name, str(predictor.version)) if predictor else ("", "")
        _, started, ended, rows, scored = zip(*notes, strict=True)
        timed = np.array(list(map(len, started)))
        calls = np.maximum(timed, 1)
        add(self._counts, families.REQUESTS, (api, model, version, status), int(calls.sum()))
        add(self._counts, families.ROWS, (api, model, version, status), int(calls @ rows))
        durations = np.repeat(ended, timed) - np.fromiter(chain.from_iterable(started), float)
        self._observe(families.DURATION, (api, model), durations)
        if predictor and status == "OK":
            self._observe(families.BATCH, (api, model), np.repeat(rows, calls))
            seconds = [each.seconds for each in scored]
            self._observe(families.SCORING, (api, model), np.repeat(seconds, calls))
            self._fold_rows(predictor, list(scored))

    def _fold_rows(self, predictor: Predictor, scored: list[Scored]) -> None:
        model, schema = predictor.name, predictor.model.schema
        _, matrices, label_indices, warnings = zip(*scored, strict=True)
        gaps = np.isnan(np.concatenate(matrices) if len(matrices) > 1 else matrices[0])
        if gaps.any():
            counts = gaps.sum(axis=0)
            for at in np.flatnonzero(counts).tolist():
                feature = schema.features[at].name
                add(self._counts, families.MISSING, (model, feature), int(counts[at]))
        if classes := schema.target.classes:
            for at, count in enumerate(np.bincount(np.concatenate(label_indices)).tolist()):
                if count:
                    add(self._counts, families.CLASSES, (model, str(classes[at])), count)
        for unseen in filter(None, warnings):
            for feature, rows in unseen:
                add(self._counts, families.UNSEEN, (model, feature), len(rows))

    def _observe(self, family: Family, labels: tuple[str, ...], values: Array) -> None:
        if len(values):
            buckets = np.searchsorted(family.bounds, values)
            counts = np.bincount(buckets, minlength=len(family.bounds) + 1)
            add(self._counts, family, labels, *counts.tolist(), float(values.sum()))
