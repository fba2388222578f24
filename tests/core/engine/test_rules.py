"""Rules say, in the user's terms, what is true of the row and leads to its leaf."""

import re

import numpy as np
import pytest

from hedgerow.engine.predictor import Predictor
from hedgerow.model import IDENTITY, Feature, Model, Schema, Target, Tree
from hedgerow.model.tree import CATEGORIES, LEAF, MISSING_RIGHT, THRESHOLD
from tests import generate

FEATURES = (
    Feature("tenure"),
    Feature("Contract", "category", ("Month-to-month", "One year", "Two year")),
    Feature("joined", "time"),
)
TREE = Tree(
    np.array([THRESHOLD, CATEGORIES, THRESHOLD, LEAF, LEAF, LEAF, LEAF], np.uint8),
    np.array([4.0, 2, 2, 1, 1, 1, 1]),
    np.array([0, 1, 2], np.int32),
    np.array([6.0, 0, 86_400]),
    np.array([MISSING_RIGHT, 0, 0], np.uint8),
    np.arange(4, dtype=np.int32),
    np.arange(4.0)[:, None],
    IDENTITY,
    sizes=np.array([1], np.int32),
    listed=np.array([0], np.int32),
)


@pytest.mark.parametrize(
    ("row", "rule"),
    [
        ((6, "Month-to-month", 0), "tenure <= 6 and Contract is Month-to-month"),
        ((6, "Two year", 0), "tenure <= 6 and Contract is not Month-to-month"),
        ((6, "Weekly", 0), "tenure <= 6 and Contract is new"),
        ((7, "", "1980-01-01"), "tenure > 6 and joined > 1970-01-02"),
        ((None, "", 0), "tenure is missing and joined <= 1970-01-02"),
    ],
)
def test_a_rule_reads_as_the_table_does(row, rule):
    predictor = Predictor(Model(Schema(FEATURES, Target()), TREE))
    assert predictor.predict([row], rules=True).breakdown.rules.tolist() == [[rule]]


def holds(condition, row):
    if found := re.fullmatch(r"(\w+) is (not )?(.*)", condition):
        name, negated, words = found.groups()
        if words == "present":
            return row[name] is not None
        return ((row[name] or "missing") in words.split(" or ")) != bool(negated)
    return eval(condition, {}, row)


@pytest.mark.parametrize("top", [None, 3])
def test_every_condition_is_true_of_its_row(top):
    model = generate.model("forest", members=8, depth=7, vocabularies=(3, 9))
    rows = generate.records(model.schema.features, 60)
    rules = Predictor(model).predict(rows, top=top, rules=True).breakdown.rules
    for row, each in zip(rows, rules, strict=True):
        conditions = {condition for rule in each for condition in rule.split(" and ")} - {"always"}
        assert conditions
        assert all(holds(condition, row) for condition in conditions)
