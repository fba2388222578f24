"""Predicting, within limits and counted. It knows no transport and no API.

Light calls are answered at once, on the event loop that brought them, and many at a time. All that
could keep a loop waiting goes to the scheduler.
"""

from dataclasses import replace
from functools import partial
from time import perf_counter, process_time, time
from typing import Any
from uuid import uuid4

from hedgerow import batches
from hedgerow.engine.predictor import Predictor
from hedgerow.errors import HedgerowError
from hedgerow.prediction import Prediction
from hedgerow_proto.descriptions import Description
from hedgerow_proto.errors import DeadlineError, LimitError, OverloadedError, ServerError, status_of
from hedgerow_server import logs
from hedgerow_server.calls import Api, Call, Head, Writer
from hedgerow_server.heavy import HeavyPredictions
from hedgerow_server.limits import require_request_bytes
from hedgerow_server.memory import Budget
from hedgerow_server.metrics import families
from hedgerow_server.metrics.families import Snapshot, add
from hedgerow_server.metrics.recorder import Recorder, Scored
from hedgerow_server.models.repository import Repository
from hedgerow_server.scheduler import Job, Scheduler, Steps
from hedgerow_server.settings import Settings


class Service:
    def __init__(
        self,
        repository: Repository,
        recorder: Recorder,
        budget: Budget,
        settings: Settings,
        threads: int,
    ) -> None:
        self.repository, self.budget, self.settings = repository, budget, settings
        self._recorder = recorder
        self._scheduler = Scheduler(threads, settings.max_calls, budget, self._count_job_failure)
        self._heavy = HeavyPredictions(repository, recorder, budget, settings, self._scheduler)
        self.draining = False

    @property
    def ready(self) -> bool:
        return self.repository.ready and not self.draining

    def predict(self, head: Head, calls: list[Call]) -> None:
        """Answer calls that share a head. A failure is narrowed down to the call that caused it."""
        predictor, size, light = None, 0, None
        try:
            if served := self.repository.find(head.model, head.version):
                predictor = served.predictor
                light = served.writers.get(head) or served.light(head, self.settings)
            if not (predictor and light):
                for call in calls:
                    job = Job(call, head.api, head.model, predictor=predictor)
                    self._defer(job, self._heavy.answer(job, head))
                return
            size, write = light
            answers = self._answer(predictor, head, calls, size, write)
        except Exception as error:
            if len(calls) == 1:
                calls[0].fail(self.count_failure(error, head.api, calls[0], predictor, size))
                return
        else:
            for call, answer in zip(calls, answers, strict=True):
                call.succeed(answer)
            return
        self.predict(head, calls[: len(calls) // 2])
        self.predict(head, calls[len(calls) // 2 :])

    def predict_large(self, call: Call, api: Api, data: bytes) -> None:
        try:
            require_request_bytes(len(data), self.settings)
        except LimitError as error:
            call.fail(self.count_failure(error.with_traceback(None), api.name, call))
            return
        hint = api.model_hint(data)
        job = Job(call, api.name, hint if hint in self.repository else "", len(data))
        self._defer(job, self._heavy.read_and_answer(job, api, data))

    def query(self, call: Call, steps: Steps[object], request_bytes: int = 0) -> None:
        """Answer a question about models, which may have to wait for one to load."""
        self._defer(Job(call, None, "", request_bytes), steps)

    def describe(self, predictor: Predictor) -> Description:
        name, model = predictor.name, predictor.model
        versions = self.repository.versions(predictor)
        return Description(
            name, predictor.version, predictor.fingerprint, versions, model.schema, model.decision
        )

    def count_failure(
        self,
        error: Exception,
        api: str | None,
        call: Call | None = None,
        predictor: Predictor | None = None,
        rows: int = 0,
    ) -> HedgerowError:
        """Give the error that a caller may see. With no `call`, it was turned away at the door."""
        if not isinstance(error, HedgerowError):
            incident = uuid4().hex[:12]
            logs.fault("Internal error", error, id=incident)
            error = ServerError(f"internal error; the server's log has it under the id {incident}")
        if isinstance(error, LimitError):
            self._recorder.count_refusal(error.limit)
        if api:
            status = status_of(error).grpc.name
            self._recorder.note(api, predictor, status, [call.started] if call else [], rows, None)
        return error

    def snapshot(self) -> Snapshot:
        snapshot, repository = self._recorder.snapshot(), self.repository
        add(snapshot, families.IN_FLIGHT, ("calls",), len(self._scheduler))
        add(snapshot, families.IN_FLIGHT, ("attributions",), len(self._heavy.attributing))
        for role, predictors in ("current", repository.current()), ("other", repository.others()):
            for each in predictors:
                add(snapshot, families.LOADED, (each.name, str(each.version), role), 1)
        for model, version, reason in repository.problems():
            add(snapshot, families.FAILING, (model, str(version or ""), reason), 1)
        add(snapshot, families.READY, (), int(self.ready))
        add(snapshot, families.MEMORY, (), self.budget.used())
        add(snapshot, families.MEMORY_LIMIT, (), self.budget.limit)
        add(snapshot, families.CPU, (), process_time())
        add(snapshot, families.WORKERS, (), 1)
        add(snapshot, families.RESTARTS, (), 0)
        return snapshot

    def _answer(
        self, predictor: Predictor, head: Head, calls: list[Call], size: int, write: Writer
    ) -> list[Any]:
        now, values, ids, started = time(), [], [], []
        for call in calls:
            if call.deadline < now:
                raise DeadlineError("the deadline passed before the answer was ready")
            values.append(call.values)
            ids.append(call.id)
            started.append(call.started)
        encoded = predictor.encode(head.rows(values, predictor.model.schema))
        breakdown, top, rules, attributions = head.options
        began = perf_counter()
        prediction = predictor.predict(encoded, breakdown, top, 1, rules, attributions)
        seconds = perf_counter() - began
        if len(calls) > 1 and (prediction.warnings or prediction.breakdown):
            answers = _write_apart(write, prediction, ids)
        else:
            answers = write(prediction, ids)
        scored = Scored(seconds, encoded.matrix, prediction.label_indices, encoded.warnings)
        self._recorder.note(head.api, predictor, "OK", started, size, scored)
        return answers

    def _defer(self, job: Job, steps: Steps[object]) -> None:
        job.steps = steps
        job.call.defer(partial(self._scheduler.submit, job))

    def _count_job_failure(self, job: Job, error: Exception) -> HedgerowError:
        # A call that the server had no room for would only flatter the latency, so it has none.
        call = None if isinstance(error, OverloadedError) else job.call
        return self.count_failure(error, job.api, call, job.predictor, job.rows)


def _write_apart(write: Writer, whole: Prediction, ids: list[str]) -> list[Any]:
    """Warnings and members number their rows, so a call that has any is written on its own."""
    size = len(whole) // len(ids)

    def alone(at: int) -> Any:
        return write(batches.cut(whole, at * size, (at + 1) * size), [ids[at]])[0]

    if whole.breakdown and whole.breakdown.members:
        return list(map(alone, range(len(ids))))
    answers = write(replace(whole, warnings=()), ids)
    for at in {row // size for _, rows in whole.warnings for row in rows.tolist()}:
        answers[at] = alone(at)
    return answers
