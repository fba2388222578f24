"""Every option of the server. This module loads nothing heavy, so that `--help` is quick."""

import os
import re
import sys
from dataclasses import dataclass, fields
from pathlib import Path

from hedgerow.errors import InputError, quoted

TOKEN_VARIABLE = "HEDGEROW_SERVE_TOKEN"

_MIB = 2**20
_RANGES = {
    "port": (0, 65535),
    "http_port": (0, 65535),
    "workers": (1, 1024),
    "max_request_bytes": (1, 1024 * _MIB),
    "max_answer_bytes": (1, 1024 * _MIB),
    "max_rows": (1, 2**31),
    "poll_seconds": (0.01, 86400),
    "drain_seconds": (0, 86400),
    "grace_seconds": (0, 86400),
    "max_connection_seconds": (1, 86400),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to serve. Limits hold for each worker.

    Args:
        host: The address to listen on. 0.0.0.0 is every interface.
        port: The gRPC port. 0 picks a free one.
        http_port: The port of /v2, /metrics, /healthz and /readyz. 0 picks a free one.
        name: The name under which to serve a lone model.
        workers: Processes behind the two ports.
        threads: Threads for a worker's heavy calls. By default, its share of the CPUs.
        require_model: Be ready only while this model is served. Repeatable.
        max_memory: The most memory for a worker, such as 1GiB. By default, its share of the
            container's limit or, with no limit, 512MiB beyond its models.
        max_request_bytes: The largest request.
        max_rows: The most rows in a call.
        max_answer_bytes: The largest answer.
        max_calls: The most heavy calls, running or waiting.
        max_streams: The most open streams.
        max_attribution_calls: The most heavy calls that ask for one model's attributions.
        max_attribution_steps: The most work in one such call. A step is about a nanosecond.
        max_versions: The most versions kept in memory beside each model's current one, in all.
        poll_seconds: How often to look for new models and versions.
        drain_seconds: How long to go on serving after SIGTERM has failed readiness.
        grace_seconds: How long accepted calls then have to finish.
        max_connection_seconds: Ask gRPC callers to reconnect after this long, to rebalance them.
        tls_cert: A PEM certificate chain. Both ports then speak TLS.
        tls_key: Its PEM private key.
        tls_client_ca: Admit only callers with a certificate that this PEM authority signed.
        token_file: A file with the bearer token that callers must send. HEDGEROW_SERVE_TOKEN may
            hold the token instead.
    """

    host: str = "127.0.0.1"
    port: int = 8081
    http_port: int = 8080
    name: str | None = None
    workers: int = 1
    threads: int | None = None
    require_model: tuple[str, ...] = ()
    max_memory: str | None = None
    max_request_bytes: int = 16 * _MIB
    max_rows: int = 100_000
    max_answer_bytes: int = 64 * _MIB
    max_calls: int = 256
    max_streams: int = 1024
    max_attribution_calls: int = 8
    max_attribution_steps: int = 5_000_000_000
    max_versions: int = 4
    poll_seconds: float = 0.25
    drain_seconds: float = 1
    grace_seconds: float = 20
    max_connection_seconds: float | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    token_file: Path | None = None

    def check(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            low, high = _RANGES.get(field.name, (1, 2**62))
            if isinstance(value, int | float) and not low <= value <= high:
                option = field.name.replace("_", "-")
                bounds = f"from {low} to {high:,}" if value >= low else f"at least {low}"
                raise InputError(f"--{option} must be {bounds}, not {value}")
        if self.max_memory is not None:
            size_in_bytes(self.max_memory)
        if self.port == self.http_port != 0:
            raise InputError("--port and --http-port must differ")
        if self.workers > 1 and sys.platform != "linux":
            raise InputError("--workers needs Linux, which alone spreads a port's callers evenly")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise InputError("--tls-cert and --tls-key go together")
        if self.tls_client_ca and not self.tls_cert:
            raise InputError("--tls-client-ca needs --tls-cert and --tls-key")
        if self.token_file and TOKEN_VARIABLE in os.environ:
            raise InputError(f"give the token in --token-file or in {TOKEN_VARIABLE}, not both")


def size_in_bytes(text: str) -> int:
    """A size as Kubernetes writes it, with or without a B: 1G is 10^9 bytes, and 1Gi is 2^30."""
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([KMGT])(I?))?B?", text.strip().upper())
    if found:
        power = "KMGT".index(found[2]) + 1 if found[2] else 0
        if (size := int(float(found[1]) * (1024 if found[3] else 1000) ** power)) >= _MIB:
            return size
    raise InputError(f"--max-memory must be a size such as 512MiB or 2GiB, not {quoted(text)}")
