"""Opening a file as a `Sheet`. Its first bytes tell its format, whatever its name."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext

from hedgerow.errors import InputError
from hedgerow_trainer.tables.files.archive import unzipped
from hedgerow_trainer.tables.files.arff import arff_sheet
from hedgerow_trainer.tables.files.delimited import delimited_sheet
from hedgerow_trainer.tables.files.parquet import parquet_sheet
from hedgerow_trainer.tables.files.source import Source, open_source
from hedgerow_trainer.tables.files.workbook import workbook_sheet
from hedgerow_trainer.tables.options import ReadOptions
from hedgerow_trainer.tables.sheet import Sheet

__all__ = ["Source", "open_sheet", "open_source", "sheet_of"]

_LIBSVM = re.compile(r"[-+]?\d+(\.\d+)?( qid:\d+)?( +\d+:[-+.\deE]+)+ *(#|\n|$)")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_sheet(
    path: str | Source, options: ReadOptions, expected: Collection[str]
) -> Iterator[Sheet]:
    with nullcontext(path) if isinstance(path, Source) else open_source(path) as source:
        yield sheet_of(source, options, expected)


def sheet_of(source: Source, options: ReadOptions, expected: Collection[str]) -> Sheet:
    """The table in a file. The column names that are `expected` help to find its header."""
    if source.path.is_dir():
        return parquet_sheet(source)
    with source.binary() as stream:
        start = stream.read(4)
    if start == _WORKBOOKS[0] and (table := unzipped(source)):
        return sheet_of(table, options, expected)
    if start == b"PAR1":
        return parquet_sheet(source)
    if start in _WORKBOOKS:
        return workbook_sheet(source, options, expected)
    encoding = options.encoding or source.encoding()
    with source.text(encoding) as stream:
        opening = re.sub(r"\A(\s*(#|//|%).*)*\s*", "", stream.read(100_000))  # less any comments
    if re.match(r'\{"[^"]*":\{"0":', opening):
        raise InputError(f'{source.label} is JSON by column; in pandas, write orient="records"')
    if found := re.match(r'(\[)\s*[][{]|\{\s*["}]', opening):
        from hedgerow_trainer.tables.files import json  # DuckDB is slow to import.

        return (json.json_array_sheet if found[1] else json.json_lines_sheet)(source, encoding)
    if opening[:9].lower() == "@relation":
        return arff_sheet(source, encoding)
    if _LIBSVM.match(opening):
        raise InputError(
            f"{source.label} is in the LIBSVM format, which is not read. Load it with "
            "sklearn.datasets.load_svmlight_file, and save it as CSV."
        )
    return delimited_sheet(source, encoding, options, expected)
