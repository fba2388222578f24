"""From the outcomes that rows reached, trees x rows, to scores and to breakdowns.

An outcome is what a leaf adds to the scores. Most add an `amount` to one score, their `slot`. The
rest have a slot below zero, and add the row `~slot` of `vectors`.
"""

from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.jit import kernel

_TILE = 64  # rows whose scores stay in the first cache while every tree adds to them


class Outcomes(NamedTuple):
    amounts: Floats
    slots: Ints
    vectors: Floats


@kernel
def add_amounts(reached: Array, amounts: Floats, scores: Floats) -> None:
    """Add up one score, from four trees at a time."""
    trees, rows = reached.shape
    for tree in range(trees % 4):
        for row in range(rows):
            scores[row, 0] += amounts[reached[tree, row]]
    for tree in range(trees % 4, trees, 4):
        for row in range(rows):
            first = amounts[reached[tree, row]] + amounts[reached[tree + 1, row]]
            second = amounts[reached[tree + 2, row]] + amounts[reached[tree + 3, row]]
            scores[row, 0] += first + second


@kernel
def add_outcomes(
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
                contributions[row, member, 0], votes[row, member] = (
                    amounts[outcome],
                    answers[outcome],
                )
            continue
        for tree in range(trees):
            outcome, member = reached[tree, row], members[tree]
            votes[row, member], slot = answers[outcome], slots[outcome]
            if slot >= 0:
                contributions[row, member, np.uintp(slot)] = amounts[outcome]
            else:
                for k in range(width):
                    contributions[row, member, k] = vectors[np.uintp(~slot), k]
