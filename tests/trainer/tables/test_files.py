import csv
import gzip
import io
import re
import subprocess
import sys
import zipfile

import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hedgerow import InputError
from hedgerow.model import Feature, Schema, Target
from hedgerow_trainer.tables.files import source
from hedgerow_trainer.tables.scoring import read_batches, read_row
from hedgerow_trainer.tables.training import Roles, read_training
from tests.trainer.tables.saved import NAMES, SAVED, cells, expected, text, workbook, write, zipped


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(source, "_BLOCK", 40)


def test_the_clean_table(read):
    assert read(text(), "churn") == expected()


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_clean_table(way, read, train, score):
    assert read(SAVED[way](), "churn") == expected()
    features = train(text(), "churn").schema.features
    assert score(SAVED[way](), features) | {"churn": expected()["churn"]} == expected()


@pytest.mark.parametrize("way", ["empty rows", "day first", "decimal commas", "padding", "title"])
def test_the_size_of_a_block_changes_nothing(way, read, small_blocks):
    assert read(SAVED[way](), "churn") == expected()


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text('ab ,"\n;é', max_size=9).map("<{}>".format), min_size=1, max_size=12))
def test_any_quoted_text_survives_with_its_line(tmp_path, small_blocks, words):
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows([("n", "x"), *enumerate(words)])
    path = write(tmp_path / "t.csv", stream.getvalue())
    batches = list(read_batches(path, Schema((Feature("x", "category"),), Target())))
    assert [cell for rows in batches for cell in cells(rows.features["x"])] == words
    lines = [2 + at + "".join(words[:at]).count("\n") for at in range(len(words))]
    assert [line for rows in batches for line in rows.lines] == lines


def test_an_accent_far_into_the_file_still_tells_the_encoding(read):
    content = "x,y\n" + "a long enough row of plain text,no\n" * 70_000 + "café,yes\n"
    for encoding in "cp1252", "utf-8":
        assert read(content.encode(encoding))["x"][-1] == "café"


def test_another_encoding_can_be_named(read):
    assert read("x,y\n1,да\n2,нет\n".encode("cp1251"), encoding="cp1251")["y"] == ["да", "нет"]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"]())))
    assert cells(read_training("-", Roles("churn")).examples.target) == expected()["churn"]


def test_a_file_name_is_no_pattern_and_a_column_name_no_code(tmp_path):
    write(tmp_path / "a1.csv", "other,y\n1,a\n")
    name = "x'); DROP TABLE t; --"
    path = write(tmp_path / "a[0-9]*.csv", f'"{name}",y\n1,a\n2,b\n')
    assert read_training(path, Roles("y")).schema.names == (name,)


def test_a_name_that_looks_like_an_address_is_a_local_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s3:").mkdir()
    write(tmp_path / "s3:" / "t.csv", "x,y\n1,a\n")
    assert read_training("s3://t.csv", Roles("y")).schema.names == ("x",)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("1,2.5,a\n3,4.5,b\n", ["column_1", "column_2", "column_3"]),
        ("a,b,c\n1,2,x\n3,4,y\n", ["a", "b", "c"]),
        ("Title\n\nexported,2024-01-01,\na,b,c\n1,2,x\n3,4,y\n5,6,y\n", ["a", "b", "c"]),
        ("n,y,a\ny,n,b\nn,y,a\n", ["column_1", "column_2", "column_3"]),
        ("colour,size,kind\nred,big,a\nred,big,b\n", ["colour", "size", "kind"]),
        ("0,1,2\n0.5,0.7,1\n0.1,0.2,0\n", ["0", "1", "2"]),
        ("a,a,c\n1,2,x\n3,4,y\n", ["a", "a_2", "c"]),
        ("1,5;2,5;a\n3,5;4,5;b\n", ["column_1", "column_2", "column_3"]),
    ],
)
def test_finding_the_header(content, names, read):
    assert list(read(content, "3")) == names


def test_a_value_is_not_taken_for_the_name_of_the_target(read):
    with pytest.raises(InputError, match='column "yes" is absent'):
        read("x,churn\n1,no\n2,yes\n3,no\n", "yes")


def test_a_stray_cell_does_not_make_the_first_row_a_header(read):
    with pytest.raises(InputError, match='line 1: column "column_2" holds "4O"'):
        read("1,4O,5,0\n" + "2,41,7,1\n" * 5, "4")


