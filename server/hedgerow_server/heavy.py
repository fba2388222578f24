"""One heavy prediction, as steps for the scheduler: read, encode, score in slices, and write."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from time import monotonic, perf_counter

from hedgerow import batches
from hedgerow.engine.predictor import Predictor
from hedgerow.errors import InputError
from hedgerow.prediction import Prediction
from hedgerow.rows.encoder import Encoded
from hedgerow_proto.requests import Extras
from hedgerow_server import limits
from hedgerow_server.calls import Api, Head
from hedgerow_server.memory import WAIT_SECONDS, Budget, touch
from hedgerow_server.metrics.recorder import Recorder, Scored
from hedgerow_server.models.repository import Repository
from hedgerow_server.scheduler import Job, Scheduler, Steps, require_wanted
from hedgerow_server.settings import Settings

_SLICE_SECONDS = 0.05
# Rules and attributions share their walk of each tree among a slice's rows, so it may run longer.
_GOOD_ROWS, _LONGEST_SLICE_SECONDS = 64, 0.25
_WORKING_BYTES = 2**25  # at most, beside the answer, for what the engine computes on the way
_PAUSE_SECONDS = 0.005


class HeavyPredictions:
    def __init__(
        self,
        repository: Repository,
        recorder: Recorder,
        budget: Budget,
        settings: Settings,
        scheduler: Scheduler,
    ) -> None:
        self._repository, self._recorder, self._budget = repository, recorder, budget
        self._settings, self._scheduler = settings, scheduler
        self.attributing: list[str] = []  # each call's model. A list's changes are atomic.

    def read_and_answer(self, job: Job, api: Api, data: bytes) -> Steps[object]:
        with (yield from self._memory(job, api.parsing_bytes(data))):
            touch(2 * len(data))
            head, job.call.values, job.call.id = api.read(data)
        del data
        return (yield from self.answer(job, head))

    def answer(self, job: Job, head: Head) -> Steps[object]:
        call, options = job.call, head.options
        served = yield from self._repository.wait_for(head.model, head.version)
        job.predictor = predictor = served.predictor
        schema = predictor.model.schema
        size = head.size(schema)
        if options.attributions:
            yield from self._repository.wait_for_attributions(served)
        row = served.estimate(options, self._settings)
        assert row is not None
        limits.require_rows(size, row, self._settings)
        job.rows = size
        with self._attribution_slot(predictor.name, options):
            with (yield from self._memory(job, size * len(schema.features) * 16, size)):
                encoded = predictor.encode(head.rows([call.values], schema))
                call.values = None
            job.due += size * row.steps / 1e9
            if size * row.steps / 1e9 > _SLICE_SECONDS:
                yield 0
            working = min(_WORKING_BYTES, size * int(row.steps))
            working += min(served.rules_bytes, self._budget.room // 2) if options.rules else 0
            answer_bytes = int(size * row.answer_bytes * head.expansion)
            with (yield from self._memory(job, working + answer_bytes, size)):
                prediction, seconds = yield from self._score(predictor, encoded, options, row.steps)
                (answer,) = head.writer(size, row.max_rows)(prediction, [call.id])
                labels = prediction.label_indices
                del prediction
                touch(len(answer) if isinstance(answer, bytes) else 0)  # for gRPC's copy of it
        if options.rules and not options.top and size:
            served.rules_bytes = 0
        require_wanted(call)
        scored = Scored(seconds, encoded.matrix, labels, encoded.warnings)
        self._recorder.note(head.api, predictor, "OK", [call.started], size, scored)
        return answer

    def _score(
        self, predictor: Predictor, encoded: Encoded, options: Extras, steps: float
    ) -> Steps[tuple[Prediction, float]]:
        """The first slice is sized by the estimate, and each later one by the last one's time."""
        matrix, parts, seconds = encoded.matrix, list[Prediction](), 0.0
        start, row_seconds = 0, steps / 1e9
        while start < len(matrix) or not parts:
            if parts:
                yield 0
            longest = min(_GOOD_ROWS, _LONGEST_SLICE_SECONDS / row_seconds)
            size = int(max(1, longest, _SLICE_SECONDS / row_seconds))
            threads = max(1, self._scheduler.threads // self._scheduler.running)
            rows, began = Encoded(matrix[start : start + size]), perf_counter()
            try:
                parts.append(predictor.predict(rows, threads=threads, **options._asdict()))
            except InputError as error:
                raise error.shifted(start) from None
            took = perf_counter() - began
            start, seconds = start + size, seconds + took
            row_seconds = max(took / size, row_seconds / 4)
        prediction = batches.join(parts)
        prediction.warnings = encoded.warnings
        return prediction, seconds

    def _memory(self, job: Job, size: int, rows: int = 0) -> Steps[AbstractContextManager[None]]:
        """Wait briefly for a promise of so many bytes. It lasts for the `with` that follows."""
        budget, deadline = self._budget, monotonic() + WAIT_SECONDS
        while not budget.promise(size):
            if size > budget.room:
                found = f"the call would take {size:,} bytes of memory"
                fitting = max(1, rows * budget.room // size // 2) if rows > 1 else None
                raise limits.too_large(found, "max-memory", budget.room, fitting)
            if monotonic() > deadline:
                raise budget.refusal()
            if budget.is_idle:  # Nothing is about to end, so the room must come from the queue.
                self._scheduler.refuse_last_after(job)
            yield _PAUSE_SECONDS
        return self._until_released(size)

    @contextmanager
    def _until_released(self, size: int) -> Iterator[None]:
        try:
            yield
        finally:
            self._budget.release(size)

    @contextmanager
    def _attribution_slot(self, model: str, options: Extras) -> Iterator[None]:
        if not options.attributions:
            yield
            return
        self.attributing.append(model)
        try:
            if self.attributing.count(model) > (most := self._settings.max_attribution_calls):
                what = "calls for this model's attributions"
                raise limits.overloaded("max-attribution-calls", most, what)
            yield
        finally:
            self.attributing.remove(model)
