"""The trees of one ensemble, fused so that one kernel call walks them all."""

from collections.abc import Sequence
from math import frexp
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine import links
from hedgerow.engine.kernels.keys import LANES
from hedgerow.engine.kernels.layout import lay_out, meanings
from hedgerow.engine.kernels.outcomes import Outcomes, add_outcomes, list_outcomes
from hedgerow.engine.kernels.ranked import walk_ranked
from hedgerow.engine.kernels.walk import Splits, gather, walk
from hedgerow.engine.scorers.weak import TreeScorer
from hedgerow.model import Reading


class TreeMember(NamedTuple):
    """A tree as a member of its ensemble."""

    position: int
    scorer: TreeScorer
    reads: Reading
    weight: float


class TreeEnsemble:
    """With a `bias`, contributions are rounded so that every sum of them and it is exact.

    The grid is the finest power of two on which the largest possible sum fits float64. Their
    order then cannot matter, which leaves the kernels free to choose it.
    """

    def __init__(self, members: Sequence[TreeMember], bias: Floats | None) -> None:
        schema, trees = members[0].scorer.schema, [member.scorer.tree for member in members]
        (amounts, slots, vectors), answers, bound, splits = tabulate(members)
        self._step = None if bias is None else _grid(bound + np.abs(bias).max())
        self._positions = np.array([member.position for member in members], np.uint32)
        self.ranked = lay_out(trees, splits, schema.features, len(amounts))
        self._splits = None if self.ranked else splits
        order = meanings(self.ranked) if self.ranked else np.arange(len(amounts))
        self.outcomes = Outcomes(self.rounded(amounts), slots, self.rounded(vectors)).arranged(
            order
        )
        self._answers = answers[order]

        # Deep trees repay a large block, since each is fetched once for it. Else it should fit L2.
        steps = np.log2(1 + len(splits.kinds) / len(trees))
        pairs = 2**21 if steps > 8 else 2**17
        if len(self.outcomes.vectors) == len(order):  # Dense outcomes take the cache's other half.
            pairs //= 2
        columns = len(self.ranked.columns) if self.ranked else 1
        self.block = LANES * int(np.clip(min(pairs / len(trees), 2**22 / columns) / LANES, 1, 16))
        self.cost = float(len(trees) * (1 + steps**2 / 8))

    def rounded(self, values: Floats) -> Floats:
        return values if self._step is None else np.rint(values / self._step) * self._step

    def accumulate(
        self, x: Floats, scores: Floats | None, each: tuple[Floats, Array] | None
    ) -> None:
        """Add to `scores`, and fill in the trees' entries of `each`: contributions and votes."""
        if len(x) > self.block:
            for start in range(0, len(x), self.block):
                rows = slice(start, start + self.block)
                some = each and (each[0][rows], each[1][rows])
                self.accumulate(x[rows], None if scores is None else scores[rows], some)
            return
        if self._splits:
            reached = walk(self._splits, x, np.arange(len(x)))
        else:
            assert self.ranked is not None
            reached = walk_ranked(*self.ranked, x)
        if each:
            list_outcomes(reached, *self.outcomes, self._answers, self._positions, *each)
        if scores is not None:
            add_outcomes(reached, *self.outcomes, scores)


def tabulate(members: Sequence[TreeMember]) -> tuple[Outcomes, Array, float, Splits]:
    """The trees' outcomes, the answer of each, their largest sum, and splits that lead to them."""
    *tables, leaves = zip(*map(_outcomes, members), strict=True)
    amounts, slots, vectors, answers, bounds = map(np.concatenate, tables)
    slots[slots < 0] = ~np.arange(len(vectors))
    firsts = np.cumsum([0, *map(len, tables[0][:-1])])
    numbered = [first + each for first, each in zip(firsts, leaves, strict=True)]
    splits = gather([member.scorer.tree for member in members], numbered)
    return Outcomes(amounts, slots, vectors), answers, bounds.sum(), splits


def _outcomes(member: TreeMember) -> tuple[Array, ...]:
    """A tree's amounts, slots, vectors, answers and largest amount, and each leaf's outcome."""
    scorer = member.scorer
    scores, leaves = scorer.outcomes()
    values = member.weight * links.read(scores, scorer.link, member.reads)
    nonzero = values != 0
    slots = np.where(nonzero.sum(axis=1) > 1, -1, nonzero.argmax(axis=1)).astype(np.int32)
    amounts, bound = values[np.arange(len(values)), slots], np.abs(values).max(keepdims=True)[0]
    return amounts, slots, values[slots < 0], scorer.votes(scores), bound, leaves


def _grid(bound: float) -> float:
    exponent = frexp(bound * (1 + 2**-20))[1]  # The margin is for what rounding itself adds.
    return 2.0 ** max(exponent - 53, -1074)
