"""Timing contenders side by side, and what a suite reports."""

import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Literal, NamedTuple, Self

from hedgerow_server import memory

US = "Hedgerow"

Unit = Literal["s", "/s", "B"]  # Of these, only a rate is better when it is higher.


class Figure(NamedTuple):
    """The median of several samples, and their range."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, samples: Sequence[float]) -> Self:
        return cls(median(samples), min(samples), max(samples))


@dataclass(frozen=True)
class Result:
    """One row of a table. `figures` holds Hedgerow's, under `US`, and those of any peers.

    With `at_least`, Hedgerow must be that many times better than the best peer. With `at_most`, it
    may be that many times worse: the peer is then a floor, such as an empty handler.
    """

    work: str
    figures: Mapping[str, Figure] = field(default_factory=dict)
    unit: Unit = "s"
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def peers(self) -> list[str]:
        """Best first."""
        names = [name for name in self.figures if name != US]
        return sorted(names, key=self.figures.__getitem__, reverse=self.unit == "/s")

    @property
    def lead(self) -> float:
        """How many times better Hedgerow is than the best peer."""
        ratio = self.figures[self.peers[0]].median / self.figures[US].median
        return 1 / ratio if self.unit == "/s" else ratio

    @property
    def met(self) -> bool:
        if self.at_most:
            return 1 / self.lead <= self.at_most
        return not self.at_least or self.lead >= self.at_least


def race(
    contenders: Mapping[str, Callable[[], object]],
    per: float = 1,
    rounds: int = 7,
    turn: float = 0.03,
    warm: bool = True,
) -> dict[str, Figure]:
    """Seconds for a call, divided by `per`. Contenders take turns, so that noise hits all alike.

    Each turn repeats its call for at least `turn` seconds. `warm` adds an untimed first call.
    """
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for call in contenders.values() if warm else ():
        call()
    gc.collect()
    for _ in range(rounds):
        for name, call in contenders.items():
            calls, start = 0, perf_counter()
            while (spent := perf_counter() - start) < turn or not calls:
                call()
                calls += 1
            samples[name].append(spent / calls / per)
    return {name: Figure.of(each) for name, each in samples.items()}


def peak_memory(call: Callable[[], object]) -> int:
    """The bytes by which a call raises this process's size, at most. Linux alone counts them."""

    def status(name: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().partition(f"{name}:")[2].split()[0])

    memory.give_back()  # Else the call would reuse freed memory unseen.
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = status("VmRSS")
    call()
    return status("VmHWM") - before
