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
