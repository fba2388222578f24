"""MLServer's codecs read our answers as they would read MLServer's."""

import numpy as np
import pytest

from tests.interop.callers import Peer
from tests.server.models import X, columns_for

pytestmark = [pytest.mark.interop, pytest.mark.parametrize("way", ["json", "grpc", "grpc raw"])]


@pytest.fixture(scope="module")
def mlserver():
    with Peer("mlserver") as peer:
        yield peer


@pytest.mark.parametrize("model", ["mixed", "regressor", "integers", "truths"])
@pytest.mark.parametrize("count", [1, 20])
def test_a_data_frame_gets_a_frame_of_answers(mlserver, server, local, way, model, count):
    columns = columns_for(local[model], count)
    for name, cells in columns.items():  # Over gRPC it has no way to send a missing number.
        missing = "" if name.startswith("c") else np.nan if way == "json" else 0.0
        columns[name] = [missing if cell is None else cell for cell in cells]
    answer = mlserver.call("frame", server=server, way=way, model=model, columns=columns)
    (labels,) = answer.values()
    texts = [each.decode() if isinstance(each, bytes) else each for each in labels]  # over gRPC
    assert texts == local[model].predict(columns).labels.tolist()


def test_an_array_gets_a_column_of_answers(mlserver, server, local, way):
    answer = mlserver.call("matrix", server=server, way=way, model="integers", rows=X.tolist())
    assert answer == local["integers"].predict(X).labels[:, None].tolist()
