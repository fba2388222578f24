"""Path-dependent TreeSHAP, by quadrature.

On the path to a leaf, let z be the share of training weight that a feature's splits let through,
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
from hedgerow.engine.jit import bare, kernel
from hedgerow.engine.kernels.outcomes import Outcomes
from hedgerow.engine.kernels.vectors import accessors
from hedgerow.engine.kernels.walk import Splits, goes_right

QUAD = 4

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


def empty_path(depth: int, rows: int, features: int, points: Floats, masses: Floats) -> Path:
    levels, count = depth + 1, len(points)
    asked, earlier, live = np.zeros((3, levels), np.uintp)
    inverses, credits = np.ones((2, levels, count))
    credits[0] = -masses / (1 - points)
    o, products = np.ones((levels, rows), np.uint8), np.ones((levels, rows, count))
    latest, z, ratios = np.zeros(features, np.uintp), np.ones(levels), np.empty((3, count))
    return Path(asked, earlier, latest, live, z, o, inverses, credits, ratios, products)


@kernel
def add_shapley(
    splits: Splits,
    shares: Floats,
    outcomes: Outcomes,
    points: Floats,
    masses: Floats,
    path: Path,
    x: Floats,
    out: Floats,
) -> None:
    """Add into `out`, rows x features x scores. `shares` has each child's part of the weight."""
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
            _extend(path, depth, splits.features[split], shares[split, side], points, masses)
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
    path: Path, depth: np.uintp, feature: int, share: float, points: Floats, masses: Floats
) -> None:
    last = path.latest[feature]
    path.features[depth], path.earlier[depth], path.latest[feature] = feature, last, depth
    z = path.z[depth] = path.z[last] * share
    for q in range(len(points)):
        absent = z * (1 - points[q])
        inverse = path.inverses[depth, q] = 1 / (absent + points[q])
        path.credits[depth, q] = masses[q] * (1 - z) * inverse
        path.ratios[0, q], path.ratios[1, q] = share, absent * path.inverses[last, q]
        path.ratios[2, q] = (absent + points[q]) * path.inverses[last, q]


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
    """Share a leaf's value among the features on its path."""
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
