"""Faults of storage and slips of a path, through a real server."""

import os
import shutil
from importlib.resources import files

import pytest

import hedgerow
from hedgerow import storage
from hedgerow_cli import main
from hedgerow_client import Client, InputError, ModelNotFoundError, UnavailableError
from tests.server.models import X, numeric
from tests.server.wire import PREDICT, health, json_matrix, matrix_request, refusal
from tests.serving import assert_same, eventually, serving

PENGUINS = str(files("hedgerow_cli") / "data" / "penguins.csv")


@pytest.fixture
def root(tmp_path):
    for name in "one", "two":
        storage.save(numeric(), tmp_path / "models" / name)
    return tmp_path / "models"


def served(client):
    return {model.name: model.version for model in client.list_models()}


def test_a_folder_of_models_takes_no_version_and_survives_a_stray_one(root, capsys):
    assert main(["train", PENGUINS, "--target", "species", "--out", str(root)]) == 1
    assert 'is a folder of models ("one", "two")' in capsys.readouterr().err
    with serving(root, poll_seconds=0.02) as server, server.client() as client:
        shutil.copy(root / "one" / "1.msgpack", root)
        eventually(lambda: "models" in served(client))
        with pytest.raises(InputError, match="is a folder of models"):
            storage.save(numeric(), root)
        storage.save(numeric(), root / "two")
        eventually(lambda: served(client) == {"models": 1, "one": 1, "two": 2})


def test_models_outlive_their_root_but_not_their_own_removal(root, tmp_path):
    with serving(root, poll_seconds=0.02) as server, server.client() as client:

        def reasons():
            failing = (s for s in server.samples() if s.name == "hedgerow_model_failing")
            return " ".join(s.labels["reason"] for s in failing if not s.labels["model"])

        root.rename(tmp_path / "away")
        eventually(lambda: "No such file" in reasons())
        root.mkdir()
        eventually(lambda: "unmounted" in reasons())
        assert (served(client), health(server)) == ({"one": 1, "two": 1}, "SERVING")
        assert len(server.events("Cannot load")) == 2
        (tmp_path / "away").replace(root)
        eventually(lambda: not reasons())
        (root / "two").rename(tmp_path / "two")
        eventually(lambda: served(client) == {"one": 1})


@pytest.mark.parametrize("file", ["2.msgpack", pytest.param("promoted", marks=pytest.mark.slow)])
def test_a_read_that_hangs_is_reported_and_holds_up_nothing_else(root, file):
    with serving(root, poll_seconds=0.02) as server, server.client() as client:
        os.mkfifo(root / "one" / file)  # Opening it waits for a writer.
        for version in 2, 3:
            storage.save(numeric(), root / "two")
            eventually(lambda version=version: served(client) == {"one": 1, "two": version})
        (event,) = eventually(lambda: server.events("Cannot load"))
        assert (event["model"], "more than 5 seconds" in event["reason"]) == ("one", True)
        eventually(lambda: server.metric("hedgerow_model_failing", model="one"))
        with pytest.raises(UnavailableError, match="cannot be read"), server.client(retries=0) as c:
            c.predict("one", X, version=2)
        assert client.predict("one", X).version == 1
        assert server.stop() == 0


def test_a_required_model_holds_readiness_back_and_callers_fail_over(root, tmp_path):
    storage.save(numeric(1), root / "two")
    storage.promote(root / "two", 2)
    shutil.copytree(root, tmp_path / "whole")
    (root / "two" / "2.msgpack").unlink()
    with (
        serving(root, require_model="two", poll_seconds=0.02) as lacking,
        serving(tmp_path / "whole") as whole,
        Client([lacking.address, whole.address], retries=0) as client,
    ):
        assert (health(lacking), lacking.http("/readyz")[0]) == ("NOT_SERVING", 503)
        for model in "two", "absent":
            assert refusal(lacking, PREDICT, matrix_request(model, X))[0] == "UNAVAILABLE"
            assert lacking.http(f"/v2/models/{model}/infer", json_matrix(X))[0] == 503
        assert [client.predict("two", X).version for _ in range(8)] == [2] * 8
        shutil.copy(tmp_path / "whole" / "two" / "2.msgpack", root / "two")
        eventually(lambda: health(lacking) == "SERVING")
        with pytest.raises(ModelNotFoundError):
            client.predict("absent", X)


def test_a_server_with_no_model_is_unavailable(tmp_path):
    with serving(tmp_path) as server:
        code, message = refusal(server, PREDICT, matrix_request("any", X))
        assert (code, "not ready" in message) == ("UNAVAILABLE", True)


def test_a_deleted_versions_number_is_not_given_to_another_model(root):
    storage.save(numeric(1), root / "one")
    storage.promote(root / "one", 2)
    with serving(root, poll_seconds=0.02) as server, server.client() as client:
        pinned = client.predict("one", X).fingerprint
        (root / "one" / "2.msgpack").unlink()
        assert storage.save(numeric(2), root / "one").name == "3.msgpack"
        assert client.predict("one", X, version=3).fingerprint != pinned
        assert client.predict("one", X).fingerprint == pinned


def test_a_start_with_many_models_serves_the_good_ones_and_names_the_bad(root):
    for seed in range(150):
        storage.save(numeric(seed, members=20), root / f"{seed}-model.msgpack")
    (root / "99-model.msgpack").write_bytes(b"bad")
    with serving(root, threads=2) as server, server.client() as client:
        assert len(served(client)) == 151
        assert [event["model"] for event in server.events("Cannot load")] == ["99-model"]
        for name in "0-model", "98-model":
            expected = hedgerow.load(root / f"{name}.msgpack").predict(X, top=2)
            assert_same(client.predict(name, X, top=2), expected)
        assert not server.workers()
