"""Validation and methods that suit a cohort's size and kind, and finish quickly."""

from typing import NamedTuple

from foldcube.harness.starter.choices import Guess
from foldcube.harness.starter.document import Entry


class Shape(NamedTuple):
    """``rarest`` is the number of patients in the smallest class."""

    multilabel: bool
    n_cases: int = 200
    n_features: int = 10
    n_labels: int = 2
    rarest: int = 20


def validation_keys(shape: Shape, guess: Guess) -> list[Entry]:
    if guess.split:
        remark = "the data says which cases train and which test."
        outer = Entry("outer", {"kind": "given", "column": guess.split}, remark, guessed=True)
    elif shape.n_cases > 20_000:
        outer = Entry("outer", {"kind": "holdout", "test_size": 0.3, "repeats": 3})
    else:
        folds, repeats = max(2, min(5, shape.rarest)), 3 if shape.n_cases <= 1000 else 1
        remark = "Every method sees the same splits. More repeats give steadier results."
        outer = Entry("outer", {"kind": "kfold", "folds": folds, "repeats": repeats}, remark)
    entries = [outer]
    if guess.site:
        by_site = {"kind": "site", "column": guess.site}
        remark = "it names the site, so it is no feature, and each site gets its own scores."
        entries += [
            Entry("outer", by_site, "Or test on each site in turn.", offered=True),
            Entry("subgroups", [guess.site], remark, guessed=True),
        ]
    single = "auc" if shape.n_labels == 2 else "balanced_accuracy"
    metric = "average_precision" if shape.multilabel else single
    return [*entries, Entry("metric", metric, "This tunes the methods, and leads the tables.")]


def feature_keys(shape: Shape) -> list[Entry]:
    if shape.multilabel or shape.n_features <= max(100, shape.n_cases / 2):
        return []
    remark = "There are many features for the cases, so each fold picks its own best."
    return [Entry("select", "mrmr", remark), Entry("count", 20)]


def method_keys(shape: Shape) -> dict[str, list[Entry]]:
    methods = {
        "prior": [Entry("estimator", "prior", "It ignores the features: the score to beat.")]
    }
    if shape.multilabel:
        return methods | {
            "logistic": [Entry("estimator", "binary-relevance", "One model for each label.")],
            "ml_knn": [Entry("estimator", "ml-knn")],
            "forest": [Entry("estimator", "forest")],
        }
    can_tune = shape.rarest >= 6
    remark = "Chosen within each training part, never on test cases."
    methods["logistic"] = [Entry("estimator", "logistic")]
    methods["logistic"] += [Entry("tune", {"C": [0.1, 1, 10, 100]}, remark)] * can_tune
    if shape.n_cases <= 5000:
        methods["svm"] = [Entry("estimator", "rbf-svm")]
        methods["svm"] += [Entry("tune", {"C": [0.1, 1, 10, 100]})] * can_tune
    return methods | {"forest": [Entry("estimator", "forest")]}
