"""The models in memory, as calls find them. The watcher keeps them in step with storage.

Calls take no lock. Each is answered by one version, which was checked and warmed beforehand.
"""

from time import monotonic

from hedgerow.engine.attribution import require_exact
from hedgerow.engine.predictor import Predictor
from hedgerow.errors import HedgerowError, ModelFileError, ModelNotFoundError, all_quoted, quoted
from hedgerow_proto.errors import TooLargeError, UnavailableError
from hedgerow_server.models.entries import Entry, Problem
from hedgerow_server.models.served import Served
from hedgerow_server.models.watcher import Watcher
from hedgerow_server.scheduler import Steps

_PAUSE_SECONDS = 0.002


class Repository:
    def __init__(self, watcher: Watcher, required: tuple[str, ...]) -> None:
        self._watcher, self._required = watcher, required
        self._entries = watcher.entries

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    @property
    def ready(self) -> bool:
        return not self.lacking() and any(each.current for each in list(self._entries.values()))

    def lacking(self) -> list[str]:
        """The models that are required, and not served."""
        found = {name: self._entries.get(name) for name in self._required}
        return [name for name, entry in found.items() if not (entry and entry.current)]

    def find(self, name: str, version: int | None) -> Served | None:
        """None if that version is not in memory. What a caller sent is only ever looked up."""
        entry = self._entries.get(name)
        if not (served := entry and entry.current):
            raise self._absence(name, entry)
        if version is None:
            return served
        if found := served if version == served.file.version else entry.others.get(version):
            found.named_at = monotonic()
        return found

    def wait_for(self, name: str, version: int | None) -> Steps[Served]:
        """`find`, but a version that is stored is loaded. It may have been saved a moment ago."""
        asked_at = monotonic()
        while not (served := self.find(name, version)):
            assert version is not None
            self._fetch(self._entries[name], version, asked_at)
            yield _PAUSE_SECONDS
        return served

    def wait_for_attributions(self, served: Served) -> Steps[None]:
        if served.can_attribute:
            return
        require_exact(served.predictor.model.root)
        built = self._watcher.build_tables(served)
        while not built.done():
            yield _PAUSE_SECONDS
        try:
            built.result()
        except ModelFileError as error:
            message = f"the server cannot hold this model's tables for attributions: {error}"
            raise TooLargeError(message, "max-memory", 0) from None

    def versions(self, predictor: Predictor) -> tuple[int, ...]:
        """All that a call may name."""
        entry = self._entries.get(predictor.name)
        stored = entry.listing.versions if entry and entry.listing else ()
        return tuple(sorted({*stored, predictor.version}))

    def current(self) -> list[Predictor]:
        served = (entry.current for _, entry in sorted(self._entries.items()))
        return [each.predictor for each in served if each]

    def others(self) -> list[Predictor]:
        return [served.predictor for _, served in self._watcher.others()]

    def problems(self) -> list[Problem]:
        return self._watcher.problems()

    def _fetch(self, entry: Entry, version: int, asked_at: float) -> None:
        what = f"version {version} of {quoted(entry.name)}"
        if self._watcher.is_stuck(entry.name, version):
            raise UnavailableError(f"{what} cannot be read just now; see the server's log")
        if entry.listed_at < asked_at:
            self._watcher.look(entry)
        elif not (entry.listing and version in entry.listing.versions):
            latest = ", ".join(map(str, entry.listing.versions[-10:] if entry.listing else ()))
            raise ModelNotFoundError(
                f"model {quoted(entry.name)} has no version {version}; its latest are {latest}"
            )
        elif entry.refused.get(version, 0) > asked_at:
            raise ModelFileError(f"{what} cannot be loaded; see the server's log")
        else:
            self._watcher.load_version(entry, entry.listing, version)

    def _absence(self, name: str, entry: Entry | None) -> HedgerowError:
        """A model that this server should have is UNAVAILABLE, so that callers try another."""
        if entry and (entry.listing or entry.problems):
            return UnavailableError(f"model {quoted(name)} is not loaded; see the server's log")
        if not self.ready:
            awaited = all_quoted(self.lacking()) or "its first model"
            return UnavailableError(f"the server is not ready; it is waiting for {awaited}")
        served = all_quoted([each.name for each in self.current()])
        return ModelNotFoundError(f"there is no model {quoted(name)}; the server has {served}")
