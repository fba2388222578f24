"""Path-dependent TreeSHAP, by quadrature.

On the path to a leaf, let z be the fraction of training weight that a feature's splits let through,
and o be 1 if the row passes them all, else 0. Shapley's weights are beta integrals, so feature i
gets, of that leaf's value,

    (o_i - z_i) x the integral from 0 to 1 of the product, over the other features, of f_j(t)
    where f_j(t) = z_j (1 - t) + o_j t.

With d features on a path that is a polynomial of degree d - 1, which Gauss-Legendre quadrature on
d / 2 points integrates exactly. So a descent carries the product of all f at those points, and a
leaf divides out each feature's own. Where o is 0 the z cancels, so one divisor serves all such.

Layout: a `Path` has an entry for each depth, and entry 0 is that of a feature not yet met. What
does not depend on the row is worked out once for a block of rows. Points go four at a time.
"""

from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine.jit import bare, helper, kernel
from hedgerow.engine.kernels.outcomes import Outcomes
from hedgerow.engine.kernels.vectors import accessors
from hedgerow.engine.kernels.walk import Splits, goes_right

QUAD = 4

_BLOCK = 32  # rows that go through a tree together

load, store = accessors(QUAD)


class Path(NamedTuple):
    features: Array
    earlier: Array  # the depth of the last split on the same feature
    latest: Array  # for each feature, the depth of its last split
    live: Array  # scratch: the depths that are some feature's latest
    z: Floats
    o: Array  # depths x rows
    inverses: Floats  # depths x points: 1 / f where o is 1
    credits: Floats  # depths x points: mass x (1 - z) / f; in entry 0, mass x -z / f where o is 0
    ratios: Floats  # scratch, 3 x points: new f / old f, by how many of the two o are 1
    products: Floats  # depths x rows x points


@kernel
def shapley(
    splits: Splits,
    fractions: Floats,
    outcomes: Outcomes,
    depth: int,
    points: Floats,
    masses: Floats,
    x: Floats,
) -> Floats:
    """Rows x features x scores. `fractions` has each child's part of its parent's weight."""
    (rows, features), levels, count = x.shape, depth + 1, len(points)
    block, indices = min(rows, _BLOCK), np.zeros((3, levels), np.uintp)
    path = Path(
        features=indices[0],
        earlier=indices[1],
        latest=np.zeros(features, np.uintp),
        live=indices[2],
        z=np.ones(levels),
        o=np.ones((levels, block), np.uint8),
        inverses=np.ones((levels, count)),
        credits=np.ones((levels, count)),
        ratios=np.ones((3, count)),
        products=np.ones((levels, block, count)),
    )
    for q in range(count):
        path.credits[0, q] = -masses[q] / (1 - points[q])
    out = np.zeros((rows, features, outcomes.vectors.shape[1]))
    for start in range(0, rows, _BLOCK):
        stop = start + _BLOCK
        _descend(splits, fractions, outcomes, points, masses, path, x[start:stop], out[start:stop])
    return out


@helper
def _descend(
    splits: Splits,
    fractions: Floats,
    outcomes: Outcomes,
    points: Floats,
    masses: Floats,
    path: Path,
    x: Floats,
    out: Floats,
) -> None:
    stack = np.empty((len(path.z) + 1, 3), np.uintp)  # a split, a side, the depth of that child
    right = np.empty(path.o.shape, np.uint8)
    for root in splits.roots:
        stack[0, 0], stack[0, 1], stack[0, 2] = root, 0, 1
        height, depth = int(root >= 0), np.uintp(0)
        while height:
            height -= 1
            split, side, target = stack[height, 0], stack[height, 1], stack[height, 2]
            _retreat(path, depth, target)
            depth = target
            if side == 0:
                stack[height, 1], height = 1, height + 1
                for row in range(len(x)):
                    right[depth, row] = goes_right(splits, split, x, row)
            _extend(path, depth, splits.features[split], fractions[split, side], points, masses)
            _multiply(path, depth, right, side, len(x))
            step = splits.children[split, side]
            if step < 0:
                _pay(path, depth, outcomes, np.uintp(~step), out)
            else:
                stack[height, 0], stack[height, 1], stack[height, 2] = step, 0, depth + 1
                height += 1
        _retreat(path, depth, np.uintp(1))


@bare
def _retreat(path: Path, depth: np.uintp, target: np.uintp) -> None:
    """Forget the splits from `depth` back to `target`."""
    while depth >= target:
        path.latest[path.features[depth]] = path.earlier[depth]
        depth -= np.uintp(1)


@bare
def _extend(
    path: Path, depth: np.uintp, feature: int, fraction: float, points: Floats, masses: Floats
) -> None:
    last = path.latest[feature]
    path.features[depth], path.earlier[depth], path.latest[feature] = feature, last, depth
    z = path.z[depth] = path.z[last] * fraction
    count = len(points)
    for q in range(0, count, QUAD):
        t, before = load(points, q), load(path.inverses, last * count + q)
        absent = z * (1 - t)
        inverse = 1 / (absent + t)
        store(path.inverses, depth * count + q, inverse)
        store(path.credits, depth * count + q, load(masses, q) * (1 - z) * inverse)
        store(path.ratios, q, fraction)
        store(path.ratios, count + q, absent * before)
        store(path.ratios, 2 * count + q, (absent + t) * before)


@bare
def _multiply(path: Path, depth: np.uintp, right: Array, side: np.uintp, rows: int) -> None:
    last, count = path.earlier[depth], path.ratios.shape[1]
    level = path.products.shape[1] * count
    for row in range(rows):
        path.o[depth, row] = path.o[last, row] & (right[depth, row] == side)
        ratio, at = (path.o[last, row] + path.o[depth, row]) * count, depth * level + row * count
        for q in range(0, count, QUAD):
            product = load(path.products, at - level + q) * load(path.ratios, ratio + q)
            store(path.products, at + q, product)


@bare
def _pay(path: Path, depth: np.uintp, outcomes: Outcomes, outcome: np.uintp, out: Floats) -> None:
    """Divide a leaf's value among the features on its path."""
    distinct, count = 0, path.ratios.shape[1]
    for level in range(np.uintp(1), depth + np.uintp(1)):
        path.live[np.uintp(distinct)] = level
        distinct += path.latest[path.features[level]] == level
    slot, amount = outcomes.slots[outcome], outcomes.amounts[outcome]
    for each in range(distinct):
        level = path.live[each]
        feature = path.features[level]
        for row in range(len(out)):
            credit, at = level * path.o[level, row] * count, (depth * path.o.shape[1] + row) * count
            terms = load(path.credits, credit) * load(path.products, at)
            for q in range(QUAD, count, QUAD):
                terms = terms + load(path.credits, credit + q) * load(path.products, at + q)
            part = (terms[0] + terms[2]) + (terms[1] + terms[3])
            if slot >= 0:
                out[row, feature, np.uintp(slot)] += part * amount
            else:
                for k in range(out.shape[2]):
                    out[row, feature, k] += part * outcomes.vectors[np.uintp(~slot), k]
