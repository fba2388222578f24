"""Keeping the models in memory in step with storage.

A poll looks at the root, and then at each model on its own. A look that finds a better file starts
a load, and a load that ends starts another look. None waits for another, so one that hangs holds up
nothing else. Only a model that is known to be absent is removed: whatever cannot be read stays.
"""

from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from math import ceil
from threading import RLock
from time import monotonic, sleep

from hedgerow.errors import HedgerowError
from hedgerow.storage.files import MAX_BYTES
from hedgerow_server import logs
from hedgerow_server.memory import Budget
from hedgerow_server.metrics.recorder import Recorder
from hedgerow_server.models import served as serving
from hedgerow_server.models.entries import Entry, Failure, Problem
from hedgerow_server.models.helper import Helper
from hedgerow_server.models.listing import File, Listing, Root, Source
from hedgerow_server.models.served import Served
from hedgerow_server.models.tasks import Tasks
from hedgerow_server.settings import Settings

_RETRY_SECONDS = 10  # A file that has not changed may have failed for a passing cause.
_STUCK_SECONDS = 5
STUCK = f"reading it has taken more than {_STUCK_SECONDS} seconds"
_EMPTIED = "all of its models have gone at once, as when a volume is unmounted"
_UNUSED_SECONDS = 60
_LOOKS_A_SECOND = 500
_MANY_LOADS = 50
_LEAST_LOADS = 4  # at once, so that slow storage is read while a model is built
_MISSES = 2  # A model goes at the second look that misses it, since `rm` then `cp` leaves a gap.


