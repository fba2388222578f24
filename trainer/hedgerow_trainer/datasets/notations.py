"""The ways to write numbers and times, each of which leaves one choice open."""

from collections.abc import Callable, Collection, Sequence
from math import isnan
from typing import Any, NamedTuple

from hedgerow.model import Kind
from hedgerow.values import numbers, times


class Notation(NamedTuple):
    kind: Kind
    noun: str
    option: str  # that makes the choice, and its field in a `Format`
    choices: Sequence[Any]
    parse: Callable[[str, str], float]  # NaN for a text that does not fit the choice
    open_cells: str  # a pattern for the cells whose value can depend on the choice
    usual: Callable[[str, str], Collection[str]]  # what custom allows, by a cell and the separator

    def fits(self, text: str, choice: str) -> bool:
        return not isnan(self.parse(text, choice))

    def best(self, texts: Collection[str], choices: Sequence[Any] = ()) -> Sequence[Any]:
        """Those of the choices that the most texts fit."""
        counts = {c: sum(self.fits(text, c) for text in texts) for c in choices or self.choices}
        return [choice for choice, count in counts.items() if count == max(counts.values())]


def _usual_decimal(cell: str, separator: str) -> tuple[str, ...]:
    """Semicolons come from countries that write a decimal comma, and tabs from anywhere."""
    english = separator == "," or "$" in cell or "£" in cell
    return ("point",) if english or (separator != ";" and "," not in cell) else ()


def _usual_order(cell: str, _separator: str) -> tuple[str, ...]:
    return ("dmy", "mdy") if "/" in cell else () if "-" in cell else ("dmy",)


NUMBERS = Notation(
    "number", "numbers", "decimal", numbers.DECIMALS, numbers.parse_number, "[.,]", _usual_decimal
)
_OPEN_DATE = rf"(?:^|\s)(?:{times.AMBIGUOUS})"
DATES = Notation("time", "dates", "dates", times.ORDERS, times.parse_time, _OPEN_DATE, _usual_order)
