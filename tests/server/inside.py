"""A worker's parts in this process, with no transport and with polls made by hand."""

from math import inf
from queue import SimpleQueue
from time import perf_counter
from types import SimpleNamespace

from hedgerow_server.calls import Call
from hedgerow_server.memory import Budget
from hedgerow_server.metrics.recorder import Recorder
from hedgerow_server.models.listing import Root
from hedgerow_server.models.repository import Repository
from hedgerow_server.models.watcher import Watcher
from hedgerow_server.service import Service
from hedgerow_server.settings import Settings


class LocalCall(Call):
    def __init__(self):
        self.started, self.deadline, self._outcomes = perf_counter(), inf, SimpleQueue()

    def succeed(self, answer):
        self._outcomes.put(answer)

    fail = succeed

    def defer(self, start):
        start()

    def wanted(self):
        return True

    def hand_back(self, finish):
        finish()

    def outcome(self):
        return self._outcomes.get(timeout=60)


def opened(path, **options):
    settings, recorder, budget = Settings(**options), Recorder(), Budget(None)
    watcher = Watcher(Root(path, settings.name), recorder, budget, settings, 1)
    repository = Repository(watcher, settings.require_model)
    service = Service(repository, recorder, budget, settings, 1)
    watcher.settle()

    def get(name, version=None):
        service.query(call := LocalCall(), repository.wait_for(name, version))
        if isinstance(outcome := call.outcome(), Exception):
            raise outcome
        return outcome.predictor

    return SimpleNamespace(
        service=service,
        watcher=watcher,
        refresh=watcher.settle,
        get=get,
        current=repository.current,
        others=repository.others,
        problems=repository.problems,
    )
