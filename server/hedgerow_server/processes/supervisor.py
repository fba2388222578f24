"""Several workers behind one pair of ports: replacing those that fail, and summing their metrics.

Each worker has three pipes to the supervisor. On one it says that it is ready, and asks for the sum
when it is scraped. On another it is asked for its own snapshot; if that closes, it stops. On the
third it sends a heartbeat, and if that stops it is killed.
"""

import multiprocessing
import os
import signal
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from threading import Lock, Thread
from time import monotonic
from typing import NamedTuple

from hedgerow.errors import HedgerowError
from hedgerow_server import logs
from hedgerow_server.metrics import families
from hedgerow_server.metrics.families import Snapshot
from hedgerow_server.processes.ports import Ports
from hedgerow_server.processes.signals import draining_signals
from hedgerow_server.settings import Settings

_READY, _SCRAPE = "ready", "scrape"
_SNAPSHOT_SECONDS = 2  # A worker that takes longer is counted as it last reported.
_FROZEN_SECONDS = 10
_RETRY_SECONDS = 1  # before replacing a worker that never became ready


class _Job(NamedTuple):
    """What a `Worker` is made from."""

    path: Path
    settings: Settings
    ports: Ports


@dataclass(eq=False)
class _Child:
    process: BaseProcess
    asks: Connection
    reports: Connection
    beats: Connection
    ready: bool = False
    asked: bool = False
    snapshot: Snapshot = field(default_factory=dict)


class Supervisor:
    def __init__(self, path: Path, settings: Settings, ports: Ports) -> None:
        self._settings, self._ports = settings, ports
        self._job = _Job(path, settings, ports)
        self._children: list[_Child] = []
        self._legacy: Snapshot = {}
        self._started = False
        self._next_start = 0.0
        self._deadline: float | None = None  # set once it is stopping

    def run(self) -> None:
        received: list[int] = []
        for number in signal.SIGINT, *draining_signals():
            signal.signal(number, lambda number, _: received.append(number))
        try:
            while self._deadline is None or (self._children and monotonic() < self._deadline):
                while received:
                    self._stop(received.pop(0))
                self._fill()
                heard = wait([child.asks for child in self._children], timeout=0.1)
                for child in [child for child in self._children if child.asks in heard]:
                    self._hear(child)
        finally:
            for child in self._children:
                child.process.kill()
                child.process.join()

    def _stop(self, received: int) -> None:
        settings = self._settings
        self._deadline = monotonic() + settings.drain_seconds + settings.grace_seconds + 5
        self._ports.http.close()  # Once the workers close theirs, callers are refused, not queued.
        for child in self._children:
            self._signal(child, received)

    def _signal(self, child: _Child, number: int) -> None:
        if child.process.pid and child.process.is_alive():
            os.kill(child.process.pid, number if child.ready else signal.SIGKILL)

    def _fill(self) -> None:
        context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork.
        while len(self._children) < self._settings.workers:
            if self._deadline or monotonic() < self._next_start:
                return
            ours, theirs = zip(*(context.Pipe() for _ in range(3)), strict=True)
            process = context.Process(target=_work, args=(self._job, *theirs))
            process.start()
            for pipe in theirs:
                pipe.close()
            self._children.append(_Child(process, *ours))

    def _hear(self, child: _Child) -> None:
        try:
            message = child.asks.recv()
            if message == _SCRAPE:
                child.asks.send(self._sum())
        except (EOFError, OSError):
            self._bury(child)
            return
        if message == _READY:
            self._welcome(child)
        elif isinstance(message, HedgerowError):
            if not self._started:
                raise message
            logs.warning("A worker cannot start", reason=str(message))

    def _welcome(self, child: _Child) -> None:
        child.ready = True
        Thread(target=_kill_if_frozen, args=[child], name="watchdog", daemon=True).start()
        if self._deadline:
            self._signal(child, signal.SIGTERM)
        elif not self._started and all(each.ready for each in self._children):
            self._started = True
            self._ports.announce()

    def _bury(self, child: _Child) -> None:
        child.process.join()
        self._children.remove(child)
        self._legacy = families.total([self._legacy, families.legacy(child.snapshot)])
        if self._deadline:
            return
        if not self._started:
            raise HedgerowError(f"a worker ended with code {child.process.exitcode} as it started")
        logs.warning("Replacing a worker", worker=child.process.pid, code=child.process.exitcode)
        families.add(self._legacy, families.RESTARTS, (), 1)
        self._next_start = 0 if child.ready else monotonic() + _RETRY_SECONDS

    def _sum(self) -> Snapshot:
        serving = [child for child in self._children if child.ready]
        for child in serving:
            with suppress(EOFError, OSError):
                self._collect(child, 0)  # An answer that came too late for the last scrape.
                if not child.asked:
                    child.asked = True
                    child.reports.send(None)
        deadline = monotonic() + _SNAPSHOT_SECONDS
        for child in serving:
            try:
                self._collect(child, max(0, deadline - monotonic()))
            except (EOFError, OSError):
                child.snapshot = families.legacy(child.snapshot)
        return families.total([self._legacy, *(child.snapshot for child in serving)])

    def _collect(self, child: _Child, seconds: float) -> None:
        if child.reports.poll(seconds):
            child.snapshot, child.asked = child.reports.recv(), False


def _kill_if_frozen(child: _Child) -> None:
    """Silent seconds are counted one by one, so a pause of the whole machine counts as one."""
    silent = 0
    with suppress(EOFError, OSError):
        while silent < _FROZEN_SECONDS:
            silent = 0 if child.beats.poll(1) and child.beats.recv() else silent + 1
        logs.warning("Killing a frozen worker", worker=child.process.pid)
        child.process.kill()


def _work(job: _Job, asks: Connection, reports: Connection, beats: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The supervisor ends a worker that is starting.
    from hedgerow_server.processes.worker import Worker

    logs.configure()
    asking = Lock()

    def report() -> None:
        with suppress(EOFError, OSError):
            while True:
                reports.recv()
                reports.send(worker.snapshot())
        signal.raise_signal(signal.SIGTERM)

    def gather() -> Snapshot:
        with asking:
            asks.send(_SCRAPE)
            summed: Snapshot = asks.recv()
        return summed

    def say(message: object) -> None:
        with asking:
            asks.send(message)

    def beat() -> None:
        with suppress(OSError):
            beats.send(True)

    try:
        worker = Worker(*job)
        Thread(target=report, name="reporter", daemon=True).start()
        worker.run(lambda: say(_READY), gather, beat)
    except HedgerowError as error:
        say(error)
