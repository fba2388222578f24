"""JSON: one object on each line, or one array of them."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.errors import InputError
from hedgerow_trainer.tables.columns.cells import matches
from hedgerow_trainer.tables.files.source import Source
from hedgerow_trainer.tables.sheet import Batch, LineError, Sheet, check_width

_HEAD = 100_000  # characters, which show the keys whose values are strings
# Each list of keys, longest first, and the first line that has it. It is null if that is no object.
_KEYS = """
    SELECT if(ltrim(text, e' \\t') ^@ '{', try(json_keys(text)), NULL) AS keys, min("at") AS first
    FROM lines GROUP BY 1 ORDER BY len(keys) DESC NULLS FIRST, first
"""
_VALUES = 'SELECT "at", json_extract_string(text, ?::VARCHAR[]) AS cells FROM lines'


def json_array_sheet(source: Source, encoding: str) -> Sheet:
    """The array is held whole while it is written out as lines."""
    with source.text(encoding) as stream:
        try:
            records = json.load(stream)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(
                f"{source.label} is not plain JSON, with no comments: {error}"
            ) from None
    with (path := source.scratch / "records").open("w") as lines:
        lines.writelines(json.dumps(record) + "\n" for record in records)
    return json_lines_sheet(replace(source, path=path), "ascii", "row")


def json_lines_sheet(source: Source, encoding: str, unit: str = "line") -> Sheet:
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
                problem = f"each {unit} must be one whole JSON object, and JSON has no comments"
                raise LineError(source.label, line + at, problem, unit)
            keys |= dict.fromkeys(found)
            check_width(source.label, len(keys))
    with source.text(encoding) as stream:
        quoted = set(re.findall(r'"([^"]*)"\s*:\s*"', source.lines(stream, _HEAD)))
    typed = {at for at, key in enumerate(keys) if not {key, json.dumps(key)[1:-1]} & quoted}
    return Sheet(source.label, list(keys), batches, unit, typed=typed)
