import asyncio
import json
import shutil
import socket
import ssl
from contextlib import suppress
from types import SimpleNamespace

import pytest
import trustme

from hedgerow_client import AsyncClient, AuthenticationError, HedgerowError, Tls, UnavailableError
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


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_renewed_token_and_certificate_need_no_restart(folder, local, pem, tmp_path, workers):
    token, pair, ca = (tmp_path / name for name in ("token", "pair", "ca"))
    token.write_text(TOKEN)
    shutil.copy(pem.server, pair)
    shutil.copy(pem.ca, ca)
    files = {"tls_cert": pair, "tls_key": pair, "tls_client_ca": ca, "token_file": token}

    def outcomes(authority, own, secret):
        """Whether each port answers a caller who has these."""
        tls, bearer = Tls(authority, own, own), {"Authorization": f"Bearer {secret}"}
        over_grpc = over_http = False
        with server.client(tls=tls, token=secret, retries=0) as client, suppress(HedgerowError):
            over_grpc = len(client.predict("numeric", X)) == len(X)
        with suppress(OSError):
            trusting = context(SimpleNamespace(ca=authority), own)
            over_http = server.http(INFER, json_matrix(X), bearer, trusting)[0] == 200
        return over_grpc, over_http

    with serving(folder / "numeric", tls=context(pem), workers=workers, **files) as server:
        token.write_text("")
        pair.write_text("half written")
        eventually(lambda: len(server.events("Cannot renew")) >= 2 * workers)
        assert outcomes(pem.ca, pem.client, TOKEN) == (True, True)

        renewed = trustme.CA()
        token.write_text("rotated")
        renewed.cert_pem.write_to_path(ca)
        renewed.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pair)
        eventually(lambda: len(server.events("Renewed")) >= 2 * workers)
        assert outcomes(ca, pair, "rotated") == (True, True)
        assert outcomes(ca, pair, TOKEN) == (False, False)
        assert outcomes(ca, pem.client, "rotated") == (False, False)
        assert "rotated" not in server.log()


@pytest.mark.slow
def test_tls_alone_needs_no_client_certificate(folder, local, pem):
    files = {"tls_cert": pem.server, "tls_key": pem.server}
    with serving(folder / "numeric", tls=context(pem), workers=2, **files) as server:
        with server.client(tls=Tls(pem.ca)) as client:
            assert_same(client.predict("numeric", X), local["numeric"].predict(X))
        assert server.http(INFER, json_matrix(X))[0] == 200
