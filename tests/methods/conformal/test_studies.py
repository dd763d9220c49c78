"""The conformal methods and ML-KNN as a study runs them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldcube.methods import MRMR, ConformalKNN
from tests.harness.cohorts import command, run
from tests.methods.conformal import reference

STUDIES = Path(__file__).parents[3] / "benchmarks" / "studies"
DATA = '[data]\ntable = "cohort.csv"\nlabels = ["a", "b", "c"]\ngroup = "patient"\n'
LEVELS = np.array([0.8, 0.9, 0.95])


def table_of(X, Y, groups):
    table = pd.DataFrame(X).add_prefix("x")
    return table.assign(**dict(zip("abc", Y.T.astype(int), strict=True)), patient=groups)


def metrics_of(folder, text):
    """Run a study from the command line, and export its metrics."""
    (folder / "study.toml").write_text(text, encoding="utf-8")
    result = command("run", folder / "study.toml", "--out", folder / "run", "--workers", 0)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(command("export", folder / "run", "metrics").stdout))


def test_worked_example_of_paper_mode(tmp_path):
    columns = {"x": [0, 1, 3, 7, 9, 8.5], "a": [1, 1, 1, 0, 0, 0], "b": [0, 0, 1, 1, 1, 1]}
    study = """
        [validation]
        outer = { kind = "given", column = "part" }
        [methods.knn]
        estimator = "cp-knn"
        params = { mode = "paper", n_neighbors = 1 }
        sweep = { twins = ["keep", "drop"] }
    """
    table = pd.DataFrame(columns).assign(part=["train"] * 5 + ["test"])
    tree = run(tmp_path, study, table, data='[data]\ntable = "cohort.csv"\nlabels = ["a", "b"]')
    p = tree["knn"]["score"].sel(twins=["keep", "drop"])[0, :, -1]
    np.testing.assert_allclose(p * 7, [[3, 6], [1, 6]], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        pytest.param("yeast", [0.758461, 0.171501, 0.198006], marks=pytest.mark.slow),
        ("emotions", [0.693826, 0.282880, 0.293729]),
    ],
)
def test_known_figures_of_ml_knn(data, tmp_path, name, figures):
    study = f"""
        data.dataset = "{name}"
        validation.outer.kind = "given"
        features.scale = "none"
        methods.ml_knn.estimator = "ml-knn"
    """
    found = metrics_of(tmp_path, study).set_index("metric")["value"]
    names = ["average_precision", "ranking_loss", "hamming_loss"]
    np.testing.assert_allclose(found[names], figures, atol=1e-6)


@pytest.mark.parametrize("binary", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_exact_shortcuts_equal_refitting_with_duplicates_and_scaling(tmp_path, binary):
    study = """
        [methods.knn]
        estimator = "cp-knn"
        params = { mode = "paper" }
        sweep = { n_neighbors = [1, 4], twins = ["keep", "drop"] }
        [methods.bayes]
        estimator = "cp-nbc"
        params = { mode = "paper" }
        [validation.outer]
        kind = "loo"
    """
    table = table_of(*reference.cohort(0, n=40, binary=binary, grouped=True))
    fast = run(tmp_path / "fast", study, table, data=DATA)
    plain = run(tmp_path / "plain", f"{study}refit = true", table, data=DATA)
    for method in ("knn", "bayes"):
        assert plain[method]["refitted"].all() and fast[method]["refitted"].mean() < 0.5
        assert fast[method]["score"].notnull().all()
        np.testing.assert_array_equal(fast[method]["score"], plain[method]["score"])


@pytest.mark.slow
def test_a_left_out_patients_labels_cannot_affect_their_p_values(tmp_path):
    study = """
        [validation]
        outer = { kind = "loo" }
        [methods.forest]
        estimator = "cp-rf"
        params = { n_estimators = 20 }
        sweep = { mode = ["split", "oob", "paper"] }
    """
    X, Y, groups = reference.cohort(2, n=40, grouped=True)
    own = groups == groups[9]
    before, after = (
        run(tmp_path / name, study, table_of(X, labels, groups), data=DATA)["forest"]
        for name, labels in [("before", Y), ("after", Y ^ own[:, None])]
    )
    assert not before["refitted"].any()
    np.testing.assert_array_equal(before["score"][0, :, own], after["score"][0, :, own])
    assert (before["score"] != after["score"]).any(["case", "label"]).all()


def wide_cohort(n_patients=100, rows_each=3):
    """1,000 features, of which three carry a weak signal. A patient's rows are alike."""
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(n_patients), rows_each)
    Y = rng.random((n_patients, 3)) < 0.25
    Y[np.arange(n_patients), rng.integers(3, size=n_patients)] = True
    X = rng.normal(size=(n_patients, 1000))
    X[:, :3] += Y
    return (X[groups] + rng.normal(scale=0.5, size=(len(groups), 1000))).round(3), Y[groups], groups


