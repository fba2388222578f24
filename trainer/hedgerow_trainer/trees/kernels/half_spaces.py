"""Half-spaces for oblique trees: least-squares fits to the few features that tell most alone.

The fits predict the target, or the node's heaviest class, from the best two features, the best
three, and so on. A missing value counts as the feature's mean.
"""

import numpy as np

from hedgerow.arrays import Array
from hedgerow.engine.jit import bare
from hedgerow.engine.kernels.walk import project
from hedgerow_trainer.trees.kernels.tally import next_heaviest, pull
from hedgerow_trainer.trees.kernels.workspace import MAX_TERMS, Candidates, Problem, Sums, Tally

_ROWS_PER_TERM = 8  # With fewer, a half-space fits noise.
_RIDGE = 1e-6
_STEPS = 1 << 23  # Projections are told apart to one part in this many of their range.

# Columns of `moments`, which has a row for each chosen feature. Their covariances come first.
_SIGNAL, _STRENGTH, _FEATURE, _MEAN, _SOLVED = range(MAX_TERMS, MAX_TERMS + 5)


@bare
def fit_half_spaces(
    problem: Problem, candidates: Candidates, sums: Sums, tally: Tally, rows: Array, drawn: Array
) -> int:
    """Fill in the terms and coefficients for each size, and return the largest size."""
    moments, channel = candidates.moments, next_heaviest(sums, tally, -1)
    size, most = 0, min(MAX_TERMS, len(rows) // _ROWS_PER_TERM)
    for feature in drawn:
        if most > 1 and problem.traits[feature] < 0:
            size = min(most, _enlist(problem, moments, sums, tally, rows, channel, feature, size))
    for a in range(size):
        for b in range(a + 1):
            covariance = 0.0
            for position in range(len(rows)):
                one = problem.x[rows[position], int(moments[a, _FEATURE])] - moments[a, _MEAN]
                other = problem.x[rows[position], int(moments[b, _FEATURE])] - moments[b, _MEAN]
                product = one * other * pull(sums, tally, channel, position)[1]
                covariance += product if product == product else 0.0
            moments[a, b] = moments[b, a] = covariance * (1 + _RIDGE * (a == b))
    return _solve(candidates, size)


@bare
def _enlist(
    problem: Problem,
    moments: Array,
    sums: Sums,
    tally: Tally,
    rows: Array,
    channel: int,
    feature: int,
    size: int,
) -> int:
    """Put a feature among the `size` chosen ones, by its strength. Return their new number."""
    origin = np.nan
    weights = signals = first = second = mixed = 0.0
    for position in range(len(rows)):
        value = problem.x[rows[position], feature]
        if value == value:
            origin = origin if origin == origin else value
            value -= origin
            signal, weight = pull(sums, tally, channel, position)
            weights, signals, mixed = weights + weight, signals + signal, mixed + signal * value
            first, second = first + weight * value, second + weight * value * value
    mean = first / weights
    variance, covariance = second - first * mean, mixed - signals * mean
    if not 1e-200 < variance < 1e200:
        return size
    at, strength = size, covariance * covariance / variance
    while at > 0 and moments[at - 1, _STRENGTH] < strength:
        for column in range(_SIGNAL, _SOLVED):
            moments[at, column] = moments[at - 1, column]
        at -= 1
    moments[at, _SIGNAL], moments[at, _STRENGTH] = covariance, strength
    moments[at, _FEATURE], moments[at, _MEAN] = feature, origin + mean
    return size + 1


@bare
def _solve(candidates: Candidates, largest: int) -> int:
    """Gaussian elimination, each step of which leaves the next size ready to substitute back."""
    moments = candidates.moments
    for size in range(1, largest + 1):
        pivot = size - 1
        for row in range(size, largest):
            factor = moments[row, pivot] / moments[pivot, pivot]
            for column in range(pivot, largest):
                moments[row, column] -= factor * moments[pivot, column]
            moments[row, _SIGNAL] -= factor * moments[pivot, _SIGNAL]
        for row in range(pivot, -1, -1):
            rest, position = moments[row, _SIGNAL], 0
            for other in range(size):
                rest -= moments[row, other] * moments[other, _SOLVED] if other > row else 0.0
                position += moments[other, _FEATURE] < moments[row, _FEATURE]
            moments[row, _SOLVED] = rest / moments[row, row]
            if not abs(moments[row, _SOLVED]) < 1e150:
                return pivot
            candidates.terms[size, position] = moments[row, _FEATURE]
            candidates.coefficients[size, position] = moments[row, _SOLVED]
    return largest


@bare
def order_by_half_space(
    problem: Problem, candidates: Candidates, sums: Sums, rows: Array, lane: int, size: int
) -> None:
    terms, coefficients = candidates.terms[size], candidates.coefficients[size]
    low, high = np.inf, -np.inf
    for row in rows:
        value = project(problem.x, row, terms, coefficients, 0, size)
        low, high = value if value < low else low, value if value > high else high
    for position in range(len(rows)):
        value = project(problem.x, rows[position], terms, coefficients, 0, size)
        fraction = (value - low) / (high - low)
        sums.keys[position, lane] = (
            1 + int(fraction * _STEPS) if fraction > 0 else int(value == value)
        )
