"""A model's folder: `1.msgpack`, `2.msgpack` and so on, and a file that names the promoted one."""

import re
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from hedgerow.errors import InputError, ModelFileError, ModelNotFoundError, all_quoted, quoted
from hedgerow.model import Model, Schema
from hedgerow.storage.files import pack, read, read_from
from hedgerow.storage.stores import LocalStore, Store

SUFFIX = ".msgpack"
PROMOTED = "promoted"
_HIGHEST = (
    ".highest"  # It names the last version that was saved, which may since have been deleted.
)
_VERSION = re.compile(r"[1-9][0-9]{0,17}")


class Location(NamedTuple):
    name: str
    version: int
    file: Path


def versions(folder: Path) -> list[int]:
    """The versions in a folder, ascending."""
    return versions_among(LocalStore(folder).list()) if folder.is_dir() else []


def versions_among(names: Iterable[str]) -> list[int]:
    stems = (name.removesuffix(SUFFIX) for name in names if name.endswith(SUFFIX))
    return sorted(int(stem) for stem in stems if _VERSION.fullmatch(stem))


def file_name(version: int) -> str:
    return f"{version}{SUFFIX}"


def promoted(folder: Store) -> int | None:
    return _version_in(folder, PROMOTED)


def locate(path: str | PathLike[str], version: int | None = None) -> Location:
    """The file that `path` stands for. A lone file is version 1 of the model named by its stem."""
    path = Path(path)
    if not path.exists():
        raise ModelNotFoundError(f"there is no model at {path}")
    if path.is_dir():
        name, known = path.absolute().name, versions(path)
        if not known:
            raise ModelNotFoundError(f"{path} holds no version of a model, such as 1{SUFFIX}")
        version = (promoted(LocalStore(path)) or known[-1]) if version is None else version
        found = Location(name, version, path / file_name(version))
    else:
        numbered = _VERSION.fullmatch(path.stem)
        name, known = (
            (path.absolute().parent.name, [int(path.stem)]) if numbered else (path.stem, [1])
        )
        found = Location(name, known[0] if version is None else version, path)
    if found.version not in known:
        listed = ", ".join(map(str, known[-10:]))
        raise ModelNotFoundError(f"{path} has no version {version!r}; its latest are {listed}")
    return found


def promote(folder: str | PathLike[str], version: int | None) -> Location:
    """Make `version` the one that loads, or with None whichever is highest."""
    folder = Path(folder)
    if folder.is_file():
        raise InputError(f"{folder} is one file; only a model's folder has versions to promote")
    location = locate(folder, max(versions(folder), default=None) if version is None else version)
    read(location.file)
    if version is None:
        LocalStore(folder).remove(PROMOTED)
    else:
        LocalStore(folder).replace(PROMOTED, f"{version}\n".encode())
    return location


def save(model: Model, path: str | PathLike[str], *, new_schema: bool = False) -> Path:
    """Replace the file at `path` if it ends in .msgpack, or else add the folder's next version."""
    path, data = Path(path), pack(model)
    if path.suffix == SUFFIX:
        LocalStore(path.parent).replace(path.name, data)
        return path
    require_model_folder(path)
    store, version = LocalStore(path), 0
    while True:
        version = 1 + max(version, *versions(path), _highest(store))
        if not new_schema and (last := last_model(path)):
            _require_same(last.schema, model.schema, path)
        with suppress(FileExistsError):  # Another trainer took this number first.
            store.create(file_name(version), data)
            store.replace(_HIGHEST, f"{max(version, *versions(path))}\n".encode())
            return path / file_name(version)


def require_model_folder(path: Path) -> None:
    """Refuse a path to which no version should be added."""
    if path.is_file():
        raise InputError(
            f"{path} is a file; name a model's folder, or a file that ends in {SUFFIX}"
        )
    if path.is_dir() and _HIGHEST not in (names := (store := LocalStore(path)).list()):
        if versions_among(names):  # One may be a stray, but a file beside them may be a backup.
            names = [name for name in names if not name.endswith(SUFFIX)]
        if models := [name for name in sorted(names) if _is_model(store, name)]:
            raise InputError(
                f"{path} is a folder of models ({all_quoted(models)}); "
                f"name one model's folder in it, such as {path / 'NAME'}"
            )


def last_model(folder: Path) -> Model | None:
    """The highest version that can be read. The next one must keep its features and classes."""
    for version in reversed(versions(folder)):
        with suppress(ModelFileError, ModelNotFoundError):
            return read_from(LocalStore(folder), file_name(version)).model
    return None


def _version_in(folder: Store, name: str) -> int | None:
    try:
        text = folder.read(name, 100).decode(errors="replace").strip()
    except FileNotFoundError:
        return None
    if not _VERSION.fullmatch(text):
        raise ModelFileError(f"{folder.where(name)} must hold a version, not {quoted(text)}")
    return int(text)


def _highest(folder: Store) -> int:
    """The highest number that is known to have named a model, whether or not its file is there."""
    highest = 0
    for name in _HIGHEST, PROMOTED:
        with suppress(ModelFileError):
            highest = max(highest, _version_in(folder, name) or 0)
    return highest


def _is_model(folder: Store, name: str) -> bool:
    if name.startswith(".") or versions_among([name]):
        return False
    with suppress(OSError):
        return name.endswith(SUFFIX) or bool(versions_among(folder.child(name).list()))
    return False


def _require_same(old: Schema, new: Schema, folder: Path) -> None:
    if change := _change(old, new):
        raise InputError(
            f"callers of {folder} depend on its features and classes, but {change}. "
            "To change them, pass --new-schema (in Python, new_schema=True)."
        )


def _change(old: Schema, new: Schema) -> str | None:
    for name in sorted({*old.names} ^ {*new.names}):
        return f"feature {quoted(name)} is {'new' if name in new.names else 'gone'}"
    for before, after in zip(old.features, new.features, strict=True):
        if before.name != after.name:
            return f"{quoted(after.name)} stands where {quoted(before.name)} did"
        if before.kind != after.kind:
            return f"{quoted(before.name)} was a {before.kind} and is now a {after.kind}"
    if repr(old.target.classes) != repr(new.target.classes):
        was, now = (quoted(list(each.target.classes) or "a number") for each in (old, new))
        return f"the target was {was} and is now {now}"
    return None
