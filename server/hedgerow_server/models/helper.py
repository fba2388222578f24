"""A second process that decodes and checks small models, while a worker starts with many.

For a small model that work is nearly all Python, so threads cannot share it. It is half of a load,
and the worker does the other half meanwhile.
"""

import multiprocessing
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Lock

from hedgerow.errors import ModelFileError
from hedgerow.storage.files import Stored, unpack


class Helper:
    def __init__(self) -> None:
        context, self._lock = multiprocessing.get_context("spawn"), Lock()
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_help, args=[theirs], daemon=True)
        with theirs:
            self._process.start()

    def unpack(self, data: bytes) -> Stored:
        """What the helper cannot do is done here, where any error is then raised."""
        stored: Stored | None = None
        with self._lock, suppress(EOFError, OSError):
            self._pipe.send_bytes(data)
            stored = self._pipe.recv()
        return stored or unpack(data)

    def close(self) -> None:
        with self._lock:
            self._pipe.close()
        self._process.join()


def _help(pipe: Connection) -> None:
    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            try:
                pipe.send(unpack(pipe.recv_bytes()))
            except ModelFileError:
                pipe.send(None)
