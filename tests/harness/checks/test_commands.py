"""The checks as `check` and `run` show them, and the designs that test on other cohorts."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from tests.harness.cohorts import KNN, TABLE, cohort, command, run, write_study

METHOD = f"[methods.knn]\n{KNN}\n"
EXTERNAL = TABLE + 'test_table = "external.csv"\n'


@pytest.mark.parametrize("name", ["check", "run"])
def test_every_problem_is_listed_at_once_before_any_work(tmp_path, name):
    table = cohort(90, classes=2).assign(patient=[f"P{i // 2}" for i in range(90)])
    table = table.assign(days=(table["outcome"] == "c1") * 100 + table["x5"].abs())
    table.loc[7, "outcome"] = "c7"
    table.loc[50, table.filter(regex="x|days").columns] = table.loc[3].filter(regex="x|days")
    table.loc[50, "outcome"] = table.loc[3, "outcome"]
    study = write_study(tmp_path, METHOD + "params = { n_neighbours = 3 }", table)
    result = command(name, study, "--workers", 0, "--out", tmp_path / "run")
    assert result.exit_code == 2
    for finding in (
        "Did you mean 'n_neighbors'?",
        "The class 'c7' has one patient",
        "'patient' repeats and the study has no `group`",
        "gives the answer away: 'days'",
        "'case3' and 'case50'",
    ):
        assert finding in result.output
    assert not (tmp_path / "run" / "results.zarr").exists()


def test_a_sound_study_ends_with_its_work_and_time(tmp_path):
    result = command("check", write_study(tmp_path, METHOD), "--workers", 0)
    assert result.exit_code == 0
    assert "10 cells to do: about" in result.stdout.splitlines()[-1]


def test_an_external_cohort_is_tested_on_and_never_learned_from(tmp_path):
    training, external = cohort(), cohort(30, seed=1)
    external = external.assign(id="other" + external["id"], x3=external["x3"] * 9)
    external.to_csv(tmp_path / "external.csv", index=False)
    tree = run(tmp_path, METHOD, training, data=EXTERNAL)
    model = make_pipeline(MinMaxScaler(), KNeighborsClassifier())
    model.fit(training.filter(like="x"), training["outcome"])
    scores = tree["knn"]["score"].to_numpy()[0]
    assert np.isnan(scores[:60]).all()
    np.testing.assert_allclose(scores[60:], model.predict_proba(external.filter(like="x")), 1e-6)


def test_cohorts_that_share_identifiers_are_asked_about(tmp_path):
    cohort(30, seed=1).to_csv(tmp_path / "external.csv", index=False)
    result = command("check", "--quick", write_study(tmp_path, METHOD, data=EXTERNAL))
    assert result.exit_code == 2
    assert 'id_within = "split"' in result.output
    mended = write_study(tmp_path, METHOD, data=EXTERNAL + 'id_within = "split"')
    assert "90 cases in 90 groups" in command("check", "--quick", mended).stdout
