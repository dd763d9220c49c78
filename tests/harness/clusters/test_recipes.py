"""What cannot be run here is checked as text, and against its schema."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import dask_jobqueue
import jsonschema
import pytest
import yaml

from foldcube.harness.engine.clusters import QUEUE_CLASSES, Queue, queue_arguments, read_queue
from tests.harness.cohorts import KNN, command, write_study

RECIPES = Path(__file__).parents[3] / "cluster"


def job_script(queue, folder):
    cluster_class = getattr(dask_jobqueue, QUEUE_CLASSES[queue.kind])
    with cluster_class(**queue_arguments(queue, str(folder))) as cluster:
        return cluster.job_script()


@pytest.mark.parametrize(
    ("kind", "walltime"),
    [
        ("slurm", "#SBATCH -t 26:00:00"),
        ("pbs", "#PBS -l walltime=26:00:00"),
        ("sge", "#$ -l h_rt=26:00:00"),
        ("lsf", "#BSUB -W 26:00\n"),
    ],
)
def test_job_scripts_use_tls_and_retire_workers_in_time(tmp_path, kind, walltime):
    options = {"use_stdin": True} if kind == "lsf" else {}
    queue = Queue(
        kind=kind, cores=4, memory="8GB", walltime="1-02:00:00", host="127.0.0.1", options=options
    )
    script = job_script(queue, tmp_path)
    for part in (walltime, "tls://127.0.0.1", "--nthreads 1", "--nworkers 4", "--lifetime 79560s"):
        assert part in script
    assert "export NUMBA_NUM_THREADS=1" in script


@pytest.mark.parametrize(
    "profile", sorted(RECIPES.glob("slurm/*.toml")), ids=lambda path: path.name
)
def test_profiles_make_job_scripts(tmp_path, monkeypatch, profile):
    monkeypatch.chdir(tmp_path)
    queue = read_queue(profile).model_copy(update={"host": "127.0.0.1"})
    assert f"#SBATCH --cpus-per-task={queue.cores}" in job_script(queue, tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('kind = "slurm"\ncores = 1\nmemory = "1GB"\nmax_job = 3', "Did you mean 'max_jobs'?"),
        (
            'kind = "slurm"\ncores = 1\nmemory = "1GB"\nhost = "127.0.0.1"\noptions.qeue = "a"',
            "qeue",
        ),
        ('kind = "slurm"\ncores = 1\nmemory = "1GB"\nhost = "127.0.0.1"', "sbatch"),
    ],
)
def test_a_cluster_that_cannot_start_is_explained(tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "queue.toml").write_text(text)
    study = write_study(tmp_path, f"[methods.knn]\n{KNN}")
    result = command("run", study, "--cluster", "queue.toml")
    assert result.exit_code in (2, 3) and message in result.stderr


def strict(schema):
    """A custom resource's schema lets misspelt keys pass, unless it is told not to."""
    if not isinstance(schema, dict):
        return schema
    tightened = {key: strict(value) for key, value in schema.items()}
    if schema.get("type") == "object" and "properties" in schema:
        tightened.setdefault("additionalProperties", False)
    if schema.get("format") == "int-or-string":
        del tightened["type"]
    return tightened


@pytest.mark.slow
def test_the_dask_job_fits_the_operators_schema():
    package = find_spec("dask_kubernetes") or pytest.skip("needs dask-kubernetes")
    (definition,) = Path(package.origin).parent.rglob("crds/daskjob.yaml")
    version = yaml.safe_load(definition.read_text())["spec"]["versions"][0]
    schema = strict(version["schema"]["openAPIV3Schema"]["properties"]["spec"])
    text = (RECIPES / "kubernetes/job.yaml").read_text()
    jsonschema.validate(yaml.safe_load(text)["spec"], schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text.replace("mountPath", "mountpath"))["spec"], schema)


@pytest.mark.slow
def test_the_network_policy_and_the_cronjob_fit_kubernetes_schemas(tmp_path):
    validator = pytest.importorskip("kubernetes_validate")
    study = write_study(tmp_path, f"[methods.knn]\n{KNN}")
    cronjob = command("schedule", study, "--cron", "@daily", "--for", "kubernetes", "--workers", 4)
    for text in (cronjob.stdout, (RECIPES / "kubernetes/network-policy.yaml").read_text()):
        validator.validate(yaml.safe_load(text), validator.latest_version(), strict=True)


@pytest.mark.slow
def test_the_dockerfile_passes_hadolint():
    hadolint = shutil.which("hadolint", path=Path(sys.executable).parent) or pytest.skip(
        "needs hadolint"
    )
    # DL3013 asks for pinned versions, which pyproject.toml governs.
    subprocess.run([hadolint, "--ignore", "DL3013", RECIPES / "Dockerfile"], check=True)
