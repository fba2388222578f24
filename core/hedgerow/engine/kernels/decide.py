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
def classify(
    scores: Floats,
    softmax: bool,
    scale: float,
    positive: int,
    threshold: float,
    probabilities: Floats,
    indices: Ints,
) -> None:
    """Fill in probabilities and classes. `scale` is the temperature, or what the scores sum to."""
    rows, width = scores.shape
    for row in range(rows if width == 1 else 0):
        score = scores[row, 0]
        if softmax:
            odds = exp(-abs(score) / scale)
            less, more = odds / (1 + odds), 1 / (1 + odds)
        else:
            lead = min(abs(score), scale)
            less, more = (scale - lead) / (2 * scale), (scale + lead) / (2 * scale)
        likelier = np.uintp(score > 0)
        probabilities[row, likelier], probabilities[row, likelier ^ np.uintp(1)] = more, less
    decide(scores, probabilities, positive, threshold, indices)
    for row in range(rows if width > 1 else 0):
        top, total = scores[row, np.uintp(indices[row])], 0.0
        for k in range(width):
            weight = exp((scores[row, k] - top) / scale) if softmax else scores[row, k]
            probabilities[row, k], total = weight, total + weight
        for k in range(width):
            probabilities[row, k] /= total


@kernel
def decide(
    scores: Floats, probabilities: Floats, positive: int, threshold: float, indices: Ints
) -> None:
    """The rule that `Decision` describes. Probabilities matter only under a threshold."""
    rows, width = scores.shape
    if threshold >= 0:
        for row in range(rows):
            indices[row] = positive if probabilities[row, positive] >= threshold else 1 - positive
    elif width == 1:
        for row in range(rows):
            indices[row] = scores[row, 0] > 0
    else:
        for row in range(rows):
            best, largest = 0, scores[row, 0]
            for k in range(1, width):
                best = k if scores[row, k] > largest else best
                largest = max(largest, scores[row, k])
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
