"""The forest's accuracy beside scikit-learn's: ``python -m benchmarks.forest_accuracy``."""

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.model_selection import GroupShuffleSplit

from benchmarks.speed.forest import catalogued, copies, scikit_learn_forest
from foldcube.methods import Forest

TREES, REPEATS = 100, 10


def score(model: object, X: np.ndarray, y: np.ndarray) -> float:
    """Accuracy for classes, and average precision for label sets."""
    if y.ndim == 1:
        return model.score(X, y)
    return label_ranking_average_precision_score(
        y, getattr(model, "predict_proba", model.predict)(X)
    )


def compare(name: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray, splitter: str) -> None:
    X, scores = X.toarray() if sparse.issparse(X) else X, []
    models = Forest(TREES, splitter), scikit_learn_forest(y, TREES, splitter)
    splits = GroupShuffleSplit(REPEATS, test_size=0.3, random_state=0).split(X, y, groups)
    for seed, (train, test) in enumerate(splits):
        fitted = (clone(m).set_params(random_state=seed).fit(X[train], y[train]) for m in models)
        scores.append([score(model, X[test], y[test]) for model in fitted])
    ours, theirs = np.transpose(scores)
    error = np.std(ours - theirs, ddof=1) / np.sqrt(REPEATS)
    difference = f"{np.mean(ours - theirs):+.3f} ± {error:.3f}"
    print(f"| {name} | `{splitter}` | {ours.mean():.3f} | {theirs.mean():.3f} | {difference} |")


def main() -> None:
    for name in ("emotions", "synthetic-fatigue"):
        X, Y = catalogued(name)
        compare(f"{name} after PT5", *copies(X, Y), np.nonzero(Y)[0], "best")
    for name, keys, splitter in [
        ("stomach", {"first": 436}, "best"),
        ("stomach", {"first": 436}, "random"),
        ("medical", {}, "best"),
        ("Song2020", {}, "best"),
    ]:
        X, y = catalogued(name, **keys)
        compare(name, X, y, np.arange(len(y)), splitter)


if __name__ == "__main__":
    main()
