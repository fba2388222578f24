"""One serving process, from loading its models to a clean stop."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

from hedgerow.errors import InputError, ModelFileError
from hedgerow_server import logs, memory
from hedgerow_server.metrics.families import Snapshot
from hedgerow_server.metrics.recorder import Recorder
from hedgerow_server.models.repository import Repository
from hedgerow_server.processes.ports import Ports
from hedgerow_server.security import Token
from hedgerow_server.service import Service
from hedgerow_server.settings import Settings
from hedgerow_server.transports.grpc_server import GrpcServer
from hedgerow_server.transports.http_server import HttpServer


class Worker:
    def __init__(self, path: Path, settings: Settings, ports: Ports, token: Token | None) -> None:
        self._path, self._settings, self._ports, self._token = path, settings, ports, token
        self._recorder = Recorder()
        self._repository = Repository(path, settings.name, settings.max_versions, self._recorder)
        self.service = Service(self._repository, self._recorder, settings)
        self._stopped = Event()

    def run(
        self, on_ready: Callable[[], None], gather: Callable[[], Snapshot] | None = None
    ) -> None:
        """Nothing listens until the models are warm. `gather` gives the metrics of all workers."""
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        _wake_without_preempting()
        memory.use_one_heap()
        self._load()
        asyncio.run(self._serve(on_ready, gather or self.service.snapshot))

    def _load(self) -> None:
        gc.freeze()  # Collections then skip the libraries' objects, and pause calls far less.
        self._repository.refresh()
        if len(self._repository):
            return
        for problem in self._repository.problems():
            raise ModelFileError(f"nothing in {self._path} can be served: {problem.reason}")
        logs.warning("No model yet; not ready until one appears", path=str(self._path))

    async def _serve(self, on_ready: Callable[[], None], gather: Callable[[], Snapshot]) -> None:
        loop, stopping, hurry = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()

        def interrupt() -> None:
            stopping.set()
            hurry.set()

        loop.add_signal_handler(signal.SIGTERM, stopping.set)
        loop.add_signal_handler(signal.SIGINT, interrupt)
        http = HttpServer(self.service, self._token, gather)
        try:
            grpc = GrpcServer(self.service, self._token, self._ports.release_grpc())
        except RuntimeError:
            raise InputError(f"cannot listen on {self._ports.grpc_address}") from None
        await http.start(self._ports.http)
        Thread(target=self._watch, args=(grpc,), name="watcher", daemon=True).start()
        on_ready()

        await stopping.wait()
        self.service.draining = True
        grpc.announce()
        logs.info("Stopping")
        with suppress(TimeoutError):  # Load balancers need a moment to see that we are not ready.
            await asyncio.wait_for(hurry.wait(), self._settings.drain_seconds)
        self._stopped.set()
        grace = self._settings.grace_seconds
        await asyncio.gather(asyncio.to_thread(grpc.stop, grace), http.stop(grace))

    def _watch(self, grpc: GrpcServer) -> None:
        while not self._stopped.wait(self._settings.poll_seconds):
            try:
                self._repository.refresh()
            except Exception as error:
                logs.fault("Cannot look for models", error)
            grpc.announce()
            self._recorder.fold()  # Its notes would keep replaced models in memory.


def _wake_without_preempting() -> None:
    """Have Linux let a running thread go on when another wakes. Later threads inherit this.

    A call passes between gRPC's threads several times. By default the thread that is woken takes
    the core at once, only to find that its waker still holds the GIL, and to give the core back.
    """
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):  # Some sandboxes have only one policy.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
