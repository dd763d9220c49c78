"""The default distilled rules beside a tuned RBF SVM, on tables that are not radiomics.

Run it as ``python -m benchmarks.distilled_tables``. docs/methods/distilled.md has the results.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn import datasets

import foldcube
from foldcube.harness.analysis import Results

STUDY = """
seed = 7
[data]
table = "table.csv"
label = "label"
[validation]
outer = { kind = "holdout", test_size = 0.3, repeats = 10 }
metric = "balanced_accuracy"
[methods.distilled]
estimator = "distilled-tsk"
[methods.svm]
estimator = "rbf-svm"
tune = { C = [0.1, 1, 10, 100, 1000], sigma = [10, 3, 1, 0.3, 0.1] }
"""
generated = partial(datasets.make_classification, 400, 30, n_informative=6, random_state=1)


def skewed() -> tuple[np.ndarray, np.ndarray]:
    X, y = generated(weights=[0.8])
    return np.exp(X), y


TABLES = {
    "iris": partial(datasets.load_iris, return_X_y=True),
    "wine": partial(datasets.load_wine, return_X_y=True),
    "breast cancer": partial(datasets.load_breast_cancer, return_X_y=True),
    "digits": partial(datasets.load_digits, return_X_y=True),
    "two moons": partial(datasets.make_moons, 400, noise=0.25, random_state=1),
    "clusters, 2 classes": generated,
    "clusters, 4 classes": partial(generated, n_classes=4),
    "skewed, 1 in 5 positive": skewed,
}


def mean_scores(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(folder / "table.csv", index=False)
        (folder / "study.toml").write_text(STUDY, encoding="utf-8")
        results = Results(foldcube.run(folder / "study.toml", out=folder / "run", workers=0))
    metric = results.metric()
    return {name: method.scores(metric).value.item() for name, method in results.methods.items()}


if __name__ == "__main__":
    table = pd.DataFrame({name: mean_scores(*load()) for name, load in TABLES.items()}).T
    print(table.round(3).to_string())
