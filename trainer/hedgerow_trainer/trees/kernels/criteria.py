"""The impurity that a cut leaves behind, in eight lanes at once. Less is better.

`left` and `right` are positions in the table of sums. The left side is what has been summed there,
and the right side is the rest of the node.
"""

from hedgerow.arrays import Floats
from hedgerow.engine.jit import bare
from hedgerow.engine.kernels.vectors import Vector, greater, lesser, log
from hedgerow_trainer.trees.kernels.lanes import load, spread, store
from hedgerow_trainer.trees.kernels.workspace import Sums, Tally

GINI, ENTROPY, ERROR, VARIANCE = range(4)
CRITERIA = {"gini": GINI, "entropy": ENTROPY, "error": ERROR, "variance": VARIANCE}

ROUNDING = 1e-12  # Impurities this close are equal. A node's amounts sum to 1.
_TINY = 1e-100


@bare
def _fold(criterion: int, folded: Vector, weight: Vector) -> Vector:
    """Take one more class into account."""
    if criterion == GINI:
        return folded + weight * weight
    if criterion == ERROR:
        return greater(folded, weight)
    return folded + weight * log(weight + _TINY)


@bare
def _side(criterion: int, folded: Vector, weight: Vector) -> Vector:
    if criterion == GINI:
        return weight - folded / (weight + _TINY)
    if criterion == ERROR:
        return weight - folded
    return weight * log(weight + _TINY) - folded


@bare
def _of_classes(sums: Sums, tally: Tally, left: int, right: int, twist: int) -> Vector:
    """Class 0 is read `twist` positions further on than the others."""
    criterion = tally.criterion
    left_weight = right_weight = left_folded = right_folded = spread(0.0)
    for channel in range(tally.classes):
        on_left = load(sums.table, left + channel + twist)
        on_right = greater(sums.totals[channel] - load(sums.table, right + channel + twist), 0.0)
        left_weight, right_weight = left_weight + on_left, right_weight + on_right
        left_folded = _fold(criterion, left_folded, on_left)
        right_folded = _fold(criterion, right_folded, on_right)
        twist = 0
    return _side(criterion, left_folded, left_weight) + _side(criterion, right_folded, right_weight)


@bare
def _of_deviation(squared: Vector, left_weight: Vector, not_right_weight: Vector) -> Vector:
    """Variance and Gini both fall by the left side's squared deviation from the node's mean."""
    return squared / (greater(left_weight, _TINY) * lesser(not_right_weight - 1.0, -ROUNDING))


@bare
def _of_two(sums: Sums, tally: Tally, first: int, second: int) -> Vector:
    """Two classes, each of which is cut at a position of its own."""
    if tally.criterion != GINI:
        return _of_classes(sums, tally, second, second, first - second)
    zeros, ones = load(sums.table, first), load(sums.table, second + 1)
    deviation = ones * sums.totals[0] - zeros * sums.totals[1]
    return _of_deviation(2.0 * deviation * deviation, zeros + ones, zeros + ones)


@bare
def _of_numbers(table: Floats, before: int, after: int) -> Vector:
    """At the widest deviation that can lie between two cuts."""
    up = load(table, after + 1) - load(table, before)
    down = load(table, after) - load(table, before + 1)
    widest = greater(up * up, down * down)
    return _of_deviation(widest, load(table, before + 2), load(table, after + 2))


@bare
def _of_fractions(sums: Sums, tally: Tally, before: int, after: int) -> Vector:
    """Gini, with each class at the widest deviation that it can reach between two cuts."""
    least = most = widest = spread(0.0)
    for channel in range(tally.classes):
        least = least + load(sums.table, before + channel)
        most = most + load(sums.table, after + channel)
    unsplit = 1.0
    for channel in range(tally.classes):
        start, fraction = load(sums.table, before + channel), sums.totals[channel]
        own = load(sums.table, after + channel) - start
        up, down = start + own - (least + own) * fraction, start - (most - own) * fraction
        widest, unsplit = widest + greater(up * up, down * down), unsplit - fraction * fraction
    return unsplit + _of_deviation(widest, least, most)


@bare
def impurity(sums: Sums, tally: Tally, cut: int) -> Vector:
    if tally.classes == 2:
        return _of_two(sums, tally, cut, cut)
    if tally.classes == 0:
        return _of_numbers(sums.table, cut, cut)
    return _of_classes(sums, tally, cut, cut, 0)


@bare
def unsplit(sums: Sums, tally: Tally) -> float:
    """The impurity with nothing on the left."""
    for channel in range(tally.channels):
        store(sums.table, channel, 0.0)
    whole: float = impurity(sums, tally, 0)[0]
    return whole


@bare
def bound(sums: Sums, tally: Tally, before: int, after: int) -> Vector:
    """No cut between these two has less impurity, however the rows between them are ordered.

    Impurity is concave, so with two classes it is least where one class goes left and the other
    right. With more there are too many such corners, but leaving rows out never adds impurity.
    """
    if tally.classes == 2:
        return lesser(_of_two(sums, tally, before, after), _of_two(sums, tally, after, before))
    if tally.classes == 0:
        return _of_numbers(sums.table, before, after)
    floor = _of_classes(sums, tally, before, after, 0)
    if tally.criterion == GINI:
        return greater(floor, _of_fractions(sums, tally, before, after))
    return floor
