"""One version in memory."""

import gc
from dataclasses import dataclass, field
from weakref import finalize

from hedgerow.engine.predictor import Predictor
from hedgerow.storage.files import unpack
from hedgerow_proto.requests import Extras
from hedgerow_server import limits
from hedgerow_server.memory import Budget, touch
from hedgerow_server.models.listing import File
from hedgerow_server.settings import Settings

# Memory, as multiples of the file's size: at the peak of making a thing, and to hold it.
LOAD_PEAK, _MODEL_HELD = 8, 3.7
_TABLES_PEAK, _TABLES_HELD = 5, 2.7
_MOST_ESTIMATES = 64


@dataclass(eq=False)
class Served:
    file: File
    predictor: Predictor
    size: int  # of its file
    named_at: float | None = None  # when a call last asked for it by its version
    can_attribute: bool = False  # Its tables for attributions are built.
    _estimates: dict[Extras, limits.Estimate] = field(default_factory=dict)

    def estimate(self, options: Extras, settings: Settings) -> limits.Estimate | None:
        """None if the call needs tables that are not yet built."""
        if found := self._estimates.get(options):
            return found
        if options.attributions and not self.can_attribute:
            return None
        if len(self._estimates) >= _MOST_ESTIMATES:
            self._estimates.clear()
        found = self._estimates[options] = limits.estimate(self.predictor, options, settings)
        return found

    def build_tables(self, budget: Budget) -> None:
        with budget.loading(self.size * _TABLES_PEAK):
            self.predictor.attribution_cost  # noqa: B018
            _hold(self.predictor, self.size * _TABLES_HELD, budget)
        self.can_attribute = True


def load(name: str, file: File, data: bytes, budget: Budget) -> Served:
    touch(2 * len(data))
    model, fingerprint = unpack(data)
    predictor = Predictor(model, name, file.version, fingerprint)
    predictor.warm()
    gc.freeze()  # Collections, which pause every call, then skip its objects.
    _hold(predictor, len(data) * _MODEL_HELD, budget)
    return Served(file, predictor, len(data))


def _hold(predictor: Predictor, size: float, budget: Budget) -> None:
    budget.move_floor(int(size))
    finalize(predictor, budget.move_floor, -int(size))
