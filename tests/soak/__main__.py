"""Call a real server on loopback, in every way, while it is reloaded, flooded and loses workers.

It exits with 1 unless every answer was right, every call that should succeed did, and memory
stayed flat. Two failures are in order, and are counted apart: a call may be shed during a flood,
and one that nothing retries (REST, a stream, a probe) may be cut when its worker is killed.

Then each of the hard loads meets a worker with a budget, which must hold and return to its floor.
"""

import sys
from argparse import ArgumentParser
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from threading import Event, Thread
from time import monotonic

import psutil

from tests import loads
from tests.soak import calls, disturbances
from tests.soak.ledger import Ledger
from tests.soak.site import open_site

_BUDGET_MIB = 1024
_CALLERS = 4
_PAUSE_SECONDS = 0.002  # between one caller's calls, which bounds their number
_LEAST_ROUNDS = 9
_RELOADS = (*[disturbances.release] * 4, disturbances.slow_copy, disturbances.rollback)


def soak(root, seconds, seed):
    with open_site(root) as site:
        ledger, rng = Ledger(site.flood, site.kill), Random(seed)
        lasting = psutil.Process(site.server.process.pid), disturbances.by_age(site)[0]
        end = monotonic() + seconds
        with _traffic(site, ledger, rng):
            while not ledger.faults and (monotonic() < end or len(ledger.memory) < _LEAST_ROUNDS):
                sizes = (_resident(lasting) for _ in _round(site, ledger, rng))
                ledger.memory.append(min(sizes))  # Load makes peaks; a leak lifts the floor.
        ledger.record("stop", disturbances.stop, site)
    return ledger


def hard_loads(root):
    """Each load in turn, on one worker with a budget. Gives those that passed it."""
    with loads.site_in(root, max_memory=f"{_BUDGET_MIB}MiB") as site:
        for load in loads.LOADS:
            before, peak, after = (size / loads.MIB for size in loads.memory_around(load, site))
            print(f"{load.__name__:<20} {before:4.0f} MiB, then {peak:4.0f}, then {after:4.0f}")
            if peak > _BUDGET_MIB:
                yield f"{load.__name__} passed the budget of {_BUDGET_MIB:,} MiB"


def _round(site, ledger, rng):
    """It yields after each reload."""
    ledger.record("flood", disturbances.flood, site, rng, ledger)
    if len(ledger.memory) % 4 == 1:
        ledger.record("killed_worker", disturbances.killed_worker, site)
    for reload in _RELOADS:
        ledger.record(reload.__name__, reload, site)
        yield


def _resident(processes):
    return sum(process.memory_info().rss for process in processes)


@contextmanager
def _traffic(site, ledger, rng):
    done = Event()

    def keep_calling(rng):
        while not done.wait(_PAUSE_SECONDS):
            (call,) = rng.choices(*zip(*calls.WEIGHTS.items(), strict=True))
            ledger.record(call.__name__, call, site, rng)

    callers = [Thread(target=keep_calling, args=[Random(rng.random())]) for _ in range(_CALLERS)]
    for caller in callers:
        caller.start()
    try:
        yield
    finally:
        done.set()
        for caller in callers:
            caller.join()


def main():
    parser = ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    with TemporaryDirectory() as root:
        ledger = soak(Path(root), **vars(parser.parse_args()))
    with TemporaryDirectory() as root:
        problems = [*ledger.problems(), *hard_loads(Path(root))]
    print(ledger, *problems, "FAILED" if problems else "Passed", sep="\n\n")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
