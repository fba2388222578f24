import shutil
from dataclasses import replace
from types import SimpleNamespace

import msgpack
import numpy as np
import psutil
import pytest

import hedgerow
from hedgerow import storage
from hedgerow.model import Schema
from hedgerow.storage.files import pack
from hedgerow_cli import main
from tests import generate
from tests.server.models import X, columns_for, numeric
from tests.server.wire import OIP, call, health, json_matrix, json_outputs, oip, under_load
from tests.serving import assert_same, eventually, serving


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    root = tmp_path_factory.mktemp("live")
    with serving(root, poll_seconds=0.02) as server, server.client() as client:

        def versions():
            return {model.name: model.version for model in client.list_models()}

        def until(name, version):
            eventually(lambda: versions().get(name) == version)

        def release(name, model):
            until(name, int(storage.save(model, root / name).stem))

        assert (health(server), server.http("/readyz")[0]) == ("NOT_SERVING", 503)
        release("first", numeric())
        eventually(lambda: health(server) == "SERVING")
        yield SimpleNamespace(root=root, server=server, client=client, until=until, release=release)


def test_new_versions_under_load_fail_no_call(live):
    live.release("busy", numeric(0))
    with under_load(lambda: live.client.predict("busy", X)) as answers:
        for version in range(2, 6):
            live.release("busy", numeric(version))
            eventually(lambda version=version: answers[-1].version == version)
    expected = {n: hedgerow.load(live.root / "busy", n).predict(X) for n in range(1, 6)}
    for answer in answers:
        assert_same(answer, expected[answer.version])


def test_a_running_client_survives_a_new_order_of_categories(live):
    model = generate.model()
    live.release("words", model)
    columns = columns_for(hedgerow.load(live.root / "words"))
    before = live.client.predict("words", columns)
    features = tuple(replace(f, vocabulary=f.vocabulary[::-1]) for f in model.schema.features)
    live.release("words", replace(model, schema=Schema(features, model.schema.target)))
    after = live.client.predict("words", columns)
    assert_same(after, hedgerow.load(live.root / "words").predict(columns))
    assert not np.array_equal(before.scores, after.scores)


@pytest.mark.parametrize(
    ("name", "spoil", "reason"),
    [
        ("half", lambda data: data[: len(data) // 2], "cut short"),
        ("corrupt", lambda data: data[:-9] + b"x" + data[-8:], "checksum does not match"),
        ("newer", lambda _: msgpack.packb({"hedgerow": 99}), "it has format 99"),
    ],
)
def test_a_bad_file_is_reported_and_loads_once_it_is_whole(live, name, spoil, reason):
    live.release(name, numeric())
    data, file, server = pack(numeric(1)), live.root / name / "2.msgpack", live.server
    file.write_bytes(spoil(data))

    def failing():
        gauges = (s.labels for s in server.samples() if s.name == "hedgerow_model_failing")
        return [labels for labels in gauges if reason in labels["reason"]]

    assert eventually(failing)[0].items() > {"model": name, "version": "2"}.items()
    assert server.metric("hedgerow_model_load_failures_total", model=name) >= 1
    eventually(lambda: [e for e in server.events("Cannot load") if reason in e["reason"]])
    assert live.client.predict(name, X).version == 1
    live.release(f"beside-{name}", numeric())
    file.write_bytes(data)
    live.until(name, 2)
    eventually(lambda: not failing())


def test_promote_pins_rolls_back_and_follows_again(live, capsys):
    folder = live.root / "pinned"
    live.release("pinned", numeric(1))
    live.release("pinned", numeric(2))
    assert main(["promote", str(folder), "1"]) == 0
    live.until("pinned", 1)
    storage.save(numeric(3), folder)
    assert live.client.predict("pinned", X, version=3).version == 3
    assert live.client.predict("pinned", X).version == 1
    assert live.server.metric("hedgerow_model_loaded", model="pinned", version="1", role="current")
    assert main(["promote", str(folder), "latest"]) == 0
    live.until("pinned", 3)
    assert [main(["promote", str(folder), wrong]) for wrong in ("9", "newest")] == [1, 1]
    assert storage.versions(folder) == [1, 2, 3]
    assert "pinned is pinned to version 1." in capsys.readouterr().out


def test_links_are_followed_and_removals_noticed(live, tmp_path):
    first, second = (storage.save(numeric(n), tmp_path / f"{n}.msgpack") for n in (1, 2))
    link = live.root / "linked.msgpack"
    link.symlink_to(first)
    live.until("linked", 1)
    (tmp_path / "next").symlink_to(second)
    shutil.move(tmp_path / "next", link)
    fingerprint = hedgerow.load(second).fingerprint
    eventually(lambda: live.client.predict("linked", X).fingerprint == fingerprint)
    link.unlink()
    live.until("linked", None)


@pytest.mark.slow
def test_memory_stays_flat_over_200_reloads(live):
    model, process = numeric(members=40, depth=9), psutil.Process(live.server.process.pid)
    used = []
    for _ in range(220):
        live.release("often", model)
        live.client.predict("often", X, top=3)
        used.append(process.memory_info().rss)
    assert used[-1] - used[19] < 10 * len(pack(model)) + 4e6 < 200 * len(pack(model))


def test_calls_with_the_same_head_follow_the_version_and_keep_their_own_rows(live):
    for version in 1, 2:
        live.release("heads", numeric(version))
        local = hedgerow.load(live.root / "heads")
        for at, x in enumerate(X[:3, None]):
            request = oip.ModelInferRequest(model_name="heads", id=str(at))
            request.inputs.add(name="x", datatype="FP64", shape=x.shape)
            request.raw_input_contents.append(x.tobytes())
            answer = call(live.server, OIP + "ModelInfer", request, oip.ModelInferResponse)
            assert (answer.id, answer.model_version) == (str(at), str(version))
            assert answer.parameters["fingerprint"].string_param == local.fingerprint
            assert answer.raw_output_contents[1] == local.predict(x).probabilities.tobytes()


def test_a_small_rest_call_may_name_a_version_that_is_not_loaded(live, tmp_path):
    for seed in range(2):
        storage.save(numeric(seed), tmp_path / "older")
    (live.root / "older").symlink_to(tmp_path / "older")
    live.until("older", 2)
    _, answer = live.server.http("/v2/models/older/versions/1/infer", json_matrix(X))
    expected = hedgerow.load(tmp_path / "older", 1).predict(X).probabilities
    np.testing.assert_array_equal(json_outputs(answer)["predict_proba"], expected)
    assert live.server.metric("hedgerow_requests_total", model="older") == 1
