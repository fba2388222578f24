"""The models in memory, kept in step with a path on disk.

Calls read `_current`, which is replaced whole and never changed. So they take no lock, and each is
answered by one version, which was checked and warmed before it appeared there.
"""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import NamedTuple

from hedgerow import storage
from hedgerow.engine.predictor import Predictor
from hedgerow.errors import HedgerowError, ModelFileError, ModelNotFoundError, all_quoted, quoted
from hedgerow_server import logs, memory
from hedgerow_server.metrics.recorder import Recorder
from hedgerow_server.models import listing
from hedgerow_server.models.listing import File

_RETRY_SECONDS = 10  # A file that has not changed may have failed for a passing cause.


class _Loaded(NamedTuple):
    file: File
    predictor: Predictor


class _Entry(NamedTuple):
    source: Path
    loaded: _Loaded


class LoadFailure(NamedTuple):
    """Why something cannot be loaded. Version 0 is the folder itself."""

    model: str
    version: int
    reason: str


class Repository:
    def __init__(self, root: Path, name: str | None, max_versions: int, recorder: Recorder) -> None:
        self._root, self._name = root, name
        self._max_versions, self._recorder = max_versions, recorder
        self._current: dict[str, _Entry] = {}
        self._others: OrderedDict[tuple[str, int], _Loaded] = OrderedDict()  # least recent first
        self._problems: dict[File, LoadFailure] = {}
        self._met: set[File] = set()  # the problems that the present look has met
        self._retry_at: dict[File, float] = {}
        self._absent: set[str] = set()
        self._loading = Lock()

    def __len__(self) -> int:
        return len(self._current)

    def get(self, name: str, version: int | None = None) -> Predictor:
        """What a caller sent is only ever looked up. It never becomes part of a path unchecked."""
        entry = self._entry(name)
        predictor = entry.loaded.predictor
        if version is None or version == predictor.version:
            return predictor
        with suppress(KeyError):
            self._others.move_to_end((name, version))
            return self._others[name, version].predictor
        if version not in (known := self.versions(name)):
            latest = ", ".join(map(str, known[-10:]))
            raise ModelNotFoundError(
                f"model {quoted(name)} has no version {version}; its latest are {latest}"
            )
        with self._loading:
            if not (loaded := self._load(name, listing.file_of(entry.source, version))):
                raise ModelFileError(
                    f"version {version} of {quoted(name)} cannot be loaded; see the server's log"
                )
            self._keep(loaded)
        return loaded.predictor

    def holds(self, name: str, version: int | None) -> bool:
        """True if `get` has no need to load anything."""
        current = self._entry(name).loaded.file.version
        return version in (None, current) or (name, version) in self._others

    def versions(self, name: str) -> list[int]:
        entry = self._entry(name)
        known = {entry.loaded.file.version}
        with suppress(OSError, HedgerowError):  # It has just been removed.
            known.update(listing.versions(entry.source))
        return sorted(known)

    def current(self) -> list[Predictor]:
        return [entry.loaded.predictor for _, entry in sorted(self._current.items())]

    def others(self) -> list[Predictor]:
        return [loaded.predictor for loaded in list(self._others.values())]

    def problems(self) -> list[LoadFailure]:
        return list(self._problems.values())

    def refresh(self) -> None:
        """Bring memory in step with the disk. What cannot be read leaves things as they were."""
        try:
            found = listing.sources(self._root, self._name) if self._root.exists() else {}
        except (OSError, HedgerowError) as error:
            self._note(File(self._root, 0, ()), "", error)
            return
        self._met = set()
        for name, source in found.items():
            self._update(name, source)
        # A model goes at the second look that misses it, since `rm` then `cp` leaves a gap.
        absent = self._current.keys() - found.keys()
        for name in absent & self._absent:
            self._current = {key: entry for key, entry in self._current.items() if key != name}
            logs.info("Removed", model=name)
        self._absent = absent & self._current.keys()
        self._forget(found)

    def _entry(self, name: str) -> _Entry:
        if entry := self._current.get(name):
            return entry
        served = all_quoted(sorted(self._current)) or "none"
        raise ModelNotFoundError(f"there is no model {quoted(name)}; the server has {served}")

    def _update(self, name: str, source: Path) -> None:
        serving = self._current[name].loaded if name in self._current else None
        for file in self._candidates(name, source):
            if serving and serving.file == file:
                return
            with self._loading:
                if loaded := self._load(name, file):
                    self._others.pop((name, file.version), None)
                    self._current = self._current | {name: _Entry(source, loaded)}
                    if serving and serving.file.version != file.version:
                        self._keep(serving)  # A table that is being sent in parts still needs it.
                    logs.info("Serving", model=name, version=file.version)
                    return
            if serving and serving.file.version == file.version:
                return  # Its file is being overwritten, and memory has the last good copy.

    def _candidates(self, name: str, source: Path) -> Iterator[File]:
        try:
            promoted = storage.promoted(source) if source.is_dir() else None
            known = listing.versions(source)
        except (OSError, HedgerowError) as error:
            self._note(File(source, 0, ()), name, error)
            return
        for version in listing.candidates(known, promoted):
            yield listing.file_of(source, version)

    def _load(self, name: str, file: File) -> _Loaded | None:
        if (kept := self._others.get((name, file.version))) and kept.file == file:
            return kept
        if monotonic() < self._retry_at.get(file, 0):
            self._met.add(file)
            return None
        try:
            model, fingerprint = storage.read(file.path)
            predictor = Predictor(model, name, file.version, fingerprint)
            predictor.warm()
        except Exception as error:
            self._note(file, name, error)
            return None
        self._recorder.introduce(name)
        memory.give_back()
        return _Loaded(file, predictor)

    def _keep(self, loaded: _Loaded) -> None:
        self._others[loaded.predictor.name, loaded.file.version] = loaded
        while len(self._others) > self._max_versions:
            self._others.popitem(last=False)

    def _note(self, file: File, name: str, error: Exception) -> None:
        self._met.add(file)
        self._retry_at[file] = monotonic() + _RETRY_SECONDS
        if file in self._problems:
            return
        reason = str(error).removeprefix(f"cannot load {file.path}: ")
        self._problems[file] = LoadFailure(name, file.version, reason)
        self._recorder.count_load_failure(name)
        fields = {"model": name, "version": file.version, "path": str(file.path), "reason": reason}
        if isinstance(error, HedgerowError | OSError):
            logs.warning("Cannot load", **fields)
        else:
            logs.fault("Cannot load", error, **fields)

    def _forget(self, found: dict[str, Path]) -> None:
        """Drop versions whose files have changed or gone, and problems that are in nobody's way."""
        for (name, version), loaded in list(self._others.items()):
            if name not in found or listing.file_of(found[name], version) != loaded.file:
                self._others.pop((name, version), None)
        for file in set(self._problems) - self._met:
            del self._problems[file]
            self._retry_at.pop(file, None)
