"""MLServer's codecs read our answers as they would read MLServer's."""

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
    for name in {"c0", "c1"} & columns.keys():  # Its gRPC converter has no way to send a null.
        columns[name] = [cell or "" for cell in columns[name]]
    if way != "json":
        columns = {
            name: [0.0 if c is None else c for c in cells] for name, cells in columns.items()
        }
    answer = mlserver.call("frame", server=server, way=way, model=model, columns=columns)
    assert answer == {"predict": local[model].predict(columns).labels.tolist()}


def test_an_array_gets_a_column_of_answers(mlserver, server, local, way):
    answer = mlserver.call("matrix", server=server, way=way, model="integers", rows=X.tolist())
    assert answer == local["integers"].predict(X).labels[:, None].tolist()
