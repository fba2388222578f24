from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from hedgerow import InputError
from hedgerow.model import Feature, Schema, Target
from hedgerow.rows.encoder import encode_column
from hedgerow.values.numbers import parse_number
from hedgerow.values.readers import reader_for
from hedgerow.values.times import parse_time
from hedgerow_trainer.tables.files import source
from hedgerow_trainer.tables.options import ReadOptions
from hedgerow_trainer.tables.scoring import read_examples
from tests.trainer.tables.saved import cells, write


def table(*values, separator="\t"):
    """A table whose column x holds the values."""
    rows = (f"{value}{separator}{'ab'[at % 2]}\n" for at, value in enumerate(values))
    return f"x{separator}y\n" + "".join(rows)


def targets(*values):
    return "x\ty\n" + "".join(f"{at % 3}\t{value}\n" for at, value in enumerate(values))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("+5", 5), (".5", 0.5), ("1e-9", 1e-9), ("$67,349 ", 67349), ("-$5", -5), ("$-5", -5),
        ("(1,200.50)", -1200.5), ("12-", -12), ("\N{MINUS SIGN}3", -3), ("12.5 %", 12.5),
        ("1'234.5", 1234.5), ("12,34,567", 1234567), ("1.234,5 EUR", 1234.5), ("0,123", 0.123),
        ("1.234.567", 1234567), ("1700000000.000001", 1700000000.000001), ("n/a", None),
    ],
)  # fmt: skip
def test_numbers(cell, value, read):
    assert read(table(cell, 7))["x"] == [value, 7]


@pytest.mark.parametrize("cell", ["4O", "1,23,4", "(5", "-5-", "1.2.3", "10²", "inf", "#DIV/0!"])
def test_a_stray_cell_is_named_with_its_line_and_the_options(cell, read):
    content = table(1, 2, cell, 4, 5)
    with pytest.raises(InputError, match=r'line 4: column "x" holds .*--missing.*--category x'):
        read(content)
    assert read(content, missing=(cell,))["x"] == [1, 2, None, 4, 5]
    assert read(content, roles={"columns": {"x": "category"}})["x"][2] == cell


def test_a_word_among_many_different_numbers_is_stray_however_common(read):
    with pytest.raises(InputError, match='"unknown", the first of 70 stray cells'):
        read(table(*range(30), *["unknown"] * 70))


def test_a_column_of_words_cannot_be_made_numbers(read):
    with pytest.raises(InputError, match='holds "red", but it must hold numbers'):
        read(table("red", "blue"), roles={"columns": {"x": "number"}})


def test_the_first_bad_line_of_any_column_is_the_one_named(read):
    with pytest.raises(InputError, match='line 3: column "b"'):
        read("a,b,y\n1,1,n\n2,oops,n\n3,3,y\noops,4,y\n5,5,y\n")


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_no_format_loses_a_digit(numbers):
    english = [f"${number:,}" for number in numbers]
    german = [cell.translate(str.maketrans(",.", ".,")) for cell in english]
    assert [parse_number(cell, "point") for cell in english] == numbers
    assert [parse_number(cell, "comma") for cell in german] == numbers


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1)))
def test_every_format_of_a_time_gives_the_same_seconds(moment):
    def parse(pattern, order="dmy"):
        return parse_time(moment.strftime(pattern), order)

    iso = parse("%Y-%m-%dT%H:%M:%S.%f")
    assert iso == pytest.approx((moment - datetime(1970, 1, 1)).total_seconds(), abs=1e-6)
    assert parse("%d.%m.%Y %H:%M:%S,%f") == iso
    assert parse("%m/%d/%Y %I:%M:%S.%f %p", "mdy") == iso
    assert parse("%a, %d %b %Y %H:%M:%S.%f GMT") == iso


