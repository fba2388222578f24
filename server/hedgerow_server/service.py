"""Predicting, within limits and counted. Transports decode and encode; this knows no transport."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Semaphore
from time import monotonic, perf_counter, process_time, sleep
from typing import TypeVar
from uuid import uuid4

from prometheus_client import ProcessCollector

from hedgerow.engine.predictor import Predictor
from hedgerow.engine.threads import available
from hedgerow.errors import HedgerowError
from hedgerow.prediction import Prediction
from hedgerow.rows import Rows
from hedgerow_proto.descriptions import Description
from hedgerow_proto.errors import DeadlineError, LimitError, ServerError, status_of
from hedgerow_proto.requests import PLAIN, Extras
from hedgerow_server import logs
from hedgerow_server.attribution import AttributionPool
from hedgerow_server.limits import Gate, too_large
from hedgerow_server.metrics import families
from hedgerow_server.metrics.families import Snapshot, add
from hedgerow_server.metrics.recorder import Recorder, Scored
from hedgerow_server.models.repository import Repository
from hedgerow_server.settings import Settings

_Answer = TypeVar("_Answer")

_LARGE_ROWS = 256


class MustWait(Exception):
    """A call on the event loop needs time. Nothing has been counted, so it can be run again."""


@dataclass(slots=True)
class Call:
    """One prediction call, and what is known of it so far."""

    api: str
    wanted: Callable[[], bool]  # False once the deadline has passed or the caller has left
    started: float
    on_event_loop: bool = False  # Its thread has others to serve, and must not be held up.
    predictor: Predictor | None = None
    rows: int = 0
    max_rows: int = 0
    scored: Scored | None = None

    def require_wanted(self) -> None:
        if not self.wanted():
            raise DeadlineError("the deadline passed before the answer was ready")


class Service:
    def __init__(self, repository: Repository, recorder: Recorder, settings: Settings) -> None:
        self.repository, self.settings, self._recorder = repository, settings, recorder
        self.draining = False
        self.calls = Gate("max-calls", settings.max_calls, "calls in flight")
        self.streams = Gate("max-streams", settings.max_streams, "open streams")
        self._attributing = Gate(
            "max-attribution-calls", settings.max_attribution_calls, "calls for attributions"
        )
        self.threads = settings.threads or max(1, available() // settings.workers)
        self._attribution_pool = AttributionPool(self.threads)
        # Large calls take turns: all at once they would finish no sooner, and use far more memory.
        self._turns = Semaphore(self.threads + 1)

    @property
    def ready(self) -> bool:
        return len(self.repository) > 0 and not self.draining

    def wait_until_idle(self, seconds: float) -> None:
        deadline = monotonic() + seconds
        while (len(self.calls) or len(self._attributing)) and monotonic() < deadline:
            sleep(0.01)

    def answer(self, call: Call, respond: Callable[[Call, bytes], _Answer], data: bytes) -> _Answer:
        """Run and count a call that holds a slot in `calls`. What it raises is fit to send."""
        try:
            call.require_wanted()
            self.require_size(len(data))
            answer = respond(call, data)
        except MustWait:
            raise
        except Exception as error:
            raise self.fail(error, call) from None
        key = call.api, call.predictor, "OK"
        self._recorder.note(key, perf_counter() - call.started, call.rows, call.scored)
        return answer

    def find(self, call: Call, name: str, version: int | None) -> Predictor:
        if call.on_event_loop and not self.repository.holds(name, version):
            raise MustWait
        call.predictor = self.repository.get(name, version)
        return call.predictor

    def predict(self, call: Call, rows: Rows, size: int, options: Extras) -> Prediction:
        """Answer `size` rows with the model that `find` has found."""
        assert call.predictor is not None
        call.max_rows = self._rows_allowed(call.predictor, size, options)
        call.rows = size
        if call.on_event_loop and (options != PLAIN or size >= _LARGE_ROWS):
            raise MustWait
        if options.attributions:
            return self._attribute(call, call.predictor, rows, options)
        return self._score(call, call.predictor, rows, options)

    def describe(self, name: str, version: int | None) -> Description:
        predictor = self.repository.get(name, version)
        versions, model = tuple(self.repository.versions(name)), predictor.model
        return Description(
            name, predictor.version, predictor.fingerprint, versions, model.schema, model.decision
        )

    def require_size(self, size: int) -> None:
        if size > (limit := self.settings.max_request_bytes):
            raise too_large(f"the request has at least {size:,} bytes", "max-request-bytes", limit)

    def fail(self, error: Exception, call: Call | None = None) -> HedgerowError:
        """Count a failure, and give the error that its caller may see."""
        if not isinstance(error, HedgerowError):
            incident = uuid4().hex[:12]
            logs.fault("Internal error", error, id=incident)
            error = ServerError(f"internal error; the server's log has it under the id {incident}")
        if isinstance(error, LimitError):
            self._recorder.count_refusal(error.limit)
        if call:
            key = call.api, call.predictor, status_of(error).grpc.name
            self._recorder.note(key, perf_counter() - call.started, call.rows, None)
        return error

    def turn_away(self, error: HedgerowError, api: str | None) -> HedgerowError:
        """Count a call that was never admitted. It would only flatter the latency, so has none."""
        if api:
            self._recorder.note((api, None, status_of(error).grpc.name), None, 0, None)
        return self.fail(error)

    def snapshot(self) -> Snapshot:
        snapshot, repository = self._recorder.snapshot(), self.repository
        gates = {"calls": self.calls, "streams": self.streams, "attributions": self._attributing}
        for kind, gate in gates.items():
            add(snapshot, families.IN_FLIGHT, (kind,), len(gate))
        for role, predictors in ("current", repository.current()), ("other", repository.others()):
            for each in predictors:
                add(snapshot, families.LOADED, (each.name, str(each.version), role), 1)
        for model, version, reason in repository.problems():
            add(snapshot, families.FAILING, (model, str(version or ""), reason), 1)
        for metric in ProcessCollector(registry=None).collect():
            if metric.name == families.MEMORY.name:
                add(snapshot, families.MEMORY, (), metric.samples[0].value)
        add(snapshot, families.CPU, (), process_time())
        add(snapshot, families.WORKERS, (), 1)
        add(snapshot, families.RESTARTS, (), 0)
        return snapshot

    def _rows_allowed(self, predictor: Predictor, size: int, options: Extras) -> int:
        """How many rows such a call may hold. One of `size` rows is refused if that is too many."""
        settings = self.settings
        row_bytes = max(1, predictor.answer_bytes(*options))
        row_steps = max(1, predictor.attribution_cost) if options.attributions else 0
        allowed = min(settings.max_rows, settings.max_answer_bytes // row_bytes)
        if row_steps:
            allowed = min(allowed, settings.max_attribution_steps // row_steps)
        if size <= allowed:
            return allowed
        if size > settings.max_rows:
            raise too_large(f"the call has {size:,} rows", "max-rows", settings.max_rows, allowed)
        if size * row_bytes > settings.max_answer_bytes:
            found = f"the answer would have {size * row_bytes:,} bytes"
            raise too_large(found, "max-answer-bytes", settings.max_answer_bytes, allowed)
        found = f"the attributions would take {size * row_steps:,} steps"
        raise too_large(found, "max-attribution-steps", settings.max_attribution_steps, allowed)

    def _score(self, call: Call, predictor: Predictor, rows: Rows, options: Extras) -> Prediction:
        if call.rows < _LARGE_ROWS:
            return self._score_now(call, predictor, rows, options)
        with self._turns:
            call.require_wanted()
            return self._score_now(call, predictor, rows, options)

    def _score_now(
        self, call: Call, predictor: Predictor, rows: Rows, options: Extras
    ) -> Prediction:
        encoded = predictor.encode(rows)
        started = perf_counter()
        answer = predictor.predict(
            encoded, options.breakdown, options.top, self.threads, options.rules
        )
        seconds = perf_counter() - started
        call.scored = Scored(seconds, encoded.matrix, answer.label_indices, answer.warnings)
        return answer

    def _attribute(
        self, call: Call, predictor: Predictor, rows: Rows, options: Extras
    ) -> Prediction:
        self._attributing.enter()
        self.calls.leave()  # Its slot is for plain predictions.
        try:
            answer = self._score(call, predictor, rows, options)
            assert call.scored is not None
            pool, matrix = self._attribution_pool, call.scored.matrix
            answer.attributions = pool.attribute(predictor, matrix, call.require_wanted)
            return answer
        finally:
            self.calls.reenter()
            self._attributing.leave()
