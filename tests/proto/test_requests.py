"""A server's encoder must make of a request what a local one makes of the rows."""

from datetime import date, datetime
from decimal import Decimal

import msgpack
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow.errors import InputError
from hedgerow.model import Feature
from hedgerow.rows import Encoder
from hedgerow_proto.messages import v1
from hedgerow_proto.requests import PLAIN, Outgoing, read_rows

ENCODER = Encoder(
    (
        Feature("n"),
        Feature("c", "category", ("a", "3", "True", str(2**60 + 1), str(2**63 + 1))),
        Feature("t", "time"),
    )
)
ROW = {"n": 1.5, "c": "a", "t": "2024-02-29T12:00"}
COLUMNS = {"n": [1.5, None], "c": ["a", None], "t": [datetime(2024, 2, 29), None]}
FORMS = {
    "one dict": ROW,
    "dicts": [ROW, ROW | {"c": "new"}],
    "many dicts": [ROW | {"n": at} for at in range(600)],
    "dicts of other types": [{"n": Decimal("1.5"), "c": np.int64(3), "t": date(2024, 1, 1)}],
    "an extra column in some dicts": [ROW] * 600 + [ROW | {"extra": 1}],
    "a needed column in some dicts": [ROW] * 600 + [{"n": 1, "c": "a"}],
    "an extra column that is not Unicode": ROW | {"extra": "\udc80"},
    "an extra column of lists": ROW | {"extra": [1, 2]},
    "a key that is a number": ROW | {7: 1},
    "loose names": {" N": 1, "C": "a", "t": 0},
    "an absent column": {"n": 1},
    "text in a number": ROW | {"n": "4O"},
    "a time in a number": COLUMNS | {"n": COLUMNS["t"]},
    "columns": COLUMNS,
    "ragged columns": COLUMNS | {"n": [1]},
    "complex numbers": COLUMNS | {"n": np.array([1j, 2])},
    "pandas": pd.DataFrame(COLUMNS),
    "pandas categories": pd.DataFrame(COLUMNS | {"c": pd.Categorical(["a", None], list("zyxa"))}),
    "pandas by position": pd.DataFrame([[1, "a", 2]]),
    "a name twice": pd.DataFrame([[1, 2, "a", 3]], columns=["n", "n", "c", "t"]),
    "polars": pl.DataFrame(COLUMNS),
    "arrow": pa.table(COLUMNS),
    "lists": [[1, "a", "2024-01-01"]],
    "too narrow": np.zeros((2, 2)),
    "one dimension": np.zeros(3),
    "long integers": np.full((1, 3), 2**60 + 1),
    "long unsigned integers": np.full((1, 3), 2**63 + 1, np.uint64),
    "truths": np.ones((2, 3), bool),
    "masked": np.ma.masked_equal([[1, 3, 0]], 0),
    "column-major": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
    **{
        kind: np.array([[0.1, 3, 7]]).astype(kind)
        for kind in ("f2", "f4", ">f4", ">f8", "i1", "u4")
    },
    "no rows": np.zeros((0, 3)),
    "no rows, too narrow": np.zeros((0, 2)),
    "an empty list": [],
    "an empty dict": {},
    "empty columns": {"n": [], "c": [], "t": []},
    "no table": "rows",
}


def sent(rows, start=0, stop=None):
    outgoing = Outgoing(rows)
    data = outgoing.request("m", None, PLAIN, start, stop or outgoing.size)
    return read_rows(v1.PredictRequest.FromString(data), 1000)[0]


def outcome(get_rows):
    try:
        matrix, warnings = ENCODER(get_rows())
    except InputError as error:
        return str(error)
    return repr(matrix.astype(float).tolist()), [(name, at.tolist()) for name, at in warnings]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_matrix_or_error(form):
    assert outcome(lambda: sent(FORMS[form])) == outcome(lambda: FORMS[form])


CELLS = st.one_of(
    st.sampled_from([None, True, "a", "3", "", "20240131", b"a", date(2024, 1, 1), 2**60 + 1]),
    st.floats(),
    st.integers(),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.fixed_dictionaries(dict.fromkeys("nct", CELLS)), max_size=3), st.booleans())
def test_any_cells_give_the_same_matrix_or_error(records, as_columns):
    rows = {name: [row[name] for row in records] for name in "nct"} if as_columns else records
    assert outcome(lambda: sent(rows)) == outcome(lambda: rows)


def test_a_range_of_rows_carries_only_its_own_strings():
    rows = {"c": [None, *map(str, range(999))]}
    column = sent(rows, 0, 3).column(0)
    assert (column.values, column.indices.tolist()) == (["0", "1"], [-1, 0, 1])


def test_too_many_packed_rows_are_counted_and_not_read():
    request = v1.PredictRequest(packed_rows=msgpack.packb([{}] * 70_000))
    assert read_rows(request, 1000) == (None, 70_000)
