import csv
import io
from importlib.resources import files
from typing import NamedTuple

import pytest

from hedgerow_cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def run(capsys, monkeypatch):
    """Run a command in this process, and require the exit code."""
    monkeypatch.setenv("COLUMNS", "120")

    def run(*arguments, code=0):
        outcome = Outcome(main(list(map(str, arguments))), *capsys.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def penguins():
    return files("hedgerow_cli") / "data" / "penguins.csv"


@pytest.fixture(scope="session")
def forest(tmp_path_factory, penguins):
    """The folder of a small forest that tells the penguins' species."""
    folder = tmp_path_factory.mktemp("models") / "penguins"
    assert (
        main(["train", str(penguins), "--target=species", f"--out={folder}", "--learners=7"]) == 0
    )
    return folder
