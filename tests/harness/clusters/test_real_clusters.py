"""Real schedulers on loopback. These need Linux, root and, for SLURM, its Debian packages."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import dask
import pytest
from distributed import Client, Security

import foldcube
from foldcube.datasets.images.phantoms import write_phantoms
from foldcube.harness.store import run_status
from tests.harness.cohorts import KNN, assert_same_cube, command, write_study
from tests.harness.processes import MOODY, moody_method, python_module, started, wait_until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="needs root on Linux"),
]
IMAGES = '[data]\nimages = "{label}/images/{id}.png"\nmasks = "{label}/masks/{id}.png"\n'
SLURM = """
kind = "slurm"
cores = 1
memory = "2GB"
max_jobs = 2
host = "127.0.0.1"
[options]
worker_extra_args = ["--host", "127.0.0.1"]
"""


def image_study(folder, settings):
    write_phantoms(folder, per_class=15, size=48)
    text = f"{moody_method(folder, settings)}[methods.knn]\n{KNN}\ntune.n_neighbors = [1, 5]"
    return write_study(folder, text, data=IMAGES)


class SeparateCluster:
    """``dask scheduler`` and ``dask worker``, with TLS."""

    def __init__(self, folder, stack):
        self.stack, self.hidden = stack, folder / "private"
        self.hidden.mkdir()
        keys, pem = Security.temporary(), folder / "tls.pem"
        pem.write_text(keys.tls_ca_file + keys.tls_client_key)
        self.tls = ["--tls-ca-file", pem, "--tls-cert", pem, "--host", "127.0.0.1"]
        self.tls += ["--protocol", "tls", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.tls += ["--preload", "foldcube.harness.engine.tls"]
        file = folder / "scheduler.json"
        self.start(
            python_module("dask", "scheduler", "--port", 0, "--scheduler-file", file, *self.tls)
        )
        self.address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]
        tls = {"ca-file": str(pem), "client.cert": str(pem)}
        stack.enter_context(
            dask.config.set({f"distributed.comm.tls.{k}": v for k, v in tls.items()})
        )
        self.client = stack.enter_context(Client(self.address, set_as_default=False))

    def start(self, words, **options):
        return self.stack.enter_context(started(words, stderr=subprocess.DEVNULL, **options))

    def add_worker(self, **options):
        """It sees an empty folder in place of ``hidden``."""
        count = len(self.client.nthreads())
        hide = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            'mount -t tmpfs none "$0" && exec "$@"',
            self.hidden,
        ]
        worker = python_module(
            "dask", "worker", self.address, "--nthreads", 1, "--no-nanny", *self.tls
        )
        self.start([*hide, *worker], **options)
        self.client.wait_for_workers(count + 1, timeout=300)

    def run(self, study):
        out = study.parent / "run"
        return command("run", study, "--out", out, "--scheduler", self.address, "--no-report")


def test_a_separate_scheduler_with_tls(tmp_path, monkeypatch):
    with ExitStack() as stack:
        cluster = SeparateCluster(tmp_path, stack)
        monkeypatch.setenv("FOLDCUBE_CACHE", str(cluster.hidden / "cache"))
        study = image_study(cluster.hidden, "sweep.max_depth = [1, 3]")
        cluster.add_worker()
        cluster.add_worker()
        assert list(cluster.client.run(os.listdir, cluster.hidden).values()) == [[], []]

        assert cluster.address.startswith("tls://") and cluster.run(study).exit_code == 0
        monkeypatch.setenv("FOLDCUBE_CACHE", str(tmp_path / "another cache"))
        local = foldcube.run(study, tmp_path / "local", workers=0)
        remote = foldcube.load(cluster.hidden / "run")
        assert_same_cube(local, remote)
        assert remote["features"].equals(local["features"])
        wait_until(
            lambda: (
                not cluster.client.run_on_scheduler(
                    lambda dask_scheduler: len(dask_scheduler.tasks)
                )
            )
        )

        # An estimator that is installed here, and not on the workers.
        (cluster.hidden / "installed").mkdir()
        (cluster.hidden / "installed/only_here.py").write_text(MOODY)
        monkeypatch.syspath_prepend(cluster.hidden / "installed")
        lacking = write_study(tmp_path / "lacking", '[methods.mine]\nestimator = "only_here:Moody"')
        result = cluster.run(lacking)
        assert (
            result.exit_code == 1
            and "cannot import" in result.stderr
            and "only_here" in result.stderr
        )

        # A worker with another foldcube.
        other = shutil.copytree(Path(foldcube.__file__).parent, tmp_path / "other/foldcube")
        with (other / "__init__.py").open("a") as file:
            file.write('__version__ = "0.0.1"\n')
        cluster.add_worker(cwd=other.parent)
        result = cluster.run(write_study(tmp_path / "old", f"[methods.knn]\n{KNN}"))
        assert result.exit_code == 3 and "has foldcube 0.0.1" in result.stderr


def with_slurm(*words):
    if not shutil.which("sbatch"):
        pytest.skip("needs SLURM")
    apart = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    script = Path(__file__).with_name("with_slurm.sh")
    result = subprocess.run(
        [*apart, "sh", script, *words], capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_a_whole_run_as_one_batch_job(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    recipe = Path(__file__).parents[3] / "cluster/slurm/one-node.sbatch"
    write_study(tmp_path, f"[methods.knn]\n{KNN}")
    with_slurm(
        "sbatch", "--wait", "-c", "1", "--chdir", tmp_path, recipe, "study.toml", "--no-report"
    )
    assert run_status(tmp_path / "runs/study")["done"] == 10


def test_slurm_with_a_job_cancelled_midway(tmp_path, monkeypatch):
    tmp_path /= "my cohort's $HOME"
    monkeypatch.setenv("FOLDCUBE_CACHE", str(tmp_path / "cache"))
    study = image_study(tmp_path, "sweep.max_depth = [1, 2, 3, 4, 5, 6]\nparams.seconds = 0.8")
    (tmp_path / "slurm.toml").write_text(SLURM)
    result = with_slurm(*python_module("tests.harness.clusters.cancel_a_job", tmp_path))
    seen = json.loads(result.stdout)
    assert seen["exit"] == 0 and seen["pending"] > 0 and seen["replacements"] > 0, result.stderr
    assert "tls://127.0.0.1" in seen["script"] and "ssh -N -L" in result.stderr
    assert (
        not list(tmp_path.glob(".foldcube-keys*"))
        and run_status(tmp_path / "queued")["failed"] == 0
    )
    study.write_text(study.read_text().replace("seconds = 0.8", "seconds = 0.0"))
    local = foldcube.run(study, tmp_path / "local", workers=0)
    assert_same_cube(local, foldcube.load(tmp_path / "queued"))
