"""Options are checked against their annotations, whether they came from Python or a recipe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache, partial
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from hedgerow.errors import InputError, quoted
from hedgerow.model.tree import MAX_DEPTH

MAX_LEARNERS = 100_000


@dataclass(frozen=True)
class Within:
    """Bounds on a number. Both are allowed, unless `above` or `below` says otherwise."""

    low: float
    high: float = np.inf
    above: bool = False
    below: bool = False

    def holds(self, value: float) -> bool:
        excluded = (self.above and value == self.low) or (self.below and value == self.high)
        return self.low <= value <= self.high and value != np.inf and not excluded

    def __str__(self) -> str:
        low = f"{'above' if self.above else 'at least'} {self.low:,}"
        high = f" and {'below' if self.below else 'at most'} {self.high:,}"
        return low + high * (self.high < np.inf)


Count = Annotated[int, Within(1, 2**31 - 1)]
Several = Annotated[int, Within(2, 2**31 - 1)]
Learners = Annotated[int, Within(1, MAX_LEARNERS)]
Depth = Annotated[int, Within(1, MAX_DEPTH)]
Seed = Annotated[int, Within(0, 2**63 - 1)]
Positive = Annotated[float, Within(0, above=True)]
Weight = Annotated[float, Within(0)]
Probability = Annotated[float, Within(0, 1)]
Share = Annotated[float, Within(0, 1, above=True)]
Part = Annotated[float, Within(0, 1, above=True, below=True)]

_annotations_of: Callable[[type], dict[str, Any]] = cache(
    partial(get_type_hints, include_extras=True)
)

_KINDS: dict[Any, Any] = {int: Integral, float: Real, bool: bool | np.bool_}
_WORDS = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    NoneType: "unset",
}


def check_options(holder: Any) -> None:
    """Raise InputError, with the choices, unless each field of a dataclass fits its annotation."""
    hints = _annotations_of(type(holder))
    for field in fields(holder):
        value, hint = getattr(holder, field.name), hints[field.name]
        if value is not field.default and not _fits(value, hint):
            raise InputError(f"{field.name} must be {_described(hint)}, not {_shown(value)}")


def _fits(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, each) for each in reversed(arguments))
    if origin is Annotated:
        return _fits(value, arguments[0]) and arguments[1].holds(value)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is Mapping:
        return isinstance(value, Mapping) and all(_fits(v, arguments[1]) for v in value.values())
    if origin in (Sequence, tuple):
        if not isinstance(value, list | tuple | np.ndarray):
            return False
        hints = arguments if origin is tuple else arguments * len(value)
        return len(hints) == len(value) and all(map(_fits, value, hints))
    if isinstance(value, bool) and hint in (int, float):
        return False
    return hint is Any or isinstance(value, origin or _KINDS.get(hint, hint))


def _described(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return ", or ".join(map(_described, arguments))
    if origin is Annotated:
        return f"{_described(arguments[0])} ({arguments[1]})"
    if origin is Literal:
        return " or ".join(map(quoted, arguments))
    if origin in (Sequence, Mapping):
        return f"a {'list' if origin is Sequence else 'dict'}, each {_described(arguments[-1])}"
    if origin is tuple:
        return f"a pair of {' and '.join(map(_described, arguments))}"
    return _WORDS.get(hint, f"a Hedgerow {getattr(hint, 'name', hint.__name__.lower())}")


def _shown(value: Any) -> str:
    """Only text is in quotes, and an estimator has its library, since ours share its name."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shown, value[:5]))}{', ...' * (len(value) > 5)}]"
    if hasattr(value, "fit") or is_dataclass(value):
        return f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}"
    return str(value) if isinstance(value, Real) else quoted(value)