def test_the_header_can_be_insisted_on_or_denied(read):
    assert list(read("5,9\n1,2\n", "9", header="yes")) == ["5", "9"]
    assert read("a,x\nb,z\n", "2", header="no")["column_1"] == ["a", "b"]


def test_a_header_in_the_style_of_r(read):
    assert read('"a","y"\n"1",5,0\n"2",5,1\n') == {"a": [5, 5], "y": [0, 1]}


def test_names_match_despite_case_and_padding(train, score):
    features = train(text(), " CHURN").schema.features
    assert (
        score(text(names=[f" {name.upper()} " for name in NAMES]), features)["age"]
        == expected()["age"]
    )


def test_spaces_as_separators_need_the_option(read):
    content = "x  y\n1  a\n22 b\n"
    with pytest.raises(InputError, match="--separator space"):
        read(content)
    assert read(content, separator="space") == {"x": [1, 22], "y": ["a", "b"]}


def test_of_several_sheets_the_one_that_has_the_columns_is_read(read):
    content = workbook(notes=[["hello"], ["=1+1"]], data=[["x", "Y"], [1, "a"], [2, "b"]])
    assert read(content) == {"x": [1, 2], "Y": ["a", "b"]}


def test_one_of_several_sheets_that_fit_must_be_named(read):
    content = workbook(notes=[["y"], ["a"]], data=[["x", "y"], [1.234, True], [2, False]])
    with pytest.raises(InputError, match='"notes", "data"; choose one with --sheet'):
        read(content)
    assert read(content, sheet="data") == {"x": [1.234, 2], "y": ["True", "False"]}


@pytest.mark.parametrize(
    ("content", "visits"),
    [
        ('visits,paid,y\n1.234,"2,5",a\n7,"1.000,5",b\n', 1234),
        (workbook(a=[["visits", "paid", "y"], ["1.234", "2,5", "a"], [7, "1.000,5", "b"]]), 1234),
        (workbook(a=[["visits", "paid", "y"], [1.234, "2,5", "a"], [7, "1.000,5", "b"]]), 1.234),
        ('{"visits":1.234,"paid":"2,5","y":"a"}\n{"visits":7,"paid":"1.000,5","y":"b"}', 1.234),
    ],
    ids=["csv", "text in a workbook", "numbers in a workbook", "numbers in json"],
)
def test_beside_decimal_commas_a_point_in_text_marks_thousands(content, visits, read):
    assert read(content) == {"visits": [visits, 7], "paid": [2.5, 1000.5], "y": ["a", "b"]}


def test_a_list_of_codes_is_no_sign_of_decimal_commas(score):
    features = [Feature("x", "number"), Feature("tags", "category", ("1,2",))]
    assert score('x,tags,other\n1.234,"1,2","3,4"\n', features) == {"x": [1.234], "tags": ["1,2"]}


def with_a_formula(value, *, worked_out):
    """A workbook whose cell A3 has a formula, saved with this value."""
    source = zipfile.ZipFile(io.BytesIO(workbook(data=[["x", "y"], [1, "a"], ["=A2-1", "b"]])))
    parts = {
        name: re.sub(b"<v ?/>|<v></v>", value, source.read(name)) for name in source.namelist()
    }
    if worked_out:
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(b'fullCalcOnLoad="1"', b"")
    return zipped(parts)


def test_a_formula_gives_its_saved_value(read):
    assert read(with_a_formula(b"<v>0</v>", worked_out=True))["x"] == [1, 0]


def test_parquet_keeps_its_types(read):
    table = {
        "code": pa.array([1, 2, 1]).dictionary_encode(),
        "price": pa.array(["1.10", "2.25", None]).cast(pa.decimal128(5, 2)),
        "at": pa.array([0, 10**9, None], pa.timestamp("ns", "Asia/Tokyo")),
        "flag": [True, None, True],
        "y": [1, 0, 1],
    }
    stream = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(table), stream)
    found = read(stream.getvalue())
    assert found["price"] == [1.1, 2.25, None]
    assert [str(each) for each in found["at"][:2]] == ["1970-01-01 00:00:00", "1970-01-01 00:00:01"]
    assert found["flag"] == ["True", None, "True"]


