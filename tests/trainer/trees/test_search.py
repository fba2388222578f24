"""The grower's splits against a search that tries them all."""

from itertools import product

import numpy as np
import pytest

from hedgerow.model.tree import LEAF
from tests.trainer.trees.tables import Table, impurity, random_table

TASKS = [*product(("gini", "entropy", "error"), (2, 5)), ("variance", 0)]


def least_by_threshold(table, criterion, min_leaf):
    table = table.take(table.weights > 0)
    least, sums = np.inf, table.sums()
    for column, missing in product(table.x.T, (-np.inf, np.inf)):
        values = np.where(np.isnan(column), missing, column)
        order = values.argsort()
        cuts = np.flatnonzero(values[order][:-1] != values[order][1:])
        cuts = cuts[(cuts + 1 >= min_leaf) & (len(order) - cuts - 1 >= min_leaf)]
        left, right = sums[order].cumsum(0)[cuts], sums[order][::-1].cumsum(0)[::-1][cuts + 1]
        least = (impurity(left, criterion) + impurity(right, criterion)).min(initial=least)
    return least


def left_behind(table, sides, criterion):
    sums = table.sums()
    return sum(impurity(sums[sides == side].sum(0), criterion) for side in np.unique(sides))


@pytest.mark.parametrize(("criterion", "classes"), TASKS)
@pytest.mark.parametrize("rows", [6, 40, 128, 129, 700, 5000])
def test_a_stump_is_the_best_of_all(criterion, classes, rows):
    for seed in range(12):
        table, min_leaf = random_table(seed, rows, classes), 1 if seed % 4 else rows // 5
        tree = table.grow(criterion=criterion, max_depth=1, min_samples_leaf=min_leaf)
        least = least_by_threshold(table, criterion, min_leaf)
        found = left_behind(table, table.leaves(tree), criterion)
        assert found == pytest.approx(least, rel=1e-9, abs=1e-9) or least == np.inf


@pytest.mark.parametrize(("criterion", "classes"), [("gini", 2), ("entropy", 9), ("variance", 0)])
def test_every_split_of_a_deep_tree_is_the_best_for_its_rows(criterion, classes):
    table = random_table(5, 1500, classes)
    tree = table.grow(criterion=criterion, min_samples_leaf=2)
    leaves = table.leaves(tree)
    splits, ends = np.flatnonzero(tree.kinds != LEAF), np.flatnonzero(tree.kinds == LEAF)
    under = {node: leaves == leaf for leaf, node in enumerate(ends)}
    assert len(splits) > 50
    for split, node in reversed([*enumerate(splits)]):
        under[node] = rows = under[2 * split + 1] | under[2 * split + 2]
        found = left_behind(table.take(rows), under[2 * split + 2][rows], criterion)
        assert found == pytest.approx(least_by_threshold(table.take(rows), criterion, 2), abs=1e-7)
        assert tree.weights[node] == pytest.approx(table.weights[rows].sum())


@pytest.mark.parametrize(("criterion", "classes"), [task for task in TASKS if task[1] <= 2])
def test_a_subset_of_categories_is_the_best_of_all(criterion, classes):
    for seed in range(8):
        random = np.random.default_rng(seed)
        codes = random.integers(7, size=200)  # 6 stands for missing
        y = random.normal(size=7)[codes] + random.normal(size=200)
        x = np.where(codes < 6, codes, np.nan)
        table = Table(x, (y > 0) * 1 if classes else y, classes, random.random(200), {0: 6})
        tree = table.grow(criterion=criterion, max_depth=1)
        least = min(left_behind(table, subset >> codes & 1, criterion) for subset in range(1, 64))
        assert left_behind(table, table.leaves(tree), criterion) == pytest.approx(least)


@pytest.mark.parametrize(("criterion", "classes"), [task for task in TASKS if task[1] <= 2])
def test_rare_positives_in_a_far_tail_are_found(criterion, classes):
    x = np.random.default_rng(0).normal(size=(100_000, 3))
    table = Table(x, (x[:, 2] > np.quantile(x[:, 2], 0.9991)) * 1, classes)
    assert (table.predict(table.grow(criterion=criterion, max_depth=1)) == table.y).all()


@pytest.mark.parametrize("rows", [12, 120, 6000])
def test_ties_go_to_the_lowest_feature_and_then_the_lowest_threshold(rows):
    line = np.arange(rows)
    middle_third = (line // (rows // 3) == 1) * 1
    x = np.column_stack([np.zeros(rows), *[line, -line] * 6])
    tree = Table(x, middle_third, weights=np.full(rows, 0.1)).grow(max_depth=1)
    assert (tree.features[0], tree.thresholds[0]) == (1, rows // 3 - 0.5)


def test_the_worked_example_of_adaboost():
    x = [(1, 3), (2, 2), (5, 10), (8, 8), (7, 7), (4, 6), (3, 5), (6, 4), (9, 9), (10, 1)]
    table, stumps = Table(x, [1] * 5 + [0] * 5), []
    for _ in range(3):
        tree = table.grow(criterion="error", max_depth=1)
        stumps.append((tree.features[0], tree.thresholds[0]))
        wrong = table.predict(tree) != table.y
        table.weights /= np.where(wrong, table.weights[wrong].sum(), table.weights[~wrong].sum())
    assert stumps == [(0, 2.5), (0, 8.5), (1, 6.5)]
