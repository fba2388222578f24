import pickle
from concurrent.futures import ThreadPoolExecutor

import msgpack
import numpy as np
import pytest

from hedgerow.errors import InputError
from hedgerow.model.tree import HALF_SPACE, LEAF, MAX_DEPTH
from hedgerow.storage.codec import encode
from hedgerow_trainer.trees import Growth, Ranks, grow
from tests.trainer.trees.tables import Table, impurity, random_table

NAN = np.nan


def packed(tree):
    return msgpack.packb(tree, default=encode)


def mixed_table(seed, rows, classes):
    table = random_table(seed, rows, classes)
    codes = np.random.default_rng(seed).integers((4, 300), size=(rows, 2)) * 1.0
    codes[::7, 0] = NAN
    return Table(np.hstack([codes, table.x]), table.y, classes, table.weights, {0: 4, 1: 300})


def test_leaves_hold_shares_classes_or_means():
    fish = Table([0] * 26 + [1] * 3, [0] * 22 + [1] * 4 + [2] * 3, classes=3).grow()
    assert fish.leaves.tolist() == [0, ~2]
    assert fish.values.round(4).tolist() == [[0.8462, 0.1538, 0]]
    assert Table([0, 0], [0, 1], weights=[1.0, 3.0]).grow().values.tolist() == [[0.5]]
    numbers = Table([0, 0, 1, 1, 1], [1, 5, 0.1, 0.1, 0.1], 0, [3, 1, 0.1, 0.2, 0.3]).grow()
    assert numbers.values.tolist() == [[2], [0.1]]


@pytest.mark.parametrize("classes", [0, 2, 4, 700])
@pytest.mark.parametrize("oblique", [False, True])
def test_a_full_tree_fits_every_row(classes, oblique):
    table = mixed_table(0, 2000, classes)
    assert (table.predict(table.grow(max_features=3, oblique=oblique)) == table.y).all()


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("options", [{}, {"max_features": 2}, {"oblique": True, "max_leaves": 30}])
def test_a_row_of_no_weight_is_as_if_absent(classes, options):
    table = mixed_table(1, 3000, classes)
    assert packed(table.grow(**options)) == packed(table.take(table.weights > 0).grow(**options))


@pytest.mark.parametrize("scale", [1e-250, 1e-3, 1e250])
def test_the_scale_of_the_weights_changes_no_split(scale):
    table = random_table(2, 300, 3)
    before = table.grow()
    table.weights *= scale
    assert (table.grow().thresholds == before.thresholds).all()


def test_a_large_offset_in_the_targets_changes_no_split():
    table = random_table(0, 300, 0)
    table.y = table.y.round()
    before = table.grow()
    table.y += 1e15
    assert (table.grow().thresholds == before.thresholds).all()


def test_the_seed_alone_decides_the_bytes():
    table = mixed_table(2, 2000, 3)
    ranks = pickle.loads(pickle.dumps(Ranks.of(table.x, table.schema.features)))

    def once(seed):
        return packed(grow(ranks, table.y, 3, table.weights, Growth(max_features=3), seed).tree)

    with ThreadPoolExecutor(4) as pool:
        trees = list(pool.map(once, [1, 2] * 8))
    assert trees == [once(1), once(2)] * 8
    assert trees[0] != trees[1]


def test_features_are_drawn_evenly_and_the_first_drawn_wins_a_tie():
    table = Table(np.tile([[0], [1]], 5), [0, 1])
    roots = [table.grow(seed, max_features=3).features[0] for seed in range(500)]
    assert np.bincount(roots) == pytest.approx([100] * 5, abs=30)


def test_drawing_goes_on_past_features_that_cannot_split():
    table = Table(np.eye(20)[[7, 7]] * [[0], [1]], [0, 1])
    assert {table.grow(seed, max_features=1).features[0] for seed in range(10)} == {7}


@pytest.mark.parametrize(
    "pair",
    [
        (20240130, 20240131),
        (0, 1e-9),
        (0, 5e-324),
        (1, np.nextafter(1, 2)),
        (np.nextafter(1, 0), 1),
        (2**24, 2**24 + 2),
        (1.7e308, 1.79e308),
        (-1.79e308, 1.79e308),
    ],
)
def test_neighbouring_values_stay_apart(pair):
    table = Table(pair * 3, [0, 1] * 3)
    assert (table.predict(table.grow()) == table.y).all()


def test_a_threshold_is_the_midpoint_in_the_precision_of_its_data():
    assert Table([0.1, 0.7], [0, 1]).grow().thresholds[0] == 0.1 / 2 + 0.7 / 2
    threshold = Table(np.float32([0.1, 0.7]), [0, 1]).grow().thresholds[0]
    assert float(np.float32(threshold)) == threshold == pytest.approx(0.4)


