import pytest

from hedgerow.engine.predictor import Predictor
from hedgerow_proto.messages import v1
from hedgerow_proto.parts import joined
from hedgerow_proto.predictions import read_prediction, write_prediction
from tests import generate
from tests.server import wire
from tests.serving import assert_same

MODELS = [(kind, classes) for classes in (0, 2, 4) for kind in generate.kinds_for(classes)]


def across_the_wire(prediction, compact):
    (data,) = joined(write_prediction(prediction, compact=compact), 1)
    wire.v1.Prediction.FromString(data)  # It is valid as the file declares it, too.
    return read_prediction(v1.Prediction.FromString(data))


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


def test_a_large_answer_is_written_in_pieces_and_read_whole():
    predictor = Predictor(generate.model("forest", 3))
    rows = generate.records(predictor.model.schema.features, 40_000)
    prediction = predictor.predict(rows, top=2, rules=True, attributions=True)
    assert max(map(len, write_prediction(prediction, compact=False))) < 2**22
    assert_same(across_the_wire(prediction, compact=False), prediction)


def test_the_arrays_can_be_written_to():
    predictor = Predictor(generate.model())
    prediction = predictor.predict(generate.records(predictor.model.schema.features, 2))
    received = across_the_wire(prediction, compact=True)
    assert received.scores.flags.writeable
    assert received.probabilities.flags.writeable
