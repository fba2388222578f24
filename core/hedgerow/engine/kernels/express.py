"""A whole plain prediction of a grove in one call. For one row, each call from Python counts."""

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.jit import kernel
from hedgerow.engine.kernels.decide import decide, has_infinity, is_finite
from hedgerow.engine.kernels.outcomes import add_outcomes
from hedgerow.engine.kernels.ranked import walk_ranked


@kernel
def answer(
    lines: Floats,
    sources: Ints,
    columns: Ints,
    nodes: Array,
    moves: Array,
    exits: Array,
    trees: Ints,
    outcomes: int,
    numeric: int,
    amounts: Floats,
    slots: Ints,
    vectors: Floats,
    bias: Floats,
    softmax: bool,
    scale: float,
    positive: int,
    threshold: float,
    x: Floats,
    scores: Floats,
    shares: Floats,
    indices: Ints,
) -> bool:
    """Takes a `Ranked`, `Outcomes`, a bias and a `Rule`. False if it meets an infinity."""
    reached = walk_ranked(lines, sources, columns, nodes, moves, exits, trees, outcomes, numeric, x)
    for row in range(len(x)):
        for k in range(len(bias)):
            scores[row, k] = bias[k]
    add_outcomes(reached, amounts, slots, vectors, scores)
    if shares.size:
        decide(scores, softmax, scale, positive, threshold, shares, indices)
    return is_finite(scores) and not has_infinity(x)
