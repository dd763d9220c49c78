"""Minimum redundancy, maximum relevance (mRMR) feature ranking."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import xlogy
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import validate_data

from foldcube.methods.selection.ranking import RankingSelector

VARIANTS = ("MID", "MIQ", "FCD", "FCQ")
_LARGEST_F = 1e12
_SMALLEST_REDUNDANCY = 1e-12
_ROUND_OFF = 1e-10
_BLOCK_ENTRIES = 2**16


class MRMR(RankingSelector):
    """Picks, again and again, the most relevant feature that least repeats those already picked.

    Constant features come last, and ties go to the lowest column. For multi-label targets the
    relevance is the mean over the labels.

    Parameters
    ----------
    n_features : int or None, default=10
        How many to keep. None ranks them all.
    variant : {"MID", "MIQ", "FCD", "FCQ"}, default="MID"
        ``MI`` measures both relevance and redundancy by mutual information, after cutting each
        feature of more than three values at its mean ± one standard deviation. ``FC`` uses the
        ANOVA F and the absolute correlation. ``D`` subtracts the mean redundancy from the
        relevance and ``Q`` divides by it.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> MRMR(n_features=3).fit_transform(*load_wine(return_X_y=True)).shape
    (178, 3)
    """

    def __init__(self, n_features: int | None = 10, variant: str = "MID") -> None:
        self.n_features = n_features
        self.variant = variant

    def fit(self, X: Any, y: Any) -> Self:
        """Rank the columns of ``X`` for a vector of classes or a 0/1 matrix of labels."""
        variant, count = str(self.variant).upper(), self.n_features
        if variant not in VARIANTS:
            raise ValueError(f"variant must be one of {', '.join(VARIANTS)}; got {self.variant!r}.")
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise ValueError(f"n_features must be a whole number from 1, or None; got {count!r}.")
        X, y = validate_data(self, X, y, accept_sparse="csc", dtype=np.float64, multi_output=True)
        measure = (_Information if variant.startswith("MI") else _Correlation)(X, _targets(y))
        self.weights_ = measure.relevance
        self.order_ = _rank(measure, count or X.shape[1], quotient=variant.endswith("Q"))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


def _targets(y: Any) -> list[np.ndarray]:
    """For the class, or for each label, a boolean (n_values, n_cases) table of who has which."""
    y = y.toarray() if sparse.issparse(y) else y
    if y.dtype.kind not in "iub":
        kind = type_of_target(y, input_name="y", raise_unknown=True)
        if kind.startswith("continuous"):
            raise ValueError(f"Unknown label type: {kind}. MRMR needs classes or 0/1 labels.")
    return [column == np.unique(column)[:, None] for column in y.reshape(len(y), -1).T]


def _feature_blocks(X: Any) -> Iterator[np.ndarray]:
    """Dense (n_features, n_cases) pieces of ``X``, each feature shifted and scaled to [0, 1]."""
    width = max(8, _BLOCK_ENTRIES // X.shape[0])
    for first in range(0, X.shape[1], width):
        piece = X[:, first : first + width].T
        block = np.array(piece.toarray() if sparse.issparse(X) else piece, order="C")
        block -= block.min(axis=1, keepdims=True)
        spans = block.max(axis=1, keepdims=True)
        yield np.divide(block, np.where(spans > 0, spans, 1), out=block)


def _pack(flags: np.ndarray) -> np.ndarray:
    """The last axis of a boolean array as 64-bit words."""
    packed = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 8), np.uint8)
    packed[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1)
    return packed.view(np.uint64)


class _Information:
    """Mutual information in nats. A feature is two bit sets: its low and its high cases."""

    def __init__(self, X: Any, targets: list[np.ndarray]) -> None:
        self.n_cases = X.shape[0]
        bits, varies = zip(*map(self._cut, _feature_blocks(X)), strict=True)
        self.varies = np.concatenate(varies)
        self.bits = np.concatenate(bits, axis=1).transpose(0, 2, 1).copy()  # state, word, feature
        self.sizes = np.bitwise_count(self.bits).sum(axis=1, dtype=np.intp)
        shares = np.arange(self.n_cases + 1) / self.n_cases
        self.entropy_terms = -xlogy(shares, shares)
        self.entropies = self._entropy(self.sizes, self.n_cases)
        self.relevance = np.mean([self._shared(_pack(table[1:])) for table in targets], axis=0)

    def redundancy(self, feature: int) -> np.ndarray:
        return self._shared(self.bits[:, :, feature])

    @staticmethod
    def _cut(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lowest, highest = block == 0, block == 1
        at_ends = lowest | highest
        inner = np.take_along_axis(block, at_ends.argmin(axis=1)[:, None], axis=1)
        few_values = (at_ends | (block == inner)).all(axis=1, keepdims=True)
        block -= block.mean(axis=1, keepdims=True)
        deviations = np.sqrt(np.einsum("ij,ij->i", block, block) / block.shape[1])
        cuts = deviations[:, None] * (1 + _ROUND_OFF)
        inner_cuts = _pack(block < -cuts), _pack(block > cuts)
        return np.where(few_values, (_pack(lowest), _pack(highest)), inner_cuts), deviations > 0

    def _entropy(self, counts: np.ndarray, total: int) -> np.ndarray:
        """The entropy terms of ``total`` cases, given how many of them are low and high."""
        low, high = counts
        terms = self.entropy_terms
        return terms[low] + terms[high] + terms[total - low - high]

    def _shared(self, states: np.ndarray) -> np.ndarray:
        """With every feature, for a variable given as the bit sets of all its states but one."""
        information = self.entropies.copy()
        rest_counts, rest_size = self.sizes, self.n_cases
        for cases in states:
            size = int(np.bitwise_count(cases).sum())
            counts = np.bitwise_count(self.bits & cases[:, None]).sum(axis=1, dtype=np.intp)
            information += self.entropy_terms[size] - self._entropy(counts, size)
            rest_counts, rest_size = rest_counts - counts, rest_size - size
        information += self.entropy_terms[rest_size] - self._entropy(rest_counts, rest_size)
        return np.where(information > 1e-14, information, 0.0)


class _Correlation:
    """The one-way ANOVA F as relevance, and the absolute Pearson correlation as redundancy."""

    def __init__(self, X: Any, targets: list[np.ndarray]) -> None:
        relevance, standardised = [], []
        for block in _feature_blocks(X):
            block -= block.mean(axis=1, keepdims=True)
            lengths = np.sqrt(np.einsum("ij,ij->i", block, block))[:, None]
            block /= np.where(lengths > 0, lengths, 1)
            relevance.append(np.mean([self._f(block, table) for table in targets], axis=0))
            # Against a centred column any shift will do, and this one restores the zeros.
            if sparse.issparse(X):
                block = sparse.csr_array(block - np.median(block, axis=1, keepdims=True))
            standardised.append(block)
        self.features = (sparse.vstack if sparse.issparse(X) else np.vstack)(standardised)
        self.varies = abs(self.features).sum(axis=1) > 0
        self.relevance = np.concatenate(relevance)

    def redundancy(self, feature: int) -> np.ndarray:
        row: Any = self.features[[feature]]
        values = (row.toarray() if sparse.issparse(row) else row)[0]
        return np.abs(self.features @ (values - values.mean()))

    @staticmethod
    def _f(block: np.ndarray, table: np.ndarray) -> np.ndarray:
        """F for centred features of unit length, whose sums of squares therefore add up to 1."""
        n_values, n_cases = table.shape
        if n_values == 1:
            return np.zeros(len(block))
        between = ((block @ table.T) ** 2 / table.sum(axis=1)).sum(axis=1)
        within = 1 - between
        f = between * (n_cases - n_values) / (np.maximum(within, 1e-13) * (n_values - 1))
        return np.where(within > 1e-13, np.minimum(f, _LARGEST_F), _LARGEST_F)


def _rank(measure: _Information | _Correlation, count: int, quotient: bool) -> np.ndarray:
    relevance, available = measure.relevance, measure.varies.copy()
    order: list[int] = []
    scores, summed = relevance, np.zeros_like(relevance)
    for _ in range(min(count, available.sum())):
        if order:
            summed += measure.redundancy(order[-1])
            mean = summed / len(order)
            scores = (
                relevance / np.maximum(mean, _SMALLEST_REDUNDANCY) if quotient else relevance - mean
            )
        scores = np.where(available, scores, -np.inf)
        best = scores.max()
        order.append(int(np.argmax(scores >= best - _ROUND_OFF * max(1, abs(best)))))
        available[order[-1]] = False
    return np.array([*order, *np.flatnonzero(~measure.varies)][:count], dtype=np.intp)
