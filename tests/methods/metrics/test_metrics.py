import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve

from foldcube.errors import InputError
from foldcube.methods.metrics import METRICS, get_metric, label_auc, region


def single(n_classes, n=60, stack=(), seed=0):
    rng = np.random.default_rng(seed)
    truth = np.eye(n_classes, dtype=bool)[rng.integers(n_classes, size=n)]
    score = rng.integers(1, 5, (*stack, n, n_classes)) + truth  # Few values, so many ties.
    score = score / score.sum(axis=-1, keepdims=True)
    return truth, score, np.eye(n_classes, dtype=bool)[score.argmax(axis=-1)]


def multi(n=60, stack=(), seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random((n, 5)) < [0.1, 0.3, 0.4, 0.5, 0.8]
    truth[0], truth[1] = False, True
    score = np.round(0.7 * rng.random((*stack, n, 5)) + 0.3 * truth, 1)
    return truth, score, score > 0.5


@pytest.mark.parametrize("n_classes", [2, 4])
def test_single_label_metrics_match_scikit_learn(n_classes):
    truth, score, predicted = single(n_classes)
    y, guess, binary = truth.argmax(axis=1), predicted.argmax(axis=1), n_classes == 2
    positive = score[:, 1] if binary else score
    recall = partial(peer.recall_score, average="binary" if binary else "macro")
    expected = {
        "accuracy": peer.accuracy_score(y, guess),
        "balanced_accuracy": peer.balanced_accuracy_score(y, guess),
        "macro_f1": peer.f1_score(y, guess, average="macro"),
        "mcc": peer.matthews_corrcoef(y, guess),
        "auc": peer.roc_auc_score(y, positive, multi_class="ovr"),
        "sensitivity": recall(y, guess),
        "specificity": recall(1 - y, 1 - guess) if binary else recall(~truth, ~predicted),
        "brier": sum(map(peer.brier_score_loss, truth.T, score.T, strict=True))
        / (2 if binary else 1),
    }
    found = {name: METRICS[name](truth, score, predicted) for name in expected}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_calibration_error_weighs_the_gaps_of_the_calibration_curve(n_classes):
    truth = single(n_classes, 300)[0]
    score = np.random.default_rng(1).dirichlet(np.ones(n_classes), 300)
    chosen = np.arange(300), 1 if n_classes == 2 else score.argmax(axis=1)
    frequency, probability = calibration_curve(
        truth[chosen], score[chosen], n_bins=10, strategy="uniform"
    )
    cases = np.histogram(score[chosen], 10, (0, 1))[0]
    expected = np.average(np.abs(frequency - probability), weights=cases[cases > 0])
    assert METRICS["calibration_error"](truth, score, None) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_multi_label_metrics_match_scikit_learn(seed):
    truth, score, predicted = multi(seed=seed)
    some = truth.any(axis=1)
    mixed = some & ~truth.all(axis=1)
    expected = {
        "subset_accuracy": peer.accuracy_score(truth, predicted),
        "hamming_loss": peer.hamming_loss(truth, predicted),
        "macro_f1": peer.f1_score(truth, predicted, average="macro"),
        "coverage": peer.coverage_error(truth[some], score[some]) - 1,
        "ranking_loss": peer.label_ranking_loss(truth[mixed], score[mixed]),
        "region_ranking_loss": peer.label_ranking_loss(truth[mixed], predicted[mixed]),
        "average_precision": peer.label_ranking_average_precision_score(truth[some], score[some]),
        "one_error": ((score == score.max(axis=1)[:, None]) & ~truth).any(axis=1)[some].mean(),
        "ml_accuracy": peer.jaccard_score(truth, predicted, average="samples", zero_division=1),
        "macro_auc": peer.roc_auc_score(truth, score),
        "containment": (predicted >= truth).all(axis=1).mean(),
        "region_size": predicted.sum() / len(truth),
    }
    found = {name: METRICS[name](truth, score, predicted) for name in expected}
    assert found == pytest.approx(expected)
    assert label_auc(truth, score) == pytest.approx(peer.roc_auc_score(truth, score, average=None))
    assert METRICS["coverage"].left_out(truth) == (~some).sum()
    assert METRICS["ranking_loss"].left_out(truth) == (~mixed).sum()
    bound = min(METRICS[name](truth, score, predicted) for name in ("ml_precision", "ml_recall"))
    assert found["subset_accuracy"] <= found["ml_accuracy"] <= bound


def test_worked_example_of_the_ranking_metrics():
    arguments = [[1, 0, 1, 0]], [[0.9, 0.4, 0.4, 0.1]], [[0, 1, 1, 0]]
    expected = {"one_error": 0, "coverage": 2, "ranking_loss": 0.25, "average_precision": 5 / 6}
    # The region ranks the labels second, third, first, fourth.
    expected |= {"region_one_error": 0, "region_coverage": 2, "region_ranking_loss": 0.75}
    expected["region_average_precision"] = (1 / 2 + 2 / 3) / 2
    assert {name: METRICS[name](*arguments) for name in expected} == pytest.approx(expected)


def test_set_metrics_on_empty_sets_and_f1_of_the_means():
    truth, predicted = [[0, 0], [1, 0], [0, 0], [1, 1]], [[0, 0], [0, 0], [1, 0], [1, 0]]
    assert list(METRICS["ml_precision"].case_values(truth, None, predicted)) == [1, 0, 0, 1]
    assert list(METRICS["ml_recall"].case_values(truth, None, predicted)) == [1, 0, 0, 0.5]
    assert METRICS["ml_f1"](truth, None, predicted) == pytest.approx(2 * 0.5 * 0.375 / 0.875)
    assert METRICS["ml_f1"]([[1, 0]], None, [[0, 1]]) == 0


@pytest.mark.parametrize("n", [6, 400])
@pytest.mark.parametrize("name", [*METRICS, f"{__name__}:top_score"])
def test_stacks_and_weights_equal_one_call_on_each_resample(name, n):
    metric = pickle.loads(pickle.dumps(METRICS[name])) if name in METRICS else get_metric(name)
    truth, score, predicted = multi(n, (2, 2)) if "multi" in metric.tasks else single(3, n, (2, 2))
    weights = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), size=5)
    weights[0], weights[1], weights[2] = 1, 0, np.arange(n) == 0
    found = metric(truth, score, predicted, weights)
    for *item, row in np.ndindex(2, 2, 5):
        rows = np.repeat(np.arange(n), weights[row])
        expected = metric(truth[rows], score[*item][rows], predicted[*item][rows])
        assert found[*item, row] == pytest.approx(expected, nan_ok=True)
    np.testing.assert_allclose(metric(truth, score, predicted), found[..., 0])
    if metric.per_case:
        cases = metric.case_values(truth, score, predicted)
        np.testing.assert_allclose(np.nanmean(cases, axis=-1), found[..., 0])


