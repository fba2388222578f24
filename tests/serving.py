"""A real `hedgerow serve` process on free loopback ports, for tests and benchmarks."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from hedgerow_client import Client

HEDGEROW = (sys.executable, "-m", "hedgerow_cli")


class Server:
    """`address` is the gRPC port's HOST:PORT, and `url` the HTTP port's base."""

    def __init__(self, process, log_file, tls):
        self.process, self._log_file, self._tls = process, log_file, tls
        self.address = self.url = None

    def wait_until_listening(self):
        def listening():
            assert self.process.poll() is None, f"the server has ended:\n{self.log()}"
            return self.events("Listening")

        (event,) = eventually(listening, seconds=120)
        self.address, self.url = event["grpc"], f"http{'s' * bool(self._tls)}://{event['http']}"

    def client(self, **settings):
        return Client(self.address, **settings)

    def http(self, path, body=None, headers=None, tls=None):
        """The status and the body of a GET, or of a POST if there is a body. JSON is parsed."""
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        request = urllib.request.Request(self.url + path, data, headers or {})
        secure = [urllib.request.HTTPSHandler(context=tls or self._tls)] if self._tls else []
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), *secure)
        try:
            response = opener.open(request, timeout=30)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            content = response.read()
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.loads(content) if is_json else content

    def samples(self):
        families = text_string_to_metric_families(self.http("/metrics")[1].decode())
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """The sum of the samples that have this name and these labels."""
        named = (sample for sample in self.samples() if sample.name == name)
        return sum(sample.value for sample in named if labels.items() <= sample.labels.items())

    def memory(self, which="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.partition(f"{which}:")[2].split()[0])

    def peak_memory(self):
        """The most that it has held since this was last asked."""
        peak = self.memory("VmHWM")
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")
        return peak

    def log(self):
        return self._log_file.read_text()

    def events(self, message):
        """The log's lines with this message, parsed."""
        lines = (line for line in self.log().split("\n")[:-1] if line.startswith("{"))
        return [event for event in map(json.loads, lines) if event["message"] == message]

    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if "spawn_main" in " ".join(child.cmdline())]

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)  # Its threads run on for a moment.
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def stop(self):
        """Send SIGTERM, and give the exit code."""
        self.process.terminate()
        return self.process.wait(60)


@contextmanager
def serving(path, *arguments, env=None, tls=None, command=HEDGEROW, **options):
    """Serve `path`. `max_rows=5` means `--max-rows 5`, and `tls` is the SSLContext for `http`."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    defaults = {"PORT": "0", "HTTP_PORT": "0", "DRAIN_SECONDS": "0"}
    variables = os.environ | {f"HEDGEROW_SERVE_{k}": v for k, v in defaults.items()} | (env or {})
    with tempfile.NamedTemporaryFile() as log:
        line = [*command, "serve", *map(str, (path, *arguments)), *flags]
        process = subprocess.Popen(line, stderr=log, env=variables)
        try:
            server = Server(process, Path(log.name), tls)
            server.wait_until_listening()
            yield server
        finally:
            _end(process)


def _end(process):
    if process.poll() is None:
        for child in psutil.Process(process.pid).children():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()
    process.wait()


def eventually(condition, seconds=60):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.01)
    return value


def assert_same(served, local, where="prediction"):
    """Two predictions agree in every field, to the bit, and in the types of their arrays."""
    assert type(served) is type(local), where
    if is_dataclass(local):
        for name in (field.name for field in fields(local)):
            assert_same(getattr(served, name), getattr(local, name), f"{where}.{name}")
    elif isinstance(local, np.ndarray):
        np.testing.assert_array_equal(served, local, err_msg=where, strict=True)
    elif isinstance(local, dict):
        assert_same(tuple(served.items()), tuple(local.items()), where)
    elif isinstance(local, tuple):
        assert len(served) == len(local), where
        for at, pair in enumerate(zip(served, local, strict=True)):
            assert_same(*pair, f"{where}[{at}]")
    else:
        assert served == local, where