@pytest.mark.parametrize(
    "values",
    [
        ["007", "7", "07", "7"],
        ["0", "1", "2", "3+"] * 5,
        ["1.2.10", "1.2.11"] * 2,
        ["May", "June"] * 2,
        ["NA", "EU", "none", "NA"],
        ["9007199254740993", "9007199254740992"] * 2,
    ],
)
def test_text_stays_text(values, read):
    assert read(table(*values))["x"] == values


def test_in_text_only_nothing_and_a_question_mark_are_missing(read):
    assert read(table("NA", "?", " ", "null", "NA"))["x"] == ["NA", None, None, "null", "NA"]


def test_true_is_true_in_any_case(read):
    assert read(table("true", "FALSE", "TRUE", "False"))["x"] == ["true", "FALSE"] * 2


def test_a_missing_value_given_in_training_is_remembered(train, score):
    features = train(table(1, -999, 3), missing=("-999",)).schema.features
    assert score("x\n-999.0\n4\n", features) == {"x": [None, 4]}


class TestAmbiguity:
    def test_dates_that_could_be_either_way(self, read):
        content = table("01/01/2024", "03/04/2024")
        message = 'line 3: column "x" holds "03/04/2024".*--dates dmy or --dates mdy'
        with pytest.raises(InputError, match=message):
            read(content)
        assert read(content, dates="mdy")["x"][1] == datetime(2024, 3, 4)

    def test_numbers_that_could_be_either_way(self, read):
        content = table("1,234", "5")
        with pytest.raises(InputError, match="--decimal point or --decimal comma"):
            read(content)
        assert read(content, decimal="comma")["x"] == [1.234, 5]
        assert read(content, decimal="point")["x"] == [1234, 5]

    def test_the_separator_tells_what_is_usual(self, read):
        assert read(table("1.234", separator=","))["x"] == [1.234]
        assert read(table('"1,234"', separator=","))["x"] == [1234]
        with pytest.raises(InputError, match="--decimal"):
            read(table("1.234", separator=";"))

    def test_another_column_settles_it(self, read):
        assert read("x;z;y\n1.234;2,5;a\n")["x"] == [1234]
        assert read("x,z,y\n03/04/2024,04/30/2024,a\n")["x"] == [datetime(2024, 3, 4)]

    def test_a_cell_in_a_later_batch_settles_it(self, train, score, monkeypatch):
        features = train(table("31/01/2024")).schema.features
        monkeypatch.setattr(source, "_BLOCK", 40)
        found = score(table(*["03/04/2024"] * 20, "04/30/2024"), features)
        assert found["x"][0] == datetime(2024, 3, 4)

    def test_columns_in_doubt_share_one_pass_through_the_file(self, read, monkeypatch):
        passes, blocks = [], source.Source.blocks
        monkeypatch.setattr(source.Source, "blocks", lambda *a: passes.append(1) or blocks(*a))
        rows = [[*"abcdefghijklmnopqrstuvwxyz"], ["1.234"] * 26]
        assert read("".join("\t".join(row) + "\n" for row in rows))["z"] == [1.234]
        assert len(passes) <= 3

    def test_a_column_of_both_orders_is_refused(self, read):
        with pytest.raises(InputError, match="stray cells"):
            read(table(*["31/01/2024"] * 9, *["01/31/2024"] * 8))

    @pytest.mark.parametrize(
        ("trained", "alone", "value"),
        [
            ("31/01/2024", "03/04/2024", datetime(2024, 4, 3)),
            ("1/31/24", "3/4/24", datetime(2024, 3, 4)),
            ("2,5", "1,234", 1.234),
            ("1.000,5", "1.234", 1234),
            ("1,000.5", "1,234", 1234),
        ],
    )
    def test_one_row_alone_is_read_as_the_training_file_was(
        self, trained, alone, value, train, score
    ):
        features = train(table(trained)).schema.features
        assert score(table(alone), features) == {"x": [value]}

    def test_a_plain_file_is_plain_whatever_the_training_file_was(self, train, score):
        features = train(table("2,5")).schema.features
        assert score(table("1.234", separator=","), features) == {"x": [1.234]}

    def test_two_digit_years(self, read, train, score):
        content = table("16-Mar-39", "1-Jan-05")
        assert [each.year for each in read(content)["x"]] == [1939, 2005]
        features = train(content, century=2000).schema.features
        assert score(content, features)["x"][0].year == 2039


