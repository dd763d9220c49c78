"""SIGKILL at random moments loses no finished cell and corrupts nothing."""

import multiprocessing
import os
import signal
from importlib import import_module

import numpy as np
import pytest

import foldcube
from foldcube.datasets.images.phantoms import write_phantoms
from foldcube.harness.store.folder import RunFolder
from tests.harness.cohorts import KNN, TREE, assert_same_cube

pytestmark = pytest.mark.skipif(os.name == "nt", reason="forks, and sends SIGKILL")
VICTIM = "tests.harness.faults.victim"
STUDY = f"""
[data]
images = "{{label}}/images/{{id}}.png"
masks = "{{label}}/masks/{{id}}.png"
[validation]
outer = {{ kind = "holdout", repeats = REPEATS }}
[methods.tree]
{TREE}
sweep.max_depth = DEPTHS
[methods.knn]
{KNN}
tune.n_neighbors = [1, 3]
"""
FIRST = ["extraction", "extraction", "flushing", "fitting"]
THEN = ["extension", "copying", "swapping", "flushing", "fitting"]


class Bench:
    def __init__(self, folder):
        self.victim = import_module(VICTIM)
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload([VICTIM])
        write_phantoms(folder, per_class=12, size=48)
        self.small, self.large = folder / "small.toml", folder / "large.toml"
        self.small.write_text(STUDY.replace("REPEATS", "4").replace("DEPTHS", "[1, 3]"))
        self.large.write_text(STUDY.replace("REPEATS", "7").replace("DEPTHS", "[1, 2, 3]"))
        seconds = self.context.Array("d", len(self.victim.PHASES))
        for study, cache in ((self.small, "one"), (self.large, "other")):
            assert self.fork("run_and_time", seconds, study, folder / "run", folder / cache) == 0
        self.seconds = dict(zip(self.victim.PHASES, seconds, strict=True))
        self.expected = foldcube.run(self.large, folder / "undisturbed", workers=0)

    def fork(self, function, *arguments):
        process = self.context.Process(target=getattr(self.victim, function), args=arguments)
        process.start()
        process.join()
        return process.exitcode

    def finished_cells(self, run):
        """Those that the store calls done, after checking each against the undisturbed run."""
        if not RunFolder(run).find_store():
            return set()
        tree, cells = foldcube.load(run), set()
        for name, method in tree.children.items():
            status = method["status"].to_series()
            for place in status.index[status == 1]:
                cell = dict(zip(status.index.names, np.atleast_1d(place), strict=True))
                cell["repeat"] = cell["split"]
                mine, theirs = (each[name].to_dataset().sel(cell) for each in (tree, self.expected))
                for variable in ("score", "predicted", "train_score", "best_inner_score"):
                    np.testing.assert_array_equal(mine[variable], theirs[variable])
                cells.add((name, place))
        return cells

    def kill_the_client(self, folder, seed):
        """Nine kills, with a study that is extended halfway."""
        random, where = np.random.default_rng(seed), (folder / "run", folder / "cache")
        finished, kills = set(), 0
        for study, phases in ((self.small, FIRST), (self.large, THEN)):
            for phase in phases:
                moment = random.uniform(0, self.seconds[phase])
                code = self.fork("run_and_die", phase, moment, study, *where)
                assert code in (0, -signal.SIGKILL)
                kills += code != 0
                now = self.finished_cells(folder / "run")
                assert now >= finished, phase
                finished = now
        assert self.fork("run", self.large, *where) == 0
        assert_same_cube(self.expected, foldcube.load(folder / "run"))
        assert sorted(path.name for path in (folder / "run").glob("[!.]*")) == ["results.zarr"]
        return kills

    def kill_workers(self, folder, seed):
        killed, where = self.context.Value("i", 0), (folder / "run", folder / "cache")
        assert self.fork("run_and_lose_workers", killed, seed, self.large, *where) == 0
        assert_same_cube(self.expected, foldcube.load(folder / "run"))
        return killed.value


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("phantoms"))


def test_a_few_kills(bench, tmp_path):
    assert bench.kill_the_client(tmp_path, seed=0) >= 7


@pytest.mark.slow
def test_two_hundred_kills(bench, tmp_path):
    of_workers = sum(bench.kill_workers(tmp_path / f"workers {seed}", seed) for seed in range(10))
    of_clients, seed = 0, 0
    while of_workers + of_clients < 200:
        seed += 1
        of_clients += bench.kill_the_client(tmp_path / f"client {seed}", seed)
    assert of_workers == 20
