"""One small table, the ways in which people save it, and helpers to compare what is read."""

import csv
import gzip
import io
import json
import random
import zipfile
from datetime import date, datetime, timedelta
from math import isnan

import openpyxl
import pyarrow as pa
import pyarrow.parquet

from hedgerow.model import UNSEEN
from hedgerow.rows import Texts, Times
from hedgerow.rows.encoder import encode_column

NAMES = ["city", "age", "balance", "rate", "joined", "seen", "churn"]
CITIES = ["Zürich", "São Paulo", "NA", 'Fort "Knox", KY', None]


def _row(random):
    day = date(2020, 1, 1) + timedelta(random.randrange(900))
    balance = round(random.uniform(-3000, 90_000), 2)
    return [
        random.choice(CITIES),
        random.choice([None, *range(18, 24)]),
        balance,
        round(random.uniform(0, 30), 1),
        random.choice([day, day, day, None]),
        datetime(day.year, day.month, day.day) + timedelta(minutes=random.randrange(1440)),
        "yes" if balance + random.gauss(0, 20_000) > 40_000 else "no",
    ]


_random = random.Random(0)
ROWS = [_row(_random) for _ in range(60)]


def text(separator=",", *, quoting=csv.QUOTE_MINIMAL, names=NAMES, absent="", **spellings):
    """The table as delimited text. A keyword gives the function that spells that column."""
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerow(names)
    for row in ROWS:
        writer.writerow(
            ("" if name == "city" else absent) if cell is None else spellings.get(name, str)(cell)
            for name, cell in zip(NAMES, row, strict=True)
        )
    return stream.getvalue()


def _european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def _dated(day, clock="%H:%M"):
    return text(joined=lambda d: d.strftime(day), seen=lambda t: t.strftime(f"{day} {clock}"))


def _padded():
    rows = (
        [f'"{cell.replace(chr(34), chr(34) * 2)}"' if "," in cell else f"{cell} " for cell in row]
        for row in csv.reader(io.StringIO(text()))
    )
    return "".join(", ".join(row) + "\n" for row in rows)


def _parquet():
    stream = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(list(zip(*ROWS, strict=True)), NAMES), stream)
    return stream.getvalue()


def _json_lines():
    objects = ({k: v for k, v in zip(NAMES, row, strict=True) if v is not None} for row in ROWS)
    return "".join(json.dumps(each, default=str) + "\n" for each in objects)


def _arff():
    kinds = ["string", "integer", "real", "real", "date", "date 'yyyy-MM-dd HH:mm:ss'", "{yes,no}"]
    head = ["% Churn", "@RELATION churn", *map("@attribute '{}' {}".format, NAMES, kinds), "@data"]
    rows = (["?" if cell is None else f"'{cell}'" for cell in row] for row in ROWS)
    return "\n".join([*head, "% The rows", *map(", ".join, rows)])


def zipped(parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


SAVED = {
    "semicolons": lambda: text(";"),
    "tabs": lambda: text("\t"),
    "bars": lambda: text("|"),
    "all quoted": lambda: text(quoting=csv.QUOTE_ALL),
    "backslash escapes": lambda: text().replace('""', '\\"'),
    "decimal commas": lambda: text(";", balance=_european, rate=_european),
    "quoted decimal commas": lambda: text(balance=_european, rate=_european),
    "thousands": lambda: text(balance="{:,}".format),
    "spaced thousands": lambda: text(";", balance=lambda n: _european(n).replace(".", "\u202f")),
    "dollars": lambda: text(balance=lambda n: f"(${-n:,.2f})" if n < 0 else f"${n:,.2f} "),
    "euros": lambda: text(";", balance=lambda n: f"{_european(n)} €"),
    "percent": lambda: text(rate="{}%".format),
    "exponents": lambda: text(balance="{:.8E}".format),
    "byte-order mark": lambda: text().encode("utf-8-sig"),
    "utf-16": lambda: text("\t").encode("utf-16"),
    "utf-16 unmarked": lambda: text().encode("utf-16-le"),
    "utf-16 unmarked, big end first": lambda: text().encode("utf-16-be"),
    "cp1252": lambda: text().encode("cp1252"),
    "separate accents": lambda: text().replace("ü", "u\u0308", 3),
    "crlf": lambda: text().replace("\n", "\r\n"),
    "mixed line ends": lambda: text().replace("\n", "\r\n", 5),
    "no last line end": lambda: text().rstrip(),
    "title": lambda: "Churn, by customer\n\n" + text(";"),
    "padded title": lambda: "Report,,,,,,\nExported,2024-01-31,,,,,\n,,,,,,\n" + text(),
    "underlined header": lambda: text().replace("\n", "\n" + ",".join(["---"] * 7) + "\n", 1),
    "header again": lambda: text().replace(",no\n", f",no\n\ufeff{','.join(NAMES)}\n", 2),
    "empty rows": lambda: text().replace("\n", "\n\n,,,,,,\n", 4) + "\n\n",
    "rows of spaces": lambda: text(";").replace("\n", "\n   \n", 4),
    "trailing separator": lambda: text().replace("\n", ",\n"),
    "trailing separator on some lines": lambda: text().replace("\n", ",\n", 9),
    "padding": _padded,
    "NA": lambda: text(absent="NA"),
    "question marks": lambda: text(absent="?"),
    "NULL": lambda: text(absent="NULL"),
    "day first": lambda: _dated("%d/%m/%Y"),
    "month first": lambda: _dated("%m/%d/%y", "%I:%M %p"),
    "dotted dates": lambda: _dated("%d.%m.%Y"),
    "short month names": lambda: _dated("%d-%b-%y"),
    "long month names": lambda: _dated("%A, %B %d, %Y"),
    "zones": lambda: text(seen=lambda t: f"{t + timedelta(hours=2):%Y-%m-%dT%H:%M}+02:00"),
    "gzip": lambda: gzip.compress(text().encode()),
    "parquet": _parquet,
    "json lines": _json_lines,
    "json array": lambda: json.dumps(list(map(json.loads, _json_lines().splitlines())), indent=2),
    "zip": lambda: zipped({"data/": "", "data/t.csv": text(), "__MACOSX/t": "", "README": "Hi"}),
    "zipped workbook": lambda: zipped({"t.xlsx": workbook(data=[NAMES, *ROWS])}),
    "arff": _arff,
    "xlsx": lambda: workbook(data=[["Report"], [], NAMES, *ROWS]),
}


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def cells(column, feature=None):
    """A column as a list: text, numbers or naive times, and None where it is missing.

    With a feature, text is the category that it is read as, or UNSEEN.
    """
    if isinstance(column, Texts) and feature:
        codes = encode_column(column, feature).tolist()
        return [
            None if isnan(c) else UNSEEN if c < 0 else feature.vocabulary[int(c)] for c in codes
        ]
    if isinstance(column, Texts):
        return [(index >= 0 and column.values[index]) or None for index in column.indices]
    if isinstance(column, Times):
        epoch = datetime(1970, 1, 1)
        return [None if isnan(each) else epoch + timedelta(seconds=each) for each in column.seconds]
    return [None if isnan(each) else each for each in column.tolist()]


def expected():
    def timed(cell):
        return datetime(cell.year, cell.month, cell.day) if type(cell) is date else cell

    return {name: [timed(row[at]) for row in ROWS] for at, name in enumerate(NAMES)}
