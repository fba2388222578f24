"""What the service asks of a transport, and of an API. It knows no more of either."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

from hedgerow.errors import HedgerowError
from hedgerow.model import Schema
from hedgerow.prediction import Prediction
from hedgerow.rows import Rows
from hedgerow_proto.requests import Extras

COPIES = 4  # of a binary answer: its arrays, its parts, the whole of those, and the transport's

Writer = Callable[[Prediction, list[str]], list[Any]]
"""Gives the answers of the calls that have these ids, and that share the prediction's rows."""


class Call(ABC):
    """One request and its answer. Only `wanted` and `hand_back` are used off its event loop."""

    __slots__ = ("deadline", "id", "started", "values")

    started: float  # by `perf_counter`
    deadline: float  # by `time`
    values: Any  # Its API reads these two from the request.
    id: str

    @abstractmethod
    def succeed(self, answer: Any) -> None: ...

    @abstractmethod
    def fail(self, error: HedgerowError) -> None: ...

    @abstractmethod
    def defer(self, start: Callable[[], None]) -> None:
        """It is to be answered off the loop. Call `start` when the caller could take an answer."""

    @abstractmethod
    def wanted(self) -> bool:
        """False once the caller of a deferred call has left, or its deadline has passed."""

    @abstractmethod
    def hand_back(self, finish: Callable[[], None]) -> None:
        """Run `finish` on the call's event loop, or while that is held still."""


class Head(Protocol):
    """All of a request but its values and its id. Calls with equal heads are scored together."""

    @property
    def api(self) -> str: ...

    @property
    def model(self) -> str: ...

    @property
    def version(self) -> int | None: ...

    @property
    def options(self) -> Extras: ...

    @property
    def expansion(self) -> float:
        """The memory that an answer takes until it has left, as a multiple of its arrays' size."""

    def size(self, schema: Schema) -> int:
        """The number of rows in one call."""

    def rows(self, values: list[Any], schema: Schema) -> Rows:
        """The rows of all the calls that have these values, in order."""

    def writer(self, size: int, max_rows: int) -> Writer:
        """It may be used again and again, for one version's predictions."""


class Api(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, data: bytes) -> tuple[Head, Any, str]:
        """A request's head, values and id."""

    def model_hint(self, data: bytes) -> str:
        """The model that a large request seems to name, found without parsing it."""

    def parsing_bytes(self, data: bytes) -> int:
        """The memory that `read` would take. Raises InputError if that is out of proportion."""