@pytest.mark.parametrize("label", [0, 1])
def test_missing_values_take_the_side_that_suits_them(label):
    table = Table([1, 2, 3, 4, NAN, NAN], [0, 0, 1, 1, label, label])
    assert (table.predict(table.grow(max_depth=1)) == table.y).all()


def test_missing_can_be_split_from_present():
    table = Table([1, 2, 3, NAN], [0, 0, 0, 1])
    assert table.predict(table.grow(max_depth=1), [-1e300, 1e300, NAN]).tolist() == [0, 0, 1]


@pytest.mark.parametrize("heavy", [0, 1])
def test_what_a_node_never_saw_follows_the_heavier_side(heavy):
    weights = 1.0 + np.eye(2)[heavy]
    numbers, categories = (
        Table([0, 1], [0, 1], 2, weights),
        Table([0, 1], [0, 1], 2, weights, {0: 3}),
    )
    assert numbers.predict(numbers.grow(), [NAN]) == heavy
    assert (categories.predict(categories.grow(), [2, NAN, -1]) == heavy).all()


def test_an_unseen_category_goes_where_missing_goes():
    table = Table([0, 0, 1, NAN], [0, 0, 0, 1], categories={0: 3})
    assert table.predict(table.grow(), [-1, NAN, 2]).tolist() == [1, 1, 0]


def test_thousands_of_categories_and_many_classes_need_few_splits():
    random = np.random.default_rng(0)
    codes = random.integers(5000, size=20_000)
    table = Table(codes, random.integers(30, size=5000)[codes], 30, categories={0: 5000})
    tree = table.grow()
    assert (table.predict(tree) == table.y).all()
    assert len(tree.leaves) == 30


def test_limits_hold():
    table = mixed_table(0, 1000, 3)
    assert [table.grow(max_depth=depth).depth for depth in (0, 1, 5)] == [0, 1, 5]
    assert [len(table.grow(max_leaves=count).leaves) for count in (1, 2, 37)] == [1, 2, 37]
    tree = table.grow(min_samples_leaf=7, oblique=True)
    assert tree.weights.min() == 7
    tree = table.grow(min_samples_split=20)
    assert tree.weights[tree.kinds != LEAF].min() == 20


def test_no_tree_is_deeper_than_a_file_allows():
    line = np.arange(3000)
    assert Table(line, line % 2).grow(max_depth=5000).depth == MAX_DEPTH


@pytest.mark.parametrize(("criterion", "classes"), [("gini", 3), ("entropy", 3), ("variance", 0)])
def test_with_few_leaves_the_largest_gain_is_taken_first(criterion, classes):
    table = random_table(2, 400, classes)

    def total(part, leaves):
        sums = part.sums()
        return sum(impurity(sums[leaves == leaf].sum(0), criterion) for leaf in np.unique(leaves))

    def gain(part):
        leaves = part.leaves(part.grow(criterion=criterion, max_depth=1))
        return total(part, leaves * 0) - total(part, leaves)

    for count in range(2, 16):
        now, then = (
            table.leaves(table.grow(criterion=criterion, max_leaves=count + n)) for n in (0, 1)
        )
        best = max(gain(table.take(now == leaf)) for leaf in range(count))
        assert total(table, now) - total(table, then) == pytest.approx(best)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "error"])
def test_a_split_that_gains_nothing_may_lead_to_ones_that_do(criterion):
    table = Table([(0, 0), (0, 1), (1, 0), (1, 1)], [0, 1, 1, 0])
    assert (table.predict(table.grow(criterion=criterion)) == table.y).all()


def test_weighted_error_finds_an_island_that_no_one_split_can():
    line = np.arange(1000)
    table = Table(line, (abs(line - 500) < 50) * 1)
    assert (table.predict(table.grow(criterion="error", max_depth=2)) == table.y).all()


@pytest.mark.parametrize("classes", [0, 2])
def test_one_half_space_follows_a_slanted_border(classes):
    x = np.random.default_rng(0).normal(size=(4000, 6))
    y = (x[:, 1] - x[:, 3] + x[:, 4] > 0) * 1
    table = Table(x * [1, 1e-4, 1, 1e4, 1, 1] + [0, 0, 0, 1.7e9, 0, 0], y, classes)
    tree = table.grow(max_depth=1, oblique=True)
    assert tree.kinds[0] == HALF_SPACE
    assert {1, 3, 4} <= {*tree.listed}
    assert (table.predict(tree).round() == y).mean() > 0.98


def test_a_tree_needs_a_row_with_weight():
    with pytest.raises(InputError, match="no row has a weight"):
        Table([0, 1], [0, 1], weights=[0.0, 0.0]).grow()
