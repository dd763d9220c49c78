"""The TSK classifiers, the single-label baselines and mRMR, alone and as the paper's grid."""

from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from benchmarks.speed.fuzzy_grid import grid_races
from benchmarks.speed.fuzzy_plain import PlainMRMR, PlainTSK, three_states
from benchmarks.speed.race import Race
from foldcube.harness.study.registry import build
from foldcube.methods import MRMR

FUZZY = ("zero-tsk", "lr-zero-tsk", "l2-tsk", "fs-fcsvm")
SIZES = ((300, 20), (3000, 40))
WIDE_SIZES = ((200, 300), (1000, 1500))
# Ours runs to the optimum. The SVM peers keep their loose default, which favours them.
LOGISTIC_TOLERANCE = 1e-6


@cache
def cohort(n_cases: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Three overlapping classes. The first half is for training and the second is new."""
    X, y = make_classification(
        2 * n_cases, n_features, n_informative=8, n_redundant=8, n_classes=3, random_state=11
    )
    return minmax_scale(X), y


def library_peers() -> dict[str, dict]:
    peers = {
        "linear-svm": {"scikit-learn": SVC(kernel="linear")},
        "rbf-svm": {"scikit-learn": SVC()},
        "logistic": {
            f"scikit-learn {solver}": LogisticRegression(
                solver=solver, tol=LOGISTIC_TOLERANCE, max_iter=10_000
            )
            for solver in ("lbfgs", "newton-cholesky")
        },
        "prior": {"scikit-learn": DummyClassifier()},
    }
    if find_spec("sklearnex"):
        from sklearnex import svm  # Its logistic regression does not run on scikit-learn 1.10.

        peers["linear-svm"]["intelex"] = svm.SVC(kernel="linear", n_jobs=1)
        peers["rbf-svm"]["intelex"] = svm.SVC(n_jobs=1)
    return peers


def fit(model, n_cases: int, n_features: int):
    X, y = cohort(n_cases, n_features)
    return model.fit(X[:n_cases], y[:n_cases])


def estimator_races(name: str, peers: dict) -> Iterator[Race]:
    ours = build("estimator", name, {"random_state": 0} if name in FUZZY else {})
    for size in SIZES:
        label, larger = "{:,} x {}".format(*size), (10 * size[0], size[1])
        new, more = cohort(*size)[0][size[0] :], cohort(*larger)[0][larger[0] :]
        model = fit(clone(ours), *size)
        model.predict(new)
        fitted = {peer: fit(clone(each), *size) for peer, each in peers.items()}
        yield Race(
            f"{name}, fit",
            label,
            partial(fit, ours, *size),
            {peer: partial(fit, each, *size) for peer, each in peers.items()},
            partial(fit, ours, *larger) if size == SIZES[0] else None,
        )
        predictions = {peer: partial(each.predict, new) for peer, each in fitted.items()}
        predict = model.predict
        yield Race(
            f"{name}, predict", label, partial(predict, new), predictions, partial(predict, more)
        )


def selector_races(count: int = 20) -> Iterator[Race]:
    by_information = {"plain NumPy": PlainMRMR(count).fit}
    by_correlation = {}
    if find_spec("fast_select"):
        from fast_select.mRMR import mRMR

        selector = mRMR(count, backend="cpu")
        by_information["fast-select"] = lambda X, y: selector.fit(three_states(X), y)
        by_information["fast-select"](*cohort(*SIZES[0]))
    if find_spec("mrmr"):
        from mrmr import mrmr_classif

        by_correlation["mrmr-selection"] = lambda X, y: mrmr_classif(
            pd.DataFrame(X), pd.Series(y), count, n_jobs=1, show_progress=False
        )
    for variant, peers in (("MID", by_information), ("FCQ", by_correlation)):
        ours = MRMR(count, variant).fit
        for n_cases, n_features in WIDE_SIZES:
            table = cohort(n_cases // 2, n_features)
            small = (n_cases, n_features) == WIDE_SIZES[0]
            yield Race(
                f"mrmr {variant}, top {count}",
                f"{n_cases:,} x {n_features:,}",
                partial(ours, *table),
                {peer: partial(rank, *table) for peer, rank in peers.items()},
                partial(ours, *cohort(n_cases // 2, 10 * n_features)) if small else None,
            )


def races() -> Iterator[Race]:
    for name in FUZZY:
        yield from estimator_races(name, {"plain NumPy and scikit-learn": PlainTSK(name)})
    for name, peers in library_peers().items():
        yield from estimator_races(name, peers)
    yield from selector_races()
    yield from grid_races()