class TestTargets:
    @pytest.mark.parametrize(
        "classes", [["01", "1"], ["+1", "-1"], ["None", "Mild"], ["$5", "$10"]]
    )
    def test_classes_keep_their_text(self, classes, read):
        assert read(targets(*classes))["y"] == classes

    def test_fractions_are_classes_only_when_asked(self, read):
        assert read(targets("1.1", "1.10"))["y"] == [1.1, 1.1]
        assert read(targets("1.1", "1.10"), roles={"task": "classification"})["y"] == [
            "1.1",
            "1.10",
        ]

    def test_whole_numbers_are_numbers(self, read):
        assert read(targets("1.0", "0", "NA"))["y"] == [1, 0, None]

    def test_na_may_be_a_class_or_not(self, read):
        content = targets("EU", "NA", "")
        with pytest.raises(InputError, match=r'line 3: .* "NA".*--missing NA.*--category y'):
            read(content)
        assert read(content, missing=("NA",))["y"] == ["EU", None, None]
        assert read(content, roles={"columns": {"y": "category"}})["y"] == ["EU", "NA", None]

    def test_na_in_a_later_file(self, tmp_path):
        path = write(tmp_path / "t.csv", targets("EU", "NA"))

        def labels(classes, **options):
            schema = Schema((Feature("x"),), Target("y", classes))
            return cells(read_examples(path, schema, ReadOptions(**options)).target)

        assert labels(("EU", "NA")) == ["EU", "NA"]
        assert labels(("EU", "US"), missing=("NA",)) == ["EU", None]
        with pytest.raises(InputError, match="--missing NA"):
            labels(("EU", "US"))


class TestBySchema:
    def test_the_schema_decides_the_kind(self, score):
        features = [Feature("a", "category", ("007", "3", " padded ")), Feature("b", "time")]
        found = score("b,a\n,007\n,3.0\n,padded\n,7\n", features)
        assert found == {"a": ["007", "3", " padded ", "007"], "b": [None] * 4}

    def test_a_number_is_no_date(self, score):
        with pytest.raises(InputError, match=r'line 2: .* "45000", but the model takes a date'):
            score("x\n45000\n", [Feature("x", "time")])

    def test_an_absent_column_is_named(self, score):
        with pytest.raises(InputError, match='column "b" is absent'):
            score("a,c\n1,2\n", [Feature("a"), Feature("b")])

    def test_with_no_header_columns_go_by_position(self, train, score):
        features = train(
            "1,a,5,9\n2,b,6,9\n3,a,7,9\n", "2", roles={"columns": {"4": "drop"}}
        ).schema
        right = {"column_1": [1], "column_3": [5]}
        assert score("1,a,5,9\n", features) == score("1,5,9\n", features) == right
        assert score("1,5\n", features) == right
        with pytest.raises(InputError, match="--header yes"):
            score("1,5,9,9,9\n", features)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("number", ["-$1,234.50", "12 EUR", "1 234", "7%", "\N{EURO SIGN} 3.25", "NA"]),
        ("time", ["31/01/2024 9:05 PM", "1/2/24 23:59:59.25", "01.02.2024 10:00+02:00", "NA"]),
    ],
)
def test_arrows_short_cuts_give_what_the_reader_does(kind, values, train):
    found = train(table(*values))
    feature, column = found.schema.features[0], found.examples.features["x"]
    assert feature.kind == kind
    assert_array_equal(encode_column(column, feature), list(map(reader_for(feature), values)))
