"""On tiny and degenerate tables, every method gives a sound model or says what is wrong."""

import numpy as np
import pytest

from hedgerow import InputError
from hedgerow.engine.predictor import Predictor
from hedgerow.storage.files import pack, unpack
from hedgerow_trainer.jobs.workers import ALONE
from hedgerow_trainer.recipes import method_of
from hedgerow_trainer.training import TrainOptions, learn
from tests.trainer.datasets import examples
from tests.trainer.recipes import RECIPES

CAUSES = ("no better than chance", "needs at least", "to draw from", "1 sample")


def odd_table(task, random):
    rows = random.choice([2, 3, 5, 12, 110])
    columns = {
        "constant": np.ones(rows),
        "empty": np.full(rows, np.nan),
        "huge": random.normal(size=rows) * 1e200,
        "tiny": random.normal(size=rows) * 1e-200,
        "coin": random.choice([0, 1, np.nan], rows),
        "unique": np.arange(rows).astype(str),
        "normal": random.normal(size=rows),
    }
    features = {name: columns[name] for name in random.choice([*columns], 2, replace=False)}
    kinds = 2 if task == "two classes" else 4
    target = np.r_[0, 1, random.choice(kinds, rows - 2, p=random.dirichlet([0.3] * kinds))]
    if task == "regression":
        target = target * random.choice([0, 1e-30, 1, 1e30])
    weights = 10.0 ** random.choice([-20, 0, 20], random.choice([1, rows])) * np.ones(rows)
    return examples(features, target, weights if random.random() < 0.5 else None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RECIPES)
def test_a_sound_model_or_a_message(name):
    tasks, recipe = RECIPES[name]
    for seed in range(3):
        random = np.random.default_rng([seed, *name.encode()])
        task = random.choice(tasks)
        table = odd_table(task, random)
        options = TrainOptions(task="regression" if task == "regression" else "classification")
        try:
            model = learn(method_of(recipe), table, options, ALONE, assess=True)
        except InputError as error:
            assert any(cause in str(error) for cause in CAUSES)  # noqa: PT017
            continue
        prediction = Predictor(unpack(pack(model)).model).predict(table.features, breakdown=True)
        assert np.isfinite(prediction.breakdown.contributions).all()
        if task != "regression":
            np.testing.assert_allclose(prediction.probabilities.sum(axis=1), 1)
