"""Every kernel against the oracle, and one answer however a row is asked."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import InputError, batches
from hedgerow.engine.predictor import Predictor
from hedgerow.engine.threads import available
from hedgerow.model import IDENTITY, PROBABILITIES, Decision, Link, Member, Model, Tree, Vote
from hedgerow.model.checks import check
from hedgerow.rows.encoder import Encoded
from tests import generate, oracle

EVERY = [(kind, classes) for classes in (0, 2, 4) for kind in generate.kinds_for(classes)]


def assert_matches_oracle(model, rows, seed=0, sample=slice(None)):
    check(model)
    x = generate.matrix(model.schema.features, rows, seed)
    prediction = Predictor(model).predict(Encoded(x), breakdown=True)
    for at in range(rows)[sample]:
        bias, contributions = oracle.breakdown(model.root, model.schema, x[at])
        assert_allclose(prediction.breakdown.contributions[at], contributions, atol=1e-11)
        assert_allclose(prediction.scores[at], scores := bias + contributions.sum(0), atol=1e-11)
        if model.schema.target.classes:
            shares = oracle.probabilities(scores, model.root.link)
            assert_allclose(prediction.probabilities[at], shares, atol=1e-11)
            assert shares[prediction.label_indices[at]] >= shares.max() - 1e-11


def assert_same(first, second):
    assert_array_equal(first.scores, second.scores)
    assert_array_equal(first.labels, second.labels)
    assert_array_equal(first.probabilities, second.probabilities)
    if first.breakdown and second.breakdown:
        for name in "votes", "weights", "contributions", "indices", "remainder", "rules":
            assert_array_equal(getattr(first.breakdown, name), getattr(second.breakdown, name))
        for name, member in first.breakdown.members.items():
            assert_array_equal(member.rows, second.breakdown.members[name].rows)
            assert_same(member, second.breakdown.members[name])


@pytest.mark.parametrize(("kind", "classes"), EVERY)
@pytest.mark.parametrize("seed", range(3))
def test_every_learner_matches_the_oracle(kind, classes, seed):
    assert_matches_oracle(generate.model(kind, classes, seed, exotic=seed == 2), 20, seed)


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("rows", [1, 15, 16, 65, 2500])
@pytest.mark.parametrize(
    "shape",
    [
        {"depth": 0},
        {"depth": 1, "members": 40},
        {"depth": 1, "members": 40, "vocabularies": (3, 50, 400)},
        {"depth": 12, "vocabularies": ()},
        {"depth": 12, "vocabularies": (13, 14, 100)},
        {"depth": 5, "vocabularies": (1000,)},
        {"depth": 5, "numbers": 0},
    ],
    ids=str,
)
def test_every_shape_of_tree_matches_the_oracle(shape, rows, classes):
    model = generate.model("boosted", classes, rows, **shape)
    assert_matches_oracle(model, rows, sample=slice(None, None, -max(1, rows // 6)))


def comb(thresholds):
    """A balanced tree on one feature whose score is the number of thresholds below the value."""
    depth = len(thresholds).bit_length()
    levels = [thresholds[2**below - 1 :: 2 ** (below + 1)] for below in reversed(range(depth))]
    splits, leaves = len(thresholds), np.arange(len(thresholds) + 1, dtype=np.int32)
    kinds = (np.arange(2 * splits + 1) < splits).astype(np.uint8)
    weights = 0.5 ** np.floor(np.log2(1 + np.arange(len(kinds))))
    features, flags = np.zeros(splits, np.int32), np.ones(splits, np.uint8)
    values = leaves[:, None] * 1.0
    return Tree(kinds, weights, features, np.concatenate(levels), flags, leaves, values, IDENTITY)


def test_more_thresholds_than_one_column_of_keys_holds_stay_apart():
    thresholds = 1.7e9 + np.arange(2**17 - 1) / 64
    vote = Vote((Member("tree", comb(thresholds), "scores"),), np.ones(1), np.zeros(1), IDENTITY)
    predictor = Predictor(Model(generate.schema(0, 1, ()), vote))
    values = np.r_[thresholds, np.nextafter(thresholds, 0), np.nextafter(thresholds, 2e9), np.nan]
    assert_array_equal(predictor.predict(values[:, None]).labels, thresholds.searchsorted(values))


@pytest.mark.parametrize(("kind", "classes"), EVERY)
def test_one_answer(kind, classes):
    model = generate.model(kind, classes, 7, members=9, depth=9)
    predictor, x = Predictor(model), generate.matrix(model.schema.features, 9000)
    whole = predictor.predict(Encoded(x), threads=1)
    detailed = predictor.predict(Encoded(x), top=2, threads=8)
    assert_same(whole, predictor.predict(Encoded(x), threads=2))
    assert_same(whole, predictor.predict(Encoded(np.asfortranarray(x)), breakdown=True))
    assert_same(whole, detailed)
    for start, stop in (0, 1), (4095, 4098), (8999, 9000), (70, 170), (5, 5):
        assert_same(batches.cut(whole, start, stop), predictor.predict(Encoded(x[start:stop])))
        assert_same(
            batches.cut(detailed, start, stop), predictor.predict(Encoded(x[start:stop]), top=2)
        )


def test_callers_on_many_threads_get_their_own_answers():
    model = generate.model("stack", 4)
    predictor, x = Predictor(model), generate.matrix(model.schema.features, 4000)
    with ThreadPoolExecutor(8) as pool:
        parts = list(pool.map(lambda part: predictor.predict(Encoded(part)), np.split(x, 100)))
    assert_same(batches.join(parts), predictor.predict(Encoded(x)))


@pytest.mark.parametrize("kind", ["forest", "boosted"])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_contributions_of_trees_add_up_to_the_last_bit_in_any_order(kind, classes):
    model = generate.model(kind, classes, members=70)
    x = generate.matrix(model.schema.features, 200)
    prediction = Predictor(model).predict(Encoded(x), breakdown=True)
    bias, contributions = prediction.breakdown.bias, prediction.breakdown.contributions
    assert_array_equal(bias + contributions.sum(axis=1), prediction.scores)
    assert_array_equal(bias + contributions[:, ::-1].cumsum(axis=1)[:, -1], prediction.scores)


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("top", [1, 5, 70, 500])
def test_top_keeps_the_largest_contributions_to_the_predicted_class(classes, top):
    model = generate.model("boosted", classes, members=90)
    predictor, rows = Predictor(model), generate.records(model.schema.features, 30)
    full, cut = predictor.predict(rows, breakdown=True), predictor.predict(rows, top=top).breakdown
    for row, contributions in enumerate(full.breakdown.contributions):
        sizes = np.abs(contributions[:, full.label_indices[row] if classes > 2 else 0])
        assert_array_equal(cut.indices[row], np.argsort(-sizes, kind="stable")[:top])
        assert_array_equal(cut.contributions[row], contributions[cut.indices[row]])
        assert_array_equal(cut.votes[row], full.breakdown.votes[row, cut.indices[row]])
        assert_array_equal(cut.weights[row], model.root.weights[cut.indices[row]])
    assert_array_equal(cut.bias + cut.contributions.sum(axis=1) + cut.remainder, full.scores)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_votes_and_members_are_what_each_learner_answers_alone(classes):
    model = generate.model("vote", classes)
    rows = generate.records(model.schema.features, 40)
    breakdown = Predictor(model).predict(rows, breakdown=True).breakdown
    assert list(breakdown.members) == ["boosted", "forest"]
    for at, member in enumerate(model.root.members):
        alone = Predictor(replace(model, root=member.learner)).predict(rows, breakdown=True)
        assert_array_equal(breakdown.votes[:, at], alone.label_indices if classes else alone.labels)
        if member.name in breakdown.members:
            assert_same(breakdown.members[member.name], alone)


def test_a_cascade_asks_each_stage_only_about_undecided_rows():
    model = generate.model("cascade", 2, seed=3)
    model = replace(model, root=replace(model.root, thresholds=np.array([0.9, 0.99, 0.7])))
    rows = generate.records(model.schema.features, 300)
    breakdown = Predictor(model).predict(rows, breakdown=True).breakdown
    asked = breakdown.votes >= 0
    assert (np.diff(asked.sum(axis=0)) < 0).all()
    assert_array_equal(breakdown.members["forest"].rows, np.flatnonzero(asked[:, 3]))


def hundred_voters(decision):
    """On x = 0, 1, ... 100 the probability of the second class is x / 100."""
    ends = np.array([~0, ~1], np.int32)
    stumps = [
        replace(
            comb(np.array([at + 0.5])), leaves=ends, values=np.empty((0, 1)), link=PROBABILITIES
        )
        for at in range(100)
    ]
    members = tuple(Member(str(at), stump, "label") for at, stump in enumerate(stumps))
    vote = Vote(members, np.full(100, 0.01), np.zeros(1), PROBABILITIES)
    return Predictor(Model(generate.schema(2, 1, ()), vote, decision)).predict(
        np.arange(101)[:, None]
    )


@pytest.mark.parametrize(
    ("decision", "first"), [(Decision(), 51), (Decision(1, 0.3), 30), (Decision(0, 0.3), 71)]
)
def test_the_decision_rule_meets_exact_shares(decision, first):
    prediction = hundred_voters(decision)
    assert_array_equal(prediction.probabilities[:, 1], np.arange(101) / 100)
    assert prediction.labels.tolist() == ["k00"] * first + ["k01"] * (101 - first)


def test_the_exp_link():
    model = generate.model("boosted", 0)
    model = replace(model, root=replace(model.root, link=Link("exp")))
    prediction = Predictor(model).predict(generate.records(model.schema.features, 5))
    assert_allclose(prediction.labels, np.exp(prediction.scores[:, 0]))


def test_float32_and_read_only_rows_are_the_numbers_that_they_hold():
    model = generate.model("vote", vocabularies=())
    x = generate.matrix(model.schema.features, 100).astype(np.float32)
    x.flags.writeable = False
    assert_same(Predictor(model).predict(x), Predictor(model).predict(x.astype(float).tolist()))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([[0, 0, 0], [0, -np.inf, 0]], {}, 'column "n1" holds -inf in row 1'),
        ([[1.7e308, 1.7e308, 1.7e308]], {}, "row 0 holds values so large"),
        ([[0, 0, 0]], {"top": 0}, "top must be a whole number from 1 up, not 0"),
        ([[0, 0, 0]], {"threads": 1.5}, "threads must be"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(InputError, match=message):
        Predictor(generate.model("linear", 4, vocabularies=())).predict(rows, **options)


@pytest.mark.parametrize(("kind", "classes"), EVERY)
def test_the_size_of_an_answer_is_known_beforehand(kind, classes):
    def size(part):
        arrays = [getattr(part, name) for name in part.__slots__ if name not in ("classes", "bias")]
        own = sum(each.nbytes for each in arrays if isinstance(each, np.ndarray))
        nested = (
            [part.breakdown, *part.breakdown.members.values()] if hasattr(part, "labels") else []
        )
        return own + sum(map(size, nested))

    model = generate.model(kind, classes, members=30)
    predictor, rows = Predictor(model), generate.records(model.schema.features, 10)
    for top in None, 2:
        bound = 10 * predictor.answer_bytes(breakdown=True, top=top)
        assert size(predictor.predict(rows, breakdown=True, top=top)) <= bound


def test_a_predictor_survives_pickling():
    model = generate.model("stack")
    predictor, rows = Predictor(model), generate.records(model.schema.features, 5)
    assert_same(pickle.loads(pickle.dumps(predictor)).predict(rows), predictor.predict(rows))


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"cpu.max": "50000 100000\n"}, True),
        ({"cpu.max": "max 100000\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_threads_follow_the_containers_quota(tmp_path, files, limited):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert available(tmp_path) == (1 if limited else available(tmp_path / "none"))
