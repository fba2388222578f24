"""A tree ensemble's whole plain prediction in one call, since for one row each call counts."""

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.jit import kernel
from hedgerow.engine.kernels.decide import classify, has_infinity, is_finite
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
    probabilities: Floats,
    indices: Ints,
) -> bool:
    """Takes a `Ranked`, `Outcomes`, a bias and a `DecisionRule`. False at an infinity."""
    reached = walk_ranked(lines, sources, columns, nodes, moves, exits, trees, outcomes, numeric, x)
    for row in range(len(x)):
        for k in range(len(bias)):
            scores[row, k] = bias[k]
    add_outcomes(reached, amounts, slots, vectors, scores)
    if probabilities.size:
        classify(scores, softmax, scale, positive, threshold, probabilities, indices)
    return is_finite(scores) and not has_infinity(x)
