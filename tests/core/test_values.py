"""The rules that a feature holds for reading its values."""

from collections import namedtuple
from dataclasses import replace
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from hedgerow import InputError
from hedgerow.model import UNSEEN, Feature, Format
from hedgerow.rows import Encoder
from hedgerow.values.categories import with_vocabulary

NUMBER, TIME = Feature("x"), Feature("x", "time")
COMMAS = Feature("x", format=Format("comma"))
DAY = 86_400


def category(*words, **rules):
    return Feature("x", "category", words, **rules)


def forms(cell):
    yield from ([{"x": cell}] * count for count in (1, 200))
    yield from (pd.DataFrame({"x": [cell] * count}) for count in (1, 200))
    if isinstance(cell, float | int | np.floating):
        yield np.array([[cell]])


@pytest.mark.parametrize(
    ("feature", "cell", "expected"),
    [
        (replace(NUMBER, missing=("-999",)), -999, np.nan),
        (replace(NUMBER, missing=("-999",)), -998, -998),
        (replace(NUMBER, missing=("-999.9",)), np.float32(-999.9), np.nan),
        (replace(NUMBER, missing=("99999999",)), 1e8, 1e8),
        (replace(NUMBER, missing=("inf",)), np.inf, np.nan),
        (replace(NUMBER, missing=("unknown",)), " unknown", np.nan),
        (NUMBER, "2,5", 2.5),
        (NUMBER, "7.250", 7.25),
        (NUMBER, "-1 days +23:00:00", -3600),
        (NUMBER, timedelta(minutes=90), 5400),
        (NUMBER, np.timedelta64(3, "ms"), 0.003),
        (COMMAS, "7,250", 7.25),
        (COMMAS, "7.25", 7.25),
        (COMMAS, 7.251, 7.251),
        (replace(NUMBER, format=Format("point")), "7,250", 7250),
        (replace(TIME, format=Format(dates="mdy")), "02/01/1970", 31 * DAY),
        (replace(TIME, missing=("-999",)), -999, np.nan),
        (TIME, "31/01/1970", 30 * DAY),
        (TIME, 253402214400, 253402214400),
        (category("02134", "10001"), 2134, 0),
        (category("02134", "002134"), 2134, UNSEEN),
        (category("2134"), "02134", 0),
        (category("a", " a"), " a", 1),
        (category("a b"), "a\N{NO-BREAK SPACE}b", 0),
        (category("a"), "?", np.nan),
        (category("a"), "NA", np.nan),
        (category("a"), "A", UNSEEN),
        (category("NA", "a"), None, np.nan),
        (category("NA", "a", fill="NA"), None, 0),
        (category("NA", "a", fill="NA"), "?", np.nan),
        (category("1:30:00"), timedelta(minutes=90), 0),
        (category("09:30"), time(9, 30), 0),
        (category("2024-01-31 00:00:00"), "2024-01-31", 0),
        (TIME, datetime.max, 253402300800),
        (category("0", "1"), True, 1),
        (category("a", exact=True), " a", UNSEEN),
    ],
)
def test_what_a_value_means(feature, cell, expected):
    for rows in forms(cell):
        assert_array_equal(Encoder([feature])(rows).matrix, np.full((len(rows), 1), expected))


@pytest.mark.parametrize(
    ("feature", "cell", "message"),
    [
        (COMMAS, "7.250", r"send 7\.25 or 7250 as a number"),
        (NUMBER, "1,234", r"send 1234 or 1\.234 as a number"),
        (TIME, "03/04/2024", "send 2024-03-04 or 2024-04-03"),
        (TIME, 1_700_000_000_000, "looks like milliseconds"),
        (TIME, 100_000_000_000.0, "looks like milliseconds"),
        (TIME, 1_700_000_000 * 10**9, "looks like nanoseconds"),
        (TIME, 45322, "a spreadsheet's day"),
        (TIME, 20240131, "send 2024-01-31 or 1970-08-23"),
    ],
)
def test_what_has_two_meanings_is_refused(feature, cell, message):
    for rows in forms(cell):
        with pytest.raises(InputError, match=message):
            Encoder([feature])(rows)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("count", [1, 100])
def test_a_duration_is_seconds_in_any_unit_and_library(unit, count):
    frame = pd.DataFrame({"x": np.array([90, "NaT"] * count, "m8[s]").astype(f"m8[{unit}]")})
    for rows in frame, pl.from_pandas(frame), pa.table(frame):
        assert_array_equal(Encoder([NUMBER])(rows).matrix[:, 0], [90, np.nan] * count)


@pytest.mark.parametrize(
    ("texts", "markers", "vocabulary", "fill"),
    [
        (["a", "NA"], (), ("a", "NA"), "NA"),
        (["a", "NA", ""], (), ("a", "NA"), None),
        (["None", "a", "NA", "?"], (), ("a", "NA"), "NA"),
        (["None", "a", "NA"], ("NA",), ("None", "a"), None),
        ([" a", "a", "-999.0", "TRUE", "true"], ("-999",), ("a", "TRUE"), None),
    ],
)
def test_the_vocabulary_that_training_finds(texts, markers, vocabulary, fill):
    found = with_vocabulary(Feature("x", missing=markers), texts)
    assert (found.vocabulary, found.fill) == (vocabulary, fill)
    assert not Encoder([found])({"x": texts}).warnings


def test_a_row_that_carries_names_is_matched_by_them():
    encode, series = Encoder([Feature("a"), Feature("b")]), pd.Series({"b": 2, "a": 1})
    record = np.array([(2, 1)], [("b", int), ("a", int)])[0]
    for rows in [series], series, [namedtuple("Row", "b a")(2, 1)], [record], [pd.Series([1, 2])]:
        assert encode(rows).matrix.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="every row must have them"):
        encode([[1, 2], series])


def test_a_name_matches_whatever_parts_its_words_if_only_one_fits():
    encode = Encoder([Feature("signup_date")])
    for name in "Signup Date", "signupDate", "SIGNUP-DATE":
        assert encode({name: [1], "signup": [2]}).matrix.tolist() == [[1]]
    assert encode({"Signup Date": [1], "Signup_Date": [2]}).matrix.tolist() == [[2]]
    with pytest.raises(InputError, match="2 columns could be"):
        encode({"Signup Date": [1], "signup-date": [2]})
    with pytest.raises(InputError, match="is absent"):
        Encoder([Feature("pm2.5")])({"pm25": [1]})


def test_a_model_with_no_rules_reads_the_callers_own_array():
    rows = np.zeros((3, 1))
    assert Encoder([NUMBER])(rows).matrix is rows
