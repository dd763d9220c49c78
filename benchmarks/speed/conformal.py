"""Conformal predictors beside crepes and MAPIE, ML-KNN beside scikit-multilearn, and whole studies.

The conformal peers take one class a case. All fit on the same 70% of the cases, calibrate on the
rest, and give 90% regions. For CP-RF and CP-KNN they wrap the same score, built from scikit-learn
and SciPy. The yardstick rows give them the cheaper score that they usually wrap, a share of votes.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from benchmarks.speed.forest import catalogued, continuous, copies
from benchmarks.speed.race import Race, Seconds
from foldcube.datasets.synthetic import SYNDROMES, synthetic_fatigue
from foldcube.methods import (
    MLKNN,
    ConformalClassifier,
    ConformalForest,
    ConformalKNN,
    ConformalNB,
    Forest,
)

STUDY = Path(__file__).parents[1] / "studies" / "conformal-synthetic.toml"
CONFIDENCE, K = 0.9, 5
# Learns from a table, and returns what predicts new rows.
Learner = Callable[[np.ndarray, np.ndarray], Callable[[np.ndarray], Any]]


class PoolRatio(ClassifierMixin, BaseEstimator):
    """The score of CP-KNN or, given a forest, of CP-RF, in the form of probabilities."""

    def __init__(self, forest: Any = None) -> None:
        self.forest = forest

    def fit(self, X: np.ndarray, y: np.ndarray) -> PoolRatio:
        self.classes_ = np.unique(y)
        if self.forest is None:
            self.pools_ = [NearestNeighbors(n_neighbors=K).fit(X[y == c]) for c in self.classes_]
        else:
            self.forest_ = clone(self.forest).fit(X, y)
            self.pools_ = [self.in_leaves(X[y == c]).T.tocsr() for c in self.classes_]
        return self

    def in_leaves(self, X: np.ndarray) -> sparse.csr_array:
        starts = np.cumsum([0, *(tree.tree_.node_count for tree in self.forest_)])
        leaves = self.forest_.apply(X) + starts[:-1]
        parts = np.ones(leaves.size, np.float32), leaves.ravel()
        ends = np.arange(len(X) + 1) * leaves.shape[1]
        return sparse.csr_array((*parts, ends), shape=(len(X), starts[-1]))

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        if self.forest is None:
            keys = [pool.kneighbors(X)[0] for pool in self.pools_]
        else:
            leaves = self.in_leaves(X)
            keys = [np.partition(-(leaves @ pool).toarray(), K)[:, :K] for pool in self.pools_]
        rest = [np.sort(np.hstack(keys[:c] + keys[c + 1 :]))[:, :K] for c in range(len(keys))]
        same, other = (np.abs(part).sum(axis=2).T + 1e-9 for part in (keys, rest))
        conformity = other / same if self.forest is None else same / other
        return conformity / conformity.sum(axis=1, keepdims=True)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def calibrating(y: np.ndarray) -> np.ndarray:
    return np.arange(len(y)) % 10 < 3


def with_foldcube(model: Any, X: np.ndarray, y: np.ndarray) -> Any:
    fitted = clone(model).fit(X, y, calibration=calibrating(y))
    return partial(fitted.predict_set, confidence=CONFIDENCE)


def with_crepes(model: Any, X: np.ndarray, y: np.ndarray) -> Any:
    from crepes import WrapClassifier

    wrapped, held = WrapClassifier(clone(model)), calibrating(y)
    wrapped.fit(X[~held], y[~held])
    wrapped.calibrate(X[held], y[held])
    return partial(wrapped.predict_set, labels=False, confidence=CONFIDENCE, smoothing=False)


def with_mapie(model: Any, X: np.ndarray, y: np.ndarray) -> Any:
    from mapie.classification import SplitConformalClassifier

    wrapped, held = SplitConformalClassifier(clone(model), CONFIDENCE, prefit=False), calibrating(y)
    return wrapped.fit(X[~held], y[~held]).conformalize(X[held], y[held]).predict_set


def with_multilearn(X: np.ndarray, Y: np.ndarray) -> Any:
    """It passes K by position, which scikit-learn no longer takes."""
    from skmultilearn.adapt import mlknn

    with patch.object(mlknn, "NearestNeighbors", lambda k: NearestNeighbors(n_neighbors=k)):
        return mlknn.MLkNN(10).fit(X, Y).predict_proba


def predicting(learn: Learner, X: np.ndarray, y: np.ndarray) -> Callable[[], Seconds]:
    fitted = cache(partial(learn, X, y))

    def job() -> Seconds:
        predict, start = fitted(), time.process_time()
        predict(X)
        return Seconds(time.process_time() - start)

    return job


def fit_and_predict(
    name: str,
    ours: Learner,
    peers: dict[str, Learner],
    table: tuple,
    tenfold: tuple | None = None,
    target: float = 2,
) -> Iterator[Race]:
    X, y = table
    for learn in (ours, *peers.values()):
        learn(X[:200], y[:200])(X[:9])
    for verb, job in [("fit", partial), ("predict,", predicting)]:
        jobs = {peer: job(learn, X, y) for peer, learn in peers.items()}
        size, larger = f"{len(X):,} x {X.shape[1]}", tenfold and job(ours, *tenfold)
        yield Race(f"{verb} {name}", size, job(ours, X, y), jobs, larger, target)


def conformal_races() -> Iterator[Race]:
    wrappers = {"crepes": with_crepes, "MAPIE": with_mapie}
    wrappers = {name: wrap for name, wrap in wrappers.items() if find_spec(name.lower())}
    small, large, binary = continuous(800), continuous(8000), catalogued("synthetic-fatigue")
    cp_rf, forest = ConformalForest(n_estimators=50), RandomForestClassifier(50)
    logistic = LogisticRegression()
    for name, model, peer, tables, target in [
        ("CP-RF, 50 trees", cp_rf, PoolRatio(forest), [small, large], 2),
        ("CP-RF, 50 trees (yardstick)", cp_rf, forest, [large], 0),
        ("CP-KNN", ConformalKNN(), PoolRatio(), [small, large], 2),
        ("CP-KNN (yardstick)", ConformalKNN(), KNeighborsClassifier(K), [large], 0),
        ("CP-NBC", ConformalNB(), GaussianNB(), [small, large], 2),
        ("CP-NBC, binary", ConformalNB(), BernoulliNB(), [copies(*binary)], 2),
        ("wrapped forest, 50 trees", ConformalClassifier(Forest(50)), forest, [small], 2),
        # All three spend their time in the same scikit-learn model.
        ("wrapped logistic (yardstick)", ConformalClassifier(logistic), logistic, [large], 0),
    ]:
        ours = partial(with_foldcube, model)
        peers = {library: partial(wrap, peer) for library, wrap in wrappers.items()}
        for table in tables:
            tenfold = large if table is small else None
            yield from fit_and_predict(name, ours, peers, table, tenfold, target)


def mlknn_races() -> Iterator[Race]:
    def ours(X: np.ndarray, Y: np.ndarray) -> Any:
        return MLKNN().fit(X, Y).predict_proba

    peers = {"scikit-multilearn": with_multilearn} if find_spec("skmultilearn") else {}
    X, Y = catalogued("scene")
    yield from fit_and_predict("ML-KNN", ours, peers, (X[::10], Y[::10]), (X, Y))
    yield from fit_and_predict("ML-KNN", ours, peers, (X, Y))


def run_study(study: Path) -> None:
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "foldcube", "run", study, "--out", Path(folder, "run")]
        subprocess.run([*command, "--workers", "0"], check=True, capture_output=True)


def refit_one_fold() -> Seconds:
    """Only CP-RF's forest and its leaves, which is less than the study does."""
    X, Y = catalogued("synthetic-fatigue")
    start = time.process_time()
    RandomForestClassifier(1000).fit(*copies(X[1:], Y[1:])).apply(X)
    return Seconds((time.process_time() - start) * len(X))


