"""Two servers that disagree about what has been released."""

import numpy as np
import pytest

import hedgerow
from hedgerow import storage
from hedgerow_client import Client
from tests.server.models import numeric
from tests.serving import assert_same, serving

X = np.random.default_rng(0).normal(size=(300, 3))


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    behind, ahead = (tmp_path_factory.mktemp(name) for name in ("behind", "ahead"))
    for root, seeds in (behind, [1]), (ahead, [1, 2]):
        for seed in seeds:
            storage.save(numeric(seed), root / "versioned")
            storage.save(numeric(seed), root / "copying")
            storage.save(numeric(seed), root / "lone.msgpack")
    storage.save(numeric(2), ahead / "new")
    (behind / "copying" / "2.msgpack").write_bytes(b"half")
    with serving(behind, max_rows=20) as first, serving(ahead, max_rows=20) as second:
        yield [first.address, second.address], ahead


@pytest.mark.parametrize("one_name", [False, True])
@pytest.mark.parametrize("model", ["versioned", "lone"])
def test_one_version_answers_a_split_table(replicas, model, one_name):
    addresses, ahead = replicas
    versions = [hedgerow.load(ahead / "versioned", version) for version in (1, 2)]
    expected = {each.fingerprint: each.predict(X).scores for each in versions}
    with Client(addresses) as client:
        if one_name:  # Each channel then takes both servers in turn.
            for channel in client._pool._channels:
                channel.address = f"ipv4:{','.join(addresses)}"
        for _ in range(8):
            answer = client.predict(model, X)
            np.testing.assert_array_equal(answer.scores, expected[answer.fingerprint])
            client.list_models()


def test_describing_and_streaming_find_a_named_version_too(replicas):
    with Client(replicas[0]) as client:
        for _ in range(4):
            assert client.describe("versioned", 2).version == 2
            assert next(client.stream("versioned", [X[:1]], version=2)).version == 2
            assert client.predict("copying", X[:1], version=2).version == 2


@pytest.mark.parametrize(("model", "version"), [("versioned", 2), ("new", None)])
def test_what_only_one_replica_has_is_found(replicas, model, version):
    addresses, ahead = replicas
    with Client(addresses) as client:
        for _ in range(4):
            answer = client.predict(model, X[:5], version=version)
            assert_same(answer, hedgerow.load(ahead / model).predict(X[:5]))
