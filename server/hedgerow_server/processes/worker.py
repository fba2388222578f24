"""One serving process, from loading its models to a clean stop."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

import uvloop

from hedgerow.engine.threads import available
from hedgerow.errors import ModelFileError
from hedgerow_server import logs, memory, priority
from hedgerow_server.apis import json_pieces, structure
from hedgerow_server.metrics import families
from hedgerow_server.metrics.families import Snapshot
from hedgerow_server.metrics.recorder import Recorder
from hedgerow_server.models.listing import Root
from hedgerow_server.models.repository import Repository
from hedgerow_server.models.watcher import STUCK, Watcher
from hedgerow_server.processes.ports import Ports
from hedgerow_server.processes.signals import draining_signals
from hedgerow_server.security import Credentials
from hedgerow_server.service import Service
from hedgerow_server.settings import Settings
from hedgerow_server.transports.grpc_server import GrpcServer
from hedgerow_server.transports.http_server import HttpServer

_TIDY_SECONDS = 0.25
_RENEW_SECONDS = 1
_BEAT_SECONDS = 0.5


class Worker:
    def __init__(self, path: Path, settings: Settings, ports: Ports) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        priority.set_up_process()
        memory.use_one_heap()
        self._path, self._settings, self._ports = path, settings, ports
        self._credentials, self._recorder = Credentials(settings), Recorder()
        self._budget = budget = memory.Budget(memory.worker_limit(settings))
        threads = settings.threads or max(1, available() // settings.workers)
        self._watcher = Watcher(
            Root(path, settings.name), self._recorder, budget, settings, threads
        )
        repository = Repository(self._watcher, settings.require_model)
        self._service = Service(repository, self._recorder, budget, settings, threads)
        self._stopped = Event()

    def run(
        self,
        on_ready: Callable[[], None],
        gather: Callable[[], Snapshot] | None = None,
        beat: Callable[[], None] | None = None,
    ) -> None:
        """Nothing listens until the models are warm.

        `gather` gives the metrics of all workers, and `beat` is called while both loops turn.
        """
        self._load()
        uvloop.run(self._serve(on_ready, gather or self.snapshot, beat))

    def snapshot(self) -> Snapshot:
        snapshot, both = self._service.snapshot(), (self._grpc.loop.transfers, self._http.transfers)
        in_flight = {
            "streams": len(self._grpc.streams),
            "arriving": sum(len(each.arriving) + len(each.line.waiting) for each in both),
            "leaving": sum(len(each.leaving) + len(each.unread) for each in both),
        }
        for kind, count in in_flight.items():
            families.add(snapshot, families.IN_FLIGHT, (kind,), count)
        return snapshot

    def _load(self) -> None:
        gc.freeze()  # Collections then skip the libraries' objects, and pause calls far less.
        structure.warm()  # Compiling a kernel later would take memory that nothing had promised.
        json_pieces.warm()
        self._budget.settle(0)
        self._watcher.settle()
        self._budget.settle(0)
        repository = self._service.repository
        if repository.ready:
            return
        if lacking := repository.lacking():
            logs.warning(
                "Not ready until the required models are served", models=", ".join(lacking)
            )
            return
        for problem in repository.problems():
            if problem.reason != STUCK:
                raise ModelFileError(f"nothing in {self._path} can be served: {problem.reason}")
        logs.warning("No model yet; not ready until one appears", path=str(self._path))

    async def _serve(
        self,
        on_ready: Callable[[], None],
        gather: Callable[[], Snapshot],
        beat: Callable[[], None] | None,
    ) -> None:
        loop, stopping, hurry = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()

        def interrupt() -> None:
            stopping.set()
            hurry.set()

        loop.add_signal_handler(signal.SIGINT, interrupt)
        for number in draining_signals():
            loop.add_signal_handler(number, stopping.set)
        self._http = http = HttpServer(self._service, self._credentials, gather)
        self._grpc = grpc = GrpcServer(self._service, self._credentials, self._ports.release_grpc())
        await http.start(self._ports.http)
        self._repeat(self._watcher.poll, self._settings.poll_seconds)
        self._repeat(self._tidy, _TIDY_SECONDS)
        self._repeat(self._credentials.renew, _RENEW_SECONDS)
        priority.favour_this_thread()
        on_ready()
        if beat:
            self._beat(beat, -1)

        await stopping.wait()
        self._service.draining = True
        logs.info("Stopping")
        with suppress(TimeoutError):  # Load balancers need a moment to see that we are not ready.
            await asyncio.wait_for(hurry.wait(), self._settings.drain_seconds)
        self._stopped.set()
        grace = self._settings.grace_seconds
        await asyncio.gather(asyncio.to_thread(grpc.stop, grace), http.stop(grace))
        await http.close()
        grpc.loop.halt()  # Meanwhile the last answers are read, before their connections close.

    def _beat(self, beat: Callable[[], None], ticks: int) -> None:
        if self._grpc.loop.ticks != ticks or self._stopped.is_set():
            beat()
        asyncio.get_running_loop().call_later(
            _BEAT_SECONDS, self._beat, beat, self._grpc.loop.ticks
        )

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        def repeat() -> None:
            while not self._stopped.wait(seconds):
                with logs.faults():
                    chore()

        Thread(target=repeat, name=chore.__name__, daemon=True).start()

    def _tidy(self) -> None:
        self._watcher.tend()
        self._recorder.fold()  # Its notes would keep replaced models in memory.
        self._budget.settle()
