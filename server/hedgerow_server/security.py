"""TLS for both ports, and the bearer token."""

import os
import ssl
from hmac import compare_digest

import grpc

from hedgerow.errors import InputError
from hedgerow_proto.errors import AuthenticationError
from hedgerow_server.settings import TOKEN_VARIABLE, Settings


class Token:
    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()

    def check(self, authorization: str) -> None:
        scheme, _, given = authorization.partition(" ")
        matches = compare_digest(given.strip().encode(errors="replace"), self._secret)
        if scheme.lower() != "bearer" or not matches:
            raise AuthenticationError("the bearer token is absent or wrong")


def token(settings: Settings) -> Token | None:
    file = settings.token_file
    secret = file.read_text("utf-8-sig", "replace") if file else os.environ.get(TOKEN_VARIABLE)
    if secret is None:
        return None
    secret = secret.strip()
    if not (secret and secret.isascii() and secret.isprintable()):
        raise InputError(f"{file or TOKEN_VARIABLE} must hold a token: one line of ASCII text")
    return Token(secret)


def grpc_credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_cert and settings.tls_key):
        return None
    authority = settings.tls_client_ca.read_bytes() if settings.tls_client_ca else None
    pair = settings.tls_key.read_bytes(), settings.tls_cert.read_bytes()
    return grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))


def http_context(settings: Settings) -> ssl.SSLContext | None:
    """A client's certificate is optional here, since probes have none. Inference demands it."""
    if not settings.tls_cert:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
        if settings.tls_client_ca:
            context.load_verify_locations(settings.tls_client_ca)
            context.verify_mode = ssl.CERT_OPTIONAL
    except OSError as error:
        files = filter(None, (settings.tls_cert, settings.tls_key, settings.tls_client_ca))
        raise InputError(
            f"cannot set up TLS from {', '.join(map(str, files))}: {error.strerror}. "
            "They must be PEM files, with an unencrypted key that fits the certificate"
        ) from None
    return context
