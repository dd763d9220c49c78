"""Small seeded cohorts for the single-label classifiers."""

from sklearn.datasets import make_classification
from sklearn.preprocessing import minmax_scale


def cohort(n_cases=90, n_features=6, n_classes=3, seed=0):
    """Overlapping classes, scaled to [0, 1]: training cases, their classes, and 30 new cases."""
    X, y = make_classification(
        n_cases + 30,
        n_features,
        n_informative=min(n_features, 4),
        n_redundant=0,
        n_classes=n_classes,
        n_clusters_per_class=1,
        flip_y=0.1,
        random_state=seed,
    )
    X = minmax_scale(X)
    return X[:n_cases], y[:n_cases], X[n_cases:]
