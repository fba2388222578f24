"""TLS for both ports, and the bearer token. Both follow their files as those change."""

import os
import ssl
from hmac import compare_digest
from typing import Any, NamedTuple

from hedgerow.errors import InputError
from hedgerow_proto.errors import AuthenticationError
from hedgerow_server import logs
from hedgerow_server.settings import TOKEN_VARIABLE, Settings


class Token:
    def __init__(self, secret: bytes) -> None:
        self.secret = secret

    def check(self, authorization: str) -> None:
        scheme, _, given = authorization.partition(" ")
        matches = compare_digest(given.strip().encode(errors="replace"), self.secret)
        if scheme.lower() != "bearer" or not matches:
            raise AuthenticationError("the bearer token is absent or wrong")


class Tls(NamedTuple):
    """The PEM files' bytes for gRPC, and the same as a context for HTTP."""

    chain: bytes
    key: bytes
    authority: bytes | None
    context: ssl.SSLContext


class Credentials:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        secret = _secret(settings)
        self.token = Token(secret) if secret else None
        self.tls = _tls(settings, None)
        self._problems: dict[str, str] = {}

    def renew(self) -> None:
        """Take up what has changed. Files that are half written or wrong leave the last in use."""
        for what, renew in ("token", self._renew_token), ("certificate", self._renew_tls):
            try:
                if renew():
                    logs.info("Renewed", what=what)
                self._problems.pop(what, None)
            except (OSError, InputError) as error:
                if self._problems.get(what) != str(error):
                    self._problems[what] = str(error)
                    logs.warning("Cannot renew", what=what, reason=str(error))

    def http_context(self) -> ssl.SSLContext | None:
        """It hands each new connection to the latest context."""
        if not self.tls:
            return None

        def use_latest(connection: Any, *_: object) -> None:
            assert self.tls is not None
            connection.context = self.tls.context

        self.tls.context.sni_callback = use_latest
        return self.tls.context

    def _renew_token(self) -> bool:
        if not (self.token and (secret := _secret(self._settings))) or secret == self.token.secret:
            return False
        self.token.secret = secret
        return True

    def _renew_tls(self) -> bool:
        known, self.tls = self.tls, _tls(self._settings, self.tls)
        return self.tls is not known


def _secret(settings: Settings) -> bytes | None:
    file = settings.token_file
    secret = file.read_text("utf-8-sig", "replace") if file else os.environ.get(TOKEN_VARIABLE)
    if secret is None:
        return None
    secret = secret.strip()
    if not (secret and secret.isascii() and secret.isprintable()):
        raise InputError(f"{file or TOKEN_VARIABLE} must hold a token: one line of ASCII text")
    return secret.encode()


def _tls(settings: Settings, known: Tls | None) -> Tls | None:
    """A client's certificate is optional for HTTP, since probes have none. Inference demands it."""
    chain, key, authority = settings.tls_cert, settings.tls_key, settings.tls_client_ca
    if not (chain and key):
        return None

    def read() -> tuple[bytes, bytes, bytes | None]:
        return chain.read_bytes(), key.read_bytes(), authority.read_bytes() if authority else None

    try:
        pem = read()
        if known and pem == known[:3]:
            return known
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain, key, password="")
        if authority:
            context.load_verify_locations(authority)
            context.verify_mode = ssl.CERT_OPTIONAL
        # What was checked must be what gRPC gets.
        return Tls(*pem, context) if pem == read() else _tls(settings, known)
    except OSError as error:
        files = filter(None, (chain, key, authority))
        raise InputError(
            f"cannot set up TLS from {', '.join(map(str, files))}: {error.strerror}. "
            "They must be PEM files, with an unencrypted key that fits the certificate"
        ) from None
