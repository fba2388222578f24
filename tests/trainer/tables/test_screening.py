import random

import pytest

from hedgerow.model import Feature, Schema, Target


def table(name, cell):
    """Forty rows, in which a column is a function of the row's number and its class."""
    noise = random.Random(0)
    labels = [noise.choice("ab") for _ in range(40)]
    rows = (f"{cell(n, y)},{noise.randrange(5)},{y}\n" for n, y in enumerate(labels))
    return f"{name},x,y\n" + "".join(rows)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("name", "c{}".format),
        ("", "{}".format),
        ("RowNumber", "{}".format),
        ("userId", "{}".format),
        ("EmployeeNumber", lambda n, _: 3 * n),
        ("remarks", lambda n, _: f"the caller said thing {min(n, 35)}"),
    ],
)
def test_an_identifier_is_left_out_unless_kept(name, cell, train):
    found = train(table(name, cell))
    assert found.schema.names == ("x",)
    assert f"pass --keep {name or 'column_1'}." in found.notes[0]
    assert len(train(table(name, cell), roles={"columns": {"1": "keep"}}).schema.names) == 2


@pytest.mark.parametrize(("name", "cell"), [("paid", "{}".format), ("id", lambda n, _: n % 7)])
def test_other_whole_numbers_are_features(name, cell, train):
    found = train(table(name, cell))
    assert (found.schema.names, found.notes) == ((name, "x"), [])


def test_the_last_feature_stays(train):
    assert train("id,name,y\n1,p,a\n2,q,b\n").schema.names == ("name",)


def test_a_feature_of_the_last_version_keeps_its_place_and_kind(train):
    earlier = Schema((Feature("id", "category"), Feature("x")), Target("y"))
    features = train(table("id", "{}".format), roles={"earlier": earlier}).schema.features
    assert [(each.name, each.kind) for each in features] == [("id", "category"), ("x", "number")]


@pytest.mark.parametrize("cell", [lambda n, y: y * (1 + n % 2), lambda n, y: (y == "a") * (n + 1)])
def test_a_feature_that_gives_the_target_away_is_pointed_out(cell, train):
    found = train(table("paid", cell))
    assert "paid" in found.schema.names
    assert found.notes == [
        '"paid" gives the target away. If it will not be known at prediction, pass --drop paid.'
    ]


def test_a_quantity_in_other_units_gives_itself_away(train):
    rows = "".join(f"{n * n * 100},{n % 3},{n * n}.5\n" for n in range(40))
    [note] = train("cents,x,y\n" + rows).notes
    assert note.startswith('"cents" gives the target away')


def test_values_that_differ_only_in_case_are_pointed_out(train):
    [note] = train("x,y\n1,Yes\n2,yes\n3,no\n").notes
    assert note == '"y" holds "Yes" and "yes", which count as different values.'


def test_text_that_seldom_repeats_is_pointed_out(train):
    [note] = train(table("ticket", lambda n, _: f"t{min(n, 33)}")).notes
    assert (
        note == '"ticket" has 34 values, most of them rare. If it names rows, pass --drop ticket.'
    )


def test_words_that_pandas_cannot_tell_apart_are_one_value(train):
    [note] = train("x,y\nNone,a\nNA,b\nstone,a\nstone,b\n").notes
    assert note == '"x" holds "NA" and "None", which count as one value.'
