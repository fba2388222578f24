"""Training on a real Dask cluster of two worker processes, on loopback."""

import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import joblib
import pandas as pd
import pytest

from hedgerow import InputError
from hedgerow.storage.files import pack
from hedgerow_trainer import BaggingRegressor
from hedgerow_trainer.training import TrainOptions, train
from tests.serving import HEDGEROW, eventually
from tests.trainer.datasets import examples, mixed

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.deploy

TABLE = mixed("classes", 5000)
LEARNERS = {"forest": 60, "stack": 20}


class Ledger(distributed.SchedulerPlugin):
    """Which workers finished the pieces of a training, and which were sent a table."""

    def __init__(self):
        self.pieces, self.tables = Counter(), []

    def transition(self, key, start, finish, *args, worker=None, **kwargs):
        if (start, finish) != ("processing", "memory"):
            return
        if key.startswith("hedgerow-table"):
            self.tables.append(worker)
        elif not key.startswith("hedgerow-"):
            self.pieces[worker] += 1


@contextmanager
def running(workers):
    """A cluster whose workers are not restarted, and its ledger."""
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        cluster.scheduler.add_plugin(ledger := Ledger())
        line = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        line += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        line += ["--dashboard-address=127.0.0.1:0"]
        processes = [subprocess.Popen(line, stderr=subprocess.DEVNULL) for _ in range(workers)]
        try:
            eventually(lambda: len(cluster.scheduler.workers) == workers, seconds=60)
            yield cluster, ledger, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()


@pytest.fixture(scope="module")
def shared():
    with running(2) as (cluster, ledger, _):
        yield cluster.scheduler_address, ledger


@pytest.fixture
def two_workers(shared):
    shared[1].__init__()
    return shared


def trained(method, **options):
    options = TrainOptions(method=method, learners=LEARNERS[method], **options)
    return pack(train(examples(*TABLE), options))


@pytest.mark.parametrize("method", LEARNERS)
def test_both_workers_work_and_the_bytes_are_those_of_one_thread(two_workers, method):
    address, ledger = two_workers
    assert trained(method, cluster=address) == trained(method, threads=1)
    assert len(ledger.pieces) == 2
    assert len(ledger.tables) == {"forest": 1, "stack": 2}[method]  # The combiner has its own.


def test_an_estimator_follows_joblibs_backend(two_workers):
    address, ledger = two_workers
    bag, table = BaggingRegressor(n_estimators=30), mixed("regression", 5000)
    with distributed.Client(address), joblib.parallel_config(backend="dask"):
        spread = bag.fit(*table).model_
    assert ledger.pieces.total() == 30
    assert pack(spread) == pack(bag.fit(*table).model_)


def test_the_command_line_takes_the_address(two_workers, tmp_path):
    address, ledger = two_workers
    pd.DataFrame(TABLE[0]).assign(y=TABLE[1]).to_csv(tmp_path / "table.csv", index=False)
    for out, options in ("here.msgpack", []), ("there.msgpack", ["--cluster", address]):
        line = [*HEDGEROW, "train", "table.csv", "--target=y", "--out", out, *options]
        subprocess.run(line, cwd=tmp_path, check=True)
    assert ledger.pieces.total() == 100
    assert (tmp_path / "here.msgpack").read_bytes() == (tmp_path / "there.msgpack").read_bytes()


@pytest.mark.parametrize("method", LEARNERS)
def test_killing_the_worker_that_received_the_table_changes_nothing(method):
    with running(2) as (cluster, ledger, processes):
        scheduler, killed = cluster.scheduler, []

        def kill_midway(done, total):
            if done == 3:
                pid = scheduler.workers[ledger.tables[0]].pid
                killed.extend(process for process in processes if process.pid == pid)
                killed[0].kill()

        found = trained(method, cluster=cluster.scheduler_address, progress=kill_midway)
        assert len(killed) == len(scheduler.workers) == 1
    assert found == trained(method, threads=1)


def test_a_cluster_that_could_spread_nothing_is_refused():
    with running(0) as (cluster, _, _), pytest.raises(InputError, match="needs 2 threads or more"):
        trained("forest", cluster=cluster.scheduler_address)
