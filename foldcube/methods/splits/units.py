"""The things that a split deals out: groups of rows, or single rows."""

from functools import cached_property

import numpy as np


class Units:
    """The groups of a cohort, with their sizes and the labels that they hold."""

    def __init__(self, y: np.ndarray, groups: np.ndarray | None, stratify: bool = True) -> None:
        y = np.asarray(y)
        if groups is not None and np.shape(groups) != (len(y),):
            raise ValueError(f"There are {len(y)} rows, but groups has shape {np.shape(groups)}.")
        self.n_rows = len(y)
        self.of_row = (
            np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        )
        self.sizes = np.bincount(self.of_row)
        self.multilabel = stratify and y.ndim == 2
        if self.multilabel:
            self.n_labels = y.shape[1]
            rows, self._label = np.nonzero(y)
            self._holder = self.of_row[rows]
        else:
            classes, self._label = np.unique(
                y if stratify else np.zeros(len(y)), return_inverse=True
            )
            self.n_labels, self._holder = len(classes), self.of_row

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def grouped(self) -> bool:
        return len(self) < self.n_rows

    def describe(self) -> str:
        noun = "group" if self.grouped else "case"
        return f"{len(self)} {noun}{'' if len(self) == 1 else 's'}"

    @cached_property
    def counts(self) -> np.ndarray:
        """Each unit's rows with each label and, last, all its rows: (n_units, n_labels + 1)."""
        dtype = np.min_scalar_type(self.sizes.max())
        counts = np.zeros((len(self), self.n_labels + 1), dtype)
        np.add.at(counts, (self._holder, self._label), dtype.type(1))
        counts[:, -1] = self.sizes
        return counts

    def shuffled_by_stratum(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The units in a random order that keeps strata together, and their strata in that order.

        A unit's stratum is the rarest label that it holds.
        """
        frequency = np.bincount(self._label, minlength=self.n_labels)
        rarity = np.argsort(np.argsort(frequency + rng.random(self.n_labels)))
        rarest = np.full(len(self), self.n_labels)
        np.minimum.at(rarest, self._holder, rarity[self._label])
        # Small integers, because NumPy sorts those in linear time.
        names = rng.permutation(self.n_labels + 1).astype(np.min_scalar_type(self.n_labels))
        stratum = names[rarest]
        order = rng.permutation(len(self))
        order = order[np.argsort(stratum[order], kind="stable")]
        return order, stratum[order]
