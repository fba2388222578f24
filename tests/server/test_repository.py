"""What is served for each state of the disk. `test_reloads` does the same through a server."""

import errno
import shutil
import weakref
from time import monotonic

import pytest

from hedgerow import storage
from hedgerow.errors import ModelFileError, ModelNotFoundError
from hedgerow.storage.stores import LocalStore
from tests.server import inside
from tests.server.models import numeric
from tests.serving import eventually


def opened(path, name=None):
    return inside.opened(path, name=name, max_versions=2)


def served(repository):
    repository.refresh()
    return {predictor.name: predictor.version for predictor in repository.current()}


@pytest.fixture
def churn(tmp_path):
    for seed in range(5):
        storage.save(numeric(seed), tmp_path / "churn")
    return tmp_path / "churn"


def test_a_path_is_a_file_a_folder_or_a_folder_of_them(churn, tmp_path):
    lone = storage.save(numeric(), tmp_path / "lone.msgpack")
    storage.save(numeric(), tmp_path / ".hidden")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "loop").symlink_to("loop")
    assert served(opened(tmp_path)) == {"churn": 5, "lone": 1}
    assert served(opened(churn)) == {"churn": 5}
    assert served(opened(churn / "2.msgpack")) == {"churn": 2}
    assert served(opened(lone, "named")) == {"named": 1}
    assert served(opened(tmp_path, "lone")) == {"lone": 1}
    assert "--name is for one model" in opened(tmp_path, "named").problems()[0].reason


def test_a_name_is_given_to_the_only_model_in_a_folder(churn, tmp_path):
    assert served(opened(tmp_path, "named")) == {"named": 5}


def test_the_folder_may_be_the_current_one(churn, monkeypatch):
    monkeypatch.chdir(churn)
    assert served(opened(type(churn)("."))) == {"churn": 5}


def test_older_versions_load_on_demand_within_a_bound(churn):
    repository = opened(churn)
    assert [repository.get("churn", n).version for n in (1, 2, 1, 3)] == [1, 2, 1, 3]
    assert [predictor.version for predictor in repository.others()] == [1, 3]
    (churn / "1.msgpack").unlink()
    repository.refresh()
    with pytest.raises(ModelNotFoundError, match="its latest are 2, 3, 4, 5"):
        repository.get("churn", 1)


def test_a_start_skips_a_bad_version_but_a_caller_cannot_have_it(churn):
    (churn / "5.msgpack").write_bytes(b"half")
    repository = opened(churn)
    assert served(repository) == {"churn": 4}
    with pytest.raises(ModelFileError, match="version 5"):
        repository.get("churn", 5)
    (churn / "5.msgpack").unlink()
    repository.refresh()
    assert not repository.problems()


def test_a_promotion_that_cannot_be_met_changes_nothing(churn):
    storage.promote(churn, 2)
    repository = opened(churn)
    for text in "9", "nonsense":
        (churn / "promoted").write_text(text)
        assert served(repository) == {"churn": 2}
        assert len(repository.problems()) == 1
        assert served(opened(churn)) == {}


def test_a_file_that_is_being_overwritten_serves_from_memory(churn):
    repository = opened(churn)
    before = repository.get("churn")
    (churn / "5.msgpack").write_bytes(b"")
    repository.refresh()
    assert repository.get("churn") is before
    shutil.copy(churn / "1.msgpack", churn / "5.msgpack")
    repository.refresh()
    assert repository.get("churn").fingerprint == repository.get("churn", 1).fingerprint


def test_a_removed_version_falls_back_and_a_removed_model_goes(churn, tmp_path):
    repository = opened(tmp_path)
    (churn / "5.msgpack").unlink()
    assert served(repository) == {"churn": 4}
    shutil.rmtree(churn)
    assert served(repository) == {"churn": 4}
    assert served(repository) == {}


def test_a_bad_version_is_no_problem_once_a_better_one_serves(churn):
    (churn / "5.msgpack").write_bytes(b"half")
    repository = opened(churn)
    assert [problem.version for problem in repository.problems()] == [5]
    storage.save(numeric(), churn)
    assert (served(repository), repository.problems()) == ({"churn": 6}, [])


def test_a_replaced_version_stays_only_while_callers_name_it(churn, monkeypatch):
    repository = opened(churn)
    unused = weakref.ref(repository.get("churn"))
    storage.save(numeric(), churn)
    assert (served(repository), repository.others()) == ({"churn": 6}, [])
    eventually(lambda: unused() is None)
    named = repository.get("churn", 6)
    storage.save(numeric(), churn)
    assert (served(repository), repository.others()) == ({"churn": 7}, [named])
    monkeypatch.setattr("hedgerow_server.models.watcher.monotonic", lambda: monotonic() + 61)
    repository.watcher.tend()
    assert repository.others() == []


@pytest.mark.parametrize("name", [None, "named"])
def test_a_stray_version_in_the_root_displaces_no_model(churn, tmp_path, name):
    repository = opened(tmp_path, name)
    shutil.copy(churn / "1.msgpack", tmp_path)
    for _ in range(3):
        assert served(repository)[name or "churn"] == 5


def test_a_folder_that_cannot_be_listed_keeps_its_model(churn, tmp_path, monkeypatch):
    repository, listed = opened(tmp_path), LocalStore.list

    def failing(store):
        if store.path == broken:
            raise OSError(errno.EIO, "Input/output error")
        return listed(store)

    monkeypatch.setattr(LocalStore, "list", failing)
    for broken, model in (churn, "churn"), (tmp_path, ""):  # noqa: B007
        assert [served(repository) for _ in range(3)] == [{"churn": 5}] * 3
        assert (model, 0, "Input/output error") in repository.problems()
    monkeypatch.undo()
    assert (served(repository), repository.problems()) == ({"churn": 5}, [])


def test_models_that_come_back_together_are_not_dropped_while_they_wait_their_turn(tmp_path):
    root = tmp_path / "root"
    for name in "abcdef":
        storage.save(numeric(), root / name)
    repository = inside.opened(root, poll_seconds=0.002)  # It looks at one model in each poll.
    root.rename(tmp_path / "away")
    root.mkdir()
    counts = [len(served(repository)) for _ in range(3)]
    (tmp_path / "away").replace(root)
    before = repository.current()
    assert counts + [len(served(repository)) for _ in range(8)] == [6] * 11
    assert repository.current() == before


def test_a_root_that_is_swapped_for_other_models_drops_the_old_ones(churn, tmp_path):
    for path in "a/one", "a/two", "b/three":
        storage.save(numeric(), tmp_path / path)
    (link := tmp_path / "link").symlink_to("a")
    repository = opened(link)
    link.unlink()
    link.symlink_to("b")
    assert [served(repository) for _ in range(3)][-1] == {"three": 1}


def test_a_file_that_failed_for_a_passing_cause_is_tried_again(churn, monkeypatch):
    def fail(*_):
        raise OSError("Too many open files")

    with monkeypatch.context() as patch:
        patch.setattr(LocalStore, "read", fail)
        repository = opened(churn)
    assert served(repository) == {}
    monkeypatch.setattr("hedgerow_server.models.watcher.monotonic", lambda: monotonic() + 60)
    assert (served(repository), repository.problems()) == ({"churn": 5}, [])
