import asyncio
import json
import socket
import ssl
from types import SimpleNamespace

import pytest
import trustme

from hedgerow_client import AsyncClient, AuthenticationError, Tls, UnavailableError
from tests.server.models import X
from tests.server.wire import OIP, STREAM, health, json_matrix, refusal
from tests.serving import assert_same, eventually, serving

TOKEN = "open-sesame"
INFER, BEARER = "/v2/models/numeric/infer", {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("pem"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca")
    for name, signer in ("server", authority), ("client", authority), ("stranger", trustme.CA()):
        signer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / name)
    return SimpleNamespace(**{file.name: file for file in folder.iterdir()})


def context(pem, own=None):
    made = ssl.create_default_context(cafile=pem.ca)
    if own:
        made.load_cert_chain(own)
    return made


def test_a_token_guards_inference_but_not_probes(folder, local):
    with serving(folder / "numeric", env={"HEDGEROW_SERVE_TOKEN": TOKEN}) as server:
        for token in None, "wrong", TOKEN + "x":
            with server.client(token=token) as client:
                for attempt in client.predict, lambda *_: client.list_models():
                    with pytest.raises(AuthenticationError):
                        attempt("numeric", X)
            header = {"Authorization": f"Bearer {token}"}
            assert server.http(INFER, json_matrix(X), header)[0] == 401
        for method in OIP + "ModelInfer", OIP + "ModelMetadata", STREAM:
            assert refusal(server, method, b"")[0] == "UNAUTHENTICATED"
        assert server.http("/v2/models/numeric")[0] == 401
        assert (health(server), server.http("/readyz")[0]) == ("SERVING", 200)
        assert server.metric("hedgerow_requests_total", status="UNAUTHENTICATED") == 8

        with server.client(token=TOKEN) as client:
            assert_same(next(client.stream("numeric", [X])), local["numeric"].predict(X))
        assert server.http(INFER, json_matrix(X), BEARER)[0] == 200
        with socket.create_connection(server.url.removeprefix("http://").split(":")) as garbled:
            garbled.sendall(f"GET / HTTP/1.1\r\nAuthorization : Bearer {TOKEN}\r\n\r\n".encode())
            assert b" 400 " in garbled.recv(100)
        assert TOKEN not in server.log()


def test_mutual_tls_covers_both_ports(folder, local, pem, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\r\n", "utf-8-sig")
    files = {"tls_cert": pem.server, "tls_key": pem.server, "tls_client_ca": pem.ca}
    with serving(
        folder / "numeric", tls=context(pem), token_file=tmp_path / "token", **files
    ) as server:
        for tls in False, True, Tls(pem.ca), Tls(pem.ca, pem.stranger, pem.stranger):
            with (
                server.client(tls=tls, token=TOKEN, retries=0) as client,
                pytest.raises(UnavailableError),
            ):
                client.predict("numeric", X)
        assert server.http(INFER, json_matrix(X), BEARER)[0] == 401
        with pytest.raises(OSError, match=r"(?i)ssl|closed|reset|pipe"):
            server.http(INFER, json_matrix(X), BEARER, context(pem, pem.stranger))
        assert server.http("/readyz")[0] == 200

        async def predict():
            tls = Tls(pem.ca, pem.client, pem.client)
            async with AsyncClient(server.address, tls=tls, token=TOKEN) as client:
                return await client.predict("numeric", X)

        assert_same(asyncio.run(predict()), local["numeric"].predict(X))
        assert server.http(INFER, json_matrix(X), BEARER, context(pem, pem.client))[0] == 200
        assert all(map(json.loads, server.log().splitlines()))


@pytest.mark.slow
def test_a_new_worker_has_the_token_that_the_server_started_with(folder, local, tmp_path):
    (file := tmp_path / "token").write_text(TOKEN)
    with serving(folder / "numeric", workers=2, token_file=file) as server:
        file.write_text("rotated")
        for worker in server.workers():
            worker.kill()
        eventually(lambda: len(server.events("Replacing a worker")) == 2)
        assert server.http(INFER, json_matrix(X), BEARER)[0] == 200
        with server.client(token=TOKEN, retries=30) as client:
            assert_same(client.predict("numeric", X), local["numeric"].predict(X))


@pytest.mark.slow
def test_tls_alone_needs_no_client_certificate(folder, local, pem):
    files = {"tls_cert": pem.server, "tls_key": pem.server}
    with serving(folder / "numeric", tls=context(pem), workers=2, **files) as server:
        with server.client(tls=Tls(pem.ca)) as client:
            assert_same(client.predict("numeric", X), local["numeric"].predict(X))
        assert server.http(INFER, json_matrix(X))[0] == 200
