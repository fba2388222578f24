"""Parquet and JSON Lines, which name their own columns and leave no doubt about their rows."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from hedgerow.errors import InputError
from hedgerow_trainer.reading.formats.source import Source
from hedgerow_trainer.reading.sheet import BATCH_CELLS, Batch, LineError, Sheet, check_width


def parquet_sheet(source: Source) -> Sheet:
    @contextmanager
    def parquet() -> Iterator[pyarrow.parquet.ParquetFile]:
        with source.binary() as stream:
            try:
                yield pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            except (pa.ArrowException, OSError) as error:
                raise InputError(f"{source.label} cannot be read as Parquet: {error}") from None

    def batches() -> Iterator[Batch]:
        row = 1
        with parquet() as file:
            for some in file.iter_batches(BATCH_CELLS // len(names)):
                yield Batch(some.columns, np.arange(row, row + len(some)))
                row += len(some)

    with parquet() as file:
        # pandas stores an index that has no name under this one.
        names = ["" if name == "__index_level_0__" else name for name in file.schema_arrow.names]
    if not names:
        raise InputError(f"{source.label} is empty")
    return Sheet(source.label, names, batches, "row")


def json_lines_sheet(source: Source, encoding: str) -> Sheet:
    """Each key that any line has is a column. Numbers stay as they were spelt."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)

    def objects() -> Iterator[tuple[int, dict[str, object]]]:
        with source.text(encoding) as stream:
            for line, text in enumerate(iter(lambda: source.lines(stream, 0), ""), 1):
                if text.isspace():
                    continue
                try:
                    found = decoder.decode(text)
                except (ValueError, RecursionError):
                    found = None
                if not isinstance(found, dict):
                    raise LineError(source.label, line, "each line must be one whole JSON object")
                yield line, found

    def batches() -> Iterator[Batch]:
        rest = objects()
        while some := list(islice(rest, BATCH_CELLS // len(keys))):
            lines, rows = zip(*some, strict=True)
            yield Batch([_column([row.get(key) for row in rows]) for key in keys], np.array(lines))

    keys: dict[str, object] = {}
    for _, found in objects():
        keys.update(found)
        check_width(source.label, len(keys))
    return Sheet(source.label, list(keys), batches)


def _column(values: Iterable[object]) -> pa.Array:
    cells = [
        value if value is None or type(value) is str else json.dumps(value) for value in values
    ]
    try:
        return pa.array(cells, pa.string())
    except UnicodeError:  # JSON can spell half of a character.
        return pa.array([cell and cell.encode(errors="replace") for cell in cells], pa.string())
