"""Terminal output. Results go to stdout, and progress and messages to stderr.

Names and values come from users' files, so no string is ever read as markup, and each passes
through `plain`, which leaves it no control codes.
"""

import io
import json
import re
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

# Control codes, line breaks, the marks that reorder text, and bytes that were not text.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(value: object, style: str = "") -> Text:
    """`value` as one line of text that a terminal can only show."""
    return Text(_ACTIVE.sub(lambda found: ascii(found[0])[1:-1], str(value)), style)


def console(*, stderr: bool = False) -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for letters that its encoding lacks
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def show(content: RenderableType = "", style: str = "") -> None:
    """Print a result: a line of text, or anything that Rich draws."""
    _print(console(), content, style)


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def note(content: RenderableType = "", style: str = "") -> None:
    """Print a message beside the results."""
    _print(console(stderr=True), content, style)


def warn(lines: Iterable[str]) -> None:
    for line in lines:
        note(line, "yellow")


def grid(rows: Iterable[Sequence[object]], headers: Sequence[str] = (), right: int = 0) -> Table:
    """Rows in aligned columns, of which the last `right` hold numbers."""
    cells = [[cell if isinstance(cell, Text) else plain(cell) for cell in row] for row in rows]
    names = headers or [""] * max(map(len, cells), default=0)
    columns = (
        Column(plain(name), justify="left" if at < len(names) - right else "right", overflow="fold")
        for at, name in enumerate(names)
    )
    table = Table(*columns, box=None, show_header=bool(headers), padding=(0, 0, 0, 2))
    for row in cells:
        table.add_row(*row)
    return table


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def number(value: float) -> str:
    """Six digits, or all that come before the point."""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"


def _print(to: Console, content: RenderableType, style: str) -> None:
    if isinstance(content, str):
        content = plain(content, style)
    # A line is left for the terminal to wrap, so that it can be searched and copied whole.
    to.print(content, soft_wrap=isinstance(content, Text))


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError
