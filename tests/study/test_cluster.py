import os
import signal
import time

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.cli import main

SMALL = {"dim": 5, "runs": 4, "max_evals": 600, "bias": False}


def assert_same(one, other, optimizer="gwo"):
    pd.testing.assert_frame_equal(
        *(study.results.drop(columns="seconds") for study in (one, other)), check_exact=True
    )
    for problem in one.problems:
        assert np.array_equal(one.curves(optimizer, problem), other.curves(optimizer, problem))


def deliveries(client):
    def names(dask_scheduler):
        return [name for name in dask_scheduler.worker_plugins if name.startswith("swarmfit")]

    return client.run_on_scheduler(names)


def test_a_cluster_gives_the_results_of_one_worker(cluster):
    there = sf.run_study(["hho", "gwo"], "shifted", workers=cluster.client, **SMALL)
    assert_same(there, sf.run_study(["hho", "gwo"], "shifted", workers=1, **SMALL))
    assert not deliveries(cluster.client)


def test_a_cluster_gives_the_fronts_of_one_worker(cluster):
    problems = ["zdt1", (lambda x: (x @ x, (x - 1) @ (x - 1)), [(-2, 2)] * 2)]
    there, here = (
        sf.run_study("gde3", problems, workers=it, **SMALL) for it in (cluster.client, 1)
    )
    assert_same(there, here, "gde3")


def test_the_command_runs_on_a_scheduler(cluster, tmp_path):
    line = "bench --optimizers gwo --problems f7,spring --dim 5 --runs 4 --max-evals 600 --no-bias"
    with pytest.raises(SystemExit) as exit:
        main([*line.split(), "--no-report", "--scheduler", cluster.address, "--out", str(tmp_path)])
    assert exit.value.code == 0
    here = sf.run_study(["gwo"], ["f7", "spring"], workers=1, **SMALL)
    assert_same(sf.load_study(tmp_path / "study.sqlite"), here)


def test_minimize_sends_its_objective_to_each_worker_once(cluster, tmp_path):
    class Large:
        def __init__(self):
            self.table, self.log = np.linspace(0, 1, 10**6), tmp_path / "arrivals"

        def __setstate__(self, state):
            vars(self).update(state)
            with self.log.open("a") as file:
                print(os.getpid(), file=file)

        def __call__(self, x):
            return np.sum((x - self.table[-1]) ** 2)

    settings = {"bounds": [(-5, 5)] * 3, "method": "gwo", "max_evals": 120, "seed": 0}
    result = sf.minimize(Large(), workers=cluster.client, **settings)
    assert np.array_equal(result.x, sf.minimize(Large(), **settings).x)
    arrivals = (tmp_path / "arrivals").read_text().split()
    assert len(arrivals) == len(set(arrivals)) == 2
    assert not deliveries(cluster.client)


def test_an_objectives_error_reaches_the_caller(cluster):
    with pytest.raises(ZeroDivisionError):
        sf.minimize(lambda x: 1 / 0, [(0, 1)], "gwo", workers=cluster.client)


def test_what_a_lost_client_left_is_removed(cluster, wait_for):
    from distributed import Client

    from swarmfit.engine.cluster import Cluster

    with Client(cluster.address, set_as_default=False) as lost:
        Cluster(lost, b"")
    assert deliveries(cluster.client)
    with pytest.raises(ValueError, match="client is closed"):
        sf.run_study(["gwo"], ["f1"], workers=lost, **SMALL)

    def is_removed():
        Cluster(cluster.client, b"").close()
        return not deliveries(cluster.client)

    wait_for(is_removed)


def test_a_store_is_checked_where_the_problem_can_be_evaluated(cluster, tmp_path):
    caller, data = os.getpid(), tmp_path / "centre"

    def cost(x):
        assert os.getpid() != caller
        return np.sum((x - float(data.read_text())) ** 2)

    def study():
        return sf.run_study("gwo", [(cost, box)], **where, **SMALL | {"max_evals": 30})

    def run():
        return sf.minimize(
            cost, box, max_evals=9, workers=cluster.client, checkpoint=tmp_path / "r"
        )

    box, where = [(-5, 5)], {"workers": cluster.client, "store": tmp_path / "study"}
    data.write_text("1")
    assert (study().reused, study().reused, run().fun) == (0, 4, run().fun)
    data.write_text("2")
    for resume in study, run:
        with pytest.raises(ValueError, match="other values"):
            resume()


def test_a_run_that_kills_its_worker_fails_alone(tmp_path):
    distributed = pytest.importorskip("distributed")
    import dask

    def fatal(x):
        time.sleep(0.3)  # Until the other runs wait behind it.
        os._exit(1)

    problems = {"fatal": (fatal, [(-5, 5)]), "one": (sum, [(-5, 5)]), "two": (max, [(-5, 5)])}
    settings = SMALL | {"runs": 1, "max_evals": 30}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as restarting,
        distributed.Client(restarting, set_as_default=False) as client,
        pytest.warns(RuntimeWarning, match="KilledWorker"),
    ):
        study = sf.run_study("gwo", problems, workers=client, **settings)
    assert study.failures["problem"].tolist() == ["fatal"]


# Last, because it leaves the cluster with one worker.
def test_a_killed_worker_changes_nothing(cluster):
    victim = cluster.client.submit(os.getpid).result()

    def cost(x):
        if os.getpid() == victim:
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
        return x @ x

    problems = {"f1": "f1", **{f"cost_{dim}": (cost, [(-5, 5)] * dim) for dim in (2, 3, 4)}}
    there = sf.run_study(["gwo"], problems, workers=cluster.client, **SMALL)
    assert len(cluster.client.nthreads()) == 1
    assert_same(there, sf.run_study(["gwo"], problems, workers=1, **SMALL))
