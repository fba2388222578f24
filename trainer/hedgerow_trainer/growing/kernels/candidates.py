"""Every kind of split as an order of the node's rows, which is all that the search understands.

A number orders them by its rank. If it can be missing it gives two orders, with the missing rows
last and first. Categories are ordered by their mean target, and the best subset is then a cut of
that order (Breiman and others, 1984). With more than two classes no one order is sure to hold it,
so each of the heaviest classes gives one. A half-space orders rows by their projections.
"""

import numpy as np

from hedgerow.arrays import Array
from hedgerow.engine.jit import helper
from hedgerow_trainer.growing.kernels.half_spaces import fit_half_spaces, order_by_half_space
from hedgerow_trainer.growing.kernels.lanes import LANES, gather, load, store
from hedgerow_trainer.growing.kernels.sorting import sort_items
from hedgerow_trainer.growing.kernels.tally import next_heaviest, pull
from hedgerow_trainer.growing.kernels.workspace import (
    COMPLETE,
    GAPPED,
    LEFT,
    MAX_ORDERS,
    RIGHT,
    UNTRIED,
    Candidates,
    Problem,
    Sums,
    Tally,
)

_SIGNAL, _WEIGHT, _KEY = range(3)


@helper
def draw(candidates: Candidates, first: int, stop: int) -> None:
    """Carry a shuffle of the features from place `first` to `stop`. The generator is SplitMix64."""
    features = candidates.features
    for at in range(first, stop):
        bits = candidates.random[0] = candidates.random[0] + np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        other = at + (np.int64(bits >> np.uint64(32)) * (len(features) - at) >> 32)
        features[at], features[other] = features[other], features[at]


@helper
def plan(
    problem: Problem, candidates: Candidates, sums: Sums, tally: Tally, rows: Array, drawn: Array
) -> int:
    """List the candidates that the drawn features give, in the order that settles ties."""
    plans, count = candidates.plans, 0
    for feature in drawn:
        trait = problem.traits[feature]
        if trait < 0:
            count = _plan_number(plans, count, feature, trait == GAPPED)
            continue
        channel = -1
        for _ in range(min(tally.classes, MAX_ORDERS) if tally.classes > 2 else 1):
            channel = next_heaviest(sums, tally, channel)
            plans[count, 0], plans[count, 1] = feature, channel
            count += 1
    if len(problem.x):
        gapped = False
        for size in range(1, fit_half_spaces(problem, candidates, sums, tally, rows, drawn) + 1):
            for term in range(size):
                gapped |= problem.traits[candidates.terms[size, term]] != COMPLETE
            if size > 1:
                count = _plan_number(plans, count, np.int32(-size), gapped)
    return count


@helper
def _plan_number(plans: Array, count: int, feature: int, gapped: bool) -> int:
    plans[count, 0], plans[count, 1] = feature, RIGHT if gapped else UNTRIED
    plans[count + 1, 0], plans[count + 1, 1] = feature, LEFT
    return count + 1 + gapped


@helper
def order(
    problem: Problem, candidates: Candidates, sums: Sums, tally: Tally, rows: Array, plans: Array
) -> None:
    """Fill the lanes of `sums.keys`, one for each of `plans`."""
    for lane in range(LANES):
        candidates.columns[lane] = max(plans[min(lane, len(plans) - 1), 0], 0)
    columns, width = load(candidates.columns, 0), len(problem.traits)
    for place in range(len(rows)):
        store(sums.keys, place, gather(problem.ranks, rows[place] * width, columns))
    for lane in range(len(plans)):
        feature, variant = plans[lane, 0], plans[lane, 1]
        candidates.missing[lane] = UNTRIED
        if feature < 0:
            order_by_half_space(problem, candidates, sums, rows, lane, -feature)
        elif problem.traits[feature] >= 0:
            _order_categories(candidates, sums, tally, lane, variant)
            continue
        if variant != UNTRIED and _place_missing(sums.keys, len(rows), lane, variant):
            candidates.missing[lane] = variant


@helper
def _place_missing(keys: Array, count: int, lane: int, side: int) -> bool:
    """Give missing values the key next to one end of the others. Tell whether there are any."""
    low, high, gaps = 1 << 30, 0, False
    for place in range(count):
        key = keys[place, lane]
        low, high, gaps = min(low, key if key else low), max(high, key), gaps | (key == 0)
    beside = high + 1 if side == RIGHT else low - 1
    for place in range(count if gaps else 0):
        keys[place, lane] = keys[place, lane] if keys[place, lane] else beside
    return gaps


@helper
def _order_categories(
    candidates: Candidates, sums: Sums, tally: Tally, lane: int, channel: int
) -> None:
    """Replace each row's category by that category's place in order. Missing is one of them."""
    pulls, items, found = candidates.pulls, sums.items, 0
    for place in range(tally.count):
        category = np.uint32(sums.keys[place, lane])
        signal, weight = pull(sums, tally, channel, place)
        if pulls[category, _WEIGHT] == 0:
            items[found], pulls[category, _SIGNAL], pulls[category, _WEIGHT] = category, 0, 1e-300
            found += 1
        pulls[category, _SIGNAL] += signal
        pulls[category, _WEIGHT] += weight
    for at in range(found):
        signal, weight = pulls[items[at], _SIGNAL], pulls[items[at], _WEIGHT]
        squashed = signal / (weight + abs(signal))  # rises with the mean, from -1 to 1
        pulls[items[at], _WEIGHT] = 0
        items[at] |= np.int64((squashed + 1) * (2**30 - 1)) << 32
    sort_items(items, sums.spare, sums.digits, found, 31)
    for at in range(found):
        pulls[items[at] & 0xFFFFFFFF, _KEY] = at
    for place in range(tally.count):
        sums.keys[place, lane] = pulls[np.uint32(sums.keys[place, lane]), _KEY]
