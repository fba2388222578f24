import json

import hedgerow


def test_json(run, forest):
    found = json.loads(run("inspect", forest, "--json").out)
    assert (found["rows"], found["classes"]) == (344, ["Adelie", "Chinstrap", "Gentoo"])
    assert found["features"][:2] == [
        {"name": "island", "kind": "category"},
        {"name": "bill_length_mm", "kind": "number"},
    ]
    assert found["fingerprint"] == hedgerow.load(forest).fingerprint


def test_a_stack_shows_its_members(run, penguins, tmp_path):
    run("train", penguins, "--target=sex", "--out", tmp_path, "--method=stack", "--learners=5")
    lines = [line.split() for line in run("inspect", tmp_path).out.splitlines() if line.strip()]
    members = [member.name for member in hedgerow.load(tmp_path).model.root.members]
    assert {*members, "combiner", "island"} <= {words[0] for words in lines}
