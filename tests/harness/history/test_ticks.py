import pytest

from foldcube.harness.engine import runner
from foldcube.harness.history.ticks import dated_runs
from foldcube.harness.store import run_status
from foldcube.harness.store.folder import RunFolder
from tests.harness.cohorts import KNN, cohort, command, write_study


def tick(folder, neighbours=9, table=None):
    text = f"[methods.knn]\n{KNN}\nparams.n_neighbors = {neighbours}\n"
    text += '[methods.bayes]\nestimator = "sklearn.naive_bayes:GaussianNB"'
    study = write_study(folder, text, cohort(200, signal=2) if table is None else table)
    return command("run", study, "--history", folder / "history", "--workers", 0, "--no-report")


def test_each_tick_reuses_what_did_not_change_and_is_compared_with_the_last(tmp_path):
    table = cohort(200, signal=2).rename(columns={"x7": "<script>"})
    results = [tick(tmp_path), tick(tmp_path), tick(tmp_path, 139), tick(tmp_path, 139, table)]
    runs = dated_runs(tmp_path / "history")
    assert [result.exit_code for result in results] == [0, 0, 1, 0]
    assert [run_status(run)["computed"] for run in runs] == [20, 0, 10, 20]
    assert [run_status(run)["done"] for run in runs] == [20] * 4
    page = (tmp_path / "history/history.html").read_text(encoding="utf-8")
    assert page.count("Regression in knn.") == 1 and page.count("<svg") == 2
    assert "1 feature added: &lt;script&gt;" in page and "<script>" not in page


def test_a_failed_night_hides_no_loss(tmp_path):
    assert [tick(tmp_path, neighbours).exit_code for neighbours in (9, 500)] == [0, 1]
    assert "Regression in knn." in tick(tmp_path, 139).stdout


def test_ticks_never_overlap(tmp_path):
    with RunFolder(tmp_path / "history").locked():
        result = tick(tmp_path)
    assert result.exit_code == 2 and "Another run is writing" in result.stderr
    assert not dated_runs(tmp_path / "history")


def test_a_tick_that_was_cut_short_is_resumed_and_not_dated(tmp_path):
    compute = runner.compute_missing

    def interrupted(*arguments):
        compute(*arguments)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "compute_missing", interrupted)
        assert tick(tmp_path).exit_code == 130
    assert not dated_runs(tmp_path / "history")
    assert tick(tmp_path).exit_code == 0
    (run,) = dated_runs(tmp_path / "history")
    assert (run_status(run)["done"], run_status(run)["computed"]) == (20, 0)
