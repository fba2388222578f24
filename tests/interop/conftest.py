from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import trustme

import hedgerow
from hedgerow import storage
from hedgerow.model import Schema, Target
from hedgerow_cli import main
from tests import generate
from tests.interop import callers
from tests.server import models
from tests.serving import serving

TOKEN = "open-sesame"
WAYS = {
    "tritonclient": ("grpc", "grpc gzip", "binary", "binary gzip", "json"),
    "kserve": ("grpc", "grpc contents", "binary", "json"),
}


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="session")
def local(folder):
    """Every served model by name. `twice` has two versions, and `penguins` is the examples'."""
    models.save_all(folder)
    for seed in 1, 2:
        storage.save(models.numeric(seed), folder / "twice")
    storage.save(_accented(generate.model("boosted", 3)), folder / "accented")
    table = callers.ROOT / "cli/hedgerow_cli/data/penguins.csv"
    assert main(["train", str(table), "--target=species", f"--out={folder / 'penguins'}"]) == 0
    return {path.name: hedgerow.load(path) for path in folder.iterdir()}


def _accented(model):
    features = tuple(
        replace(each, name=f"größe {each.name}", vocabulary=tuple(f"é{v}" for v in each.vocabulary))
        for each in model.schema.features
    )
    return replace(model, schema=Schema(features, Target("y", ("naïve", "企鹅", "🐧"))))


@pytest.fixture(scope="session")
def server(folder, local):
    with serving(folder) as running:
        yield callers.endpoint(running)


@pytest.fixture(scope="session")
def secured(folder, local, tmp_path_factory):
    """A server with TLS and a token, as a caller with the token and one without reach it."""
    authority, pem = trustme.CA(), tmp_path_factory.mktemp("pem")
    authority.cert_pem.write_to_path(pem / "ca")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem / "own")
    files, env = {"tls_cert": pem / "own", "tls_key": pem / "own"}, {"HEDGEROW_SERVE_TOKEN": TOKEN}
    with serving(folder / "numeric", env=env, tls=True, **files) as running:
        for name in "address", "url":  # Node takes only a name for a certificate's host.
            setattr(running, name, getattr(running, name).replace("127.0.0.1", "localhost"))
        yield [callers.endpoint(running, pem / "ca", token) for token in (TOKEN, None)]


@pytest.fixture(scope="session")
def peers():
    with callers.Peer("tritonclient") as tritonclient, callers.Peer("kserve") as kserve:
        yield {"tritonclient": tritonclient, "kserve": kserve}


@pytest.fixture(params=["curl", *(f"{peer} {way}" for peer in WAYS for way in WAYS[peer])])
def infer(request, peers):
    """A call in the Open Inference Protocol. It gives the outputs by name."""
    peer, _, way = request.param.partition(" ")
    send = partial(peers[peer].call, "infer", way=way) if way else callers.infer_with_curl

    def call(server, model, inputs, outputs=(), version="", **parameters):
        asked = {"inputs": inputs, "outputs": outputs, "version": version, "parameters": parameters}
        echoed, arrays = send(server=server, model=model, **asked)
        assert echoed == "asked"
        return {name: _decoded(array) for name, array in arrays.items()}

    return call


def _decoded(array):
    decode = np.frompyfunc(lambda cell: cell.decode() if isinstance(cell, bytes) else cell, 1, 1)
    return decode(array) if array.dtype == object else array


@pytest.fixture(params=["grpcurl", "node"])
def predict(request):
    """A call in Hedgerow's own API. It gives a Prediction."""
    return getattr(callers, f"predict_with_{request.param}")
