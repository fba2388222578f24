"""Heavy calls, run off the event loops, a short step at a time.

Models take turns, step by step, and one thread is always left for the others. Among one model's
jobs, the first to run is the one that would end first if it had the server to itself. So a short
job passes a long one, and a long one is not passed for ever.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import partial
from threading import Condition, Thread
from time import monotonic
from typing import TypeVar

from hedgerow.engine.predictor import Predictor
from hedgerow.errors import HedgerowError
from hedgerow_proto.errors import DeadlineError
from hedgerow_server.calls import Call
from hedgerow_server.limits import overloaded
from hedgerow_server.memory import Budget
from hedgerow_server.priority import in_background

Result = TypeVar("Result")
Steps = Generator[float, None, Result]
"""It yields between two steps, with the seconds for which it has nothing to do."""

_LARGE_BYTES = 2**20


@dataclass(eq=False)
class Job:
    call: Call
    api: str | None  # set for a prediction
    model: str
    request_bytes: int = 0
    steps: Steps[object] = field(init=False)  # They end with the answer.
    predictor: Predictor | None = None  # These two are for the metrics, if it fails.
    rows: int = 0
    due: float = field(default_factory=monotonic)
    resumes_at: float = 0
    running: bool = False


class Scheduler:
    """`on_error` is given each job that fails, and gives the error that its caller may see."""

    def __init__(
        self,
        threads: int,
        max_calls: int,
        budget: Budget,
        on_error: Callable[[Job, Exception], HedgerowError],
    ) -> None:
        self.threads, self._max_calls = threads, max_calls
        self._budget, self._on_error = budget, on_error
        self._queues: dict[str, list[Job]] = {}  # The model whose turn it is comes first.
        self._changed = Condition()
        self._count = self._request_bytes = self.running = 0
        for _ in range(threads + 1):
            Thread(target=self._work, name="heavy", daemon=True).start()

    def __len__(self) -> int:
        return self._count

    def submit(self, job: Job) -> None:
        """When it is full, the model that has the most loses its last job, which may be this."""
        refused = []
        with self._changed:
            self._queues.setdefault(job.model, []).append(job)
            self._count += 1
            self._request_bytes += job.request_bytes
            while excess := self._excess(job):
                self._remove(excess[0])
                refused.append(excess)
                if excess[0] is job:
                    break
            self._changed.notify()
        for each, error in refused:
            self._fail(each, error)

    def refuse_last_after(self, job: Job) -> None:
        """Refuse the newest large request that came after this job, to free its memory."""
        with self._changed:
            jobs = (each for jobs in self._queues.values() for each in jobs if not each.running)
            later = [
                e
                for e in jobs
                if e.request_bytes > _LARGE_BYTES and e.call.started > job.call.started
            ]
            if not (last := max(later, key=lambda each: each.call.started, default=None)):
                return
            self._remove(last)
        self._fail(last, self._budget.refusal())

    def _excess(self, newest: Job) -> tuple[Job, HedgerowError] | None:
        weigh: Callable[[Job], int]
        if self._count > self._max_calls:
            weigh, error = lambda _: 1, overloaded("max-calls", self._max_calls, "calls in flight")
        elif self._is_short_of_memory(newest.request_bytes):
            weigh, error = lambda job: job.request_bytes, self._budget.refusal()
        else:
            return None
        own = self._queues[newest.model]
        most = max(own, *self._queues.values(), key=lambda jobs: sum(map(weigh, jobs)))
        waiting = (job for job in reversed(most) if weigh(job) and not job.running)
        return next(waiting, newest), error

    def _is_short_of_memory(self, size: int) -> bool:
        """Waiting requests may take a third of the room, but none of the margin."""
        if self._request_bytes <= size:
            return False
        crowded = self._request_bytes > self._budget.room // 3
        return crowded or (size > _LARGE_BYTES and self._budget.free() < 0)

    def _remove(self, job: Job) -> None:
        self._queues[job.model].remove(job)
        if not self._queues[job.model]:
            del self._queues[job.model]
        self._count -= 1
        self._request_bytes -= job.request_bytes

    def _work(self) -> None:
        while True:
            self._step(self._take())

    def _take(self) -> Job:
        with self._changed:
            while True:
                now, pauses = monotonic(), []
                for model, jobs in self._queues.items():
                    idle = [job for job in jobs if not job.running]
                    if len(jobs) - len(idle) >= self.threads:
                        continue
                    if ready := [job for job in idle if job.resumes_at <= now]:
                        self._queues[model] = self._queues.pop(model)
                        job = min(ready, key=lambda job: (job.call.wanted(), job.due))
                        job.running = True
                        self.running += 1
                        return job
                    pauses += [job.resumes_at - now for job in idle]
                self._changed.wait(min(pauses, default=None))

    def _step(self, job: Job) -> None:
        finish: Callable[[], None] | None = None
        try:
            require_wanted(job.call)
            with in_background():
                job.resumes_at = next(job.steps) + monotonic()
        except StopIteration as done:
            finish = partial(job.call.hand_back, partial(job.call.succeed, done.value))
        except Exception as error:
            finish = partial(self._fail, job, error)
        with self._changed:
            job.running = False
            self.running -= 1
            if finish:  # Its slot is freed first, so that its caller never finds it still taken.
                self._remove(job)
            if self._count > 1:
                self._changed.notify()
        if finish:
            finish()
            del finish  # An error's traceback holds this frame.

    def _fail(self, job: Job, error: Exception) -> None:
        job.steps.close()
        shown = self._on_error(job, error).with_traceback(None)  # Its frames hold large arrays.
        job.call.hand_back(partial(job.call.fail, shown))


def require_wanted(call: Call) -> None:
    if not call.wanted():
        raise DeadlineError("the deadline passed before the answer was ready")
