"""Each kind of call. It raises unless it gets, to the bit, the answer of the version named."""

import asyncio
from contextlib import suppress
from http.client import HTTPException

import grpc

from hedgerow_client import (
    AsyncClient,
    DeadlineError,
    InputError,
    ModelNotFoundError,
    OverloadedError,
    UnavailableError,
)
from tests.server.wire import health, json_columns, json_outputs
from tests.soak.ledger import CutError, WrongAnswerError, require_same
from tests.soak.site import MAX_ROWS, MODEL, TABLE_ROWS


def one_row(site, rng):
    _predict(site, site.rows(rng, 1))


def batch(site, rng):
    _predict(site, site.rows(rng, round(MAX_ROWS ** rng.random())))


def split_table(site, rng):
    _predict(site, site.rows(rng, rng.randint(MAX_ROWS + 1, TABLE_ROWS)))


def explained(site, rng):
    option = rng.choice([{"breakdown": True}, {"top": 3}, {"rules": True}, {"attributions": True}])
    _predict(site, site.rows(rng, rng.randint(1, 8)), **option)


def named_version(site, rng):
    rows, version = site.rows(rng, 4), max(1, site.latest - rng.randrange(6))
    require_same(
        site.client.predict(MODEL, rows, version=version), site.local(version).predict(rows)
    )


def stream(site, rng):
    batches = [site.rows(rng, rng.randint(1, 50)) for _ in range(5)]
    try:
        answers = list(site.client.stream(MODEL, batches, timeout=30))
    except UnavailableError as error:
        raise CutError from error
    for rows, answer in zip(batches, answers, strict=True):
        check(site, rows, answer)


def merged(site, rng):
    """Concurrent callers, one of them mistaken, on a connection that is new each time."""
    batches = [site.rows(rng, rng.randint(1, 3)) for _ in range(8)]

    async def ask():
        async with AsyncClient(site.server.address, channels=1) as client:
            asked = (client.predict(MODEL, rows) for rows in [_spoilt(batches[0]), *batches])
            return await asyncio.gather(*asked, return_exceptions=True)

    refusal, *answers = asyncio.run(ask())
    for rows, answer in zip(batches, answers, strict=True):
        check(site, rows, _result(answer))
    _require_refusal(InputError, _result, refusal)


def rest(site, rng):
    rows = site.rows(rng, rng.randint(20, 100))
    status, answer = _infer(site, json_columns(rows))
    assert status == 200, answer
    local = site.local(int(answer["model_version"])).predict(rows)
    outputs = json_outputs(answer)
    require_same(outputs["predict"].tolist(), local.labels.tolist())
    require_same(outputs["predict_proba"], local.probabilities)


def bad_rows(site, rng):
    _require_refusal(InputError, site.client.predict, MODEL, _spoilt(site.rows(rng, 3)))


def unknown_model(site, rng):
    name = f"absent-{rng.getrandbits(64)}"
    _require_refusal(ModelNotFoundError, site.client.predict, name, site.rows(rng, 1))


def bad_json(site, rng):
    require_same(_infer(site, b'{"inputs": [' + rng.randbytes(20))[0], 400)


def too_many_rows(site, rng):
    require_same(_infer(site, json_columns(site.rows(rng, MAX_ROWS + 1)))[0], 413)


def impatient(site, rng):
    """It often leaves before its answer is ready, which must cost the server nothing lasting."""
    rows, timeout = site.rows(rng, 100), rng.uniform(0.0005, 0.005)
    try:
        with suppress(DeadlineError):
            check(site, rows, site.client.predict(MODEL, rows, timeout=timeout))
    except UnavailableError as error:  # It has no time to retry.
        raise CutError from error


def probe(site, _):
    """Load excuses nothing here."""
    try:
        assert health(site.server) == "SERVING"
    except grpc.RpcError as error:
        if error.code() is grpc.StatusCode.UNAVAILABLE:
            raise CutError from error
        raise
    assert _http(site, "/readyz")[0] == 200


WEIGHTS = {
    one_row: 60,
    batch: 10,
    **dict.fromkeys((explained, rest, bad_rows, unknown_model, impatient), 4),
    **dict.fromkeys((stream, bad_json, probe), 2),
    **dict.fromkeys((split_table, named_version, merged, too_many_rows), 1),
}


def check(site, rows, answer, **options):
    require_same(answer, site.local(answer.version).predict(rows, **options))


def _predict(site, rows, **options):
    check(site, rows, site.client.predict(MODEL, rows, **options), **options)


def _spoilt(rows):
    return rows | {"n0": ["not a number", *rows["n0"][1:]]}


def _result(outcome):
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _require_refusal(kind, call, *arguments):
    with suppress(kind):
        raise WrongAnswerError(f"expected {kind.__name__}, but got {call(*arguments)}")


def _infer(site, body):
    status, answer = _http(site, f"/v2/models/{MODEL}/infer", body)
    if status == 429:
        raise OverloadedError(answer["error"])
    return status, answer


def _http(site, path, body=None):
    try:
        return site.server.http(path, body)
    except (OSError, HTTPException) as error:
        raise CutError from error
