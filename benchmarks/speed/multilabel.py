"""Multi-label classifiers and selectors beside scikit-learn, scikit-multilearn and fast-select.

No package has the deep forest, so its peer is the same cascade on scikit-learn's regression
forests, which have the same criterion. Both grow a fixed number of layers. No package has BP-MLL
either: its peer is scikit-learn's network of the same shape, also trained case by case.
"""

import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble, multioutput
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier

from benchmarks.speed.forest import Runner, catalogued
from benchmarks.speed.race import Race, Seconds
from foldcube import methods

Table = tuple[Any, np.ndarray]


class RegressionForest(BaseEstimator):
    def __init__(self, forest: Any) -> None:
        self.forest = forest

    def fit(self, X: np.ndarray, Y: np.ndarray) -> RegressionForest:
        self.forest.fit(X, Y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.forest.predict(X)


class OnScikitLearn:
    """Dense input, on which its forests are faster here."""

    def _forest(self, splitter: str, **settings: Any) -> RegressionForest:
        best = splitter == "best"
        kind = ensemble.RandomForestRegressor if best else ensemble.ExtraTreesRegressor
        return RegressionForest(kind(max_features="sqrt", **settings))


class PeerCascade(OnScikitLearn, methods.MultiLabelDeepForest): ...


class PeerMLPRDF(OnScikitLearn, methods.MLPRDF): ...


def stomach() -> Table:
    X, Y = catalogued("stomach", first=436)
    return TfidfTransformer().fit_transform(X), Y


def symptoms(n_cases: int, n_symptoms: int = 1000, n_labels: int = 30) -> Table:
    X, Y = make_multilabel_classification(
        n_cases, n_symptoms, n_classes=n_labels, length=15, sparse=True, random_state=0
    )
    return TfidfTransformer().fit_transform(X), Y


def dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def size_of(name: str, X: Any, y: np.ndarray) -> str:
    return f"{name}, {X.shape[0]:,} x {X.shape[1]:,}" + f", {y.shape[-1]} labels" * (y.ndim == 2)


def estimator_races(
    name: str,
    estimator: Any,
    peers: dict[str, Any],
    table: tuple[str, Table],
    tenfold: Table | None = None,
    target: float = 2,
) -> Iterator[Race]:
    source, (X, Y) = table
    ours, larger = Runner(estimator, X, Y), tenfold and Runner(estimator, *tenfold)
    rivals = {library: Runner(peer, X, Y) for library, peer in peers.items()}
    for step, least in (("fit", target), ("predict", 2)):
        jobs = {library: getattr(rival, step) for library, rival in rivals.items()}
        grown = larger and getattr(larger, step)
        yield Race(f"{step} {name}", size_of(source, X, Y), getattr(ours, step), jobs, grown, least)


def cascade_races(table: tuple[str, Table], n_layers: int, preset: str = "paper") -> Iterator[Race]:
    settings = {"preset": preset, "max_layers": n_layers, "patience": n_layers, "random_state": 0}
    name = f"mldf, {preset} preset, to layer {n_layers}"
    ours = methods.MultiLabelDeepForest(**settings)
    peers = {"on scikit-learn's forests": PeerCascade(**settings)}
    yield from estimator_races(name, ours, peers, table, target=5 if preset == "paper" else 2)


def per_label_races(table: tuple[str, Table], tenfold: Table | None = None) -> Iterator[Race]:
    solvers = {
        f"scikit-learn, {solver}": LogisticRegression(alpha=0.1, solver=solver, max_iter=1000)
        for solver in ("lbfgs", "liblinear", *["newton-cholesky"] * (table[1][0].shape[1] < 200))
    }
    for name, ours, wrapper in [
        ("binary-relevance", methods.BinaryRelevance(C=10), OneVsRestClassifier),
        ("classifier-chain", methods.ClassifierChain(C=10), multioutput.ClassifierChain),
    ]:
        peers = {library: wrapper(solver) for library, solver in solvers.items()}
        yield from estimator_races(name, ours, peers, table, tenfold)


def powerset_races(table: tuple[str, Table]) -> Iterator[Race]:
    peers = {}
    if find_spec("skmultilearn"):
        from skmultilearn.problem_transform import LabelPowerset

        peers["scikit-multilearn"] = LabelPowerset(ensemble.RandomForestClassifier(), [True, True])
    yield from estimator_races("label-powerset", methods.LabelPowerset(), peers, table)


def network_races(table: tuple[str, Table]) -> Iterator[Race]:
    source, (X, Y) = table
    width, size = -(-X.shape[1] // 5), size_of(source, X, Y)
    network = MLPClassifier(width, "tanh", solver="sgd", batch_size=1, momentum=0, max_iter=1)
    ours, peer = Runner(methods.BPMLL(), X, Y), Runner(network, dense(X), Y)

    def every_epoch() -> Seconds:
        start = time.process_time()
        peer.fit()
        return Seconds((time.process_time() - start) * ours.estimator.n_epochs)

    yield Race("fit bp-mll", size, ours.fit, {"scikit-learn, from one epoch": every_epoch})
    yield Race("predict bp-mll", size, ours.predict, {"scikit-learn": peer.predict})


def selector_race(
    name: str, selector: Any, peers: dict[str, Any], table: tuple[str, Table], tenfold: Any = None
) -> Race:
    source, (X, y) = table

    def reduce(selector: Any, X: Any, y: np.ndarray) -> Any:
        return clone(selector).fit_transform(X, y)

    jobs = {library: partial(reduce, *peer, y) for library, peer in peers.items()}
    larger = tenfold and partial(reduce, selector, *tenfold)
    return Race(name, size_of(source, X, y), partial(reduce, selector, X, y), jobs, larger)


def relief_races(table: tuple[str, Table], tenfold: Table | None = None) -> Iterator[Race]:
    """On classes, which are all that fast-select takes."""
    peers = {}
    if find_spec("fast_select"):
        from fast_select import ReliefF

        peer = ReliefF(20, n_neighbors=10, backend="cpu", n_jobs=1)
        clone(peer).fit(*make_classification(40, 30))
        peers["fast-select"] = peer, dense(table[1][0])
    yield selector_race("pcc-mlrf", methods.PCCMLRF(20), peers, table, tenfold)
    yield selector_race("ml-relieff", methods.MLReliefF(20), peers, table, tenfold)


def unsupervised_races(table: tuple[str, Table], tenfold: Table | None = None) -> Iterator[Race]:
    X = table[1][0]
    peers = {"scikit-learn": (VarianceThreshold(np.sort(dense(X).var(axis=0))[-21]), X)}
    race = selector_race("variance", methods.TopVariance(20), peers, table, tenfold)
    yield replace(race, target=0) if sparse.issparse(X) else race  # That is scikit-learn's routine.
    approximate = "arpack" if sparse.issparse(X) else "randomized"
    peers = {
        f"scikit-learn, {solver}": (PCA(20, svd_solver=solver), X)
        for solver in ("covariance_eigh", approximate)
    }
    yield selector_race("pca", methods.PrincipalComponents(20), peers, table, tenfold)


def compile_kernels() -> None:
    X, Y = symptoms(60, 200, 4)
    for form in (X, X.toarray() + 0.1):
        for model in methods.MLPRDF(n_estimators=2), methods.BPMLL(), methods.LabelPowerset():
            model.fit(form, Y).predict(form)
        methods.TopVariance().fit(form)


def races() -> Iterator[Race]:
    warnings.simplefilter("ignore")  # The peers warn of rare classes, and of a single epoch.
    compile_kernels()
    lists = "stomach", stomach()
    emotions, yeast, radiomics = ((n, catalogued(n)) for n in ("emotions", "yeast", "Hosny2018B"))
    yield from cascade_races(lists, 5)
    yield from cascade_races(emotions, 3)
    yield from cascade_races(lists, 1, "default")
    settings = {"preset": "paper", "max_layers": 2, "random_state": 0}
    peers = {"on scikit-learn's forests": PeerMLPRDF(**settings)}
    yield from estimator_races("ml-prdf, to layer 2", methods.MLPRDF(**settings), peers, lists)
    yield from per_label_races(lists)
    yield from per_label_races(yeast)
    many, very_many = ("symptoms", symptoms(2000)), symptoms(20_000)
    yield from per_label_races(many, very_many)
    for table in (lists, yeast):
        yield from powerset_races(table)
        yield from network_races(table)
    X, Y = many[1]
    yield from relief_races(radiomics)
    yield from relief_races(("symptoms", (X, Y.argmax(axis=1))))
    yield from relief_races(("continuous", make_classification(3000, 100, random_state=0)))
    yield selector_race("pcc-mlrf", methods.PCCMLRF(20), {}, many, very_many)
    yield from unsupervised_races(radiomics)
    yield from unsupervised_races(many, very_many)
    tall, taller = (make_classification(n, 200, random_state=0) for n in (5000, 50_000))
    yield from unsupervised_races(("continuous", tall), taller)
