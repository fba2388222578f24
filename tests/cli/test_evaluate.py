import json

import numpy as np
import pandas as pd
import pytest


def test_the_figures_are_those_of_the_predictions(run, forest, penguins):
    rows = run("predict", forest, penguins, "--keep=species").rows
    figures = json.loads(run("evaluate", forest, penguins, "--json").out)
    right = sum(row["species"] == row["prediction"] for row in rows)
    assert (figures["rows"], np.trace(figures["confusion"])) == (344, right)
    assert figures["accuracy"] == pytest.approx(right / 344)
    assert f"{right / 344:.2%}" in run("evaluate", forest, penguins).out


@pytest.mark.parametrize(
    ("target", "keys"),
    [
        ("sex", {"accuracy", "log_loss", "confusion", "precision", "recall", "roc_auc", "pr_auc"}),
        ("year", {"accuracy", "log_loss", "confusion"}),
        ("body_mass_g", {"rmse", "mae", "r2"}),
    ],
)
def test_each_task_has_its_measures(run, penguins, tmp_path, target, keys):
    run("train", penguins, "--target", target, "--out", tmp_path, "--learners=5")
    figures = json.loads(run("evaluate", tmp_path, penguins, "--json").out)
    assert all(figures[key] is not None for key in keys)


def test_a_file_with_no_rows_is_named(run, forest, penguins, tmp_path):
    data = tmp_path / "t.csv"
    data.write_text(penguins.read_text().splitlines()[0])
    assert run("evaluate", forest, data, code=1).err == f"hedgerow: {data} has no rows\n"


def test_odd_targets_are_counted(run, forest, penguins, tmp_path):
    data = tmp_path / "t.csv"
    data.write_text(penguins.read_text().replace("Adelie", "", 2).replace("Gentoo", "Puffin", 1))
    notes = run("evaluate", forest, data).err
    assert "Left out 2 rows with no target" in notes
    assert "1 row of a class that the model lacks" in notes


def test_classes_that_are_written_otherwise_are_shown_beside_the_models(
    run, forest, penguins, tmp_path
):
    frame = pd.read_csv(penguins)
    frame.assign(species=frame["species"] + ".").to_csv(table := tmp_path / "t.csv", index=False)
    said = run("evaluate", forest, table, code=1).err
    assert 'the rows have "Adelie.", "Chinstrap.", "Gentoo.", and the model "Adelie", "Ch' in said
