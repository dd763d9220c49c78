"""Random splits that are stratified and grouped at once.

``y`` is a vector of classes or an (n_cases, n_labels) matrix of 0 and 1. Rows with one value in
``groups`` stay together; None makes each row its own group. A split depends on its arguments alone.
"""

from foldcube.methods.splits.draw import holdout, kfold, nested_subset

__all__ = ["holdout", "kfold", "nested_subset"]
