"""The cohort, as every reader delivers it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Dataset:
    """Cases, features and labels. Nothing in it has been learned from the data.

    Attributes
    ----------
    X : float64 ndarray or ``scipy.sparse.csr_array`` of shape (n_cases, n_features)
        NaN is a missing value. A categorical column holds indices into its ``categories``.
    y : int ndarray
        Shape (n_cases,), indices into ``label_names``; or (n_cases, n_labels), 0 and 1.
    case_ids : one unique name a row
    groups : int ndarray of shape (n_cases,)
        Rows with one number always share a fold. Numbered from 0 by first appearance.
    categories : the levels of each categorical feature, by feature name
    terms : whether ``X`` marks the presence of terms, to be weighted by TF-IDF in each fold
    columns : columns that are neither feature nor label (site, subgroup, split), as text
    controls : stand-in feature matrices for control methods, by name
    excluded : the cause for each case that was left out, by case name
    notes : what the user should know about how the data was read
    synthetic : whether the data was generated
    """

    X: Any
    y: np.ndarray
    feature_names: tuple[str, ...]
    label_names: tuple[str, ...]
    case_ids: tuple[str, ...]
    groups: np.ndarray
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    terms: bool = False
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    controls: Mapping[str, np.ndarray] = field(default_factory=dict)
    excluded: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    synthetic: bool = False

    @property
    def multilabel(self) -> bool:
        return self.y.ndim == 2

    @property
    def truth(self) -> np.ndarray:
        """The labels as a boolean (n_cases, n_labels) matrix, single-label data too."""
        if self.multilabel:
            return self.y.astype(bool)
        return self.y[:, None] == np.arange(len(self.label_names))
