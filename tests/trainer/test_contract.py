"""What every method promises, whichever tree of learners it builds."""

from functools import cache

import numpy as np
import pytest

import hedgerow
from hedgerow import storage
from hedgerow.storage.files import pack
from hedgerow_trainer.jobs.workers import Workers
from hedgerow_trainer.names import METHODS
from hedgerow_trainer.recipes import method_of
from hedgerow_trainer.training import TrainOptions, learn
from tests.serving import assert_same, serving
from tests.trainer.datasets import TASKS, examples, mixed, take
from tests.trainer.recipes import RECIPES

CASES = [(name, task) for name, (tasks, _) in RECIPES.items() for task in tasks]
every_case = pytest.mark.parametrize(("name", "task"), CASES)


@cache
def trained(name, task, threads=1):
    method = method_of(RECIPES[name][1])
    return learn(method, examples(*mixed(task)), TrainOptions(), Workers(threads), assess=True)


def unseen_rows(task):
    features, target = mixed(task, rows=200, seed=1)
    features["size"][0], features["colour"][1] = np.nan, "never seen"
    return features, target


def stem(name, task):
    return f"{name}-{TASKS.index(task)}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    for case in CASES:
        storage.save(trained(*case), folder / stem(*case))
    return folder


@pytest.fixture(scope="module")
def client(folder):
    with serving(folder) as server, server.client() as client:
        yield client


@pytest.fixture
def loaded(folder, name, task):
    return hedgerow.load(folder / stem(name, task))


def test_every_method_is_under_contract():
    assert {recipe["method"] for _, recipe in RECIPES.values()} == set(METHODS)


@every_case
def test_it_learns_from_text_and_missing_values(loaded, task):
    features, target = unseen_rows(task)
    labels = loaded.predict(features).labels
    if task == "regression":
        assert np.mean((labels - target) ** 2) < 0.7 * target.var()
    else:
        commonest = np.unique(target, return_counts=True)[1].max() / len(target)
        assert np.mean(labels == target) > commonest + 0.15


@every_case
def test_the_file_holds_the_whole_model(loaded, name, task):
    assert pack(loaded.model) == pack(trained(name, task))


@every_case
def test_a_server_gives_the_local_answer(client, loaded, name, task):
    features, _ = unseen_rows(task)
    served = client.predict(stem(name, task), features, breakdown=True)
    assert_same(served, loaded.predict(features, breakdown=True))


@every_case
def test_contributions_add_up_at_every_level(loaded, task):
    features, _ = unseen_rows(task)
    waiting = [loaded.predict(features, breakdown=True)]
    np.testing.assert_array_equal(waiting[0].scores, loaded.predict(features).scores)
    for prediction in waiting:
        breakdown = prediction.breakdown
        total = breakdown.bias + breakdown.contributions.sum(axis=1, dtype=float)
        np.testing.assert_allclose(total, prediction.scores, atol=1e-5)
        waiting.extend(breakdown.members.values())


@every_case
def test_a_row_alone_equals_that_row_in_a_batch(loaded, task):
    features, _ = unseen_rows(task)
    batch = loaded.predict(features)
    for row in range(12):
        alone = loaded.predict(take(features, [row]))
        assert alone.labels[0] == batch.labels[row]
        assert alone.scores[0].tolist() == batch.scores[row].tolist()


@every_case
def test_any_thread_count_gives_the_same_bytes(name, task):
    one, two, eight = (pack(trained(name, task, threads)) for threads in (1, 2, 8))
    assert one == two == eight
