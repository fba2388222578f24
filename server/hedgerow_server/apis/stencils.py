"""Plain answers of one row, written by filling in an earlier one.

In protobuf, two such answers of the same class differ only in their blocks of doubles. So the
ordinary writer is run once for each class, on marked values, and the places of those are noted.
"""

from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from hedgerow import batches
from hedgerow.prediction import Prediction
from hedgerow_proto.parts import numbers
from hedgerow_server.calls import Writer


class Stencils:
    """A `Writer` for one head and one version, which does what `write` does."""

    def __init__(self, write: Writer) -> None:
        self._write = write
        self._stencils: dict[int, bytes] = {}  # by the class's index
        self._arrays: list[attrgetter[Any]] = []  # that fill one, in order

    def __call__(self, prediction: Prediction, ids: list[str]) -> list[bytes]:
        if prediction.warnings or any(ids):
            return self._write(prediction, ids)
        indices, stencils = prediction.label_indices, self._stencils
        classes = [0] * len(ids) if indices is None else indices.tolist()
        if len(classes) == 1:
            stencil = stencils.get(classes[0]) or self._cut(prediction, 0, classes[0])
            return [stencil % tuple([array(prediction).tobytes() for array in self._arrays])]
        own = [
            stencils.get(each) or self._cut(prediction, at, each) for at, each in enumerate(classes)
        ]
        blocks = [numbers(array(prediction), len(ids))[0] for array in self._arrays]
        return (
            list(map(bytes.__mod__, own, zip(*blocks, strict=True)))
            if blocks
            else [s % () for s in own]
        )

    def _cut(self, whole: Prediction, row: int, index: int) -> bytes:
        one, random = batches.cut(whole, row, row + 1), np.random.default_rng()
        names = "scores", "labels" if one.classes is None else "probabilities"
        marks: dict[str, Any] = {name: random.random(getattr(one, name).shape) for name in names}
        (answer,) = self._write(replace(one, **marks), [""])
        found = sorted((answer.find(marks[name].tobytes()), name) for name in names)
        pieces, start = [], 0
        for at, name in (found := [each for each in found if each[0] >= 0]):
            pieces.append(answer[start:at])
            start = at + marks[name].nbytes
        self._arrays = [attrgetter(name) for _, name in found]
        self._stencils[index] = b"%b".join(
            p.replace(b"%", b"%%") for p in (*pieces, answer[start:])
        )
        return self._stencils[index]
