"""TOML recipes: the shipped examples, and what a wrong one is told."""

import re
import shutil
from pathlib import Path

import pytest

from hedgerow import InputError
from hedgerow.engine.predictor import Predictor
from hedgerow.model import Linear, Model
from hedgerow.storage.files import pack
from hedgerow_trainer import LogisticClassifier, RandomForestClassifier, VotingClassifier
from hedgerow_trainer.evaluation.metrics import evaluate
from hedgerow_trainer.names import METHODS
from hedgerow_trainer.recipes import KINDS, method_of, read_recipe, recipe_of
from hedgerow_trainer.training import TrainOptions, train
from tests.trainer.datasets import examples, mixed

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(ROOT.glob("examples/recipes/*.toml"))
NESTED = [f'[estimator{".estimator" * depth}]\nmethod = "bagging"\n' for depth in range(20)]


@pytest.fixture
def recipe(tmp_path):
    def write(text):
        (path := tmp_path / "recipe.toml").write_bytes(text.encode())
        return path

    return write


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_trains_a_good_model_and_its_record_is_a_recipe(path):
    model = train(examples(*mixed("two classes", 500)), TrainOptions(recipe=path, threads=1))
    assert evaluate(Predictor(model), examples(*mixed("two classes", seed=1)))["accuracy"] > 0.85
    recorded = model.record["options"]
    assert recipe_of(method_of(recorded)) == recorded == recipe_of(read_recipe(path))


def test_the_command_line_offers_every_method_that_learns():
    assert set(KINDS) - set(METHODS) == {"rule", "pretrained"}


def test_a_recipe_and_an_estimator_learn_the_same(recipe):
    features, target = mixed("classes")
    path = recipe(
        '\ufeffmethod = "vote"\r\n'
        'estimators = [{method = "forest", n_estimators = 4}, {method = "logistic", C = 0.5}]\r\n'
    )
    members = [("forest", RandomForestClassifier(4)), ("logistic", LogisticClassifier(C=0.5))]
    estimator = VotingClassifier(members).fit(features, target)
    model = train(examples(features, target), TrainOptions(recipe=path))
    assert pack(Model(model.schema, model.root)) == pack(Model(model.schema, estimator.model_.root))


def test_a_pool_may_hold_rules_and_a_model_beside_the_recipe(recipe, tmp_path):
    features, target = mixed("two classes")
    LogisticClassifier().fit(features, target).save(tmp_path / "old.msgpack")
    path = recipe("""
        method = "adaboost"
        n_estimators = 3
        pool = [
            {method="rule", feature="colour", among=["red"], then="low", otherwise="high"},
            {method = "pretrained", model = "old.msgpack"},
        ]
    """)
    first = train(examples(features, target), TrainOptions(recipe=path)).root.members[0].learner
    assert isinstance(first, Linear)
    with pytest.raises(InputError, match="must have this table's features"):
        train(examples(features | {"more": features["size"]}, target), TrainOptions(recipe=path))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "method is missing; choose from forest, adaboost"),
        ('method = "forrest"', 'method cannot be "forrest"; choose from forest'),
        ('method = "forest"\ntrees = 5', 'forest has no key "trees"; choose from .*n_estimators'),
        ('method = "forest"\nvoting = "loud"', 'voting must be .soft. or .hard., not "loud"'),
        (
            'method = "forest"\nn_estimators = 0',
            r"n_estimators must be greater than or equal to 1, not 0",
        ),
        ('method = "forest"\nn_estimators = true', "n_estimators must be a valid integer"),
        ('method = "logistic"\nC = nan', r"C must be a finite number"),
        ('method = "bagging"\nestimator = "tree"', "estimator must be a table with a method"),
        ('method = "vote"\nestimators = ["tree"]', r"list of tables: \[\[estimators\]\]"),
        (
            'method = "vote"\nestimators = [{method = "tree"}, {method = "tree", depth = 1}]',
            r'in estimators\[2\], tree has no key "depth"',
        ),
        (
            'method = "vote"\nestimators = [{method = "tree"}, {method = "tree"}]',
            '2 members of this vote are named "tree"; give each a name of its own',
        ),
        ('method = "stack"\nestimators = []', "estimators is empty"),
        ('method = "stack"\nestimators = [{method = "tree", name = "features"}]', "be named"),
        ('method = "cascade"\nthresholds = [0.9, 0.8]', "but the last: here 1, not 2"),
        ('method = "tree"\nmax_depth = 0', "not 0$"),
        (
            'method = "real-adaboost"\nestimator = {method = "logistic"}',
            r"must be an instance of DecisionTree, not \w+\.Logistic$",
        ),
        ('method = "rule"\nfeature = "colour"\namong = ["rde"]', 'no row.s "colour" is among'),
        ('method = "vote"\nweights = [1, 2]', "needs 3 weights, but has 2"),
        ('method = "hedge"', "^hedge needs two classes, but the target has 3"),
        ("method = forest", "recipe.toml: .* line 1"),
        ('method = "bagging"\n' + "".join(NESTED), "nested more than 12"),
        ("a = " + "[" * 5000, "nested"),
        ("#" * (2**20 + 1), "larger than the limit of 1 MiB"),
    ],
    ids=lambda value: value[:40],
)
def test_a_wrong_recipe_names_the_key_and_the_choices(recipe, text, message):
    with pytest.raises(InputError, match=message):
        train(examples(*mixed("classes")), TrainOptions(recipe=recipe(text)))


def test_the_manuals_examples_run(recipe, tmp_path, monkeypatch, capsys):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/methods.md").read_text(), re.S))
    shutil.copy(ROOT / "cli/hedgerow_cli/data/penguins.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(blocks["python"], {})
    assert blocks["python"].endswith(f"# {capsys.readouterr().out}")
    model = train(
        examples(*mixed("classes")), TrainOptions(recipe=recipe(blocks["toml"]), threads=1)
    )
    assert [stage.name for stage in model.root.members] == ["quick", "careful"]
