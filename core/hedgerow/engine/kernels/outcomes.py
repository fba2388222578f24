"""From the outcomes that rows reached, trees x rows, to scores and to breakdowns.

An outcome is what a leaf adds to the scores. Most add an `amount` to one score, their `slot`. The
rest have a slot below zero, and add the row `~slot` of `vectors`. In a *dense* table every outcome
is the vector of its own number, padded to whole cache lines.
"""

from typing import NamedTuple, Self

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.jit import bare, helper, kernel
from hedgerow.engine.kernels.vectors import LINE, accessors, empty_lines

_TILE = 64  # rows whose scores stay in the first cache while every tree adds to them

load, store = accessors(LINE)


class Outcomes(NamedTuple):
    amounts: Floats
    slots: Ints
    vectors: Floats

    def arranged(self, order: Array) -> Self:
        """The given outcomes, in a dense table if many of them are vectors."""
        amounts, slots = self.amounts[order], self.slots[order]
        if np.mean(slots < 0) < 1 / 4:
            return type(self)(amounts, slots, self.vectors)
        width, single = self.vectors.shape[1], slots >= 0
        dense = empty_lines(len(order) * -(-width // LINE) * LINE).reshape(len(order), -1)
        dense.fill(0)
        dense[single, slots[single]] = amounts[single]
        dense[~single, :width] = self.vectors[~slots[~single]]
        return type(self)(amounts, ~np.arange(len(order), dtype=np.int32), dense)


@kernel
def add_outcomes(
    reached: Array, amounts: Floats, slots: Ints, vectors: Floats, scores: Floats
) -> None:
    if scores.shape[1] == 1:
        _add_amounts(reached, amounts, scores)
    elif len(vectors) == len(amounts) and vectors.shape[1] % LINE == 0:
        _add_dense(reached, vectors, scores)
    else:
        _add_sparse(reached, amounts, slots, vectors, scores)


@bare
def _add_amounts(reached: Array, amounts: Floats, scores: Floats) -> None:
    trees, rows = reached.shape
    for tree in range(trees % 4):
        for row in range(rows):
            scores[row, 0] += amounts[reached[tree, row]]
    for tree in range(trees % 4, trees, 4):
        for row in range(rows):
            first = amounts[reached[tree, row]] + amounts[reached[tree + 1, row]]
            second = amounts[reached[tree + 2, row]] + amounts[reached[tree + 3, row]]
            scores[row, 0] += first + second


@helper
def _add_dense(reached: Array, vectors: Floats, scores: Floats) -> None:
    (trees, rows), size = reached.shape, vectors.shape[1]
    sums = empty_lines(rows * size).reshape(rows, size)
    sums.fill(0)
    for tree in range(trees % 4):
        for row in range(rows):
            for k in range(size):
                sums[row, k] += vectors[reached[tree, row], k]
    for tree in range(trees % 4, trees, 4):
        for row in range(rows):
            a, b = reached[tree, row] * size, reached[tree + 1, row] * size
            c, d = reached[tree + 2, row] * size, reached[tree + 3, row] * size
            for k in range(0, size, LINE):
                first = load(vectors, a + k) + load(vectors, b + k)
                second = load(vectors, c + k) + load(vectors, d + k)
                store(sums, row * size + k, load(sums, row * size + k) + (first + second))
    for row in range(rows):
        for k in range(scores.shape[1]):
            scores[row, k] += sums[row, k]


@bare
def _add_sparse(
    reached: Array, amounts: Floats, slots: Ints, vectors: Floats, scores: Floats
) -> None:
    trees, rows = reached.shape
    for first in range(0, rows, _TILE):
        for tree in range(trees):
            for row in range(np.uintp(first), np.uintp(min(first + _TILE, rows))):
                outcome = reached[tree, row]
                slot = slots[outcome]
                if slot >= 0:
                    scores[row, np.uintp(slot)] += amounts[outcome]
                else:
                    for k in range(scores.shape[1]):
                        scores[row, k] += vectors[np.uintp(~slot), k]


@kernel
def list_outcomes(
    reached: Array,
    amounts: Floats,
    slots: Ints,
    vectors: Floats,
    answers: Array,
    members: Array,
    contributions: Floats,
    votes: Array,
) -> None:
    """Write each tree's contribution and answer under its member. Several scores need zeros."""
    trees, rows = reached.shape
    width = contributions.shape[2]
    for row in range(rows):
        if width == 1:
            for tree in range(trees):
                outcome, member = reached[tree, row], members[tree]
                contributions[row, member, 0] = amounts[outcome]
                votes[row, member] = answers[outcome]
            continue
        for tree in range(trees):
            outcome, member = reached[tree, row], members[tree]
            votes[row, member], slot = answers[outcome], slots[outcome]
            if slot >= 0:
                contributions[row, member, np.uintp(slot)] = amounts[outcome]
            else:
                for k in range(width):
                    contributions[row, member, k] = vectors[np.uintp(~slot), k]
