"""The forest beside scikit-learn, scikit-learn-intelex (which bins features) and ranger.

ranger needs R. Install it (conda-forge: r-ranger), and name its Rscript in RANGER_RSCRIPT.
Neither it nor scikit-learn-intelex learns label sets. For those the peer is scikit-learn's
regression forest, which has the same criterion, on the dense or sparse table, whichever is faster.
"""

import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import make_classification

from benchmarks.speed.race import Race, Seconds
from foldcube.datasets.load import load_dataset
from foldcube.datasets.spec import DataSpec
from foldcube.methods import Forest

PLAIN = "scikit-learn"


def catalogued(name: str, **keys: Any) -> tuple[Any, np.ndarray]:
    dataset = load_dataset(DataSpec(dataset=name, **keys), Path())
    X = dataset.X
    if sparse.issparse(X):  # scikit-learn's trees refuse 64-bit indices.
        X.indices, X.indptr = sparse.safely_cast_index_arrays(X)
    return X, dataset.y


def copies(X: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A single-label copy of each case for each of its labels (PT5)."""
    rows, labels = np.nonzero(Y)
    return X[rows], labels


def continuous(n_cases: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(n_cases, 50, n_informative=12, n_classes=3, random_state=0)


@dataclass
class Runner:
    """An estimator on a table. It predicts the table's own rows."""

    estimator: Any
    X: Any
    y: np.ndarray
    fitted: Any = None

    def fit(self) -> None:
        self.fitted = clone(self.estimator).fit(self.X, self.y)

    def predict(self) -> Seconds:
        if self.fitted is None:
            self.fit()
        start = time.process_time()
        self.fitted.predict(self.X)
        return Seconds(time.process_time() - start)


@dataclass
class Ranger:
    n_trees: int
    X: np.ndarray
    y: np.ndarray

    @cached_property
    def seconds(self) -> list[Seconds]:
        script = Path(__file__).with_name("forest_ranger.R")
        with TemporaryDirectory() as folder:
            table = Path(folder, "cases.csv")
            np.savetxt(table, np.column_stack([self.y, self.X]), "%.17g", ",")
            command = [os.environ["RANGER_RSCRIPT"], script, table, str(self.n_trees)]
            return [Seconds(word) for word in subprocess.check_output(command).split()]

    def fit(self) -> Seconds:
        return self.seconds[0]

    def predict(self) -> Seconds:
        return self.seconds[1]


def scikit_learn_forest(y: np.ndarray, n_trees: int, splitter: str, library: Any = ensemble) -> Any:
    kind = "RandomForest" if splitter == "best" else "ExtraTrees"
    forest = getattr(library, kind + ("Regressor" if y.ndim == 2 else "Classifier"))
    return forest(n_trees, max_features="sqrt", n_jobs=1, random_state=0)


def peers_for(X: Any, y: np.ndarray, n_trees: int, splitter: str) -> dict[str, Any]:
    forest = partial(scikit_learn_forest, y, n_trees, splitter)
    forms = {", dense": X.toarray(), ", sparse": X} if sparse.issparse(X) else {"": X}
    peers: dict[str, Any] = {f"{PLAIN}{form}": Runner(forest(), X, y) for form, X in forms.items()}
    if y.ndim == 2:
        return peers
    if find_spec("sklearnex"):
        peers["scikit-learn-intelex"] = Runner(forest(import_module("sklearnex.ensemble")), X, y)
    if splitter == "best" and os.environ.get("RANGER_RSCRIPT"):
        peers["ranger"] = Ranger(n_trees, X, y)
    return peers


def table_races(
    name: str,
    table: tuple,
    n_trees: int,
    splitter: str = "best",
    over_plain: float = 2,
    tenfold: tuple | None = None,
) -> Iterator[Race]:
    """``over_plain`` is the target of the fit against scikit-learn."""
    (X, y), forest = table, Forest(n_trees, splitter, random_state=0)
    title = "random forest" if splitter == "best" else "extra-trees"
    size = f"{name}, {X.shape[0]:,} x {X.shape[1]:,}, {n_trees:,} trees"
    ours, peers = Runner(forest, X, y), peers_for(X, y, n_trees, splitter)
    larger = Runner(forest, *tenfold) if tenfold else None
    fits = {name: peer.fit for name, peer in peers.items()}
    plain = {name: fits.pop(name) for name in peers if name.split(",")[0] == PLAIN}
    yield Race(f"fit {title}", size, ours.fit, plain, larger and larger.fit, over_plain)
    if fits:
        yield Race(f"fit {title}", size, ours.fit, fits)
    predictions = {name: peer.predict for name, peer in peers.items()}
    yield Race(f"predict, {title}", size, ours.predict, predictions, larger and larger.predict)


def races() -> Iterator[Race]:
    Runner(Forest(2), *continuous(50)).predict()
    for name, table in [
        ("emotions after PT5", copies(*catalogued("emotions"))),
        ("binary after PT5", copies(*catalogued("synthetic-fatigue"))),
        ("stomach label sets", catalogued("stomach", first=436)),
    ]:
        yield from table_races(name, table, 1000, over_plain=6)
    yield from table_races("medical label sets", catalogued("medical"), 300, over_plain=6)
    yield from table_races("radiomics (Song2020)", catalogued("Song2020"), 300)
    small, large = continuous(1200), continuous(12_000)
    yield from table_races("continuous", small, 50, tenfold=large)
    yield from table_races("continuous", large, 50)
    yield from table_races("stomach label sets", catalogued("stomach", first=436), 100, "random")
    yield from table_races("yeast label sets", catalogued("yeast"), 100, "random")
    yield from table_races("continuous", small, 100, "random")
