import csv
import io
import re
import socket
import time
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from rich.console import Console

import hedgerow
from hedgerow import storage
from hedgerow.model import Decision, Link
from hedgerow_cli.ledger import Entry, Ledger
from tests import generate
from tests.serving import serving

FIGURE = re.compile(r"  ([-+][\d,.]+|0)(?:$| +[█#]*[│|])")
EVERY_KIND = [(kind, classes) for classes in (0, 2, 4) for kind in generate.kinds_for(classes)]


def sums(text):
    """The terms and the total of each sum, as they were printed."""
    terms, found = [], []
    for line in text.splitlines():
        if figure := FIGURE.search(line):
            amount = Decimal(figure[1].replace(",", ""))
            if line.split()[0] == "score":
                found.append((terms, amount))
                terms = []
            else:
                terms.append(amount)
    return found


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def saved(folder, model, rows=3):
    """The model's file, a table for it, and that table's rows."""
    records = generate.records(model.schema.features, rows, seed=1)
    file = storage.save(model, folder / "model.msgpack")
    return file, write(folder / "rows.csv", records), records


@pytest.fixture
def stump(run, tmp_path):
    """Train one stump that tells the first 20 of 40 rows by these values of one column."""

    def stump(name, values, classes=("stay", "leave")):
        rows = [{name: values[at // 20], "y": classes[at // 20]} for at in range(40)]
        table = write(tmp_path / "table.csv", rows)
        run("train", table, "--target=y", "--method=adaboost", "--out", tmp_path / "stump")
        return tmp_path / "stump", table

    return stump


@pytest.mark.parametrize(("kind", "classes"), EVERY_KIND)
def test_each_sum_adds_up_as_printed_and_is_the_score(kind, classes, run, tmp_path):
    file, table, rows = saved(tmp_path, generate.model(kind, classes, members=9))
    answer = hedgerow.load(file).predict(rows)
    for at in range(len(rows)):
        shown = run("explain", file, table, "--row", at + 1).out
        found = sums(shown)
        assert all(sum(terms) == total for terms, total in found), shown
        assert len(found) == shown.count("By feature: +") + 1 + shown.count("Inside ")
        for _, total in found[: 1 + shown.count("By feature: +")]:
            unit = 10.0 ** total.as_tuple().exponent
            assert float(total) == pytest.approx(answer.scores[at].max(), abs=unit / 2)
        if classes:
            assert f"y: {answer.labels[at]}, with probability " in shown


@pytest.mark.parametrize("seed", range(30))
def test_rounding_keeps_a_sum_true_and_each_term_within_a_unit(seed):
    rng = np.random.default_rng(seed)
    amounts = rng.normal(size=rng.integers(1, 12)) * 10.0 ** rng.integers(-9, 10)
    entries = [Entry("term", amount) for amount in amounts]
    console = Console(file=io.StringIO(), width=100)
    console.print(Ledger(entries, [], Entry("score", amounts.sum()), ""))
    [(terms, total)] = sums(console.file.getvalue())
    assert sum(terms) == total
    unit = 10.0 ** min(term.as_tuple().exponent for term in terms)
    assert list(map(float, terms)) == pytest.approx(amounts, abs=unit)
    assert unit < np.abs(amounts).max() / 100


def test_features_lead_with_their_values_and_learners_follow_with_their_rules(
    run, forest, penguins
):
    shown = run("explain", forest, penguins, "--row=1").out
    row = next(csv.DictReader(penguins.read_text().splitlines()))
    del row["species"]
    reasons = hedgerow.load(forest).predict([row], attributions=True).attributions
    first = reasons.features[np.abs(reasons.values[0, :, 0]).argmax()]
    by_feature, by_learner = shown.split("By feature: + is for Adelie")[1].split("By learner")
    assert by_feature.splitlines()[1].split()[:2] == [first, row[first]]
    assert re.search(r"island +Torgersen", by_feature)
    assert len(re.findall(r"tree \d +says Adelie", by_learner)) == 5
    assert "2 other learners" in by_learner


def test_top_sets_how_many_are_named(run, forest, penguins):
    shown = run("explain", forest, penguins, "--row=1", "--top=2").out
    assert "5 other features" in shown
    assert "5 other learners" in shown


def test_a_bar_points_the_way_of_its_sign(run, stump):
    model, table = stump("contract", ("yearly", "monthly"))
    stays, leaves = (run("explain", model, table, "--row", row).out for row in (1, 40))
    assert "+ is for stay, - is for leave" in stays
    assert re.search(r"says stay +\+[\d.]+ +│█{8} +contract is yearly\n", stays)
    assert re.search(r"says leave +-[\d.]+ +█{8}│ +contract is monthly\n", leaves)


def test_dates_missing_values_and_new_categories_are_named(run, stump, tmp_path):
    model, table = stump("day", ("2024-01-01", "2024-01-03"))
    assert re.search(
        r"day +2024-01-03 .*day > 2024-01-02", run("explain", model, table, "--row=40").out, re.S
    )
    file, table, rows = saved(tmp_path, generate.model())
    write(table, [rows[0] | {"n0": None, "c0": "novel"}])
    shown = run("explain", file, table, "--row=1").out
    assert re.search(r"n0 +\(missing\)", shown)
    assert re.search(r"c0 +novel", shown)
    assert "c0 was never seen in training" in shown


def test_nested_ensembles_indent(run, tmp_path):
    file, table, _ = saved(tmp_path, generate.model("vote"))
    shown = run("explain", file, table, "--row=1").out
    assert re.search(r"^  forest +says", shown, re.M)
    assert re.search(r"^  Inside forest: it answers k0\d.*\n    tree \d", shown, re.M)


def test_a_cascade_says_why_it_has_no_features_and_which_stages_it_did_not_ask(run, tmp_path):
    model = generate.model("cascade")
    model = replace(model, root=replace(model.root, thresholds=np.full(3, 0.5)))
    shown = run("explain", *saved(tmp_path, model)[:2], "--row=1").out
    assert "By feature: a cascade has no exact attributions by feature\n" in shown
    assert shown.count("not asked") == 3
    assert "Inside" not in shown


@pytest.mark.parametrize(
    ("classes", "change", "said"),
    [
        (2, lambda m: replace(m, decision=Decision(0, 0.0)), "threshold decides"),
        (0, lambda m: replace(m, root=replace(m.root, link=Link("exp"))), "is exp(score)"),
    ],
)
def test_an_answer_that_the_score_alone_would_not_suggest(classes, change, said, run, tmp_path):
    model = generate.model("boosted", classes)
    model = replace(model, root=replace(model.root, bias=np.array([20.0])))
    assert said not in run("explain", *saved(tmp_path, model)[:2], "--row=1").out
    assert said in run("explain", *saved(tmp_path, change(model))[:2], "--row=1").out


def test_users_text_is_neither_markup_nor_control_codes(run, stump):
    model, table = stump("[red]a[/b]", (":smile:\x1b[2J", "b"), ("[bold]x\u202e", "y\x07"))
    shown = run("explain", model, table, "--row=1").out
    assert r"[red]a[/b] is :smile:\x1b[2J" in shown
    assert r"y: [bold]x\u202e" in shown
    assert all(line.isprintable() for line in shown.split("\n"))


def test_long_names_leave_room_for_figures_on_a_narrow_terminal(run, stump, monkeypatch):
    model, table = stump("表" * 60, ("long " * 30 + "a", "b"))
    monkeypatch.setenv("COLUMNS", "60")
    found = sums(run("explain", model, table, "--row=1").out)
    assert [len(terms) for terms, _ in found] == [2, 1]


@pytest.mark.parametrize("width", [30, 40, 50])
def test_no_line_of_a_sum_wraps_on_a_narrow_terminal(width):
    entries = [Entry("InternetService", 0.3, "Fiber optic"), Entry("tenure", -0.1, "8")]
    console = Console(file=io.StringIO(), width=width)
    console.print(Ledger(entries, [], Entry("score", 0.2), "  "))
    assert len(console.file.getvalue().splitlines()) == 4


@pytest.mark.parametrize(
    ("encoding", "name"), [("ascii", rb"\xe9\u8868"), ("cp1252", b"\xe9\\u8868")]
)
def test_letters_that_the_output_lacks_are_escaped(encoding, name, run, stump):
    model, table = stump("é表", ("a", "b"))
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as output:
        run("explain", model, table, "--row=1")
    assert name + b" is a" in output.buffer.getvalue()


def test_bars_are_ascii_where_the_output_is_not_unicode():
    console = Console(file=io.TextIOWrapper(io.BytesIO(), "ascii"), width=50)
    console.print(Ledger([Entry("long " * 20, -1)], [], Entry("score", -1), ""))
    assert b"########|" in console.file.buffer.getvalue()


@pytest.mark.parametrize(("row", "code", "said"), [(345, 1, "no row 345"), (0, 2, "--row")])
def test_a_row_that_is_not_there(row, code, said, run, forest, penguins):
    outcome = run("explain", forest, penguins, f"--row={row}", code=code)
    assert said in outcome.err
    assert not outcome.out


def test_a_server_that_is_still_starting_is_waited_for(run, forest, penguins, monkeypatch):
    waited = []
    with ExitStack() as stack, socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]

        def sleep(seconds):
            waited.append(seconds)
            if sum(waited) > 6 and reserved.fileno() >= 0:
                reserved.close()
                stack.enter_context(serving(forest, port=port))
            elif reserved.fileno() < 0:
                time.sleep(seconds)

        monkeypatch.setattr("hedgerow_client.blocking.sleep", sleep)
        shown = run("explain", "penguins", penguins, "--row=1", f"--server=127.0.0.1:{port}").out
    assert "species: Adelie" in shown


def test_a_server_gives_the_same_explanation(run, tmp_path):
    for kind, classes in EVERY_KIND:
        model = generate.model(kind, classes)
        storage.save(model, tmp_path / "models" / f"{kind}{classes}")
    table = write(tmp_path / "rows.csv", generate.records(model.schema.features, 2))
    with serving(tmp_path / "models", workers=1) as server:
        for folder in (tmp_path / "models").iterdir():
            served = run("explain", folder.name, table, "--row=2", "--server", server.address)
            assert served.out == run("explain", folder, table, "--row=2").out
