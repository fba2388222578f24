"""The table has 30 columns: 22 of numbers (one with gaps), 6 of text, a date and a class.

Reading is what `train` does before it learns: it also types and screens each column, and hashes
the file. DuckDB alone loads the same file into a table of its own, or into Arrow.

A command is timed as a whole process, on a forest of 10 trees. Its peer is a script that does the
same with pandas and scikit-learn, which is given only the columns of numbers. Memory is the peak
resident size of the process.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.harness import US, Figure, Result, race
from hedgerow_trainer.tables.training import Roles, read_training

HEDGEROW = (sys.executable, "-m", "hedgerow_cli")
PEER = "pandas and scikit-learn"

_COLUMNS = [
    *(f"hash(i, {n}) % 1000000 / 100 AS x{n}" for n in range(14)),
    *(f"(hash(i, {n}) % 500)::INTEGER AS x{n}" for n in range(14, 21)),
    "nullif(hash(i, 21) % 20, 0)::INTEGER AS x21",
    *(f"'kind ' || hash(i, -{n}) % {2**n} AS text{n}" for n in range(1, 7)),
    "DATE '2020-01-01' + (hash(i, 22) % 1500)::INTEGER AS day",
    "if(x0 + x1 + hash(i) % 4000 > 12000, 'yes', 'no') AS y",
]
_PREAMBLE = """
import sys, joblib, pandas
table = pandas.read_csv(sys.argv[1])
x = table.select_dtypes("number")
"""
_SCRIPTS = {
    "train": """
from sklearn.ensemble import RandomForestClassifier
joblib.dump(RandomForestClassifier(10, n_jobs=-1).fit(x, table.y), sys.argv[2])
""",
    "predict": """
pandas.DataFrame(joblib.load(sys.argv[2]).predict_proba(x)).to_csv(sys.stdout, index=False)
""",
    "evaluate": "print(joblib.load(sys.argv[2]).score(x, table.y))",
}
# A child's peak counts its parent's size at the fork, so a small parent stands between.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run() -> Iterator[Result]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for rows, suffix in (1_000_000, "csv"), (1_000_000, "parquet"), (100_000, "jsonl"):
            yield reading(table(folder, rows, suffix), rows)
        figures = race({US: partial(_call, *HEDGEROW, "--help")}, rounds=5)
        yield Result("hedgerow --help", figures | {"the limit": Figure.of([0.3])}, at_most=1)
        yield first_use(folder)
        yield from commands(folder)
        yield memory(folder)


def table(folder: Path, rows: int, suffix: str = "csv") -> Path:
    path = folder / f"{rows}.{suffix}"
    if not path.exists():
        duckdb.sql(f"COPY (SELECT {', '.join(_COLUMNS)} FROM range({rows}) t(i)) TO '{path}'")
    return path


def reading(path: Path, rows: int) -> Result:
    def ours() -> None:
        examples = read_training(str(path), Roles("y")).examples
        assert (len(examples), len(examples.features)) == (rows, 29)

    peers = {
        "DuckDB": lambda: duckdb.connect().execute(f"CREATE TABLE t AS FROM '{path}'"),
        "DuckDB to Arrow": lambda: duckdb.connect().sql(f"FROM '{path}'").to_arrow_table(),
    }
    figures = race({US: ours, **peers}, rounds=3, warm=False)
    return Result(f"Read {rows:,} rows, {path.suffix[1:]}", figures, at_most=2)


def first_use(folder: Path) -> Result:
    """The demo trains, serves and explains, so with an empty cache it compiles every kernel."""
    demo = partial(_call, "env", f"NUMBA_CACHE_DIR={folder / 'cache'}", *HEDGEROW, "demo")
    first, second = (race({US: demo}, rounds=1, warm=False)[US].median for _ in range(2))
    figures = {US: Figure.of([first - second]), "the limit": Figure.of([30])}
    return Result("Compiling, in the first hedgerow demo", figures, at_most=1)


def commands(folder: Path) -> Iterator[Result]:
    """The last models trained are the ones that predict. One row is too few to learn from."""
    ours, theirs = folder / "model.msgpack", folder / "model.joblib"
    for command, script in _SCRIPTS.items():
        for rows in (10 if command == "train" else 1), 100, 100_000:
            data = table(folder, rows)
            training = data, "--target=y", "--learners=10", "--out", ours
            arguments = training if command == "train" else (ours, data)
            contenders = {
                US: partial(_call, *HEDGEROW, command, *arguments),
                PEER: partial(_call, sys.executable, "-c", _PREAMBLE + script, data, theirs),
            }
            figures = race(contenders, rounds=1 if rows > 100 else 2, warm=rows < 100)
            yield Result(f"hedgerow {command}, {rows:,} row{'s' * (rows > 1)}", figures)


def memory(folder: Path) -> Result:
    def peak(rows: int) -> Figure:
        command = *HEDGEROW, "predict", folder / "model.msgpack", table(folder, rows)
        return Figure.of([1024 * int(_call(sys.executable, "-c", _PEAK, *command))])

    figures = {US: peak(1_000_000), "a tenth of the rows": peak(100_000)}
    return Result("hedgerow predict, memory for 1,000,000 rows", figures, "B", at_most=1.25)


def _call(*command: str | Path) -> bytes:
    return subprocess.run(command, capture_output=True, check=True).stdout
