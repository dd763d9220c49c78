import os
import re
import signal
import subprocess
import urllib.request

import dask
import psutil
import pytest
from distributed import Client, LocalCluster

import foldcube
from foldcube.errors import RunStopped
from foldcube.harness.engine import workers
from foldcube.harness.store import run_status
from foldcube.harness.store.writing import Writer
from tests.harness.cohorts import KNN, assert_same_cube, run, write_study
from tests.harness.processes import (
    cells_done,
    family,
    moody_method,
    python_module,
    started,
    wait_until,
)

ONE_SPLIT = '[validation]\nouter = { kind = "holdout" }\n'
NEIGHBOURS = f"[methods.knn]\n{KNN}\ntune.n_neighbors = [1, 5]\nsweep.p = [1, 2]\n"
SELECTION = '[features]\nselect = "sklearn.feature_selection:SelectKBest"\ncount = [2, 4]\n'


@pytest.mark.parametrize("count", [pytest.param(1, marks=pytest.mark.slow), 2])
def test_any_number_of_workers_gives_the_same_cube(tmp_path, count):
    def cube(folder, workers):
        text = SELECTION + NEIGHBOURS + moody_method(folder, "sweep.max_depth = [1, 3]")
        return run(folder, text, workers=workers)

    on_workers = cube(tmp_path / "workers", count)
    assert (on_workers["moody/status"] == 1).all()
    assert_same_cube(cube(tmp_path / "here", 0), on_workers)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mood", "cause"), [("crash", "killed its worker"), ("hang", "time limit of 3 s")]
)
def test_a_deadly_cell_is_recorded_and_its_neighbours_finish(tmp_path, mood, cause):
    moody = moody_method(tmp_path, f'sweep.mood = ["calm", "{mood}", "mild"]')
    limit = "time_limit = 3" if mood == "hang" else ""
    run(tmp_path, ONE_SPLIT + moody + NEIGHBOURS, workers=2, top=limit)
    status = run_status(tmp_path / "run")
    (failure,) = status["failures"]
    assert (status["done"], status["pending"], failure["mood"]) == (4, 0, mood)
    assert cause in failure["cause"]


@pytest.mark.slow
def test_a_local_worker_that_is_slow_to_restart_is_not_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE_SECONDS", 30)
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "1ms"}):
        run(
            tmp_path,
            ONE_SPLIT + moody_method(tmp_path, 'sweep.mood = ["crash", "calm"]'),
            workers=1,
        )
    status = run_status(tmp_path / "run")
    assert (status["done"], status["failed"]) == (1, 1)


@pytest.fixture
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": "800MB"}
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.slow
def test_a_cell_that_runs_out_of_memory_is_isolated(tmp_path, client):
    moody = moody_method(tmp_path, 'sweep.mood = ["calm", "greedy"]')
    foldcube.run(write_study(tmp_path, ONE_SPLIT + moody + NEIGHBOURS), tmp_path / "run", client)
    status = run_status(tmp_path / "run")
    (failure,) = status["failures"]
    assert (status["done"], failure["mood"]) == (3, "greedy") and "memory" in failure["cause"]


@pytest.mark.slow
def test_a_callers_client_is_left_as_it_was_and_having_no_worker_stops_the_run(
    tmp_path, client, monkeypatch
):
    theirs = client.submit(abs, -3)
    foldcube.run(write_study(tmp_path, NEIGHBOURS), tmp_path / "run", client)
    wait_until(lambda: list(client.cluster.scheduler.tasks) == [theirs.key])
    assert theirs.result() == 3

    client.cluster.scale(0)
    wait_until(lambda: not client.nthreads())
    monkeypatch.setattr(workers, "PATIENCE_SECONDS", 1)
    study = write_study(tmp_path, NEIGHBOURS.replace("[1, 2]", "[1, 2, 3]"))
    with pytest.raises(RunStopped, match="no Dask worker"):
        foldcube.run(study, tmp_path / "run", client)
    foldcube.run(study, tmp_path / "run", workers=0)
    assert run_status(tmp_path / "run")["computed"] == 10


@pytest.mark.slow
def test_a_lost_scheduler_stops_the_run(tmp_path, client, monkeypatch):
    cluster = client.cluster
    monkeypatch.setattr(Writer, "flush_if_due", lambda _: cluster.sync(cluster.scheduler.close))
    study = write_study(tmp_path, moody_method(tmp_path, "params.seconds = 2"))
    with pytest.raises(RunStopped, match="connection to the Dask scheduler was lost"):
        foldcube.run(study, tmp_path / "run", client)


def as_from_a_terminal():
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore it.


def listening(processes):
    sockets = [socket for each in processes for socket in each.net_connections()]
    return [socket.laddr for socket in sockets if socket.status == psutil.CONN_LISTEN]


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize(
    "stop", [signal.SIGINT, *(pytest.param(each, marks=pytest.mark.slow) for each in (15, 9))]
)
def test_a_run_listens_on_loopback_alone_and_stops_cleanly(tmp_path, stop):
    text = '[validation]\nouter = { kind = "holdout", repeats = 500 }\n'
    study = write_study(tmp_path, text + moody_method(tmp_path, "params.seconds = 0.5"))
    words = python_module("foldcube", "run", study, "--out", tmp_path / "run", "--workers", 2)
    with started(words, stderr=subprocess.PIPE, preexec_fn=as_from_a_terminal) as process:
        dashboard = next(line for line in process.stderr if line.startswith("Dashboard"))
        done = wait_until(lambda: cells_done(tmp_path / "run"))
        everyone = family(process)
        addresses = listening(everyone)
        assert len(addresses) >= 4 and {address.ip for address in addresses} == {"127.0.0.1"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"bokeh" in direct.open(re.search(r"http\S+", dashboard)[0]).read().lower()

        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        said = process.stderr.read()  # It ends when the last worker has.
        process.wait()
    if stop != 9:
        assert process.returncode == 128 + stop
        assert "Traceback" not in said and said.endswith("the same command resumes.\n")
    status = run_status(tmp_path / "run")
    assert status["done"] >= done and status["failed"] == 0 and status["pending"] > 0
