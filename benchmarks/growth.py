"""Time and peak memory when one dimension grows tenfold, each in a fresh process on one thread.

The base is a forest of 10 trees of depth 12 on 100,000 synthetic rows of 20 features and 3 classes,
which then scores those rows. Memory is the peak beyond the process's size before the step, and so
includes the answer. The limit of 13x is stated for rows; the other dimensions are held to it too.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks import data, tables
from benchmarks.harness import US, Figure, Result, peak_memory, race
from hedgerow_trainer import RandomForestClassifier

_BASE = {"rows": 100_000, "features": 20, "learners": 10, "classes": 3}

Cost = tuple[Figure, Figure]  # seconds, bytes


def run() -> Iterator[Result]:
    base = _in_a_process(_BASE)
    for name, size in _BASE.items():
        for step, (time, memory) in _in_a_process(_BASE | {name: 10 * size}).items():
            before, after = (tables.figure(each, "B") for each in (base[step][1], memory))
            figures = {US: time, "the base": base[step][0]}
            note = f"memory {after}; the base {before}"
            yield Result(f"{step}, {10 * size:,} {name}", figures, at_most=13, note=note)


def _in_a_process(sizes: dict[str, int]) -> dict[str, Cost]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_costs, **sizes).result()


def _costs(rows: int, features: int, learners: int, classes: int) -> dict[str, Cost]:
    x, y, _, _ = data.synthetic(rows, features, classes, test_rows=0)
    forest = RandomForestClassifier(learners, max_depth=12)
    forest.fit(x[:1000], y[:1000]).predictor_.warm()
    training = _cost(partial(forest.fit, x, y))
    return {"Train": training, "Score": _cost(partial(forest.predictor_.predict, x, threads=1))}


def _cost(call: Callable[[], object]) -> Cost:
    memory = Figure.of([peak_memory(call)])
    return race({US: call}, rounds=3, warm=False)[US], memory
