"""Every kind of split as an order of the node's rows, which is all that the search understands.

A number orders them by its rank. If it can be missing it gives two orders, with the missing rows
last and first. Categories are ordered by their mean target, and the best subset is then a cut of
that order (Breiman and others, 1984). With more than two classes no one order is sure to hold it,
so each of the heaviest classes gives one. A half-space orders rows by their projections.
"""

import numpy as np

from hedgerow.arrays import Array, Whole
from hedgerow.engine.jit import bare
from hedgerow.engine.kernels.vectors import gather, prefetch
from hedgerow_trainer.trees.kernels.half_spaces import fit_half_spaces, order_by_half_space
from hedgerow_trainer.trees.kernels.lanes import LANES, load, load_from, store
from hedgerow_trainer.trees.kernels.sorting import sort_items
from hedgerow_trainer.trees.kernels.tally import next_heaviest
from hedgerow_trainer.trees.kernels.workspace import (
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

_CACHED = 2048  # rows whose ranks are likely still to be near from the node above
_AHEAD = 24  # rows whose ranks are on their way from memory


@bare
def draw(candidates: Candidates, first: int, stop: int) -> None:
    """Carry a shuffle of the features from `first` on to `stop`. The generator is SplitMix64."""
    features = candidates.features
    for at in range(first, stop):
        bits = candidates.random[0] = candidates.random[0] + np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        other = at + (np.int64(bits >> np.uint64(32)) * (len(features) - at) >> 32)
        features[at], features[other] = features[other], features[at]


@bare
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


@bare
def _plan_number(plans: Array, count: int, feature: Whole, gapped: bool) -> int:
    plans[count, 0], plans[count, 1] = feature, RIGHT if gapped else UNTRIED
    plans[count + 1, 0], plans[count + 1, 1] = feature, LEFT
    return count + 1 + gapped


@bare
def order(
    problem: Problem, candidates: Candidates, sums: Sums, tally: Tally, rows: Array, plans: Array
) -> None:
    """Fill the lanes of `sums.keys`, one for each of `plans`."""
    _fetch(problem, candidates.columns, sums.keys, rows, plans)
    for lane in range(len(plans)):
        feature, variant = plans[lane, 0], plans[lane, 1]
        candidates.missing[lane] = UNTRIED
        if feature < 0:
            order_by_half_space(problem, candidates, sums, rows, lane, -feature)
        elif problem.traits[feature] >= 0:
            _order_categories(candidates.pulls, sums, tally, lane, variant, problem.traits[feature])
            continue
        if variant != UNTRIED and _place_missing(sums.keys, len(rows), lane, variant):
            candidates.missing[lane] = variant


@bare
def _fetch(problem: Problem, columns: Array, keys: Array, rows: Array, plans: Array) -> None:
    """Copy each lane's column of ranks. Neighbouring columns take one load for all lanes."""
    width = len(problem.traits)
    low, high, adjacent = width, 0, True
    for lane in range(LANES):
        column = columns[lane] = max(plans[min(lane, len(plans) - 1), 0], 0)
        low, high = min(low, column), max(high, column)
        adjacent &= (column == low + lane) | (lane >= len(plans))
    ranks, offsets = problem.ranks[low:], load(columns, 0) - low
    far = len(rows) - _AHEAD if len(rows) > _CACHED else 0
    for position in range(len(rows)):
        if position < far:
            ahead = rows[position + _AHEAD] * width
            prefetch(ranks, ahead)
            prefetch(ranks, ahead + high - low)
        start = rows[position] * width
        store(
            keys, position, load_from(ranks, start) if adjacent else gather(ranks, start, offsets)
        )


@bare
def _place_missing(keys: Array, count: int, lane: int, side: int) -> bool:
    """Give missing values the key next to one end of the others. Tell whether there are any."""
    low, high, gaps = 1 << 30, 0, False
    for position in range(count):
        key = keys[position, lane]
        low, high, gaps = min(low, key if key else low), max(high, key), gaps | (key == 0)
    beside = high + 1 if side == RIGHT else low - 1
    for position in range(count if gaps else 0):
        keys[position, lane] = keys[position, lane] if keys[position, lane] else beside
    return gaps


@bare
def _order_categories(
    pulls: Array, sums: Sums, tally: Tally, lane: int, channel: int, categories: int
) -> None:
    """Replace each row's category by that category's position in order. Missing is one of them."""
    keys, items, found = sums.keys[:, lane], sums.items, 0
    for layer in range(1 if tally.classes else 2):
        following, own = keys[0], sums.channels[layer, 0]
        for position in range(tally.size):
            category, column = following, np.uint32(own == channel if tally.classes else own)
            following, own = keys[position + 1], sums.channels[layer, position + 1]
            pulls[np.uint32(category), column] += sums.amounts[layer, position]
    for at in range(min(tally.size, categories + 1)):
        category = np.uint32(at if categories < tally.size else keys[at])
        down, up, weight = pulls[category, 0], pulls[category, 1], pulls[category, 2]
        whole = weight + (abs(up - down) if weight else up + down)
        if whole:
            squashed = (up - down) / whole  # rises with the mean, from -1 to 1
            items[found], found = np.int64((squashed + 1) * (2**30 - 1)) << 32 | category, found + 1
            pulls[category, 0] = pulls[category, 1] = pulls[category, 2] = 0
    sort_items(items, sums.spare, sums.digits, found, 31)
    for at in range(found):
        pulls[items[at] & 0xFFFFFFFF, 3] = at
    for position in range(tally.size):
        keys[position] = pulls[np.uint32(keys[position]), 3]