class Watcher:
    def __init__(
        self, root: Root, recorder: Recorder, budget: Budget, settings: Settings, threads: int
    ) -> None:
        self._root, self._recorder, self._budget, self._settings = root, recorder, budget, settings
        self.entries: dict[str, Entry] = {}
        self._own = Entry("")  # the root's
        self._identity: Hashable = None  # of the root that held the models
        self._looks = Tasks(1, patience=0.1)
        self._loads = Tasks(max(_LEAST_LOADS, threads), patience=2)
        self._reading: dict[tuple[str, int], tuple[float, str]] = {}
        self._stuck: set[tuple[str, int]] = set()
        self._tables: dict[Served, Future[None]] = {}
        self._threads = threads
        self._helper: Helper | None = None
        self._lock = RLock()  # It is never held while storage is read.

    def poll(self) -> None:
        self._looks.submit({None: self._look_at_root})

    def settle(self) -> None:
        """Poll, and wait until all that it starts has ended or is stuck."""
        self.poll()
        while (left := self._unfinished() - len(self._stuck)) > 0:
            if len(self._loads) > _MANY_LOADS and self._threads > 1 and not self._helper:
                self._helper = Helper()
            sleep(min(0.1, 0.002 * left))
            self.tend()
        if self._helper:
            self._helper.close()
            self._helper = None

    def tend(self) -> None:
        """Go on past what hangs, report it, and free the versions that nobody names."""
        self._looks.tend()
        self._loads.tend()
        now, reading = monotonic(), self._reading.copy()
        stuck = {key for key, (since, _) in reading.items() if now - since > _STUCK_SECONDS}
        for key in stuck - self._stuck:
            self._report(Problem(*key, STUCK), reading[key][1])
        self._stuck = stuck
        self._keep_others(self._settings.max_versions)

    def is_stuck(self, name: str, version: int) -> bool:
        return bool({(name, 0), (name, version)} & self._stuck)

    def problems(self) -> list[Problem]:
        entries = self._own, *list(self.entries.values())
        stuck = [Problem(*key, STUCK) for key in self._stuck]
        return [problem for entry in entries for problem in entry.problems] + stuck

    def others(self) -> list[tuple[Entry, Served]]:
        """The versions beside the current ones, the least recently named first."""
        entries = [entry for entry in list(self.entries.values()) if entry.others]
        found = [(entry, served) for entry in entries for served in list(entry.others.values())]
        return sorted(found, key=lambda pair: pair[1].named_at or 0)

    def look(self, *entries: Entry) -> None:
        with self._lock:
            self._looks.submit({entry: partial(self._look, entry) for entry in entries})

    def load_version(self, entry: Entry, listing: Listing, version: int) -> None:
        """Load a version that a call has named."""

        def load() -> None:
            if served := self._load(entry, listing.file(version)):
                served.named_at = monotonic()
                entry.others[version] = served
                self._keep_others(self._settings.max_versions)
            else:
                entry.refused[version] = monotonic()

        self._start_load((entry, version), load)

    def build_tables(self, served: Served) -> Future[None]:
        def build() -> None:
            try:
                served.build_tables(self._budget)
                built.set_result(None)
            except Exception as error:
                built.set_exception(error)
            del self._tables[served]

        with self._lock:
            if not (pending := self._tables.get(served)):
                pending = built = self._tables[served] = Future()
                self._loads.submit({pending: build})
        return pending

    def _unfinished(self) -> int:
        with self._lock:  # Looks and loads start one another, but not while this is held.
            return len(self._looks) + len(self._loads)

    def _start_load(self, key: Hashable, load: Callable[[], None]) -> None:
        with self._lock:
            if key not in self._loads:
                self._loads.submit({key: load})

    def _look_at_root(self) -> None:
        store = self._root.store
        try:
            with self._timed("", 0, store.where()):
                found, identity = self._root.sources(), store.stamp().identity
        except (OSError, HedgerowError) as error:
            self._set_problems(self._own, [Problem("", 0, _reason(error))], store.where())
            return
        for name, entry in self.entries.items():
            if name not in found:
                entry.misses, entry.in_root = entry.misses + 1, False
            elif not entry.in_root:
                entry.misses, entry.in_root = 0, True
        if self._seems_unmounted(identity):
            self._set_problems(self._own, [Problem("", 0, _EMPTIED)], store.where())
        else:
            self._own.problems = []
            self._remove_absent()
        new = found.keys() - self.entries.keys()
        for name, sources in found.items():
            if name in new:
                self.entries[name] = Entry(name, sources)
            self.entries[name].sources = sources
        present = sorted((self.entries[name] for name in found), key=lambda entry: entry.looked_at)
        self.look(*present[: len(new) + ceil(_LOOKS_A_SECOND * self._settings.poll_seconds)])

    def _seems_unmounted(self, identity: Hashable) -> bool:
        """True if no model is left, and either several went at once or the root is another."""
        served = [entry for entry in self.entries.values() if entry.current]
        if served and all(entry.misses for entry in served):
            return len(served) > 1 or identity != self._identity
        self._identity = identity
        return False

    def _remove_absent(self) -> None:
        for name, entry in list(self.entries.items()):
            if entry.misses >= _MISSES and (entry.current or not entry.in_root):
                del self.entries[name]
                if entry.current:
                    logs.info("Removed", model=name)

    def _look(self, entry: Entry) -> None:
        started = entry.looked_at = monotonic()
        where = entry.sources[0].store.where()
        try:
            with self._timed(entry.name, 0, where):
                entry.listing = next(filter(None, map(Source.listing, entry.sources)), None)
                entry.misses = 0 if entry.listing else entry.misses + 1
                problems = self._update(entry, entry.listing) if entry.listing else []
        except (OSError, HedgerowError) as error:
            is_model = entry.current or isinstance(error, HedgerowError)
            problems = [Problem(entry.name, 0, _reason(error))] if is_model else []
            self._set_problems(entry, problems, where)
        entry.problems, entry.listed_at = problems, started

    def _update(self, entry: Entry, listing: Listing) -> list[Problem]:
        """Serve or load the best version that can be had. Gives what is wrong with better ones."""
        for version, other in list(entry.others.items()):
            if listing.file(version) != other.file:
                entry.others.pop(version, None)
        problems, current = [], entry.current
        loaded, entry.loaded = entry.loaded, None
        for file in map(listing.file, listing.candidates):
            in_memory = current, loaded, entry.others.get(file.version)
            if found := next((each for each in in_memory if each and each.file == file), None):
                self._serve(entry, found)
                break
            if failure := entry.failure(file):
                problems.append(Problem(entry.name, file.version, failure.reason))
            if not failure or monotonic() > failure.retry_at:
                self._start_load((entry, file.version), partial(self._load_candidate, entry, file))
            if not failure and (entry.name, file.version) not in self._stuck:
                break
            if current and current.file.version == file.version:
                break  # Its file is being overwritten, and memory has the last good copy.
        return problems

    def _serve(self, entry: Entry, served: Served) -> None:
        if served is (replaced := entry.current):
            return
        self._recorder.introduce(entry.name)
        if replaced and replaced.named_at and replaced.file.version != served.file.version:
            entry.others[replaced.file.version] = replaced
        entry.current = served
        entry.others.pop(served.file.version, None)
        logs.info("Serving", model=entry.name, version=served.file.version)

    def _load_candidate(self, entry: Entry, file: File) -> None:
        in_memory = entry.current, entry.loaded
        if not any(each and each.file == file for each in in_memory):
            entry.loaded = self._load(entry, file) or entry.loaded
        self.look(entry)

    def _load(self, entry: Entry, file: File) -> Served | None:
        failure, where = entry.failure(file), file.store.where(file.name)
        if failure and monotonic() < failure.retry_at:
            return None
        peak = serving.LOAD_PEAK * (file.stamp.size if file.stamp else 0)
        if not self._budget.could_load(peak):
            self._keep_others(0)
        try:
            with self._budget.loading(peak):
                with self._timed(entry.name, file.version, where):
                    data = file.store.read(file.name, MAX_BYTES + 1)
                served = serving.load(entry.name, file, data, self._budget, self._helper)
        except Exception as error:
            entry.failures[file.version] = Failure(
                file, _reason(error), monotonic() + _RETRY_SECONDS
            )
            if not isinstance(error, HedgerowError | OSError):
                logs.fault("Internal error", error)
            if not failure:
                self._report(Problem(entry.name, file.version, _reason(error)), where)
            return None
        entry.failures.pop(file.version, None)
        return served

    def _keep_others(self, most: int) -> None:
        others, unused = self.others(), monotonic() - _UNUSED_SECONDS
        for at, (entry, served) in enumerate(others):
            if at < len(others) - most or (served.named_at or 0) < unused:
                entry.others.pop(served.file.version, None)

    @contextmanager
    def _timed(self, name: str, version: int, where: str) -> Iterator[None]:
        self._reading[name, version] = monotonic(), where
        try:
            yield
        finally:
            del self._reading[name, version]

    def _set_problems(self, entry: Entry, problems: list[Problem], where: str) -> None:
        for problem in problems:
            if problem not in entry.problems:
                self._report(problem, where)
        entry.problems = problems

    def _report(self, problem: Problem, where: str) -> None:
        self._recorder.count_load_failure(problem.model)
        logs.warning("Cannot load", **problem._asdict(), path=where)


def _reason(error: Exception) -> str:
    return (isinstance(error, OSError) and error.strerror) or str(error)
