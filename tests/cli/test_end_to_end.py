"""From a file, through the command line and a server, to a client."""

import csv
import json

import numpy as np
import pytest

import hedgerow
from tests.serving import assert_same, serving

POSITIVE = [(1, 3), (2, 2), (5, 10), (8, 8), (7, 7)]
NEGATIVE = [(4, 6), (3, 5), (6, 4), (9, 9), (10, 1)]
ROUNDS = [(3 / 10, 0.423649, 0.916515), (3 / 14, 0.649641, 0.820652), (3 / 22, 0.922913, 0.686349)]
# A point in each of the six regions that x1 < 2.5, x1 < 8.5 and x2 > 6.5 cut, and its score.
REGIONS = {
    (1, 9): 1.996204,
    (5, 9): 1.148906,
    (10, 9): -0.150377,
    (1, 1): 0.150377,
    (5, 1): -0.696921,
    (10, 1): -1.996204,
}


def test_the_worked_adaboost_example(run, tmp_path):
    data, regions, model = tmp_path / "points.csv", tmp_path / "regions.csv", tmp_path / "worked"
    points = [(*point, 1) for point in POSITIVE] + [(*point, -1) for point in NEGATIVE]
    np.savetxt(data, points, "%d", ",", header="x1,x2,y", comments="")
    np.savetxt(regions, list(REGIONS), "%d", ",", header="x1,x2", comments="")
    run(
        "train",
        data,
        "--target=y",
        "--out",
        model,
        "--method=adaboost",
        "--learners=3",
        "--max-depth=1",
    )

    rounds = json.loads(run("inspect", model, "--json").out)["record"]["rounds"]
    found = [(each["error"], each["alpha"], each["z"]) for each in rounds]
    np.testing.assert_allclose(found, ROUNDS, atol=1e-6)
    assert "0.214286  0.649641  0.820652" in run("inspect", model).out
    assert json.loads(run("evaluate", model, data, "--json").out)["accuracy"] == 1
    scores = [float(row["score"]) for row in run("predict", model, regions, "--breakdown").rows]
    assert scores == pytest.approx(list(REGIONS.values()), abs=1e-6)

    with serving(model) as server, server.client() as client:
        served = client.predict("worked", np.array(list(REGIONS)), breakdown=True)
    votes = [(x1 < 2.5, x1 < 8.5, x2 > 6.5) for x1, x2 in REGIONS]
    alphas = np.array([alpha for _, alpha, _ in ROUNDS])
    contributions = served.breakdown.contributions[:, :, 0]
    np.testing.assert_allclose(contributions, np.where(votes, alphas, -alphas), atol=1e-6)
    assert served.scores[:, 0].tolist() == scores


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "most"), [("forest", 0.148), ("adaboost", 0.148), ("stack", 0.144)]
)
def test_adult_with_default_options(method, most, data, run, tmp_path):
    model = tmp_path / "adult"
    run("train", data / "adult_train.csv", "--target=income", "--out", model, "--method", method)
    with (data / "adult_test.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    with serving(model) as server, server.client() as client:
        served = client.predict("adult", rows, breakdown=True)

    error = np.mean(served.labels != [row["income"] for row in rows])
    assert error <= most
    assert_same(served, hedgerow.load(model).predict(rows, breakdown=True))
    total = served.breakdown.bias + served.breakdown.contributions.sum(axis=1, dtype=float)
    np.testing.assert_allclose(total, served.scores, atol=1e-5)
    figures = json.loads(run("evaluate", model, data / "adult_test.csv", "--json").out)
    assert figures["accuracy"] == pytest.approx(1 - error)


@pytest.mark.slow
def test_a_raw_export_is_served_and_explained_in_three_commands(data, run, tmp_path):
    file, model = data / "untidy" / "Telco-Customer-Churn.csv", tmp_path / "churn"
    run("train", file, "--target", "Churn", "--out", model)
    with serving(tmp_path) as server:
        shown = run("explain", "churn", file, "--row", "1", "--server", server.address).out
    assert shown == run("explain", model, file, "--row", "1").out
    assert "Contract is Month-to-month" in shown
