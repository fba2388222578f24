"""The image's health check. It loads none of Hedgerow, so it takes little from the server."""

import os
import socket
import sys
from http import HTTPStatus
from http.client import HTTPConnection

SECONDS = 4


def setting(name: str, default: str = "") -> str:
    return os.environ.get(f"HEDGEROW_SERVE_{name}", default)


def is_healthy() -> bool:
    host = setting("HOST", "127.0.0.1").strip("[]")
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    if setting("TLS_CERT"):
        # We may lack the certificate that callers need. This port opens once models are loaded.
        with socket.create_connection((host, int(setting("PORT", "8081"))), SECONDS):
            return True
    connection = HTTPConnection(host, int(setting("HTTP_PORT", "8080")), timeout=SECONDS)
    connection.request("GET", "/readyz")
    return connection.getresponse().status == HTTPStatus.OK


try:
    sys.exit(None if is_healthy() else "the server has no model, or is stopping")
except OSError as error:
    sys.exit(f"the server does not answer: {error}")
