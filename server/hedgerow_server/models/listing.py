"""What is on disk, found without opening any model's file."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hedgerow import storage
from hedgerow.errors import InputError, quoted


class File(NamedTuple):
    """One state of one version's file. Writing to it, or linking to another, makes a new state."""

    path: Path
    version: int
    stamp: tuple[int, ...]


def sources(root: Path, name: str | None) -> dict[str, Path]:
    """Each model's file or folder. `root` is one of those, or a folder of them."""
    if not root.is_dir() or storage.versions(root):
        own = root.absolute().name if root.is_dir() else storage.locate(root).name
        return {name or own: root}
    entries = [entry for entry in sorted(root.iterdir()) if _is_visible(entry)]
    found: dict[str, Path] = {}
    for entry in entries:
        with suppress(OSError):  # One entry that cannot be read must not hide the others.
            if entry.is_dir() and storage.versions(entry):
                found[entry.name] = entry
            elif entry.suffix == storage.SUFFIX and entry.is_file():
                found.setdefault(entry.stem, entry)
    if name is None or not found:
        return found
    if name not in found and len(found) > 1:
        raise InputError(
            f"--name is for one model, but {root} has {len(found)}, none {quoted(name)}"
        )
    return {name: found.get(name) or next(iter(found.values()))}


def versions(source: Path) -> list[int]:
    return storage.versions(source) if source.is_dir() else [storage.locate(source).version]


def file_of(source: Path, version: int) -> File:
    path = source / f"{version}{storage.SUFFIX}" if source.is_dir() else source
    with suppress(OSError):  # Loading it will give the reason.
        found = path.stat()
        return File(path, version, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_mode))
    return File(path, version, ())


def candidates(known: list[int], promoted: int | None) -> list[int]:
    """The versions that may be the current one, best first. A promotion allows no other."""
    return [promoted] if promoted else known[::-1]


def _is_visible(entry: Path) -> bool:
    return not entry.name.startswith(".") and entry.name.isprintable()
