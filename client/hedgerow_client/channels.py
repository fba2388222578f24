"""A pool of channels over one or several addresses, taken in turn."""

import re
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import Any

import grpc

from hedgerow.errors import InputError, quoted
from hedgerow_proto.messages import SERVICE

_REST_SECONDS = 1.0  # for a channel that has failed, while others are to be had
_LOOPBACK = re.compile(r"(dns:/*)?(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_OPTIONS = {
    "grpc.use_local_subchannel_pool": 1,  # A connection for each channel, to reach more workers.
    "grpc.lb_policy_name": "round_robin",  # over the addresses that one name resolves to
    "grpc.enable_retries": 0,  # Ours also cover large requests, and other addresses.
    "grpc.max_receive_message_length": -1,  # The server bounds its answers.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
    "grpc.min_reconnect_backoff_ms": 3_000,  # Despite its name, how long connecting may take.
    "grpc.dns_min_time_between_resolutions_ms": 1_000,
    # A host that vanishes closes no connection, so only a ping that goes unanswered tells of it.
    "grpc.keepalive_time_ms": 5_000,
    "grpc.keepalive_timeout_ms": 5_000,
    "grpc.http2.ping_timeout_ms": 5_000,
    "grpc.http2.max_pings_without_data": 0,
}


@dataclass(frozen=True)
class Tls:
    """PEM files: the authority to trust, if not the public ones, and this client's own pair."""

    ca: str | PathLike[str] | None = None
    cert: str | PathLike[str] | None = None
    key: str | PathLike[str] | None = None

    def credentials(self) -> grpc.ChannelCredentials:
        if bool(self.cert) != bool(self.key):
            raise InputError("a client's certificate and its key go together")
        self._require_usable()
        files = self.ca, self.key, self.cert
        return grpc.ssl_channel_credentials(*(Path(f).read_bytes() if f else None for f in files))

    def _require_usable(self) -> None:
        """gRPC takes any bytes, and later reports only that it cannot connect."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if self.ca:
                context.load_verify_locations(self.ca)
            if self.cert:
                context.load_cert_chain(self.cert, self.key, password="")
        except OSError as error:
            raise InputError(
                f"cannot use {self}: {error.strerror}. "
                "It takes PEM files, with an unencrypted key that fits the certificate"
            ) from None


class Channel:
    """One connection, opened on first use. `library` is `grpc` or `grpc.aio`."""

    def __init__(
        self, library: Any, address: str, credentials: grpc.ChannelCredentials | None
    ) -> None:
        self._library, self._credentials, self.address = library, credentials, address
        self.resting_until = 0.0
        self.opened: list[Any] = []

    @cached_property
    def methods(self) -> dict[str, Any]:
        options = list(_OPTIONS.items())
        if _LOOPBACK.fullmatch(self.address):  # A proxy would reach its own host, not this one.
            options.append(("grpc.enable_http_proxy", 0))
        if self._credentials:
            channel = self._library.secure_channel(self.address, self._credentials, options)
        else:
            channel = self._library.insecure_channel(self.address, options)
        self.opened.append(channel)
        unary = "Predict", "DescribeModel", "ListModels"
        methods = {name: channel.unary_unary(f"/{SERVICE}/{name}") for name in unary}
        return methods | {"PredictStream": channel.stream_stream(f"/{SERVICE}/PredictStream")}

    def rest(self) -> None:
        self.resting_until = monotonic() + _REST_SECONDS


class ChannelPool:
    def __init__(
        self, library: Any, addresses: str | Sequence[str], size: int, tls: Tls | None
    ) -> None:
        listed = addresses.split(",") if isinstance(addresses, str) else addresses
        if not (listed and all(address.strip() for address in listed)) or size < 1:
            raise InputError("a client needs an address, such as localhost:8081, and a channel")
        for address in listed:
            if address.strip().startswith(("http://", "https://", "grpc://")):
                raise InputError(f"an address is the gRPC port's HOST:PORT, not {quoted(address)}")
        credentials = tls.credentials() if tls else None
        self._channels = [
            Channel(library, address.strip(), credentials)
            for _ in range(size)
            for address in listed
        ]
        self._turns = cycle(self._channels)
        self._closed = False

    def take(self, tried: Sequence[Channel] = ()) -> Channel | None:
        """The next channel that is not in `tried`, and if possible not resting."""
        if self._closed:
            raise InputError("the client is closed")
        now = monotonic()
        for _ in self._channels:
            if (channel := next(self._turns)).resting_until <= now and channel not in tried:
                return channel
        return next((channel for channel in self._channels if channel not in tried), None)

    def others(self, channel: Channel, same_address: bool) -> list[Channel]:
        """The rest that have not just failed. Without `same_address`, one to each other address."""
        now = monotonic()
        found = [
            each for each in self._channels if each is not channel and each.resting_until <= now
        ]
        if same_address:
            return found
        return list(
            {each.address: each for each in found if each.address != channel.address}.values()
        )

    def close(self) -> list[Any]:
        """Take no more calls, and give the library's channels that the caller must close."""
        self._closed = True
        return [opened for channel in self._channels for opened in channel.opened]
