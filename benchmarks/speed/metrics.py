"""Metrics and splitters beside scikit-learn, iterative-stratification and scikit-multilearn."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics as peer
from sklearn import model_selection
from sklearn.calibration import calibration_curve

from benchmarks.speed.race import Job, Race
from foldcube.methods.metrics import METRICS
from foldcube.methods.splits import holdout, kfold, nested_subset


class Scored(NamedTuple):
    truth: np.ndarray
    score: np.ndarray
    predicted: np.ndarray


def two_classes(n_cases: int) -> Scored:
    rng = np.random.default_rng(n_cases)
    positive = rng.random(n_cases)
    truth, score = rng.random(n_cases) < positive, np.column_stack([1 - positive, positive])
    return Scored(np.column_stack([~truth, truth]), score, score > 0.5)


def label_sets(n_cases: int) -> Scored:
    rng = np.random.default_rng(n_cases)
    score = rng.random((n_cases, 30)) ** np.geomspace(2, 20, 30)
    return Scored(rng.random(score.shape) < score, score, score > 0.5)


def two_class_peers(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> dict[str, Job]:
    y, positive, guess = (np.ascontiguousarray(a[:, 1]) for a in (truth, score, predicted))
    return {
        "accuracy": partial(peer.accuracy_score, y, guess),
        "balanced_accuracy": partial(peer.balanced_accuracy_score, y, guess),
        "macro_f1": partial(peer.f1_score, y, guess, average="macro"),
        "mcc": partial(peer.matthews_corrcoef, y, guess),
        "auc": partial(peer.roc_auc_score, y, positive),
        "sensitivity": partial(peer.recall_score, y, guess),
        "specificity": partial(peer.recall_score, y, guess, pos_label=False),
        "brier": partial(peer.brier_score_loss, y, positive),
        "calibration_error": partial(calibration_curve, y, positive, n_bins=10, strategy="uniform"),
    }


def label_set_peers(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> dict[str, Job]:
    by_case = {"y_true": truth, "y_pred": predicted, "average": "samples", "zero_division": 1}
    return {
        "subset_accuracy": partial(peer.accuracy_score, truth, predicted),
        "hamming_loss": partial(peer.hamming_loss, truth, predicted),
        "coverage": partial(peer.coverage_error, truth, score),
        "ranking_loss": partial(peer.label_ranking_loss, truth, score),
        "average_precision": partial(peer.label_ranking_average_precision_score, truth, score),
        "ml_accuracy": partial(peer.jaccard_score, **by_case),
        "ml_precision": partial(peer.precision_score, **by_case),
        "ml_recall": partial(peer.recall_score, **by_case),
        "ml_f1": partial(peer.precision_recall_fscore_support, **by_case),
        "macro_auc": partial(peer.roc_auc_score, truth, score),
    }


def metric_races(
    make: Callable[[int], Scored], peers_of: Callable[..., dict[str, Job]], large: int, *own: str
) -> Iterator[Race]:
    """``own`` names metrics that no peer has."""
    for n_cases in (200, large):
        scored, tenfold = make(n_cases), make(10 * n_cases) if n_cases == large else None
        jobs, size = peers_of(*scored), f"{n_cases:,} x {scored.truth.shape[1]}"
        for name in [*jobs, *(own if tenfold else ())]:
            metric, peers = METRICS[name], {"scikit-learn": jobs[name]} if name in jobs else {}
            larger = tenfold and partial(metric, *tenfold)
            yield Race(name, size, partial(metric, *scored), peers, larger)


def bootstrap_race(n_cases: int = 500, n_resamples: int = 200) -> Race:
    truth, score, predicted = two_classes(n_cases)
    rng = np.random.default_rng(0)
    counts = rng.multinomial(n_cases, np.full(n_cases, 1 / n_cases), n_resamples)

    def one_by_one() -> list[float]:
        return [peer.roc_auc_score(truth[:, 1], score[:, 1], sample_weight=row) for row in counts]

    ours = partial(METRICS["auc"], truth, score, predicted, counts)
    size = f"{n_cases} x 2, {n_resamples} resamples"
    return Race("auc, bootstrapped", size, ours, {"scikit-learn": one_by_one})


def drawn(splitter: Any, y: np.ndarray, *groups: np.ndarray) -> Job:
    return lambda: list(splitter.split(np.empty((len(y), 1)), y, *groups))


def label_set_splitters(Y: np.ndarray) -> tuple[dict[str, Job], dict[str, Job]]:
    """The peers that make folds, and those that make a hold-out."""
    folds, holdouts = {}, {}
    if find_spec("iterstrat"):
        from iterstrat import ml_stratifiers as iterative

        name = "iterative-stratification"
        folds[name] = drawn(iterative.MultilabelStratifiedKFold(5, shuffle=True), Y)
        holdouts[name] = drawn(iterative.MultilabelStratifiedShuffleSplit(1, test_size=0.3), Y)
    if find_spec("skmultilearn") and len(Y) < 1000:  # Its time is quadratic in the cases.
        from skmultilearn.model_selection import IterativeStratification

        folds["scikit-multilearn"] = drawn(IterativeStratification(5), Y)
        holdouts["scikit-multilearn"] = drawn(IterativeStratification(2, 1, [0.3, 0.7]), Y)
    return folds, holdouts


def split_cohort(n_cases: int) -> dict[str, tuple[np.ndarray, np.ndarray | None]]:
    rng = np.random.default_rng(n_cases)
    y, patient = rng.choice(3, n_cases, p=[0.6, 0.3, 0.1]), rng.integers(n_cases // 3, size=n_cases)
    return {
        "classes": (y, None),
        "patients": (y[patient], patient),
        "label sets": (label_sets(n_cases).truth, None),
    }


def split_races(n_cases: int, grow: bool) -> Iterator[Race]:
    cohort, tenfold = split_cohort(n_cases), split_cohort(10 * n_cases) if grow else None

    def race(split: Callable[..., Any], kind: str, amount: float, peers: dict[str, Job]) -> Race:
        ours = partial(split, *cohort[kind], amount, 0)
        larger = tenfold and partial(split, *tenfold[kind], amount, 0)
        return Race(f"{split.__name__}, {kind}", f"{n_cases:,} cases", ours, peers, larger)

    def scikit_learn(kind: str, splitter: Any) -> dict[str, Job]:
        return {"scikit-learn": drawn(splitter, *(a for a in cohort[kind] if a is not None))}

    folds = scikit_learn("classes", model_selection.StratifiedKFold(5, shuffle=True))
    yield race(kfold, "classes", 5, folds)
    shuffled = scikit_learn("classes", model_selection.StratifiedShuffleSplit(1, test_size=0.3))
    yield race(holdout, "classes", 0.3, shuffled)
    yield race(nested_subset, "classes", 0.3, shuffled)
    folds = scikit_learn("patients", model_selection.StratifiedGroupKFold(5, shuffle=True))
    yield race(kfold, "patients", 5, folds)
    folds, holdouts = label_set_splitters(cohort["label sets"][0])
    yield race(kfold, "label sets", 5, folds)
    yield race(holdout, "label sets", 0.3, holdouts)


def races() -> Iterator[Race]:
    on_regions = [name for name, metric in METRICS.items() if metric.needs == "region"]
    yield from metric_races(two_classes, two_class_peers, 50_000)
    yield from metric_races(label_sets, label_set_peers, 5000, "one_error", *on_regions)
    yield bootstrap_race()
    yield from split_races(300, grow=False)
    yield from split_races(10_000, grow=True)
