"""A sum, set out for a terminal: signed bars for its largest terms, then the rest and the total."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np
from rich.cells import set_cell_size
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from hedgerow_cli.terminal import plain

_REACH = 8  # cells on each side of the axis
_BAR = 2 * _REACH + 3  # with the axis, and a gap
_NARROWEST = 8  # cells for a name or a value, however small the terminal
_CRAMPED = 20  # Bars give way if they would leave names and values fewer cells.
_MOST_PLACES = 30
_STROKES, _ASCII = "█│─", "#|-"  # a bar, its axis, and the line above the total
_COLOURS = "magenta", "cyan"  # below zero, and above


class Entry(NamedTuple):
    name: str
    amount: float
    value: str = ""  # what a feature was, or what a learner answered
    rule: str = ""


@dataclass(frozen=True)
class Ledger:
    """The amounts of `largest` and `rest` make `total`. Only the former get bars."""

    largest: Sequence[Entry]
    rest: Sequence[Entry]
    total: Entry
    indent: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width - len(self.indent)
        for line in self._lines(console, width, _ASCII if options.ascii_only else _STROKES):
            line.rstrip()
            yield Text.assemble(self.indent, line)

    def _lines(self, console: Console, width: int, strokes: Sequence[str]) -> Iterator[Text]:
        entries = [*self.largest, *self.rest, self.total]
        longest = max((abs(entry.amount) for entry in self.largest), default=0)
        numbers = _printed([entry.amount for entry in entries], longest)
        digits = max(map(len, numbers))
        room = width - digits - 4  # for labels and rules, less the gaps
        if barred := room - _BAR >= _CRAMPED:
            room -= _BAR
        labels = _labels(entries, room)
        lines = [
            Text.assemble(label, "  ", number.rjust(digits))
            for label, number in zip(labels, numbers, strict=True)
        ]
        block, axis, underline = strokes
        rules = [plain(entry.rule, "dim") for entry in self.largest]
        beside = all(labels[0].cell_len + rule.cell_len <= room for rule in rules)
        for line, entry, rule in zip(lines, self.largest, rules, strict=False):
            if barred:
                line.append("  ").append(_bar(entry.amount / (longest or 1), block, axis))
            yield Text.assemble(line, "  ", rule) if beside else line
            if rule and not beside:
                yield from (Text("  ") + part for part in rule.wrap(console, max(width - 2, 1)))
        yield from lines[len(self.largest) : -1]
        yield Text(" " * (labels[0].cell_len + 2) + underline * digits, "dim")
        lines[-1].stylize("bold")
        yield lines[-1]


def _labels(entries: Sequence[Entry], room: int) -> list[Text]:
    """Names and values in two columns, which are cut short only if they overflow `room`."""
    names, values = [plain(each.name) for each in entries], [plain(each.value) for each in entries]
    name_width, value_width = (max(text.cell_len for text in each) for each in (names, values))
    name_width = min(name_width, max(room - value_width, room // 2, _NARROWEST))
    value_width = min(value_width, max(room - name_width, _NARROWEST))
    return [
        Text.assemble(_fitted(name, name_width), "  ", _fitted(value, value_width))
        for name, value in zip(names, values, strict=True)
    ]


def _fitted(text: Text, width: int) -> str:
    if text.cell_len > width:
        return set_cell_size(text.plain, width - 3) + "..."
    return set_cell_size(text.plain, width)


def _printed(amounts: Sequence[float], longest: float) -> list[str]:
    """The terms and then their total, rounded so that they add up as they are printed.

    Each term is rounded down, and those that lost most are rounded up instead.
    """
    largest = max(map(abs, amounts))
    places = min(max(0, _places(largest, 4), _places(longest, 3)), _MOST_PLACES)
    exact = np.array(amounts) * 10.0**places
    units = np.append(np.floor(exact[:-1]), exact[-1].round())
    short = max(0, int(units[-1] - units[:-1].sum()))
    units[np.argsort((units - exact)[:-1], kind="stable")[:short]] += 1
    return [f"{unit / 10.0**places:+,.{places}f}" if unit else "0" for unit in units]


def _places(size: float, digits: int) -> int:
    """The decimal places at which a number of this size has so many significant digits."""
    return digits - 1 - floor(log10(size)) if size else 0


def _bar(fraction: float, block: str, axis: str) -> Text:
    left, right = (block * ceil(round(side * fraction * _REACH, 1)) for side in (-1, 1))
    return Text.assemble(
        (left.rjust(_REACH), _COLOURS[0]), (axis, "dim"), (right.ljust(_REACH), _COLOURS[1])
    )
