"""The settings that both clients take."""

from collections.abc import Sequence
from typing import Any

from hedgerow.errors import InputError
from hedgerow_client.channels import ChannelPool, Tls
from hedgerow_client.plans import Plans

_LONGEST_SECONDS = 1e9


class BaseClient:
    _library: Any  # grpc, or grpc.aio

    def __init__(
        self,
        address: str | Sequence[str] = "localhost:8081",
        *,
        timeout: float | None = 30.0,
        retries: int = 6,
        channels: int = 4,
        tls: Tls | bool = False,
        token: str | None = None,
    ) -> None:
        """Nothing connects until the first call.

        Args:
            address: HOST:PORT, or several, in a list or with commas. Calls take them in turn.
            timeout: Seconds for each call, with its retries. A large table is several calls.
            retries: How many more times to try every channel, if none can be reached.
            channels: Connections to each address. A connection reaches only one worker.
            tls: True to trust the public authorities, or a `Tls` that names files.
            token: The server's bearer token.
        """
        if token is not None and not (token.isascii() and token.strip().isprintable()):
            raise InputError("a token is one line of ASCII text")
        if tls and not isinstance(tls, Tls | bool):
            raise InputError(f"tls must be True, False or Tls(ca, cert, key), not {tls!r}")
        self._pool = ChannelPool(
            self._library, address, channels, Tls() if tls is True else tls or None
        )
        self._plans, self._timeout = Plans(self._pool, retries), finite(timeout)
        self._metadata = (("authorization", f"Bearer {token.strip()}"),) if token else None

    def _seconds(self, timeout: float | None) -> float | None:
        return self._timeout if timeout is None else finite(timeout)


def finite(timeout: float | None) -> float | None:
    """None for a timeout that never ends. gRPC would take it as one that has passed."""
    return None if timeout is None or timeout > _LONGEST_SECONDS else timeout
