"""Running independent pieces of a training on joblib's threads, or on a Dask cluster.

Each piece has its own seed, and results come back in order, so where they ran changes nothing.
"""

from __future__ import annotations

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from threading import Lock
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakKeyDictionary

from joblib import Parallel, delayed, parallel_config
from joblib.parallel import get_active_backend

from hedgerow.errors import InputError, quoted
from hedgerow_trainer.datasets.dataset import Dataset

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_CONNECT_SECONDS = 10
_shipped: WeakKeyDictionary[Dataset, Any] = WeakKeyDictionary()


class Workers:
    """How many threads a job may use, and whom to tell of its progress.

    With `threads=None`, joblib's active configuration decides.
    """

    def __init__(
        self, threads: int | None = 1, progress: Callable[[int, int], None] | None = None
    ) -> None:
        self.threads = threads
        self._progress = progress
        self._done = self._total = 0
        self._lock = Lock()

    def __reduce__(self) -> tuple[type[Workers], tuple[()]]:
        """A job that was sent elsewhere runs there alone."""
        return Workers, ()

    def report(self, done: int = 0, expected: int = 0) -> None:
        """Count steps that were finished, and steps that are newly known to lie ahead."""
        if self._progress is not None:
            with self._lock:
                self._done += done
                self._total += expected
                self._progress(self._done, self._total)

    def map(
        self, work: Callable[[Dataset, _Item], _Result], data: Dataset, items: Sequence[_Item]
    ) -> Iterator[_Result]:
        """`work(data, item)` for each item, in order."""
        self.report(expected=len(items))
        results = repeat(NotImplemented, len(items))
        if self.threads != 1:
            shared = _share((work, items), data)
            parallel = Parallel(self.threads, prefer="threads", return_as="generator", batch_size=1)
            results = parallel(delayed(_call)(*shared, at) for at in range(len(items)))
        for item, found in zip(items, results, strict=True):
            result = work(data, item) if found is NotImplemented else found
            self.report(done=1)
            yield result

    def together(self, *works: Callable[[], _Result]) -> list[_Result]:
        """Run a few long, serial pieces side by side, always in this process."""
        if self.threads == 1:
            return [work() for work in works]
        return list(Parallel(self.threads, backend="threading")(delayed(work)() for work in works))


ALONE = Workers()


def _call(plan: Any, data: Any, at: int) -> Any:
    """Do one piece, or decline it.

    Once a cluster is down to one thread joblib calls this here, and `data` is still a future.
    """
    if not isinstance(data, Dataset):
        return NotImplemented
    work, items = plan
    return work(data, items[at])


def _share(plan: Any, data: Dataset) -> tuple[Any, Any]:
    """On Dask, futures that stand for the two, so that each reaches a worker once.

    They are tasks' results, not scattered data, which would be lost with the worker that held it.
    """
    client = getattr(get_active_backend()[0], "client", None)
    if client is None:
        return plan, data
    if data not in _shipped or _shipped[data].client is not client:
        _shipped[data] = _send(client, data, "table")
    return _send(client, plan, "plan"), _shipped[data]


def _send(client: Any, value: object, name: str) -> Any:
    key = f"hedgerow-{name}-{uuid4().hex}"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(pickle.loads, pickle.dumps(value), key=key)


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Make the Dask cluster whose scheduler is at `address` joblib's backend."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "a cluster needs Dask: in Hedgerow's folder, pip install '.[dask]'"
        ) from None
    connect: Any = Client
    try:
        client = connect(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {quoted(address)}: {error}") from None
    with client:
        # With fewer, joblib would run everything here and not say so.
        if (threads := sum(client.nthreads().values())) < 2:
            raise InputError(
                f"the cluster at {quoted(address)} needs 2 threads or more, but has {threads}"
            )
        with parallel_config(backend="dask"):
            yield
