"""Where things are, running the programs that `make test-deploy` installs, and a shared check."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import hedgerow
from tests import generate
from tests.serving import assert_same

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
TOOLS = ROOT / ".tools"
PROGRAMS = TOOLS / "kubernetes/bin"
DEMO_TABLE = ROOT / "cli/hedgerow_cli/data/penguins.csv"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def running(*command):
    """A server in the background. pytest shows what it printed if a test fails."""
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


def assert_serves(server, name, path):
    """The server gives the answers, and the breakdown, that the model at `path` gives here."""
    local = hedgerow.load(path)
    rows = generate.records(local.model.schema.features, 50)
    with server.client() as client:
        served = client.predict(name, rows, breakdown=True)
    expected = local.predict(rows, breakdown=True)
    assert (served.model, served.fingerprint) == (name, local.fingerprint)
    assert_same(served.labels, expected.labels)
    assert_same(served.breakdown.contributions, expected.breakdown.contributions)
