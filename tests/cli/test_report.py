import csv
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import hedgerow
from hedgerow.engine.predictor import Predictor
from hedgerow.model.tree import ZERO
from hedgerow_cli import main
from hedgerow_cli.report import charts, render
from hedgerow_cli.report.trees import drawings
from hedgerow_cli.terminal import number
from hedgerow_trainer import AdaBoostClassifier, convert
from tests import generate

TAG = "<img src=x>"
CLASSES = "<i>no</i>", "</style>&amp;"
CURVES = ["ROC curve", "Precision and recall", "Calibration"]
PROGRESS = ["Error by number of learners"]
ROUNDS = ["Each round's error", "Each round's weight"]
# Each model's target and options, and the charts that its page has.
MODELS = {
    "adaboost": (
        ["--target=<b>", "--method=adaboost", "--learners=12"], CURVES + PROGRESS + ROUNDS,
    ),
    "forest": (["--target=grade", "--learners=12"], ["Calibration", *PROGRESS]),
    "stack": (["--target=<b>", "--method=stack"], CURVES),
    "regressor": (
        ["--target=price", "--learners=12"], ["Actual against predicted", "Residuals", *PROGRESS],
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Gives the folder of one of MODELS, in which the column named TAG matters most."""
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    with (folder / "table.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([TAG, "noise", "{{ 7 * 7 }}", "<b>", "grade", "price"])
        for x, noise, error in rng.normal(size=(300, 3)):
            y, kind = x + error / 3, rng.choice(["<script>", '"quoted"'])
            writer.writerow([x, noise, kind, CLASSES[int(y > 0)], "ABCDEFG"[int(y * 2) % 7], y])

    def trained(name):
        options = MODELS[name][0]
        drops = [f"--drop={y}" for y in ("<b>", "grade", "price") if f"--target={y}" not in options]
        if not (out := folder / name).exists():
            assert main(["train", str(folder / "table.csv"), f"--out={out}", *options, *drops]) == 0
        return out

    return trained


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_the_page_in_a_browser(name, trained, browser, run, tmp_path):
    file, requests, messages = tmp_path / "report.html", [], []
    run("inspect", trained(name), "--html", file)
    model = hedgerow.load(trained(name)).model
    page = browser.new_page(offline=True)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(file.as_uri())
    assert (requests, messages) == ([file.as_uri()], [])

    expect(page.locator("img, script, i")).to_have_count(0)
    expect(page.locator(".features th[scope]").first).to_have_text(TAG)
    expect(page.locator(".features")).to_contain_text("{{ 7 * 7 }}")
    expect(page.locator(".node b").first).to_have_text(drawings(model)[0].root.text)

    expect(page.locator(".chart h3")).to_have_text(MODELS[name][1])
    for line in page.locator("svg .main .line").all():
        assert line.bounding_box()["width"] > 100
        expect(line).not_to_have_css("stroke", "none")
    cells = page.locator(".confusion td[style]").all_inner_texts()
    counts = [int(text.split("\n")[0] or 0) for text in cells]
    assert counts == np.ravel(model.record["validation"].get("confusion", [])).tolist()

    for width in 1280, 800, 380:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_is_the_same_each_time_and_keeps_names_as_text(trained):
    predictor = hedgerow.load(trained("adaboost"))
    page = render(predictor)
    assert page == render(predictor)
    assert "&lt;img src=x&gt;" in page
    assert not re.search(r"<(img|script|i)\b|url\(|@import", page)
    assert page.count("</style>") == 1


def test_the_bound_holds_for_the_training_error(trained):
    predictor = hedgerow.load(trained("adaboost"))
    with (trained("adaboost").parent / "table.csv").open() as file:
        rows = list(csv.DictReader(file))
    shares = predictor.predict(rows, breakdown=True).breakdown.contributions[:, :, 0]
    truths = np.array([[row["<b>"] == predictor.model.schema.target.classes[1]] for row in rows])
    errors = ((shares.cumsum(axis=1) > 0) != truths).mean(axis=0)
    bound = next(charts.of_learning(predictor.model)).lines[-1].y
    assert (errors <= bound).all()
    losses = np.exp(-np.where(truths, 1, -1) * shares.cumsum(axis=1))
    assert bound == pytest.approx(losses.mean(axis=0))


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_model_of_any_kind_with_no_record_has_a_page(classes):
    for kind in generate.kinds_for(classes):
        page = render(Predictor(generate.model(kind, classes, exotic=True, times=1)))
        assert "no held-out metrics" in page
        assert ('class="tree"' in page) == (kind != "linear")
        assert page.count("<progress") == 6
        assert not re.search(r"\b(None|nan)\b", page)


def test_estimators_and_converted_models_show_what_they_have():
    from sklearn.ensemble import GradientBoostingRegressor

    x = np.random.default_rng(0).normal(size=(80, 25))
    own = render(AdaBoostClassifier(n_estimators=5).fit(x, x[:, 0] > x[:, 1]).predictor_)
    assert "bound on training error" in own
    assert "5 more features" in own
    converted = convert(GradientBoostingRegressor(n_estimators=3).fit(x, x[:, 0]))
    assert "GradientBoostingRegressor" in render(converted)


def test_with_very_many_classes_mistakes_stand_for_the_matrix():
    model, confusion = generate.model(classes=40), np.eye(40, dtype=int) * 99
    confusion[3, 17] = 8
    figures = {"rows": 1, "classes": model.schema.target.classes, "confusion": confusion.tolist()}
    page = render(Predictor(replace(model, record={"validation": figures})))
    assert re.findall(r"<td>(k\d+)</td><td>(k\d+)</td><td[^>]*>(\d+)", page) == [
        ("k03", "k17", "8")
    ]
    assert 'class="confusion' not in page


def says_yes(node, row):
    """Answer a drawn question from its words alone."""
    values = [row[name] for name in re.findall(r"\b[nc]\d\b", node.text)]
    if None in values or ("or 0" in node.remark and abs(values[0]) <= ZERO):
        return node.remark.endswith("yes")
    if " is " in node.text:
        named = values[0] in re.findall(r"v\d", node.text)
        return node.text.endswith("present") or named != (" is not " in node.text)
    weights = list(map(float, re.findall(r"(\S+) \*", node.text.replace("- ", "-")))) or [1]
    return np.dot(weights, values) <= float(node.text.split("<=")[1])


@pytest.mark.parametrize("seed", range(20))
def test_following_the_drawing_gives_the_trees_answer(seed):
    model = generate.model("tree", 0, seed, depth=3, exotic=True, vocabularies=(3, 7))
    rows = generate.records(model.schema.features, 30, seed, unseen=0)
    [drawing] = drawings(model)
    for row, answer in zip(rows, Predictor(model).predict(rows).labels, strict=True):
        node = drawing.root
        while node.branches:
            node = node.branches[0 if says_yes(node, row) else 1]
        assert node.text == number(answer)


def test_deeper_levels_are_summed_up():
    model = generate.model("tree", 0, seed=2, depth=7)

    def ends(node):
        return [end for each in node.branches for end in ends(each)] or [node]

    boxes = ends(drawings(model)[0].root)
    assert len(boxes) <= 8 < sum(box.leaves for box in boxes) == len(model.root.leaves)
    mean = sum(box.fraction * float(box.text.removesuffix(" on average")) for box in boxes)
    weights = model.root.weights[model.root.kinds == 0]
    assert mean == pytest.approx(np.average(model.root.leaf_scores(0)[:, 0], 0, weights), abs=1e-5)
