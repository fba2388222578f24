"""Taking both ports, before anything slow is done, and so that no other server can share them."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

from hedgerow.errors import InputError
from hedgerow_server import logs
from hedgerow_server.settings import Settings


class Ports(NamedTuple):
    """Workers all accept from the one `http` socket. gRPC insists on opening its own."""

    http: socket.socket
    held_for_grpc: socket.socket
    grpc_address: str

    @classmethod
    @contextmanager
    def open(cls, settings: Settings) -> Iterator[Self]:
        with _bound(settings.host, settings.http_port) as http:
            http.listen()
            with _bound(settings.host, settings.port) as held:
                if settings.workers > 1:
                    # Binding has shown that the port was free. From now on workers may share it.
                    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, True)
                yield cls(http, held, _address(held))

    def release_grpc(self) -> str:
        """Free the port, since only Linux lets gRPC bind one that is held. Gives its address."""
        self.held_for_grpc.close()
        return self.grpc_address

    def announce(self) -> None:
        logs.info("Listening", grpc=self.grpc_address, http=_address(self.http))


def _bound(host: str, port: int) -> socket.socket:
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    try:
        bound.bind((host.strip("[]"), port))
    except OSError as error:
        bound.close()
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    return bound


def _address(bound: socket.socket) -> str:
    host, port, *_ = bound.getsockname()
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