def test_json_lines_may_differ_in_their_keys_and_types(read, small_blocks):
    content = '{"a/b": 1, "y": "p"}\n\n' * 3 + '{"y": 7, "A/B": true, "a/b": NaN, "$.c": [1]}'
    assert read(content, roles={"columns": {"$.c": "keep"}}) == {
        "a/b": [1, 1, 1, None],
        "A/B": [None, None, None, "true"],
        "$.c": [None, None, None, "[1]"],
        "y": ["p", "p", "p", "7"],
    }
    with pytest.raises(InputError, match='line 7: column "a/b" holds "4O"'):
        read(content.replace("NaN", '"4O"'))


def test_a_nested_column_can_be_dropped(read):
    stream = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"tags": [[1], [2]], "x": [1, 2], "y": [0, 1]}), stream)
    with pytest.raises(InputError, match=r'"tags" is of type list.*--drop'):
        read(stream.getvalue())
    assert list(read(stream.getvalue(), roles={"columns": {"tags": "drop"}})) == ["x", "y"]


FAULTS = {
    "empty": ("", "is empty"),
    "header only": ("x,y\n", "has no rows"),
    "target only": ("y\na\nb\n", "no column to learn from"),
    "short row": (
        "x,z,y\n1,2,a\n\n3,4\n5,6,b\n",
        "line 4: this row has 2 cells, but the table has 3",
    ),
    "long row": ("x,y\n1,a\n2,b\n3,4,b\n", "line 4: this row has 3 cells"),
    "open quote": ('x,y\n1,a\n2,"b\n3,a\n4,b\n', "line 3: a quote opens here"),
    "open quote at the end": ("x,y\n" + "1,a\n" * 99 + '2,"b\n', "line 101: a quote opens here"),
    "totals": ("n,x,y\na,1,5\nb,2,6\nTotal,3,11\n", 'line 4: "Total" starts a row of totals'),
    "units": ("x,y\nkg,\n1,a\n2,b\n3,a\n", 'line 2: column "x" holds "kg"'),
    "cut gzip": (gzip.compress(text().encode())[:-40], "damaged gzip"),
    "cut parquet": (SAVED["parquet"]()[:-40], "cannot be read as Parquet"),
    "cut workbook": (SAVED["xlsx"]()[:-400], "cannot be read as a workbook"),
    "zip": (zipped({"a.csv": text(), "b.csv": text()}), 'one table, but has "a.csv", "b.csv"'),
    "json by column": ('{"x":{"0":1},"y":{"0":2}}', 'orient="records"'),
    "json arrays": ("[[1, 2], [3, 4]]", "row 1: each row must be one whole JSON object"),
    "libsvm": ("2 0:5.8 1:2.8\n1 0:6 3:1\n", "is in the LIBSVM format"),
    "commented json": ('// export\n{"x": 1, "y": 2}\n', "line 1: .* JSON has no comments"),
    "sparse arff": ("@relation r\n@attribute y real\n@data\n{0 1}\n", "line 4: sparse ARFF"),
    "formula with no value": (with_a_formula(b"<v/>", worked_out=False), "A3 has no saved value"),
    "formula with a stand-in": (with_a_formula(b"<v>0</v>", worked_out=False), "A3 has no saved"),
    "cut json array": ('[\n  {"x": 1, "y": 2},\n', "is not plain JSON.*: .* line 3"),
    "json array of others": ('[{"x": 1, "y": 2}, 3]', "row 2: each row must be one whole JSON"),
    "cut json": ('{"x": 1, "y": 2}\n{"x": 1,', "line 2: each line must be one whole JSON object"),
    "json value": ('{"x": 1, "y": 2}\n\n[1, 2]\n', "line 3: each line must be one whole JSON"),
    "long json cell": ('{"y": 1, "x": "%s"}' % ("a" * 1_000_001), '"x" has a cell past the limit'),
    "a note below": ("x,y\n1,a\n2,b\nSource: us\n", 'line 4: this row has only "Source: us"'),
    "binary": (bytes(range(256)) * 3 + b"\x81", "is not a table"),
    "wide": ("y," * 60_000 + "\n", "columns, past the limit of 50,000"),
    "long cell": ("x,y\n" + "a,b\n" * 99 + "a" * 1_000_001 + ",b\n", "line 101: a cell .* limit"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_file_is_refused_with_its_cause(fault, read):
    content, message = FAULTS[fault]
    with pytest.raises(InputError, match=message):
        read(content)


def test_one_row_is_counted_among_the_rows_and_not_the_lines(tmp_path, small_blocks):
    path = write(
        tmp_path / "t.csv", "x,y\n\n" + "".join(f"{n},a\n" for n in range(1, 40)) + "z,a\n"
    )
    assert cells(read_row(path, Schema((Feature("x"),), Target()), 30)["x"]) == [30]
    with pytest.raises(InputError, match="no row 41: its 40 rows count from 1"):
        read_row(path, Schema((Feature("x"),), Target()), 41)


def test_reading_loads_neither_scikit_learn_nor_numba():
    code = "import sys, hedgerow_cli.commands.train, hedgerow_cli.commands.predict\n"
    code += "assert not {'sklearn', 'numba', 'duckdb'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_spreadsheet_error_is_named_with_its_row(read):
    rows = [[], [], [None, "x", "y"], [None, 1, "a"], [None, "#DIV/0!", "b"], [None, 3, "a"]]
    with pytest.raises(InputError, match='row 5: column "x" holds "#DIV/0!"'):
        read(workbook(data=rows))


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    for number, year, part in (
        (10, 2024, {"x": [2.5], "y": ["b"]}),
        (2, 2024, {"x": [1], "y": ["a"]}),
    ):
        (folder := tmp_path / f"year={year}").mkdir(exist_ok=True)
        pyarrow.parquet.write_table(pa.table(part), folder / f"part-{number}.parquet")
    (tmp_path / "_SUCCESS").touch()
    examples = read_training(str(tmp_path), Roles("y")).examples
    assert {k: cells(v) for k, v in examples.features.items()} == {
        "x": [1, 2.5],
        "year": [2024] * 2,
    }
    assert cells(examples.target) == ["a", "b"]


def test_in_arff_a_nominal_attribute_is_a_category(read):
    head = (
        "@relation r\n@attribute n {1,2}\n@attribute 'a b' real\n@attribute y {p,'q, r'}\n@data\n"
    )
    assert read(head + "1,?,p\n2,3,'q, r'\n", roles={"columns": {"n": "keep"}}) == {
        "n": ["1", "2"],
        "a b": [None, 3],
        "y": ["p", "q, r"],
    }


def test_comments_above_a_header_that_leaves_the_class_unnamed(read):
    content = ";;; -*- Base:10 -*-\n;;; edited; once\n\nA,B\n\n" + "SKY,1.5,2\nPATH,3,4\n" * 3
    assert read(content, "1") == {
        "A": [1.5, 3] * 3,
        "B": [2, 4] * 3,
        "column_1": ["SKY", "PATH"] * 3,
    }


@pytest.mark.parametrize("content", ['{"x": 7.251}', workbook(a=[["x"], [7.251]])], ids=type)
def test_a_stored_number_has_no_thousands_whatever_training_had(train, score, content):
    features = train("x;y\n1.000,5;a\n").schema.features
    assert score(content, features) == {"x": [7.251]}
    for doubtful in '{"x": "7.251"}', "id,x\n1,7.251\n":
        with pytest.raises(InputError, match=r"read as 7\.251 or 7251.*--decimal"):
            score(doubtful, features)


def test_training_alone_leaves_out_a_rare_row_that_is_cut_short(train, score):
    content = "x,z,y\n" + "1,2,a\n3,4,b\n" * 250 + "5,6\n"
    found = train(content)
    assert len(found.examples) == 500
    assert found.notes[0] == "Left out 1 row with too few cells, first on line 502."
    for refused in lambda: score(content, found.schema), lambda: train(content + "7\n"):
        with pytest.raises(InputError, match="line 502: this row has 2 cells"):
            refused()


def test_parts_may_hold_the_column_that_names_their_folder(tmp_path):
    frame = pl.DataFrame({"year": [2023, 2024], "x": [1.5, 2.5], "y": ["a", "b"]})
    frame.write_parquet(tmp_path / "t", partition_by="year")
    assert cells(read_training(str(tmp_path / "t"), Roles("y")).examples.features["year"]) == [
        2023,
        2024,
    ]
