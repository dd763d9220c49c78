import json
import shutil

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import foldcube
from tests.harness import samples
from tests.harness.cohorts import KNN, cohort, command, run
from tests.harness.samples import accuracies

COLUMNS = ["metric", "difference", "low", "high", "test", "p", "p_adjusted"]


def rows(*arguments):
    result = command("compare", *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def data_sets(tmp_path_factory):
    text = samples.study('kind = "holdout"', bayes=samples.BAYES, knn=KNN, prior=samples.PRIOR)
    folders = [tmp_path_factory.mktemp("data_set") for _ in range(4)]
    for seed, folder in enumerate(folders):
        run(folder, text, cohort(90, signal=1.5, seed=seed))
    return [folder / "run" for folder in folders]


def test_json_holds_the_corrected_t_of_the_stored_predictions(sample):
    tree, found = foldcube.load(sample("swept")), rows(sample("swept"), "--against", "ridge")
    assert list(found[0]) == ["method", "against", "n_neighbors", *COLUMNS]
    assert [(row["method"], row["n_neighbors"]) for row in found] == [
        *((method, count) for method in ("tuned", "plain") for count in (1, 5, 15)),
        ("prior", None),
    ]
    scores = np.column_stack([accuracies(tree, name) for name in ("tuned", "plain", "prior")])
    gaps = scores.T - accuracies(tree, "ridge")
    law = stats.t(5, gaps.mean(1), np.sqrt((1 / 6 + 36 / 84) * gaps.var(1, ddof=1)))
    p = 2 * np.minimum(law.cdf(0), law.sf(0))
    expected = [gaps.mean(1), *law.interval(0.95), p, multipletests(p, method="holm")[1]]
    numbers = [[row[key] for row in found] for key in COLUMNS if key not in ("metric", "test")]
    np.testing.assert_allclose(numbers, expected, atol=1e-12)
    assert {row["test"] for row in found} == {"corrected-t"}
    plain = rows(sample("swept"), "--against", "ridge", "--test", "paired-t")
    np.testing.assert_allclose([row["p"] for row in plain], stats.ttest_1samp(gaps.T, 0).pvalue)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("swept", "corrected resampled t-test, with Holm's adjustment over 16 rows"),
        ("single", "exact McNemar test. There is one test set"),
        ("hostile", "It is approximate"),
        ("left_out", "It is approximate"),
        ("sites", "The sites are the sample"),
        ("multilabel", "widened t-test"),
    ],
)
def test_it_says_which_test_and_why(sample, name, words):
    assert words in " ".join(command("compare", sample(name)).stdout.split())


def test_the_bayesian_reading_follows_the_metrics_direction(sample):
    for metric in ("accuracy", "brier"):
        best = rows(sample("swept"), "--against", "prior", "--test", "bayes", "--metric", metric)[2]
        assert best["p_better"] > 0.99
        assert best["p_worse"] + best["p_equivalent"] + best["p_better"] == pytest.approx(1)


def test_a_failed_point_is_null_with_its_reason(sample):
    _, sound, failed = rows(sample("sites"), "--against", "bayes")
    assert 0 < sound["p"] <= 1
    assert (failed["difference"], failed["p"], failed["p_adjusted"]) == (None, None, None)
    assert "broken: 4 of 4 cells failed" in failed["note"]


def test_regions_are_compared_at_each_confidence(sample):
    found = rows(sample("multilabel"), "--metric", "containment")
    assert [row["confidence"] for row in found] == [0.5, 0.8, 0.9]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("swept", ["--against", "rigde"], "Did you mean 'ridge'?"),
        ("swept", ["--metric", "acuracy"], "Did you mean 'accuracy'?"),
        ("swept", ["--metric", "hamming_loss"], "not a metric of single-label data"),
        ("swept", ["--metric", "brier", "--against", "ridge"], "ridge gives no probabilities"),
        ("swept", ["--figure", "ranks.pdf"], "needs several runs"),
        ("swept", ["--rope", "nan"], "--rope"),
        ("left_out", ["--metric", "auc"], "biased"),
    ],
)
def test_bad_options_are_refused(sample, name, arguments, message):
    result = command("compare", sample(name), *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.output


def test_several_runs_are_several_data_sets(data_sets, tmp_path):
    trees = [foldcube.load(folder) for folder in data_sets]
    scores = np.array([[accuracies(t, m)[0] for m in ("bayes", "knn", "prior")] for t in trees])
    ranks = stats.rankdata(-scores.round(9), axis=1).mean(0)
    found = rows(*data_sets, "--against", "prior", "--figure", tmp_path / "ranks.svg")
    assert [row["test"] for row in found] == ["friedman"] * 2
    z = (ranks[2] - ranks[:2]) / np.sqrt(3 * 4 / (6 * 4))
    np.testing.assert_allclose([row["p"] for row in found], 2 * stats.norm.sf(z))
    assert found[0]["difference"] == pytest.approx((scores[:, 0] - scores[:, 2]).mean())
    assert "CD = 1.66" in (tmp_path / "ranks.svg").read_text(encoding="utf-8")
    assert rows(*data_sets, "--against", "prior", "--test", "wilcoxon")[0]["p"] == 2 / 2**4
    nemenyi = rows(*data_sets, "--against", "prior", "--test", "nemenyi")[0]["p_adjusted"]
    assert nemenyi >= stats.studentized_range.sf(z[0] * 2**0.5, 3, np.inf) - 1e-9


def test_runs_of_one_name_are_told_apart_by_their_folders(data_sets):
    text = command("compare", *data_sets).stdout
    assert all(str(folder) in text for folder in data_sets)


def test_one_data_set_does_not_count_twice(data_sets):
    result = command("compare", data_sets[0], data_sets[0])
    assert (result.exit_code, "the same data" in result.stderr) == (2, True)


def test_a_metric_beside_the_study_serves_every_command_until_its_file_is_gone(tmp_path):
    samples.own_metric(tmp_path)
    folder = tmp_path / "run"
    (own,), (built_in,) = rows(folder), rows(folder, "--metric", "accuracy")
    assert (own["metric"], own["p"]) == ("my_scores:hits", pytest.approx(built_in["p"]))
    assert "knn,my_scores:hits,0." in command("export", folder, "metrics").stdout
    assert command("report", folder).exit_code == 0
    assert "on hits" in (folder / "report.html").read_text(encoding="utf-8")

    (tmp_path / "my_scores.py").write_text("def hits(*_):\n    return 1 / 0\n", encoding="utf-8")
    assert "'my_scores:hits' failed (ZeroDivisionError" in command("compare", folder).stderr
    shutil.move(tmp_path / "my_scores.py", tmp_path / "moved.py")
    for arguments in (["compare", folder], ["export", folder, "metrics"], ["report", folder]):
        result = command(*arguments)
        assert result.exit_code == 2
        assert f"{tmp_path / 'my_scores.py'}, which is not there" in result.stderr
    assert command("compare", folder, "--metric", "accuracy").exit_code == 0
    assert command("export", folder, "predictions").exit_code == 0
