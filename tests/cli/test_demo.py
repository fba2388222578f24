import re

import psutil

from hedgerow import storage


def test_the_demo_serves_explains_and_leaves_only_what_was_asked(
    run, tmp_path, penguins, monkeypatch
):
    monkeypatch.setenv("HEDGEROW_SERVE_TOKEN", "meant for another server")
    before = psutil.Process().children()
    shown = run("demo", "--keep", tmp_path).out
    assert psutil.Process().children() == before
    for method in "forest", "adaboost", "stack":
        assert re.search(rf"{method} +Chinstrap +[01]\.\d+", shown)
        assert re.search(rf"{method} +200 +[\d.]+ ms", shown)
        assert storage.versions(tmp_path / "models" / method) == [1]
    assert "bill_length_mm" in shown
    assert (tmp_path / "penguins.csv").read_bytes() == penguins.read_bytes()


def test_the_demo_adds_no_version_to_a_users_model(run, tmp_path, penguins):
    mine = tmp_path / "models" / "forest"
    run("train", penguins, "--target=species", "--learners=3", "--out", mine)
    assert f"{mine} was there already" in run("demo", "--keep", tmp_path).err
    assert storage.versions(mine) == storage.versions(mine.with_name("stack")) == [1]
