"""A node's rows as the amounts that the search adds up."""

import numpy as np

from hedgerow.arrays import Whole
from hedgerow.engine.jit import bare
from hedgerow_trainer.trees.kernels.criteria import VARIANCE
from hedgerow_trainer.trees.kernels.workspace import Growing, Problem, Sums, Tally

_NEGLIGIBLE = 1e-11  # A class with less of a node's weight is lost in the rounding of impurities.
_LIGHTEST = 1e-300


@bare
def tally_of(problem: Problem, growing: Growing, sums: Sums, node: int) -> Tally:
    """Also sets the node's weight and label. The scale is 0 if no split could improve the node."""
    start: Whole = np.int64(growing.nodes[node].start)
    count = growing.nodes[node].stop - start
    if problem.classes:
        classes, scale = _tally_classes(problem, growing, sums, node)
        layers, channels = 1, classes
    else:
        classes, scale = 0, _tally_numbers(problem, growing, sums, node)
        layers, channels = 2, 3
    if problem.min_leaf > 1:
        for position in range(count):
            sums.channels[layers, position], sums.amounts[layers, position] = channels, 1.0
        layers, channels = layers + 1, channels + 1
    return Tally(
        problem.criterion, start, count, classes, layers, channels, problem.min_leaf, scale
    )


@bare
def _tally_classes(problem: Problem, growing: Growing, sums: Sums, at: int) -> tuple[int, float]:
    """Only the classes that are in the node get a channel."""
    node, totals = growing.nodes[at], sums.totals
    rows = growing.rows[node.start : node.stop]
    labels, amounts = sums.channels[0], sums.amounts[0]
    first = second = 0.0
    for position in range(len(rows)):
        label, weight = problem.labels[rows[position]], problem.weights[rows[position]]
        labels[position], amounts[position] = label, weight
        first, second = first + (weight - weight * label), second + weight * label
    totals[0], totals[1] = first, second
    if problem.classes > 2:
        for label in range(problem.classes):
            totals[label] = 0.0
        for position in range(0, len(rows) - 1, 2):
            one, other = np.uint32(labels[position]), np.uint32(labels[position + 1])
            totals[one] += amounts[position]
            totals[other] += amounts[position + 1]
        totals[labels[len(rows) - 1]] += amounts[len(rows) - 1] * (len(rows) & 1)

    classes, total, heaviest = 0, 0.0, 0.0
    for label in range(problem.classes):
        weight = totals[label]
        growing.channel_of[label], totals[classes] = classes, weight
        classes += weight > 0
        total, heaviest = total + weight, max(heaviest, weight)
    node.weight, node.label = total, sums.channels[0, 0] if classes == 1 else -1
    if total - heaviest <= _NEGLIGIBLE * total or total < _LIGHTEST:
        return classes, 0.0

    unit = 1 / total
    for channel in range(classes):
        totals[channel] *= unit
    for position in range(len(rows)):
        sums.amounts[0, position] *= unit
    if classes < problem.classes:
        for position in range(len(rows)):
            sums.channels[0, position] = growing.channel_of[np.uint32(sums.channels[0, position])]
    return classes, total


@bare
def _tally_numbers(problem: Problem, growing: Growing, sums: Sums, at: int) -> float:
    node = growing.nodes[at]
    rows = growing.rows[node.start : node.stop]
    first = problem.numbers[rows[0]]  # Measuring from here keeps a large offset out of the sums.
    total = moment = 0.0
    for position in range(len(rows)):
        offset, weight = problem.numbers[rows[position]] - first, problem.weights[rows[position]]
        sums.amounts[0, position], sums.amounts[1, position] = offset, weight
        total, moment = total + weight, moment + weight * offset
    node.weight, node.label = total, -1

    mean, unit, spread = moment / total, 1 / total, 0.0
    for position in range(len(rows)):
        deviation, fraction = sums.amounts[0, position] - mean, sums.amounts[1, position] * unit
        sums.channels[0, position], sums.amounts[0, position] = (
            deviation > 0,
            fraction * abs(deviation),
        )
        sums.channels[1, position], sums.amounts[1, position] = 2, fraction
        spread += fraction * abs(deviation)
    if not _LIGHTEST < spread < np.inf:
        return 0.0
    for position in range(len(rows)):
        sums.amounts[0, position] /= spread
    return max(total * spread * spread, _LIGHTEST)


@bare
def pull(sums: Sums, tally: Tally, channel: int, position: int) -> tuple[float, float]:
    """A row's weighted signal and its weight. The signal is its target, or being in one class."""
    amount, own = sums.amounts[0, position], sums.channels[0, position]
    if tally.criterion == VARIANCE:
        return amount * (2 * own - 1), sums.amounts[1, position]
    return amount * (own == channel), amount


@bare
def next_heaviest(sums: Sums, tally: Tally, last: int) -> int:
    """The class channel that follows `last` in order of falling weight; the first if it is -1."""
    ceiling = sums.totals[last] if last >= 0 else np.inf
    found, most = 0, -1.0
    for channel in range(tally.classes):
        weight = sums.totals[channel]
        if weight > most and (weight < ceiling or (weight == ceiling and channel > last)):
            found, most = channel, weight
    return found
