import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import InputError
from hedgerow.engine.predictor import Predictor
from hedgerow.model import Model
from hedgerow.rows.encoder import Encoded
from tests import generate, oracle

ADDITIVE = {
    "tree": lambda maker: maker.tree(),
    "linear": lambda maker: maker.linear(),
    "forest": lambda maker: maker.forest(),
    "boosted": lambda maker: maker.boosted(),
    "vote": lambda maker: maker.vote("scores"),
    "stack": lambda maker: maker.stack("scores", "linear"),
}


@pytest.mark.parametrize("kind", ADDITIVE)
@pytest.mark.parametrize(("classes", "seed"), [(0, 0), (2, 1), (3, 2), (3, 3)])
def test_attributions_are_the_shapley_values(kind, classes, seed):
    schema = generate.schema(classes, 3, (4,))
    root = ADDITIVE[kind](generate.Maker(schema, seed, members=2, depth=5))
    x = generate.matrix(schema.features, 2, seed)
    found = Predictor(Model(schema, root)).predict(Encoded(x), attributions=True).attributions
    assert found.features == schema.names
    assert_allclose(found.values, [oracle.shapley(root, schema, row) for row in x], atol=1e-11)
    assert_allclose(found.baseline, oracle.worth(root, schema, x[0], set()), atol=1e-11)


@pytest.mark.parametrize("classes", [0, 5])
def test_long_paths_add_up_and_a_row_alone_is_the_same(classes):
    model = generate.model("boosted", classes, depth=14, numbers=30)
    predictor, x = Predictor(model), generate.matrix(model.schema.features, 70)
    prediction = predictor.predict(Encoded(x), attributions=True)
    values, baseline = prediction.attributions.values, prediction.attributions.baseline
    assert_allclose(baseline + values.sum(axis=1), prediction.scores, atol=1e-11)
    alone = predictor.predict(Encoded(x[69:]), attributions=True)
    assert_array_equal(alone.attributions.values, values[69:])


def test_branches_that_no_training_row_took_still_add_up():
    model = generate.model("tree", 0, depth=6)
    model.root.weights[np.random.default_rng(0).random(len(model.root.weights)) < 0.4] = 0
    x = generate.matrix(model.schema.features, 50)
    prediction = Predictor(model).predict(Encoded(x), attributions=True)
    total = prediction.attributions.baseline + prediction.attributions.values.sum(axis=1)
    assert_allclose(total, prediction.scores, atol=1e-12)


@pytest.mark.parametrize(
    ("classes", "make", "name"),
    [
        (2, lambda maker: maker.cascade(), "a cascade"),
        (0, lambda maker: maker.median(), "a median"),
        (2, lambda maker: maker.gated(), "adaptive weights"),
        (2, lambda maker: maker.stack("scores", "forest"), "combiner is not linear"),
        (2, lambda maker: maker.vote("label"), 'reads the label of "linear"'),
        (2, lambda maker: generate.Maker(maker.schema, 0, exotic=True).forest(), "an oblique tree"),
    ],
)
def test_what_has_no_exact_answer_is_refused_by_name(classes, make, name):
    schema = generate.schema(classes)
    predictor = Predictor(Model(schema, make(generate.Maker(schema, 0))))
    predictor.warm()
    with pytest.raises(InputError, match=f"{name} has no exact attributions"):
        predictor.predict(generate.records(schema.features, 1), attributions=True)
