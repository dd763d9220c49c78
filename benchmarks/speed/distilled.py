"""The distilled TSK classifier.

No other package fits such rules. Its peer is the model that it stands in for: an RBF SVM, tuned
on a modest grid, since the rules tune their teacher too.
"""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks.speed.race import Race
from foldcube.methods import DistilledTSK

GRID = {"C": [0.1, 1, 10, 100, 1000], "gamma": [0.0003, 0.003, 0.03, 0.3]}
NEW_CASES = 20_000


def cohort(cases: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(cases, 50, n_informative=8, n_classes=3, random_state=3)


def svms() -> dict[str, Any]:
    if not find_spec("sklearnex"):
        return {"scikit-learn": SVC}
    from sklearnex.svm import SVC as IntelSVC

    return {"scikit-learn": SVC, "scikit-learn-intelex": IntelSVC}


def fit_rules(X: np.ndarray, y: np.ndarray) -> DistilledTSK:
    return DistilledTSK(random_state=0).fit(X, y)


def races() -> Iterator[Race]:
    X, y = cohort(10 * NEW_CASES)
    fit_rules(X[:100], y[:100]).predict(X[:100])
    for cases in (400, 2000):
        known = X[:cases], y[:cases]
        searches = {name: GridSearchCV(svm(), GRID, cv=3) for name, svm in svms().items()}
        yield Race(
            "distilled-tsk fit",
            f"{cases:,} x 50",
            partial(fit_rules, *known),
            {f"{name} tuned SVC": partial(of.fit, *known) for name, of in searches.items()},
            tenfold=partial(fit_rules, X[: 10 * cases], y[: 10 * cases]),
        )
        rules, new = fit_rules(*known), X[-NEW_CASES:]
        fitted = {name: svm(C=10).fit(*known) for name, svm in svms().items()}
        yield Race(
            "distilled-tsk predict",
            f"{NEW_CASES:,} new cases, from {cases:,} x 50",
            partial(rules.predict, new),
            {f"{name} SVC": partial(svm.predict, new) for name, svm in fitted.items()},
            tenfold=partial(rules.predict, X),
        )
