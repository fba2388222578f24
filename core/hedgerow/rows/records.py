"""A few rows as a list of dicts, which is quicker to read cell by cell than column by column."""

from collections.abc import Sized
from typing import Any

from hedgerow.rows.tables import Rows

_FEW_CELLS = 1024  # Beyond, the cost of each cell outweighs that of each column.


def few_records(rows: Rows, most: int) -> list[dict[str, Any]] | None:
    """The rows, if there are at most so many and their columns have names. Else None."""
    if type(rows) is list:
        return rows if 0 < len(rows) <= most and type(rows[0]) is dict else None
    if type(rows) is dict:
        return _from_dict(rows, most) if rows else None
    library = type(rows).__module__.partition(".")[0]
    if library not in ("pandas", "polars", "pyarrow") or len(getattr(rows, "shape", ())) != 2:
        return None
    size, width = rows.shape
    if not 0 < size <= most or size * width > max(_FEW_CELLS, width):
        return None
    names = rows.column_names if library == "pyarrow" else list(rows.columns)
    if set(map(type, names)) != {str} or len(set(names)) < width:
        return None
    if library == "pandas":
        return [dict(zip(names, row, strict=True)) for row in rows.to_numpy(object).tolist()]
    records: list[dict[str, Any]] = rows.to_dicts() if library == "polars" else rows.to_pylist()
    return records


def _from_dict(columns: dict[str, Any], most: int) -> list[dict[str, Any]] | None:
    first = next(iter(columns.values()))
    if isinstance(first, str | int | float | bytes) or not isinstance(first, Sized):
        return [columns]
    if set(map(type, columns.values())) != {list} or not 0 < len(first) <= most:
        return None
    if set(map(len, columns.values())) != {len(first)}:
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
