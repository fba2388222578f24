"""Where models are kept. This is all that saving, loading and serving ask of a storage system."""

import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, Self
from uuid import uuid4


class Stamp(NamedTuple):
    """One state of a file or a folder. Any write gives it another."""

    size: int
    identity: Hashable  # It stays the same until something else takes the name.
    changed: Hashable


class Store(Protocol):
    """A folder. FileNotFoundError means absent, and any other OSError that it cannot be read."""

    def child(self, name: str) -> Self: ...

    def where(self, name: str = "") -> str:
        """A file, or the folder itself, as a message names it."""

    def list(self) -> list[str]: ...

    def stamp(self, name: str = "") -> Stamp: ...

    def read(self, name: str, most: int) -> bytes:
        """A file's bytes, up to `most`."""

    def create(self, name: str, data: bytes) -> None:
        """Write a file whole or not at all. Raises FileExistsError if the name is taken."""

    def replace(self, name: str, data: bytes) -> None:
        """Write a file whole or not at all, in place of any other."""

    def remove(self, name: str) -> None: ...


@dataclass(frozen=True)
class LocalStore:
    """A folder of a file system. Symbolic links are followed."""

    path: Path

    def child(self, name: str) -> Self:
        return type(self)(self.path / name)

    def where(self, name: str = "") -> str:
        return f"{self.path}{os.sep}{name}" if name else str(self.path)  # Joining Paths is slow.

    def list(self) -> list[str]:
        return os.listdir(self.path)  # noqa: PTH208

    def stamp(self, name: str = "") -> Stamp:
        found = os.stat(self.where(name))  # noqa: PTH116
        return Stamp(
            found.st_size, (found.st_dev, found.st_ino), (found.st_mtime_ns, found.st_mode)
        )

    def read(self, name: str, most: int) -> bytes:
        with (self.path / name).open("rb") as stream:
            return stream.read(min(os.fstat(stream.fileno()).st_size, most))

    def create(self, name: str, data: bytes) -> None:
        file = self.path / name
        with self._draft(data) as draft:
            try:
                file.hardlink_to(draft)
            except FileExistsError:
                raise
            except OSError:  # With no hard links, the name goes to whoever first makes its claim.
                (self.path / f".{name}.claim").touch(exist_ok=False)
                if file.exists():
                    raise FileExistsError(file) from None
                draft.rename(file)

    def replace(self, name: str, data: bytes) -> None:
        with self._draft(data) as draft:
            draft.replace(self.path / name)

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    @contextmanager
    def _draft(self, data: bytes) -> Iterator[Path]:
        """A hidden file that holds all of `data`, for the caller to give its real name."""
        self.path.mkdir(parents=True, exist_ok=True)
        draft = self.path / f".{uuid4().hex}.tmp"
        try:
            with draft.open("xb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            yield draft
        finally:
            draft.unlink(missing_ok=True)
