import pytest

from hedgerow.engine.predictor import Predictor
from hedgerow_proto.messages import v1
from hedgerow_proto.predictions import read_prediction, write_prediction
from tests import generate
from tests.serving import assert_same

MODELS = [(kind, classes) for classes in (0, 2, 4) for kind in generate.kinds_for(classes)]


def across_the_wire(prediction, compact):
    message = v1.Prediction()
    write_prediction(message, prediction, compact)
    return read_prediction(v1.Prediction.FromString(message.SerializeToString()))


@pytest.mark.parametrize(("kind", "classes"), MODELS)
def test_every_field_survives(kind, classes):
    predictor = Predictor(generate.model(kind, classes), "name", 3, "abc")
    asks = [{}, {"breakdown": True}, {"top": 2}, {"top": 99, "rules": True}]
    asks += [{"attributions": True}] * (kind in ("tree", "linear", "forest", "boosted"))
    for count in 0, 1, 30:
        rows = generate.records(predictor.model.schema.features, count)
        for ask in asks:
            prediction = predictor.predict(rows, **ask)
            assert_same(across_the_wire(prediction, compact=count == 1), prediction)


def test_the_arrays_can_be_written_to():
    predictor = Predictor(generate.model())
    prediction = predictor.predict(generate.records(predictor.model.schema.features, 2))
    received = across_the_wire(prediction, compact=True)
    assert received.scores.flags.writeable
    assert received.probabilities.flags.writeable
