"""Every kind of table gives the same encoded matrix, or a message that names the cause."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from hedgerow import InputError
from hedgerow.engine.predictor import Predictor
from hedgerow.model import Feature
from hedgerow.rows import Encoder
from tests import generate

FEATURES = generate.schema().features


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


FORMS = {
    "columns": dict,
    "records": records,
    "lists": lambda columns: [list(row.values()) for row in records(columns)],
    "objects": lambda columns: np.array(list(columns.values()), object).T,
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas categories": lambda columns: pd.DataFrame(columns).astype({"c0": "category"}),
    "pandas nullable": lambda columns: pd.DataFrame(columns).astype(
        {"n0": "Float64", "c0": "string"}
    ),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars categories": lambda columns: pl.DataFrame(columns).cast({"c0": pl.Categorical}),
    "arrow": pa.table,
    "arrow in chunks": lambda columns: pa.Table.from_batches(pa.table(columns).to_batches(7)),
    "reordered": lambda columns: dict(reversed(columns.items())),
    "an extra column": lambda columns: columns | {"notes": [object()] * len(columns["n0"])},
    "case and padding": lambda columns: {f" {k.upper()}": v for k, v in columns.items()},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("count", [1, 3, 200])
def test_every_form_of_table_reads_alike(form, count):
    x = generate.matrix(FEATURES, count, seed=count, missing=0.3, unseen=0.2)
    matrix, warnings = Encoder(FEATURES)(FORMS[form](generate.columns(FEATURES, x)))
    assert_array_equal(matrix, x)
    unseen = {f"c{at}": np.flatnonzero(x[:, 3 + at] == -1).tolist() for at in range(2)}
    assert {name: rows.tolist() for name, rows in warnings} == {
        name: rows for name, rows in unseen.items() if rows
    }


def test_one_row_alone_is_read_as_it_is_inside_its_table():
    rows, encode = generate.records(FEATURES, 100), Encoder(FEATURES)
    assert_array_equal(np.vstack([encode(row).matrix for row in rows]), encode(rows).matrix)


@pytest.mark.parametrize("rows", [[], np.empty((0, 5)), {f.name: [] for f in FEATURES}], ids=type)
def test_zero_rows_get_zero_answers(rows):
    prediction = Predictor(generate.model("stack", 4)).predict(rows, breakdown=True)
    assert (prediction.labels.shape, prediction.probabilities.shape) == ((0,), (0, 4))


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(
    ("feature", "cell", "expected"),
    [
        (Feature("x"), "2.5", 2.5),
        (Feature("x"), True, 1),
        (Feature("x"), "", np.nan),
        (Feature("x"), pd.NA, np.nan),
        (Feature("x", "category", ("03", "3")), 3.0, 1),
        (Feature("x", "category", ("03", "3")), "03", 0),
        (Feature("x", "category", ("NA", "false", "true")), "NA", 0),
        (Feature("x", "category", ("false", "true")), True, 1),
        (Feature("x", "category", (str(2**60), str(2**60 + 1))), 2**60 + 1, 1),
        (Feature("x", "time"), "1970-01-02", 86_400),
        (Feature("x", "time"), "1970-01-01T01:00:01+01:00", 1),
        (Feature("x", "time"), date(1970, 1, 2), 86_400),
        (Feature("x", "time"), datetime(1970, 1, 1, 2, tzinfo=timezone(timedelta(hours=1))), 3600),
        (Feature("x", "time"), pd.Timestamp(1.5e9, tz=UTC), 1.5),
        (Feature("x", "time"), np.datetime64("NaT", "s"), np.nan),
        (Feature("x", "time"), 1_700_000_001, 1_700_000_001),
    ],
)
def test_what_a_cell_means(feature, cell, expected, count):
    rows = [{"x": cell}] * count
    for table in rows, pd.DataFrame(rows):
        assert_array_equal(Encoder([feature])(table).matrix, np.full((count, 1), expected))


ROW = {"n0": 1, "n1": 2, "n2": 3, "c0": "v0", "c1": "v1"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"n0": [1]}, 'column "n1" is absent; the rows have "n0"'),
        ([ROW, {"n0": 1}], 'column "n1" is absent from row 1'),
        ([ROW, ROW | {"n1": "4O"}], 'column "n1" takes numbers, but holds "4O" in row 1'),
        ([ROW | {"n1": date(2020, 1, 1)}], 'column "n1" takes numbers, but holds times'),
        (np.zeros((2, 4)), "the rows have 4 columns, but the model takes 5"),
        (np.zeros(5), r"their shape is \(5,\)"),
        ({"n0": [1, 2], "n1": [1]}, 'column "n1" has 1 values, but "n0" has 2'),
        ({"N0": [1], " n0": [1]}, '2 columns could be "n0"'),
        ("table.csv", "not str"),
    ],
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(InputError, match=message):
        Encoder(FEATURES)(rows)


def test_polars_text_is_read_without_arrow(monkeypatch):
    monkeypatch.setattr("hedgerow.rows.columns._HAS_ARROW", False)
    x = generate.matrix(FEATURES, 200, missing=0.3)
    assert_array_equal(Encoder(FEATURES)(pl.DataFrame(generate.columns(FEATURES, x))).matrix, x)
