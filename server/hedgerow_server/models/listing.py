"""What is stored, found without opening any model's file."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hedgerow import storage
from hedgerow.errors import InputError, quoted
from hedgerow.storage import folders
from hedgerow.storage.stores import LocalStore, Stamp, Store


class File(NamedTuple):
    """One state of one version's file. Writing to it, or linking to another, makes a new state."""

    store: Store
    name: str
    version: int
    stamp: Stamp | None  # None if it cannot be found


class Source(NamedTuple):
    """Where a model may be: a folder of versions or, if it is `lone`, that one file in it."""

    store: Store
    lone: str | None = None
    version: int = 1

    def listing(self) -> "Listing | None":
        """None if it holds no version."""
        if self.lone:
            self.store.stamp(self.lone)
            return Listing(self, (self.version,), None)
        try:
            names = self.store.list()
        except NotADirectoryError:
            return None
        versions = tuple(folders.versions_among(names))
        promoted = folders.promoted(self.store) if folders.PROMOTED in names else None
        return Listing(self, versions, promoted) if versions else None


class Listing(NamedTuple):
    source: Source
    versions: tuple[int, ...]
    promoted: int | None

    @property
    def candidates(self) -> tuple[int, ...]:
        """The versions that may be the current one, best first. A promotion allows no other."""
        return (self.promoted,) if self.promoted else self.versions[::-1]

    def file(self, version: int) -> File:
        store, name = self.source.store, self.source.lone or folders.file_name(version)
        with suppress(OSError):  # Loading it will give the reason.
            return File(store, name, version, store.stamp(name))
        return File(store, name, version, None)


class Root:
    """The path that is served: a model's file, a model's folder, or a folder of those."""

    def __init__(self, path: Path, name: str | None) -> None:
        self.store, self._path, self._name = LocalStore(path), path, name
        self._names: list[str] | None = None
        self._found: dict[str, list[Source]] = {}
        self._named: Source | None = None

    def sources(self) -> dict[str, list[Source]]:
        """Where each model may be, best first. It reads no model's folder, which might hang."""
        try:
            names = self.store.list()
        except NotADirectoryError:
            name, version, _ = storage.locate(self._path)
            lone = Source(LocalStore(self._path.parent), self._path.name, version)
            return {self._name or name: [lone]}
        if names != self._names:
            self._names, self._found = names, self._entries(names)
        return self._only(self._name) if self._name else self._found

    def _entries(self, names: list[str]) -> dict[str, list[Source]]:
        found: dict[str, list[Source]] = {}
        for name in sorted(names):
            if name.startswith(".") or not name.isprintable() or folders.versions_among([name]):
                continue
            if name.endswith(storage.SUFFIX):
                found.setdefault(name.removesuffix(storage.SUFFIX), []).append(
                    Source(self.store, name)
                )
            else:
                found[name] = [Source(self.store.child(name))]
        if folders.versions_among(names):
            found.setdefault(self._path.absolute().name, []).append(Source(self.store))
        return found

    def _only(self, name: str) -> dict[str, list[Source]]:
        """The model that gets the name keeps it, whatever appears beside it."""
        every = [source for sources in self._found.values() for source in sources]
        if self._named not in every:
            models = list(filter(_holds_a_model, every))
            likely = [
                each for each in (*self._found.get(name, ()), Source(self.store)) if each in models
            ]
            if not likely and len(models) > 1:
                raise InputError(
                    f"--name is for one model, but {self._path} has {len(models)}, "
                    f"none {quoted(name)}"
                )
            self._named = next(iter(likely or models), None)
        return {name: [self._named]} if self._named else {}


def _holds_a_model(source: Source) -> bool:
    with suppress(OSError):
        return bool(source.lone or folders.versions_among(source.store.list()))
    return False
