"""Plain installs, outside the checkout and with none of the development libraries."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import hedgerow
from hedgerow_cli import main
from tests.serving import serving

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
UV = sys.executable, "-m", "uv", "--quiet"
PYTHON = os.environ.get("HEDGEROW_NEWEST_PYTHON", sys.executable)  # `make test-slow` names it.
PENGUINS = ROOT / "cli/hedgerow_cli/data/penguins.csv"
FIRST_RELEASE = "39ae8ba"


def wheel(folder):
    subprocess.run([*UV, "build", "--wheel", "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def repository(folder):
    return f"git+{ROOT.as_uri()}"


def installed(folder, python, *requirements):
    """A new environment, and a function that runs one of its programs in `folder`."""
    subprocess.run([*UV, "venv", "--python", python, folder / "environment"], check=True)
    subprocess.run(
        [*UV, "pip", "install", "--python", folder / "environment", *requirements], check=True
    )
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(program, *words):
        line = folder / "environment/bin" / program, *words
        done = subprocess.run(line, cwd=folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="module", params=[wheel, repository])
def site(request, tmp_path_factory):
    """A folder with Hedgerow installed, and what its first demo printed."""
    folder = tmp_path_factory.mktemp("install")
    run = installed(folder, PYTHON, request.param(folder))
    return folder, run, run("hedgerow", "demo", "--keep", ".")


def test_the_demo_and_the_report_run(site):
    folder, run, demo = site
    assert "By learner" in demo.stdout
    assert "Compiling kernels" in demo.stderr
    report = run("hedgerow", "inspect", "models/stack", "--html=a.html")
    assert "Compiling kernels" not in report.stderr
    assert "<svg" in (folder / "a.html").read_text()


def test_adult_is_trained_served_and_scored_on_the_compiled_path(site, data):
    (folder, run, _), test = site, data / "adult_test.csv"
    run("hedgerow", "train", data / "adult_train.csv", "--target=income", "--out=adult")
    with serving(folder / "adult", command=[folder / "environment/bin/hedgerow"]) as server:
        answers = run("hedgerow", "predict", "adult", test, "--server", server.address).stdout
    labels = [row["prediction"] for row in csv.DictReader(answers.splitlines())]
    assert (pd.read_csv(test)["income"] == labels).mean() > 0.85
    code = """
import hedgerow
from hedgerow.engine.kernels.fused import answer
model = hedgerow.load("adult")
model.predict(dict.fromkeys(model.model.schema.names))
print(len(answer.nopython_signatures))
"""
    assert run("python", "-c", code).stdout == "1\n"


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """A served model that has a rule for reading, and its answers for the penguins."""
    folder = tmp_path_factory.mktemp("models") / "penguins"
    assert (
        main(["train", str(PENGUINS), "--target=species", "--missing=2007", f"--out={folder}"]) == 0
    )
    with serving(folder) as server:
        yield server.address, hedgerow.load(folder).predict(pd.read_csv(PENGUINS))


CALL = """
import csv, json, sys, numpy, google.protobuf, hedgerow_client
with hedgerow_client.Client(sys.argv[1]) as client:
    rows = list(csv.DictReader(open(sys.argv[2])))
    answer = client.predict("penguins", rows * 2, top=2)
    names = client.describe("penguins").schema.names
print(json.dumps([numpy.__version__, google.protobuf.__version__, answer.scores.tolist(), names]))
"""


def test_the_light_client_calls_from_numpy_1_and_protobuf_4(tmp_path, marked):
    run = installed(
        tmp_path,
        sys.executable,
        "--resolution=lowest-direct",
        ROOT / "client",
        "numpy>=1.26",
        "protobuf>=4.24",
        "grpcio>=1.80",
        "msgpack>=1.0.5",
    )
    numpy, protobuf, scores, names = json.loads(
        run("python", "-c", CALL, marked[0], PENGUINS).stdout
    )
    assert (numpy[:4], protobuf[:2], names[0]) == ("1.26", "4.", "island")
    assert scores == marked[1].scores.tolist() * 2
    packages = {
        each.name.split("-")[0] for each in tmp_path.glob("environment/lib/*/*/*.dist-info")
    }
    assert packages - {"typing_extensions"} == {
        "hedgerow_client",
        "grpcio",
        "msgpack",
        "numpy",
        "protobuf",
    }


def test_the_first_release_still_calls_and_reads_files_for_a_server(tmp_path, marked):
    run = installed(tmp_path, sys.executable, f"{repository(tmp_path)}@{FIRST_RELEASE}")
    answers = run("hedgerow", "predict", "penguins", PENGUINS, "--server", marked[0]).stdout
    found = [float(row["probability_Adelie"]) for row in csv.DictReader(answers.splitlines())]
    assert found == marked[1].probabilities[:, 0].tolist()
