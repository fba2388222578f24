"""Showing how each column of a training file was read."""

from collections.abc import Mapping

import numpy as np
from rich.console import Group, RenderableType

from hedgerow.rows import Column, Texts, Times, as_table
from hedgerow_cli.summary import listed
from hedgerow_cli.terminal import counted, grid, plain
from hedgerow_trainer.reading import TrainingTable

_SHOWN = 200  # columns
_SPELLINGS = {
    "comma": "decimal comma",
    "dmy": "day first",
    "mdy": "month first",
    "ymd": "year first",
}


def columns_as_read(table: TrainingTable) -> RenderableType:
    examples, features = table.examples, as_table(table.examples.features)
    rows: list[tuple[str, ...]] = [
        (feature.name, feature.kind, *_contents(features.column(at), feature.spelling))
        for at, feature in enumerate(table.schema.features[:_SHOWN])
    ]
    if (hidden := features.width - _SHOWN) > 0:
        rows.append((f"and {hidden:,} more", "", "", ""))
    target = table.schema.target
    rows.append((target.name, "target", *_contents(examples.target, target.spelling)))
    title = plain(f"Read {counted(len(examples), 'row')}", "bold")
    return Group(title, grid(rows, ("Column", "Read as", "Values", "Missing"), right=1))


def _contents(column: Column, spelling: Mapping[str, str]) -> tuple[str, str]:
    """What a column holds, and how many of its cells are missing."""
    if isinstance(column, Texts):
        absent, values = column.indices < 0, listed(column.values)
    else:
        numbers = column.seconds if isinstance(column, Times) else column
        absent = np.isnan(numbers)
        ends = () if absent.all() else (np.nanmin(numbers), np.nanmax(numbers))
        values = " to ".join(
            _day(end) if isinstance(column, Times) else f"{end:.10g}" for end in ends
        )
    for option in ("decimal", "dates"):
        if how := _SPELLINGS.get(spelling.get(option, "")):
            values += f" ({how})"
    return values, f"{absent.sum():,}" if absent.any() else ""


def _day(seconds: float) -> str:
    return str(np.datetime64(int(seconds // 86400), "D"))
