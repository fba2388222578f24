"""A table that is sent in parts, with the model replaced between two of them."""

import numpy as np
import pytest

import hedgerow
from hedgerow import storage
from hedgerow_client.plans import CallHead
from hedgerow_proto.requests import Extras
from tests.server.models import numeric
from tests.serving import assert_same, eventually

X = np.random.default_rng(0).normal(size=(300, 3))


@pytest.mark.parametrize(("path", "answered_by"), [("versioned", "old"), ("lone.msgpack", "new")])
def test_one_version_answers_a_whole_table(client, folder, path, answered_by):
    name = path.removesuffix(".msgpack")

    def release(seed):
        file = storage.save(numeric(seed), folder / path)
        saved = hedgerow.load(file)
        eventually(
            lambda: any(
                m.name == name and m.fingerprint == saved.fingerprint for m in client.list_models()
            )
        )
        return saved

    versions = {"old": release(1)}
    plan = client._plans.predict(CallHead(name, None, Extras(breakdown=True)), X, 30)

    def interrupted():
        first_answer = yield next(plan)
        versions["new"] = release(2)
        step = plan.send(first_answer)
        while True:
            try:
                step = plan.send((yield step))
            except StopIteration as done:
                return done.value

    answer = client._run(interrupted())
    assert_same(answer, versions[answered_by].predict(X, breakdown=True))
