"""Attributions, kept out of the way of plain predictions.

They cost far more than scoring. So they run on a few threads of their own, at a low priority, in
slices of rows: calls take turns, and one whose deadline has passed stops after its current slice.
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hedgerow.arrays import Array
from hedgerow.engine.predictor import Predictor
from hedgerow.prediction import Attributions
from hedgerow.rows.encoder import Encoded

_SLICE_STEPS = 20_000_000
_FEWEST_ROWS = 32  # The kernel attributions its walk of each tree among so many.
_NICENESS = 10


class AttributionPool:
    def __init__(self, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads, "attribution", initializer=_give_way)

    def attribute(
        self, predictor: Predictor, matrix: Array, require_wanted: Callable[[], None]
    ) -> Attributions:
        def attribute_slice(rows: Array) -> Attributions:
            require_wanted()
            answer = predictor.predict(Encoded(rows), threads=1, attributions=True)
            assert answer.attributions is not None
            return answer.attributions

        size = max(_FEWEST_ROWS, _SLICE_STEPS // max(1, predictor.attribution_cost))
        parts = [
            self._threads.submit(attribute_slice, matrix[start : start + size]).result()
            for start in range(0, max(1, len(matrix)), size)
        ]
        return replace(parts[0], values=np.concatenate([part.values for part in parts]))


def _give_way() -> None:
    if sys.platform == "linux":  # Elsewhere this would slow the whole process, not one thread.
        with suppress(OSError):
            os.nice(_NICENESS)
