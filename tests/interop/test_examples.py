"""The files in examples/clients, and the code in docs/other-clients.md, run as they stand."""

import re

import pytest

from tests.interop.callers import ROOT, documents, prediction_of, python_of, run
from tests.server.wire import json_outputs
from tests.serving import assert_same

pytestmark = pytest.mark.interop

PENGUINS = {
    "island": ["Biscoe", "Dream"],
    "bill_length_mm": [47.5, 37.2],
    "bill_depth_mm": [15.0, 18.1],
    "flipper_length_mm": [218, 178],
    "body_mass_g": [4950, None],
    "sex": ["female", None],
    "year": [2009, 2007],
}


@pytest.fixture
def expected(local):
    return local["penguins"].predict(PENGUINS, top=3)


def test_grpcurl(server, expected):
    description, answer = documents(run("examples/clients/grpcurl.sh", server["address"]))
    assert [each["name"] for each in description["features"]] == list(PENGUINS)
    assert_same(prediction_of(answer), expected)


def test_curl(server, expected):
    metadata, answer = documents(run("examples/clients/curl.sh", server["url"]))
    assert [each["name"] for each in metadata["inputs"]] == list(PENGUINS)
    assert {name: array.tolist() for name, array in json_outputs(answer).items()} == {
        "predict": ["Gentoo", "Adelie"],
        "predict_proba": expected.probabilities.tolist(),
        "indices": expected.breakdown.indices.tolist(),
        "contributions": expected.breakdown.contributions.tolist(),
    }


def test_node(server, expected):
    printed = run("node", "examples/clients/node/penguins.js", server["address"])
    shown = [line.strip().rpartition(" ") for line in printed.splitlines()]
    breakdown, names, numbers = expected.breakdown, [], []
    for row, label in enumerate(expected.label_indices):
        names += [expected.labels[row], *(breakdown.learners[at] for at in breakdown.indices[row])]
        numbers += [expected.probabilities[row, label], *breakdown.contributions[row, :, label]]
    assert [name for name, _, _ in shown] == names
    assert [float(number) for *_, number in shown] == pytest.approx(numbers, abs=0.00051)


@pytest.mark.parametrize(
    ("heading", "interpreter"),
    [
        ("grpcurl", ("sh", "-e")),
        ("curl", ("sh", "-e")),
        ("Node", ("node", "--input-type=module")),
        ("tritonclient", (python_of("tritonclient"),)),
        ("KServe", (python_of("kserve"),)),
    ],
)
def test_the_manual(server, heading, interpreter):
    page = (ROOT / "docs/other-clients.md").read_text()
    code, shown = re.findall(r"(?s)```\w+\n(.*?)```", page.partition(f"\n## {heading}\n")[2])[:2]
    code = code.replace("localhost:8081", server["address"])
    assert run(*interpreter, text=code.replace("http://localhost:8080", server["url"])) == shown
