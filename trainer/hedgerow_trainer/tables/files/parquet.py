"""Parquet: one file, or a folder of parts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from hedgerow.errors import InputError
from hedgerow_trainer.tables.files.source import Source
from hedgerow_trainer.tables.sheet import BATCH_CELLS, Batch, Sheet


def parquet_sheet(source: Source) -> Sheet:
    def batches() -> Iterator[Batch]:
        row = 1
        with _opened(source) as (_, parts):
            for some in filter(len, parts):
                yield Batch(list(map(_one_kind_of_text, some.columns)), row + np.arange(len(some)))
                row += len(some)

    with _opened(source) as (schema, _):
        # pandas stores an index that has no name under this one.
        names = ["" if name == "__index_level_0__" else name for name in schema.names]
    if not names:
        raise InputError(f"{source.label} is empty")
    return Sheet(source.label, names, batches, "row")


@contextmanager
def _opened(source: Source) -> Iterator[tuple[pa.Schema, Iterable[pa.RecordBatch]]]:
    try:
        if source.path.is_dir():
            yield _parts(source)
            return
        with source.binary() as stream:
            file = parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            yield file.schema_arrow, file.iter_batches(_rows(file.schema_arrow))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source.label} cannot be read as Parquet: {error}") from None


def _parts(source: Source) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
    """Part 2 comes before part 10, and a folder named `year=2024` adds that column."""
    from pyarrow.dataset import dataset

    if (source.path / "_delta_log").exists():
        raise InputError(f"{source.label} is a Delta table, which keeps deleted rows; export it")
    files = sorted(map(str, source.files()), key=lambda name: re.sub(r"\d+", _padded, name))
    if not any(name.endswith((".parquet", ".parq", ".pq")) for name in files):
        raise InputError(f"{source.label} is a folder with no .parquet files")
    unified = partial(pa.unify_schemas, promote_options="permissive")
    schema = unified(list(map(parquet.read_schema, files)))
    layout = {"partitioning": "hive", "partition_base_dir": str(source.path.absolute())}
    if not any(f"/{name}=" in files[0] for name in schema.names):  # Polars keeps those columns.
        schema = unified([schema, dataset(files, **layout).schema])
    rows, parts = _rows(schema), dataset(files, schema, **layout).get_fragments()
    return schema, (some for part in parts for some in part.to_batches(schema, batch_size=rows))


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(20)


def _rows(schema: pa.Schema) -> int:
    return BATCH_CELLS // max(1, len(schema))


def _one_kind_of_text(cells: pa.Array) -> pa.Array:
    """pandas and Polars each have a type of their own for text."""
    return cells.cast(pa.string()) if cells.type in (pa.large_string(), pa.string_view()) else cells