def test_a_stack_larger_than_one_block():
    truth, score, predicted = single(3, 2000, (200,))
    expected = (predicted == truth).all(axis=-1).mean(axis=-1)
    np.testing.assert_allclose(METRICS["accuracy"](truth, score, predicted), expected)


@pytest.mark.parametrize("name", ["auc", "mcc", "balanced_accuracy", "sensitivity"])
def test_one_class_leaves_a_metric_undefined(name):
    truth, score = np.array([[1, 0], [1, 0]]), np.array([[0.8, 0.2], [0.3, 0.7]])
    assert np.isnan(METRICS[name](truth, score, score > 0.5))


def test_macro_auc_leaves_out_and_counts_constant_labels():
    truth, score, _ = multi()
    truth[:, 0] = False
    expected = peer.roc_auc_score(truth[:, 1:], score[:, 1:])
    assert METRICS["macro_auc"](truth, score, None) == pytest.approx(expected)
    assert METRICS["macro_auc"].left_out(truth) == 1


@pytest.mark.parametrize("name", [n for n, m in METRICS.items() if m.needs[0] in "sp"])
def test_a_missing_score_is_never_averaged_away(name):
    truth, score, predicted = single(3, stack=(2,))
    score[0, 5, 1] = np.nan
    assert list(np.isnan(METRICS[name](truth, score, predicted))) == [True, False]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_regions_are_strict_despite_rounding(dtype):
    score = np.array([0.1, 0.11, 0.9, 0.91], dtype)
    assert list(region(score, "p_value", np.float64(0.9))) == [False, True, True, True]
    assert list(region(score, "probability", 0.9)) == [False, False, False, True]


def top_score(truth, score, predicted):
    return score[truth].sum()


@pytest.mark.parametrize(
    ("name", "message"),
    [("acuracy", "Did you mean 'accuracy'"), ("no_module:f", "be loaded"), ("math:pi", "a float")],
)
def test_an_unknown_metric_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        get_metric(name)


def test_a_package_adds_a_metric_through_an_entry_point(tmp_path, monkeypatch):
    (info := tmp_path / "extra-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[foldcube.metrics]\ntop = {__name__}:top_score\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert get_metric("top")([[0, 1]], [[0.25, 0.75]], None) == 0.75


def test_metrics_and_splits_load_no_heavy_library():
    code = "import sys, foldcube.methods.metrics, foldcube.methods.splits; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "sklearn", "scipy"} & set(loaded)
