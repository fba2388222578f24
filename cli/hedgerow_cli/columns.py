"""Showing how each column of a training file was read."""

import numpy as np
from rich.console import Group, RenderableType

from hedgerow.model import Feature
from hedgerow.rows import Column, Times
from hedgerow.rows.encoder import encode_column
from hedgerow.values.times import time_text
from hedgerow_cli.summary import listed
from hedgerow_cli.terminal import counted, grid, plain
from hedgerow_trainer.tables.training import TrainingTable

_SHOWN = 200  # columns
_FORMATS = {"comma": "decimal comma", "dmy": "day first", "mdy": "month first", "ymd": "year first"}


def columns_as_read(table: TrainingTable) -> RenderableType:
    examples, features, target = table.examples, table.schema.features, table.schema.target
    rows: list[tuple[str, ...]] = [
        (f.name, f.kind, *_contents(examples.features[f.name], f)) for f in features[:_SHOWN]
    ]
    if (hidden := len(features) - _SHOWN) > 0:
        rows.append((f"and {hidden:,} more", "", "", ""))
    rows.append((target.name, "target", *_contents(examples.target, target.as_feature())))
    title = plain(f"Read {counted(len(examples), 'row')}", "bold")
    return Group(title, grid(rows, ("Column", "Read as", "Values", "Missing"), right=1))


def _contents(column: Column, feature: Feature) -> tuple[str, str]:
    """What a column holds, and how many of its cells are missing."""
    values = encode_column(column, feature)
    absent = np.isnan(values)
    ends = () if absent.all() or feature.vocabulary else (np.nanmin(values), np.nanmax(values))
    shown = (time_text(end)[:10] if isinstance(column, Times) else f"{end:.10g}" for end in ends)
    choices = map(str, (feature.format.decimal, feature.format.dates))
    text = listed(feature.vocabulary) or " to ".join(shown)
    text += "".join(f" ({_FORMATS[each]})" for each in choices if each in _FORMATS)
    return text, f"{absent.sum():,}" if absent.any() else ""
