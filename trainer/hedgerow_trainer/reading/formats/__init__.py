"""Opening a file as a `Sheet`. Its first bytes tell its format, whatever its name."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext

from hedgerow.errors import InputError
from hedgerow_trainer.reading.formats.delimited import delimited_sheet
from hedgerow_trainer.reading.formats.source import Source, open_source
from hedgerow_trainer.reading.formats.typed import json_lines_sheet, parquet_sheet
from hedgerow_trainer.reading.formats.workbook import workbook_sheet
from hedgerow_trainer.reading.options import Options
from hedgerow_trainer.reading.sheet import Sheet

__all__ = ["Source", "open_sheet", "open_source", "sheet_of"]

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_sheet(path: str | Source, options: Options, expected: Collection[str]) -> Iterator[Sheet]:
    with nullcontext(path) if isinstance(path, Source) else open_source(path) as source:
        yield sheet_of(source, options, expected)


def sheet_of(source: Source, options: Options, expected: Collection[str]) -> Sheet:
    """The table in a file. The column names that are `expected` help to find its header."""
    with source.binary() as stream:
        start = stream.read(4)
    if start == b"PAR1":
        return parquet_sheet(source)
    if start in _WORKBOOKS:
        return workbook_sheet(source, options, expected)
    encoding = options.encoding or source.encoding()
    with source.text(encoding) as stream:
        opening = "".join(stream.read(1000).split())
    if opening.startswith('[{"'):
        raise InputError(f"{source.label} is one JSON array; write one object on each line")
    if opening.startswith('{"'):
        return json_lines_sheet(source, encoding)
    return delimited_sheet(source, encoding, options, expected)