def share_of_patients_held(p, Y, rows_each=3):
    """At each level: for how many patients every row's region holds all of its labels."""
    weakest = np.where(Y, p, 1).reshape(-1, rows_each * Y.shape[1]).min(axis=1)
    return (weakest[:, None] > 1 - LEVELS + 1e-6).mean(axis=0)


def mean_and_error(shares):
    return np.mean(shares, axis=0), np.std(shares, axis=0, ddof=1) / np.sqrt(len(shares))


@pytest.mark.parametrize("repeats", [40, pytest.param(200, marks=pytest.mark.slow)])
def test_the_guarantee_survives_selection_tuning_and_several_rows_a_patient(tmp_path, repeats):
    study = f"""
        [validation]
        outer = {{ kind = "holdout", repeats = {repeats}, stratify = false }}
        [features]
        select = "mrmr"
        count = 20
        [methods.knn]
        estimator = "cp-knn"
        tune = {{ n_neighbors = [1, 3, 9] }}
    """
    X, Y, groups = wide_cohort()
    result = run(tmp_path, study, table_of(X, Y, groups), data=DATA)["knn"]
    assert len(np.unique(result["chosen_n_neighbors"])) > 1
    pairs = zip(result["score"].to_numpy(), result["tested"].to_numpy().astype(bool), strict=True)
    mean, error = mean_and_error([share_of_patients_held(p[rows], Y[rows]) for p, rows in pairs])
    n_calibration = 21
    assert (mean >= LEVELS - 3 * error).all()
    assert (mean <= LEVELS + 1 / (n_calibration + 1) + 3 * error).all()


@pytest.mark.slow
def test_that_simulation_catches_features_ranked_before_the_calibration_split():
    (X, Y, groups), shares = wide_cohort(), []
    for seed in range(40):
        train = np.random.default_rng(seed).permutation(100)[groups] < 70
        kept = MRMR(20).fit(X[train], Y[train]).transform(X)
        model = ConformalKNN(random_state=seed).fit(kept[train], Y[train], groups[train])
        shares.append(share_of_patients_held(model.p_values(kept[~train]), Y[~train]))
    mean, error = mean_and_error(shares)
    assert (mean < LEVELS - 3 * error).any()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["emotions", "scene", "yeast"])
def test_regions_on_real_data_hold_the_truth_and_beat_label_frequencies(data, tmp_path, name):
    lines = (STUDIES / f"conformal-{name}.toml").read_text(encoding="utf-8").splitlines()
    study = "\n".join(line for line in lines if "paper" not in line)
    study = study.replace('"cp-rf"', '"cp-rf", params = { n_estimators = 100 }')
    found = metrics_of(tmp_path, study).pivot_table("value", "confidence", ["metric", "method"])
    assert found["containment"].shape == (3, 4)
    assert (found["containment"].sub(LEVELS, axis=0).abs() <= 0.04).all(axis=None)
    assert (found["region_size", "cp_rf"] < found["region_size", "frequencies"]).all()