def study_races() -> Iterator[Race]:
    X, Y = (part[:40] for part in catalogued("synthetic-fatigue"))
    for model in (ConformalForest("paper", 1, 5), ConformalKNN("paper"), ConformalNB("paper")):
        model.leave_one_out_path(X, Y, np.arange(40), [{}]).predict_left_out(np.arange(2))
    name, size = "foldcube run, leave-one-out", "x 95, 1,000 trees, 6 K, 4 methods"
    peers = {"refitting scikit-learn's forest (from one fold)": refit_one_fold}
    yield Race(f"{name}, paper mode", f"736 {size}", partial(run_study, STUDY), peers, target=100)
    with TemporaryDirectory() as folder:
        pd.DataFrame(synthetic_fatigue(7360)).to_csv(Path(folder, "large.csv"), index=False)
        text = STUDY.read_text(encoding="utf-8").replace('"paper"', '"split"').replace("_paper", "")
        data = f'table = "large.csv"\nlabels = {list(SYNDROMES)}'
        study = Path(folder, "large.toml")
        study.write_text(text.replace('dataset = "synthetic-fatigue"', data), encoding="utf-8")
        yield Race(f"{name}, split mode", f"7,360 {size}", partial(run_study, study))


def races() -> Iterator[Race]:
    yield from conformal_races()
    yield from mlknn_races()
    yield from study_races()
