import numpy as np


def cohort(n=90, d=8, q=4, density=1.0, seed=0):
    """Noisy labels that depend on the features, and on each other."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, d)) * (rng.random((n, d)) < density)
    signal = X @ rng.normal(size=(d, q))
    signal = (signal - signal.mean(axis=0)) / signal.std(axis=0)
    return X, (signal + 0.5 * rng.normal(size=(n, 1)) + 0.4 * rng.normal(size=(n, q)) > 0.4) * 1
