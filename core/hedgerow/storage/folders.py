"""A model's folder: `1.msgpack`, `2.msgpack` and so on, and a file that names the promoted one."""

import re
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from hedgerow.errors import InputError, ModelFileError, ModelNotFoundError, quoted
from hedgerow.model import Model, Schema
from hedgerow.storage.files import pack, read, staged

SUFFIX = ".msgpack"
_PROMOTED = "promoted"
_VERSION = re.compile(r"[1-9][0-9]{0,17}")


class Location(NamedTuple):
    name: str
    version: int
    file: Path


def versions(folder: Path) -> list[int]:
    """The versions in a folder, ascending."""
    stems = (file.stem for file in folder.glob(f"*{SUFFIX}"))
    return sorted(int(stem) for stem in stems if _VERSION.fullmatch(stem))


def promoted(folder: Path) -> int | None:
    try:
        text = (folder / _PROMOTED).read_text(errors="replace").strip()
    except FileNotFoundError:
        return None
    if not _VERSION.fullmatch(text):
        raise ModelFileError(f"{folder / _PROMOTED} must hold a version, not {quoted(text)}")
    return int(text)


def locate(path: str | PathLike[str], version: int | None = None) -> Location:
    """The file that `path` stands for. A lone file is version 1 of the model named by its stem."""
    path = Path(path)
    if not path.exists():
        raise ModelNotFoundError(f"there is no model at {path}")
    if path.is_dir():
        name, known = path.absolute().name, versions(path)
        if not known:
            raise ModelNotFoundError(f"{path} holds no version of a model, such as 1{SUFFIX}")
        version = (promoted(path) or known[-1]) if version is None else version
        found = Location(name, version, path / f"{version}{SUFFIX}")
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
        (folder / _PROMOTED).unlink(missing_ok=True)
    else:
        with staged(f"{version}\n".encode(), folder) as draft:
            draft.replace(folder / _PROMOTED)
    return location


def save(model: Model, path: str | PathLike[str], *, new_schema: bool = False) -> Path:
    """Replace the file at `path` if it ends in .msgpack, or else add the folder's next version."""
    path, data = Path(path), pack(model)
    if path.suffix == SUFFIX:
        with staged(data, path.parent) as draft:
            return draft.replace(path)
    if path.is_file():
        raise InputError(
            f"{path} is a file; name a model's folder, or a file that ends in {SUFFIX}"
        )
    with staged(data, path) as draft:
        while True:
            file = path / f"{max(versions(path), default=0) + 1}{SUFFIX}"
            if not new_schema and (last := last_model(path)):
                _require_same(last.schema, model.schema, path)
            with suppress(FileExistsError):  # Another trainer took this number first.
                file.hardlink_to(draft)
                return file


def last_model(folder: Path) -> Model | None:
    """The highest version that can be read. The next one must keep its features and classes."""
    for version in reversed(versions(folder)):
        with suppress(ModelFileError, ModelNotFoundError):
            return read(folder / f"{version}{SUFFIX}").model
    return None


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
