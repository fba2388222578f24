"""A model and the engine derived from it."""

from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from hedgerow import batches, storage
from hedgerow.arrays import Array
from hedgerow.engine import threads as threading
from hedgerow.engine.attribution import Attributor, attributor_for, require_exact, warm_attribution
from hedgerow.engine.fused import fused_for
from hedgerow.engine.kernels.decide import has_infinity, is_finite
from hedgerow.engine.scorers import Detail, scorer_for
from hedgerow.engine.sizes import Sizes
from hedgerow.errors import InputError
from hedgerow.model import Model
from hedgerow.prediction import Attributions, Prediction
from hedgerow.rows import Encoder, Rows
from hedgerow.rows.encoder import Encoded, infinite

_COPYING = 1  # nanoseconds a byte, into fresh memory
_WHOLE = int, np.integer
_SPAN_ROWS = 4096
_SPAN_BYTES = 2**23  # of the whole breakdown from which a span's top is cut


class Predictor:
    """Answers for rows. It never changes, so any number of threads may share it."""

    def __init__(
        self, model: Model, name: str = "", version: int = 0, fingerprint: str = ""
    ) -> None:
        self.model, self.name, self.version, self.fingerprint = model, name, version, fingerprint
        self.encode = Encoder(model.schema.features).__call__
        with np.errstate(all="ignore"):  # Scores that overflow are refused when a row meets them.
            self._scorer = scorer_for(model.root, model.schema)
            self._fused = fused_for(self._scorer, model.decision)
        self._sizes = Sizes(model)
        self._span = int(np.clip(_SPAN_BYTES // self.answer_bytes(breakdown=True), 64, _SPAN_ROWS))

    @classmethod
    def open(cls, path: str | PathLike[str], version: int | None = None) -> Self:
        location = storage.locate(path, version)
        model, fingerprint = storage.read(location.file)
        return cls(model, location.name, location.version, fingerprint)

    def __reduce__(self) -> tuple[type[Self], tuple[Model, str, int, str]]:
        return type(self), (self.model, self.name, self.version, self.fingerprint)

    def save(self, path: str | PathLike[str], *, new_schema: bool = False) -> Path:
        return storage.save(self.model, path, new_schema=new_schema)

    def predict(
        self,
        rows: Rows,
        breakdown: bool = False,
        top: int | None = None,
        threads: int | None = None,
        rules: bool = False,
        attributions: bool = False,
    ) -> Prediction:
        """Answer for `rows`: an array in feature order, or any table with the features' names.

        `breakdown` adds each learner's contribution. `top` keeps only that many of the largest in
        each row, and `rules` adds the path that each tree took; both imply it. `attributions` adds
        each feature's. A large batch uses up to `threads`, or all cores.
        """
        encoded = rows if type(rows) is Encoded else self.encode(rows)
        if top is not None:
            _require_count("top", top)
        if threads is not None:
            _require_count("threads", threads)
        matrix = encoded.matrix
        detail = Detail(top, rules) if breakdown or rules or top else None
        fused = None if detail or attributions else self._fused
        if not fused or (prediction := fused.predict(matrix, threads)) is None:
            prediction = self._in_spans(matrix, detail, attributions, threads)
        prediction.model, prediction.version = self.name, self.version
        prediction.fingerprint, prediction.warnings = self.fingerprint, encoded.warnings
        return prediction

    def warm(self) -> None:
        """Run every kernel that this model can need, so that no later call waits for one."""
        rows = Encoded(np.zeros((2, len(self.model.schema.features))))
        for top in None, 1:
            with suppress(InputError):  # These rows overflow.
                self.predict(rows, top=top, rules=bool(top))
        warm_attribution()

    def answer_bytes(
        self,
        breakdown: bool = False,
        top: int | None = None,
        rules: bool = False,
        attributions: bool = False,
    ) -> int:
        """About how many bytes each row adds to the answer."""
        detail = Detail(top, rules) if breakdown or rules or top else None
        return self._sizes.row_bytes(detail, attributions)

    @property
    def scoring_cost(self) -> float:
        """About how many steps, of a nanosecond or so, one row's scores take."""
        return self._scorer.cost

    @property
    def attribution_cost(self) -> int:
        """The same for its attributions. The first use of either builds their tables."""
        return self._attributor.cost

    @cached_property
    def _attributor(self) -> Attributor:
        require_exact(self.model.root)
        return attributor_for(self.model.root, self.model.schema)

    def _in_spans(
        self, matrix: Array, detail: Detail | None, attributions: bool, threads: int | None
    ) -> Prediction:
        """Share the rows among threads, in spans that bound the memory in use at one time."""
        if (rows := len(matrix)) < 2:
            return self._answer(matrix, 0, detail, attributions)
        cost = self._scorer.cost + (attributions and self.attribution_cost)
        longest = self._span if detail else _SPAN_ROWS
        if detail and not detail.top:  # Joining whole breakdowns can cost more than threads save.
            longest, cost = rows, cost - self._sizes.row_bytes(detail, False) * _COPYING

        def answer(span: slice) -> Prediction:
            return self._answer(matrix[span], span.start, detail, attributions)

        return batches.join(threading.in_spans(answer, rows, cost, longest, threads))

    def _answer(
        self, matrix: Array, start: int, detail: Detail | None, attributions: bool
    ) -> Prediction:
        x = np.array(matrix, np.float64, order="C")
        if has_infinity(x):
            raise infinite(x, self.model.schema.names, start)
        scores, breakdown = (
            self._scorer.break_down(x, detail) if detail else (self._scorer.scores(x), None)
        )
        if not is_finite(scores):
            row = start + np.argwhere(~np.isfinite(scores))[0, 0]
            raise InputError.in_row("row ", row, " holds values so large that its scores overflow")
        prediction = self._scorer.answer(scores, self.model.decision)
        prediction.breakdown = breakdown
        if attributions:
            values, baseline, _ = self._attributor
            names = self.model.schema.names
            prediction.attributions = Attributions(names, values(x), baseline.copy())
        return prediction


def _require_count(name: str, value: object) -> None:
    if not isinstance(value, _WHOLE) or value < 1:
        raise InputError(f"{name} must be a whole number from 1 up, not {value!r}")
