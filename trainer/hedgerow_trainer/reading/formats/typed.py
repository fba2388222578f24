"""Parquet and JSON Lines, which name their own columns and leave no doubt about their rows."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from hedgerow.errors import InputError
from hedgerow_trainer.reading.formats.source import Source
from hedgerow_trainer.reading.meaning.cells import matches
from hedgerow_trainer.reading.sheet import BATCH_CELLS, Batch, LineError, Sheet, check_width

# Each list of keys, longest first, and the first line that has it. It is null if that is no object.
_KEYS = """
    SELECT if(ltrim(text, e' \\t') ^@ '{', try(json_keys(text)), NULL) AS keys, min("at") AS first
    FROM lines GROUP BY 1 ORDER BY len(keys) DESC NULLS FIRST, first
"""
_VALUES = 'SELECT "at", json_extract_string(text, ?::VARCHAR[]) AS cells FROM lines'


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
                yield Batch(
                    list(map(_one_kind_of_text, some.columns)), np.arange(row, row + len(some))
                )
                row += len(some)

    with parquet() as file:
        # pandas stores an index that has no name under this one.
        names = ["" if name == "__index_level_0__" else name for name in file.schema_arrow.names]
    if not names:
        raise InputError(f"{source.label} is empty")
    return Sheet(source.label, names, batches, "row")


def _one_kind_of_text(cells: pa.Array) -> pa.Array:
    """pandas and Polars each have a type of their own for text."""
    return cells.cast(pa.string()) if cells.type in (pa.large_string(), pa.string_view()) else cells


def json_lines_sheet(source: Source, encoding: str) -> Sheet:
    """Each key that any line has is a column. Values come as text, since their types may vary."""

    def answers(query: str, *parameters: object) -> Iterator[tuple[int, pa.Table]]:
        """The answer for each block of lines, and the number of its first line."""

        def ask(block: str) -> tuple[int, pa.Table]:
            texts = pc.split_pattern(pa.array([block]), "\n").values
            lines = pa.table({"at": np.arange(len(texts)), "text": texts})
            filled = lines.filter(matches(texts, r"\S"))
            with database.cursor() as cursor:
                answer = cursor.register("lines", filled).sql(query, params=parameters)
                return len(texts) - 1, answer.to_arrow_table()

        line = 1
        with source.text(encoding) as stream, duckdb.connect() as database:
            for _, (count, answer) in source.blocks(stream, ask):
                yield line, answer
                line += count

    def batches() -> Iterator[Batch]:
        pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
        for line, answer in answers(_VALUES, pointers):
            if rows := len(answer):
                cells = answer["cells"].combine_chunks().flatten()
                columns = [cells.take(np.arange(rows) * len(keys) + at) for at in range(len(keys))]
                yield Batch(columns, line + answer["at"].to_numpy())

    keys: dict[str, None] = {}
    for line, answer in answers(_KEYS):
        for found, at in zip(*answer.to_pydict().values(), strict=True):
            if found is None:
                raise LineError(source.label, line + at, "each line must be one whole JSON object")
            keys |= dict.fromkeys(found)
            check_width(source.label, len(keys))
    return Sheet(source.label, list(keys), batches, plain=range(len(keys)))
