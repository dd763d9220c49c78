import json

import pytest

import foldcube
from tests.harness.cohorts import KNN, cohort, command, write_study


def test_a_run_prints_its_answer_and_a_rerun_computes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = write_study(
        tmp_path, f'[methods.knn]\n{KNN}\n[methods.chance]\nestimator = "prior"', cohort(signal=3)
    )
    first = command("run", study)
    assert first.exit_code == 0 and first.stdout.startswith("knn is the best method.")
    assert (tmp_path / "runs/study/report.html").exists()
    assert command("run", study, "--no-report").stdout == ""
    status = json.loads(command("status", "runs/study", "--json").stdout)
    assert [status[key] for key in ("done", "failed", "pending", "computed")] == [20, 0, 0, 0]
    assert "0 cells to do" in command("check", study).stdout


def test_failed_cells_give_exit_1_and_their_cause(tmp_path):
    study = write_study(tmp_path, f"[methods.knn]\n{KNN}\nsweep.n_neighbors = [3, 500]")
    result = command("run", study, "--out", tmp_path / "run", "--no-report")
    assert result.exit_code == 1 and "knn: 10 cells failed. ValueError" in result.stderr
    failures = json.loads(command("status", tmp_path / "run", "--json").stdout)["failures"]
    assert {failure["n_neighbors"] for failure in failures} == {500}


@pytest.mark.parametrize("name", ["check", "run"])
def test_all_problems_are_listed_before_any_work(tmp_path, name):
    text = f'[methods.a]\n{KNN}\nparams.neighbors = 3\n[methods.b]\nestimator = "logistc"'
    study = write_study(tmp_path, text, data='[data]\ntable = "cohort.csv"\nlabel = "outcom"')
    result = command(name, study, "--out", tmp_path / "run")
    assert result.exit_code == 2 and not (tmp_path / "run/results.zarr").exists()
    for suggestion in ("'n_neighbors'", "'logistic'", "'outcome'"):
        assert suggestion in result.stderr


@pytest.mark.slow
def test_a_performance_report_is_saved_on_request(tmp_path):
    study, report = write_study(tmp_path, f"[methods.knn]\n{KNN}"), tmp_path / "dask.html"
    command("run", study, "--out", tmp_path / "run", "--performance-report", report, "--no-report")
    assert "Task Stream" in report.read_text(encoding="utf-8")


def test_the_demo_learns_from_synthetic_images(tmp_path):
    result = command("demo", "--out", tmp_path, "--workers", 0)
    assert result.exit_code == 0 and "synthetic" in result.stdout
    tree = foldcube.load(tmp_path)
    right = (tree["logistic/predicted"] * tree["truth"]).sum("label").where(tree["logistic/tested"])
    assert tree.sizes["feature"] == 939 and right.mean() > 0.6


def test_a_changed_study_retires_the_old_report_and_no_file_of_the_users(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/mine.csv").write_text("mine")
    methods = f"[methods.knn]\n{KNN}\n"
    for text, top in (
        (methods, ""),
        (f"{methods}sweep.p = [2]", "seed = 1"),
        (f"{methods}sweep.p = [2, 1]", "seed = 1"),
    ):
        command("run", write_study(tmp_path, text, top=top), "--out", tmp_path, "--no-report")
        assert [path.name for path in tmp_path.glob("tables/*")] == ["mine.csv"]
        assert not (tmp_path / "report.html").exists()
        command("report", tmp_path)
    (kept,) = (tmp_path / "superseded").iterdir()
    assert (kept / "report.html").exists() and list(kept.glob("tables/*.tex"))


def test_check_counts_the_cells_of_methods_that_differ_only_in_their_sweep(tmp_path):
    study = write_study(
        tmp_path, f"[methods.a]\n{KNN}\nsweep.p = [1]\n[methods.b]\n{KNN}\nsweep.p = [2]"
    )
    assert command("run", study, "--out", tmp_path / "run.zarr", "--no-report").exit_code == 0
    assert "\n0 cells to do" in command("check", study, "--out", tmp_path / "run.zarr").stdout


@pytest.mark.parametrize("name", ["run", "status", "compare"])
def test_a_damaged_store_is_named(tmp_path, name):
    words = [
        "run",
        write_study(tmp_path, f"[methods.knn]\n{KNN}"),
        "--no-report",
        "--out",
        tmp_path,
    ]
    command(*words)
    (tmp_path / "results.zarr/knn/status/0").write_bytes(b"\2\1")
    result = command(*words) if name == "run" else command(name, tmp_path)
    assert result.exit_code == 2 and "results.zarr is damaged" in result.stderr
