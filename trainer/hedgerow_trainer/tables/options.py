"""What a user can say about a table, where the table itself leaves it open."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table.

    Args:
        missing: A cell that means a missing value, such as NA or -999. Repeatable.
        decimal: The decimal mark, where the numbers leave it open.
        dates: The order of day, month and year, where the dates leave it open.
        century: The earliest year that a two-digit year can mean (1930 if not given).
        header: Whether the first row of the table names its columns.
        separator: The character between cells, or "tab" or "space".
        encoding: The text encoding, if it is not UTF-8, UTF-16 or cp1252.
        sheet: The sheet of a workbook, if several hold data.
    """

    missing: tuple[str, ...] = ()
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    century: int | None = None
    header: Literal["yes", "no"] | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None


AS_FOUND = ReadOptions()
