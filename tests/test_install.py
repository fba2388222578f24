"""A plain install, outside the checkout and with none of the development libraries."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
UV = sys.executable, "-m", "uv", "--quiet"


def wheel(folder):
    subprocess.run([*UV, "build", "--wheel", "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def repository(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, repository])
def test_the_demo_and_the_report_run(source, tmp_path):
    folder = tmp_path / "environment"
    subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*UV, "pip", "install", "--python", folder, source(tmp_path)], check=True)
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def hedgerow(*words):
        line = folder / "bin/hedgerow", *words
        return subprocess.run(
            line, cwd=tmp_path, env=variables, check=True, capture_output=True, text=True
        )

    demo = hedgerow("demo", "--keep", ".")
    assert "By learner" in demo.stdout
    assert "Compiling kernels" in demo.stderr
    assert "Compiling kernels" not in hedgerow("inspect", "models/stack", "--html=a.html").stderr
    assert "<svg" in (tmp_path / "a.html").read_text()
