import json

import pytest

from tests.harness.cohorts import KNN, cohort, command, run

SETS = '[feature_sets]\nsignal = ["x0", "x1", "x2"]\nnoise = ["x5", "x6"]\n'


def rows(folder, *options):
    return json.loads(command("compare", folder / "run", "--json", *options).stdout)


def test_feature_sets_on_an_axis_are_tested_as_two_methods_would_be(tmp_path):
    table, method = cohort(120, signal=2), f"{KNN}\nsweep.p = [1, 2]\nfeatures.set"
    run(tmp_path / "axis", f'{SETS}[methods.knn]\n{method} = ["noise", "signal"]', table)
    apart = f'{SETS}[methods.a]\n{method} = "signal"\n[methods.b]\n{method} = "noise"'
    run(tmp_path / "apart", apart, table)
    along, expected = rows(tmp_path / "axis", "--along", "feature_set"), rows(tmp_path / "apart")
    assert [(row["method"], row["against"]) for row in along] == [("knn: signal", "knn: noise")] * 2
    for key in ("param_p", "difference", "low", "p_adjusted"):
        assert [row[key] for row in along] == pytest.approx([row[key] for row in expected])
    assert (
        "'feature_set'?" in command("compare", tmp_path / "axis/run", "--along", "feature").stderr
    )


def test_a_perfect_method_beats_chance_although_nothing_varies(tmp_path):
    text = f'[methods.knn]\n{KNN}\n[methods.chance]\nestimator = "prior"'
    run(tmp_path, text, cohort(classes=2, signal=50))
    result = command("compare", tmp_path / "run", "--metric", "auc")
    assert result.stdout.startswith("knn is the best method.")
