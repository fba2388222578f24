"""Building our Dockerfile and running its images, with buildah in place of a Docker engine.

A container shares this machine's network, so each server gets free ports through its variables.
"""

import json
import socket
import ssl
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from tests.deploy.tools import ROOT, TOOLS, output
from tests.serving import Server

_SHARED_FOLDERS = "/tmp", "/var/tmp", "/run/lock"


@dataclass(frozen=True)
class Launch:
    """How to start a container. `mounts` gives each path inside a folder and "ro" or "rw"."""

    args: list[str] | None = None
    env: dict[str, str] = field(default_factory=dict)
    mounts: dict[str, tuple[Path, str]] = field(default_factory=dict)
    user: str | None = None


class Buildah:
    """A private store of images."""

    def __init__(self, folder):
        self.folder = folder
        store = "--root", folder / "root", "--runroot", folder / "run"
        self.command = ["buildah", *store, "--storage-driver", "vfs"]

    def __call__(self, *arguments):
        return output(*self.command, *arguments).strip()

    def add_base(self):
        """Debian with Python, trusting the authorities that this machine trusts."""
        container, trusted = self("from", "scratch"), "/etc/ssl/certs/ca-certificates.crt"
        self("add", container, TOOLS / "base", "/")
        self("copy", container, Path(ssl.get_default_verify_paths().cafile).resolve(), trusted)
        variables = "PATH=/usr/sbin:/usr/bin", f"SSL_CERT_FILE={trusted}"
        self("config", *(f"--env={variable}" for variable in variables), container)
        self("commit", "--rm", "--format=docker", container, "base")

    def build(self, name, *options):
        how = "--isolation=chroot", "--format=docker", "--pull-never", "--build-arg=BASE=base"
        self("build", *how, *options, "--file", ROOT / "deploy/Dockerfile", "--tag", name, ROOT)
        return Image(self, name)


class Image:
    def __init__(self, buildah, name):
        self._buildah, self._container = buildah, buildah("from", "--pull-never", name)
        self.config = json.loads(buildah("inspect", "--type=image", name))["Docker"]["config"]
        self.files = Path(buildah("mount", self._container))
        self._empty = Path(tempfile.mkdtemp(dir=buildah.folder))
        self._empty.chmod(0o755)

    def execute(self, command, launch=None):
        """Run any command to its end, as `docker exec` would."""
        line = self._line(command, launch or Launch())
        return subprocess.run(line, capture_output=True, text=True, timeout=300)

    def run(self, launch):
        done = self.execute(self._entry(launch), launch)
        assert done.returncode == 0, done.stderr
        return done

    @contextmanager
    def serve(self, launch):
        ports = {"HEDGEROW_SERVE_PORT": free_port(), "HEDGEROW_SERVE_HTTP_PORT": free_port()}
        launch = replace(launch, env=ports | launch.env)
        with tempfile.NamedTemporaryFile() as log:
            process = subprocess.Popen(self._line(self._entry(launch), launch), stderr=log)
            try:
                yield Container(self, launch, process, Path(log.name))
            finally:
                with suppress(psutil.NoSuchProcess):
                    if process.poll() is None:
                        for child in reversed(psutil.Process(process.pid).children(recursive=True)):
                            child.kill()
                process.wait(60)

    def _entry(self, launch):
        return [*self.config["Entrypoint"], *(launch.args or self.config["Cmd"])]

    def _line(self, command, launch):
        """buildah has no read-only root, so what the image's user could write to is covered."""
        covers = dict.fromkeys((*_SHARED_FOLDERS, "/models"), (self._empty, "ro"))
        options = [f"--env={name}={value}" for name, value in launch.env.items()]
        for inside, (outside, mode) in (covers | launch.mounts).items():
            options.append(f"--volume={outside}:{inside}:{mode}")
        options += [f"--user={launch.user}"] if launch.user else []
        run = "run", "--isolation=chroot", "--terminal=false"
        return [*self._buildah.command, *run, *options, self._container, "--", *command]


class Container(Server):
    """A server in an image, reached over loopback."""

    def __init__(self, image, launch, process, log_file):
        super().__init__(process, log_file, None)
        self._image, self.launch = image, launch
        self.wait_until_listening()
        self.address = f"127.0.0.1:{launch.env['HEDGEROW_SERVE_PORT']}"
        self.url = f"http://127.0.0.1:{launch.env['HEDGEROW_SERVE_HTTP_PORT']}"

    @property
    def main(self):
        """The process that would be the container's first."""
        family = psutil.Process(self.process.pid).children(recursive=True)
        return next(each for each in family if "python" in Path(each.exe()).name)

    def is_healthy(self):
        form, *command = self._image.config["Healthcheck"]["Test"]
        assert form == "CMD"
        return self._image.execute(command, self.launch).returncode == 0

    def stop(self):
        self.main.terminate()
        return self.process.wait(60)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])
