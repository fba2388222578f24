import asyncio
import inspect

import pytest

from hedgerow_client import AsyncClient, Client, DeadlineError, InputError, ModelNotFoundError
from tests import generate
from tests.server.models import X
from tests.serving import assert_same


@pytest.fixture
def run(server):
    def run_with_client(scenario):
        async def main():
            async with AsyncClient(server.address) as client:
                return await scenario(client)

        return asyncio.run(main())

    return run_with_client


def together(calls):
    return asyncio.gather(*calls, return_exceptions=True)


def test_it_has_the_methods_of_the_blocking_client(run, client):
    for name in "predict", "stream", "describe", "list_models", "close":
        ours, theirs = (inspect.signature(getattr(kind, name)) for kind in (AsyncClient, Client))
        assert [(p.name, p.default, p.kind) for p in ours.parameters.values()] == [
            (p.name, p.default, p.kind) for p in theirs.parameters.values()
        ]
    assert run(lambda other: other.describe("mixed")) == client.describe("mixed")
    assert run(lambda other: other.list_models()) == client.list_models()


def test_merged_callers_each_get_their_own_rows_and_outputs(run, server, local):
    records = generate.records(local["stack"].model.schema.features, 60)
    calls = [("stack", row, {}) for row in records] * 10
    for at in range(17):
        for ask in {}, {"breakdown": True}, {"top": 1, "rules": True}:
            calls += [("stack", records[at : at + at % 4], ask), ("numeric", X[at : at + 3], ask)]
        calls += [("numeric", X[at:].astype("f4"), {"attributions": True})]
    before = server.metric("hedgerow_requests_total")
    answers = run(lambda client: together(client.predict(m, rows, **ask) for m, rows, ask in calls))
    for (model, rows, ask), answer in zip(calls, answers, strict=True):
        assert_same(answer, local[model].predict(rows, **ask))
    assert server.metric("hedgerow_requests_total") - before < len(calls) / 10


@pytest.mark.parametrize("fault", [{"n0": "4O"}, {"n0": float("inf")}, {"n0": object()}, {"N0": 1}])
def test_a_bad_row_fails_its_caller_alone(run, local, fault):
    rows = [{"n0": a, "n1": b, "n2": c} for a, b, c in X.tolist()]
    rows[7] = {"n1": 0, "n2": 0} | fault
    answers = run(lambda client: together(client.predict("numeric", row) for row in rows))
    for row, answer in zip(rows, answers, strict=True):
        try:
            assert_same(answer, local["numeric"].predict(row))
        except InputError as error:
            assert (row, type(answer), str(answer)) == (rows[7], InputError, str(error))  # noqa: PT017


def test_a_cancelled_or_late_caller_fails_alone(run, server, local):
    async def scenario(client):
        await client.predict("numeric", X)
        with server.paused():
            calls = [asyncio.create_task(client.predict("numeric", X[:1])) for _ in range(4)]
            await asyncio.sleep(0)
            calls[0].cancel()
            with pytest.raises(DeadlineError):
                await client.predict("numeric", X[:1], timeout=0.05)
            calls[1].cancel()
        return [*await together(calls), await client.predict("numeric", X[:1])]

    answers = run(scenario)
    assert [type(answer) for answer in answers[:2]] == [asyncio.CancelledError] * 2
    for answer in answers[2:]:
        assert_same(answer, local["numeric"].predict(X[:1]))


def test_an_error_that_all_share_is_asked_for_once(run, server):
    before = server.metric("hedgerow_requests_total", status="NOT_FOUND")
    answers = run(lambda client: together(client.predict("other", X[:1]) for _ in range(9)))
    assert {type(answer) for answer in answers} == {ModelNotFoundError}
    assert server.metric("hedgerow_requests_total", status="NOT_FOUND") == before + 1


def test_a_stream_takes_either_kind_of_iterable(run, local):
    async def batches():
        yield X[:1]
        yield X

    async def scenario(client):
        with pytest.raises(InputError, match="not str"):
            await anext(client.stream("numeric", ["no table"]))
        return [answer async for answer in client.stream("numeric", batches())]

    for answer, x in zip(run(scenario), (X[:1], X), strict=True):
        assert_same(answer, local["numeric"].predict(x))
