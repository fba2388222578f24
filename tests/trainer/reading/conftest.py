import pytest

from hedgerow_trainer.reading import Options, Roles, read_rows, read_training
from tests.trainer.reading.tables import cells, write


@pytest.fixture
def train(tmp_path):
    """Read some content as a training file."""

    def train(content, target="y", roles=None, **options):
        path = write(tmp_path / "train.csv", content)
        return read_training(path, Roles(target, **roles or {}), Options(**options))

    return train


@pytest.fixture
def read(train):
    """Every column of a training file, the target among them, as lists."""

    def read(*arguments, **options):
        examples = train(*arguments, **options).examples
        columns = {**examples.features, examples.target_name: examples.target}
        return {name: cells(column) for name, column in columns.items()}

    return read


@pytest.fixture
def score(tmp_path):
    """Every feature of a later file, as lists."""

    def score(content, features, **options):
        columns = read_rows(write(tmp_path / "later.csv", content), features, Options(**options))
        return {name: cells(column) for name, column in columns.items()}

    return score
