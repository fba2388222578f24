"""A user's file, as bytes or text that can be read more than once."""

import gzip
import hashlib
import io
import shutil
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TypeVar, cast

import charset_normalizer

from hedgerow.errors import InputError, quoted

T = TypeVar("T")

_BLOCK = 4_000_000  # characters
_AHEAD = 2  # blocks
_SAMPLE = 1 << 20
_MAX_LINE = 32_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


@dataclass(frozen=True)
class Source:
    label: str
    path: Path
    scratch: Path  # a private folder that lasts as long as the source
    cut_short: dict[int, InputError] | None = None  # If set, it gathers such rows' errors, by line.

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with self.path.open("rb") as stream:
            zipped = stream.peek(2).startswith(b"\x1f\x8b")
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if zipped else stream
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"{self.label} is a damaged gzip file: {error}") from None

    @contextmanager
    def text(self, encoding: str) -> Iterator[IO[str]]:
        """The text, without any byte-order mark, and with every line end as a line feed."""
        with self.binary() as stream:
            try:
                text = io.TextIOWrapper(stream, encoding)
            except LookupError:
                raise InputError(f"--encoding {quoted(encoding)} is not an encoding") from None
            try:
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
            except UnicodeError:
                raise InputError(
                    f"{self.label} is not all {encoding} text; save it as UTF-8, or pass --encoding"
                ) from None

    def encoding(self) -> str:
        """The encoding, judged by the first stretch that is more than ASCII."""
        with self.binary() as stream:
            while (block := stream.read(_SAMPLE)).isascii() and block and b"\0" not in block:
                pass
            # End on a whole character, in UTF-8 and in UTF-16.
            block += stream.readline(_SAMPLE)
            if len(block) % 2 and b"\0" in block:
                block += stream.read(1)
        fits = charset_normalizer.from_bytes(block, cp_isolation=_ENCODINGS, threshold=1)
        if b"\0" not in block and any("utf_8" in fit.could_be_from_charset for fit in fits):
            return "utf_8"  # The library's guess may be cp1252, for a lone euro sign.
        if (match := fits.best()) is None:
            raise InputError(
                f"{self.label} is not a table in UTF-8, UTF-16 or cp1252 text, Parquet or xlsx; "
                "for another encoding, pass --encoding"
            )
        return match.encoding

    def lines(self, stream: IO[str], size: int) -> str:
        """The next `size` characters, and the rest of the line in which they end."""
        text, rest = stream.read(size), stream.readline(_MAX_LINE)
        if len(rest) == _MAX_LINE:
            raise InputError(f"{self.label} has a line past the limit of {_MAX_LINE:,} characters")
        return text + rest

    def blocks(self, stream: IO[str], parse: Callable[[str], T]) -> Iterator[tuple[str, T]]:
        """The text in blocks of whole lines. Threads parse the next few while one is in use."""
        pending: deque[tuple[str, Future[T]]] = deque()
        with ThreadPoolExecutor(_AHEAD) as pool:
            while True:
                while len(pending) <= _AHEAD and (block := self.lines(stream, _BLOCK)):
                    pending.append((block, pool.submit(parse, block)))
                if not pending:
                    return
                block, parsed = pending.popleft()
                yield block, parsed.result()

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for file in self.files():
            with file.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
        return digest.hexdigest()

    def files(self) -> list[Path]:
        """The file, or a folder's parts, less such as _SUCCESS and .part-0.crc."""
        if not self.path.is_dir():
            return [self.path]
        found = (each.relative_to(self.path) for each in self.path.rglob("*") if each.is_file())
        parts = (each for each in found if not any(name[0] in "._" for name in each.parts))
        return sorted(map(self.path.absolute().joinpath, parts))


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    """The file at `path`, or standard input for "-". A pipe is first copied to disk."""
    with TemporaryDirectory(prefix="hedgerow-") as folder:
        scratch = Path(folder)
        if path != "-" and (Path(path).is_file() or Path(path).is_dir()):
            yield Source(path, Path(path), scratch)
            return
        with (
            nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as pipe,
            (scratch / "piped").open("wb") as copy,
        ):
            shutil.copyfileobj(pipe, copy)
        yield Source("standard input" if path == "-" else path, scratch / "piped", scratch)
