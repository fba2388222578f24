import pytest

from hedgerow.model import Schema, Target
from hedgerow_trainer.tables.options import ReadOptions
from hedgerow_trainer.tables.scoring import read_rows
from hedgerow_trainer.tables.training import Roles, read_training
from tests.trainer.tables.saved import cells, write


@pytest.fixture
def train(tmp_path):
    """Read some content as a training file."""

    def train(content, target="y", roles=None, **options):
        path = write(tmp_path / "train.csv", content)
        return read_training(path, Roles(target, **roles or {}), ReadOptions(**options))

    return train


@pytest.fixture
def read(train):
    """Every column of a training file, the target among them, as lists."""

    def read(*arguments, **options):
        table = train(*arguments, **options)
        examples, target = table.examples, table.schema.target.as_feature()
        columns = {
            each.name: cells(examples.features[each.name], each) for each in table.schema.features
        }
        return columns | {target.name: cells(examples.target, target)}

    return read


@pytest.fixture
def score(tmp_path):
    """Every feature of a later file, as lists."""

    def score(content, features, **options):
        schema = features if isinstance(features, Schema) else Schema(tuple(features), Target())
        columns = read_rows(write(tmp_path / "later.csv", content), schema, ReadOptions(**options))
        return {each.name: cells(columns[each.name], each) for each in schema.features}

    return score
