"""The impurity that a cut leaves behind, in eight lanes at once. Less is better.

`left` and `right` are places in the table of sums. The left side is what has been summed there,
and the right side is the rest of the node.
"""

from hedgerow.engine.jit import helper
from hedgerow_trainer.growing.kernels.lanes import Lanes, greater, lesser, load, log, spread
from hedgerow_trainer.growing.kernels.workspace import Sums, Tally

GINI, ENTROPY, ERROR, VARIANCE = range(4)
CRITERIA = {"gini": GINI, "entropy": ENTROPY, "error": ERROR, "variance": VARIANCE}

ROUNDING = 1e-12  # Impurities this close are equal. A node's amounts sum to 1.
_TINY = 1e-100


@helper
def _fold(criterion: int, folded: Lanes, weight: Lanes) -> Lanes:
    """Take one more class into account."""
    if criterion == GINI:
        return folded + weight * weight
    if criterion == ERROR:
        return greater(folded, weight)
    return folded + weight * log(weight + _TINY)


@helper
def _side(criterion: int, folded: Lanes, weight: Lanes) -> Lanes:
    if criterion == GINI:
        return weight - folded / (weight + _TINY)
    if criterion == ERROR:
        return weight - folded
    return weight * log(weight + _TINY) - folded


@helper
def _of_classes(sums: Sums, tally: Tally, left: int, right: int, twist: int) -> Lanes:
    """Class 0 is read `twist` places further on than the others."""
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


@helper
def _of_numbers(sums: Sums, left: int, right: int) -> Lanes:
    """The change in squared error, at the widest deviation that lies between two cuts."""
    table = sums.table
    up, down = (
        load(table, right + 1) - load(table, left),
        load(table, right) - load(table, left + 1),
    )
    left_weight = greater(load(table, left + 2), _TINY)
    right_weight = greater(1.0 - load(table, right + 2), ROUNDING)
    return greater(up * up, down * down) / (0.0 - left_weight * right_weight)


@helper
def impurity(sums: Sums, tally: Tally, cut: int) -> Lanes:
    if tally.criterion == VARIANCE:
        return _of_numbers(sums, cut, cut)
    return _of_classes(sums, tally, cut, cut, 0)


@helper
def bound(sums: Sums, tally: Tally, before: int, after: int) -> Lanes:
    """No cut between these two has less impurity, however the rows between them are ordered.

    Impurity is concave, so with two classes it is least where one class goes left and the other
    right. With more, there are too many such corners; but dropping rows never adds impurity.
    """
    if tally.criterion == VARIANCE:
        return _of_numbers(sums, before, after)
    if tally.classes > 2:
        return _of_classes(sums, tally, before, after, 0)
    one_way = _of_classes(sums, tally, before, before, after - before)
    return lesser(one_way, _of_classes(sums, tally, after, after, before - after))
