"""A linear learner's sum. Features are added in their order, which BLAS would not promise.

A row sets one term of each feature (see `Linear`), so a category costs what a number does.
"""

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.jit import bare, kernel


@bare
def term_of(value: float, offset: int, categorical: bool) -> tuple[np.uintp, float]:
    """The term that a value sets, and what it sets it to."""
    if value != value:
        return np.uintp(offset), 1.0
    if categorical:
        return np.uintp(offset + 2 + int(value)), 1.0
    return np.uintp(offset + 1), value


@kernel
def add_terms(
    x: Floats, offsets: Ints, categorical: Array, coefficients: Floats, groups: Ints, out: Floats
) -> None:
    """Add each feature's part of the scores to its group in `out`: rows x groups x scores."""
    rows, features = x.shape
    if out.shape[1] == out.shape[2] == 1:
        for row in range(rows):
            total = out[row, 0, 0]
            for at in range(features):
                term, value = term_of(x[row, at], offsets[at], categorical[at])
                total += value * coefficients[term, 0]
            out[row, 0, 0] = total
        return
    for row in range(rows):
        for at in range(features):
            term, value = term_of(x[row, at], offsets[at], categorical[at])
            group = np.uintp(groups[at])
            for k in range(out.shape[2]):
                out[row, group, k] += value * coefficients[term, k]
