"""One version in memory."""

import gc
from contextlib import nullcontext
from dataclasses import dataclass, field
from threading import Lock
from weakref import finalize

from hedgerow.engine.predictor import Predictor
from hedgerow.storage.files import unpack
from hedgerow_proto.requests import Extras
from hedgerow_server import limits
from hedgerow_server.calls import Head, Writer
from hedgerow_server.memory import Budget, touch
from hedgerow_server.models.helper import Helper
from hedgerow_server.models.listing import File
from hedgerow_server.settings import Settings

# Memory, as multiples of the file's size: at the peak of making a thing, and to hold it.
LOAD_PEAK, _MODEL_HELD = 8, 3.7
_TABLES_PEAK, _TABLES_HELD = 5, 2.7
_RULES_HELD = 2
_MOST_REMEMBERED = 64
# Building a small model is nearly all Python, and two at once only pass the GIL to and fro.
_SMALL_BYTES, _SMALL_TURN = 2**21, Lock()


@dataclass(eq=False)
class Served:
    file: File
    predictor: Predictor
    size: int  # of its file
    rules_bytes: int  # that its trees may yet take, as each is first asked for rules
    named_at: float | None = None  # when a call last asked for it by its version
    can_attribute: bool = False  # Its tables for attributions are built.
    writers: dict[Head, tuple[int, Writer]] = field(default_factory=dict)  # and rows in a call
    _estimates: dict[Extras, limits.Estimate] = field(default_factory=dict)

    def estimate(self, options: Extras, settings: Settings) -> limits.Estimate | None:
        """None if the call needs tables that are not yet built."""
        if found := self._estimates.get(options):
            return found
        if options.attributions and not self.can_attribute:
            return None
        if len(self._estimates) >= _MOST_REMEMBERED:
            self._estimates.clear()
        found = self._estimates[options] = limits.estimate(self.predictor, options, settings)
        return found

    def light(self, head: Head, settings: Settings) -> tuple[int, Writer] | None:
        """The rows in such a call, and the writer of its answer. None if it is a heavy one."""
        size, row = head.size(self.predictor.model.schema), self.estimate(head.options, settings)
        if not row or size > row.light_rows:
            return None
        if len(self.writers) >= _MOST_REMEMBERED:
            self.writers.clear()
        found = self.writers[head] = size, head.writer(size, row.max_rows)
        return found

    def build_tables(self, budget: Budget) -> None:
        with budget.loading(self.size * _TABLES_PEAK):
            self.predictor.attribution_cost  # noqa: B018
            _hold(self.predictor, self.size * _TABLES_HELD, budget)
        self.can_attribute = True


def load(name: str, file: File, data: bytes, budget: Budget, helper: Helper | None) -> Served:
    touch(2 * len(data))
    small = len(data) < _SMALL_BYTES
    stored = helper.unpack(data) if helper and small else None
    with _SMALL_TURN if small else nullcontext():
        model, fingerprint = stored or unpack(data)
        predictor = Predictor(model, name, file.version, fingerprint)
        predictor.warm()
    gc.freeze()  # Collections, which pause every call, then skip its objects.
    _hold(predictor, len(data) * _MODEL_HELD, budget)
    return Served(file, predictor, len(data), len(data) * _RULES_HELD)


def _hold(predictor: Predictor, size: float, budget: Budget) -> None:
    budget.move_floor(int(size))
    finalize(predictor, budget.move_floor, -int(size))
