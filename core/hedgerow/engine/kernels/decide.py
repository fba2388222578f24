"""The small passes at each end of a prediction. Each row is worked alone, in a fixed order."""

from math import exp

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.engine.jit import kernel


@kernel
def has_infinity(values: Floats) -> bool:
    found = False
    for value in values.flat:
        found |= abs(value) == np.inf
    return found


@kernel
def is_finite(values: Floats) -> bool:
    finite = True
    for value in values.flat:
        finite &= bool(abs(value) < np.inf)
    return finite


@kernel
def decide(
    scores: Floats,
    softmax: bool,
    scale: float,
    positive: int,
    threshold: float,
    shares: Floats,
    indices: Ints,
) -> None:
    """Fill in probabilities and classes. `scale` is the temperature, or what the shares sum to."""
    rows, width = scores.shape
    if width == 1:
        for row in range(rows):
            score = scores[row, 0]
            if softmax:
                odds = exp(-abs(score) / scale)
                less, more = odds / (1 + odds), 1 / (1 + odds)
            else:
                lead = min(abs(score), scale)
                less, more = (scale - lead) / (2 * scale), (scale + lead) / (2 * scale)
            winner = np.uintp(score > 0)
            shares[row, winner], shares[row, winner ^ np.uintp(1)] = more, less
            indices[row] = winner
            if threshold >= 0:
                indices[row] = positive if shares[row, positive] >= threshold else 1 - positive
        return
    for row in range(rows):
        best, largest, total = 0, scores[row, 0], 0.0
        for k in range(1, width):
            best = k if scores[row, k] > largest else best
            largest = max(largest, scores[row, k])
        for k in range(width):
            shares[row, k] = exp((scores[row, k] - largest) / scale) if softmax else scores[row, k]
            total += shares[row, k]
        for k in range(width):
            shares[row, k] /= total
        indices[row] = best


@kernel
def add_up(contributions: Floats, scores: Floats) -> None:
    """Add rows x learners x scores into rows x scores."""
    rows, learners, width = contributions.shape
    for row in range(rows):
        for k in range(width):
            total = scores[row, k]
            for learner in range(learners):
                total += contributions[row, learner, k]
            scores[row, k] = total


@kernel
def largest(values: Floats, indices: Ints) -> None:
    """For each row, the columns of largest absolute value, in falling order and else the first."""
    keep = indices.shape[1]
    sizes = np.empty(keep)
    for row in range(len(values)):
        floor = -1.0
        for column in range(values.shape[1]):
            size = abs(values[row, column])
            if size > floor or column < keep:
                at = min(column, keep - 1)
                while at and sizes[at - 1] < size:
                    sizes[at], indices[row, at] = sizes[at - 1], indices[row, at - 1]
                    at -= 1
                sizes[at], indices[row, at] = size, column
                floor = sizes[min(column, keep - 1)]
