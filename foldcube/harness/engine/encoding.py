"""Imputing, one-hot encoding, TF-IDF and scaling, learned from training rows alone."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

NUMERIC = -1
BY_COLUMN = {"source", "level", "fill", "offset", "scale", "quantiles"}
MOST_QUANTILES = 101
CONSTANT = 1e300  # The scale that turns a feature which never varied in training into 0.


@dataclass(frozen=True, eq=False)
class Table:
    """The columns that a method may see. ``levels`` are those of its categorical columns."""

    X: Any
    columns: np.ndarray
    names: tuple[str, ...]
    levels: Mapping[int, tuple[str, ...]]
    terms: bool
    has_missing: bool

    def block(self, rows: np.ndarray, columns: np.ndarray) -> Any:
        """A copy of part of the table."""
        if sparse.issparse(self.X):
            return self.X[rows][:, columns]
        return self.X[np.ix_(rows, columns)]


@dataclass(frozen=True, eq=False)
class Encoding:
    """One entry for each output column; docs/store.md gives the formula under ``inputs``."""

    source: np.ndarray
    level: np.ndarray
    fill: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    quantiles: np.ndarray
    unit_rows: bool = False

    @classmethod
    def unscaled(cls, source: np.ndarray, level: np.ndarray, fill: np.ndarray) -> Self:
        width = len(source)
        return cls(source, level, fill, np.zeros(width), np.ones(width), np.empty((width, 0)))

    def only(self, kept: np.ndarray) -> Encoding:
        return replace(self, **{name: getattr(self, name)[kept] for name in BY_COLUMN})

    def same_as(self, other: Encoding, ignoring_linear_scale: bool) -> bool:
        ignored = {"offset", "scale"} if ignoring_linear_scale and not self.unit_rows else set()
        return all(
            np.array_equal(getattr(self, name), getattr(other, name), equal_nan=True)
            for name in BY_COLUMN - ignored
        )

    def apply(self, table: Table, rows: np.ndarray) -> Any:
        X = table.block(rows, self.source)
        one_hot = self.level != NUMERIC
        if sparse.issparse(X):
            if not (table.has_missing or one_hot.any() or self.offset.any() or self.quantiles.size):
                return self.apply_sparse(X)
            X = X.toarray()
        missing = np.isnan(X) if table.has_missing else None
        if one_hot.any():
            X[:, one_hot] = X[:, one_hot] == self.level[one_hot]
        if missing is not None:
            np.copyto(X, self.fill, where=missing)
        X -= self.offset
        X /= self.scale
        if self.quantiles.size:
            shares = np.linspace(0, 1, self.quantiles.shape[1])
            for column in np.flatnonzero(~np.isnan(self.quantiles[:, 0])):
                X[:, column] = np.interp(X[:, column], self.quantiles[column], shares)
        return X

    def apply_sparse(self, X: Any) -> Any:
        X.sort_indices()
        values = X.data / self.scale[X.indices]
        if self.unit_rows:
            row = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
            values /= np.sqrt(np.bincount(row, values**2))[row]
        indices = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        return sparse.csr_array((values, *indices), shape=X.shape)

    def names(self, table: Table) -> list[str]:
        return [
            table.names[column] + ("" if level == NUMERIC else f" = {table.levels[column][level]}")
            for column, level in zip(self.source.tolist(), self.level.tolist(), strict=True)
        ]

    def describe(self, table: Table) -> dict[str, Any]:
        described = {
            "feature": self.names(table),
            "source": self.source,
            "level": [None if level == NUMERIC else level for level in self.level.tolist()],
            "fill": self.fill,
            "offset": self.offset,
            "scale": self.scale,
            "unit_rows": self.unit_rows,
        }
        if self.quantiles.size:
            described["quantiles"] = [None if np.isnan(row[0]) else row for row in self.quantiles]
        return described


def learn_encoding(table: Table, rows: np.ndarray, scale: str, tfidf: bool) -> Encoding:
    if table.terms:
        return learn_term_weights(table, rows, tfidf)
    plain = learn_columns(table, rows)
    return plain if scale == "none" else learn_scaling(plain, plain.apply(table, rows), scale)


def learn_term_weights(table: Table, rows: np.ndarray, tfidf: bool) -> Encoding:
    """idf = ln((1 + n) / (1 + df)) + 1. Terms that no training case has are dropped."""
    cases_with = np.asarray((table.block(rows, table.columns) != 0).sum(axis=0)).ravel()
    seen = cases_with > 0
    width = seen.sum()
    plain = Encoding.unscaled(table.columns[seen], np.full(width, NUMERIC), np.zeros(width))
    if not tfidf:
        return plain
    idf = np.log((1 + len(rows)) / (1 + cases_with[seen])) + 1
    return replace(plain, scale=1 / idf, unit_rows=True)


def learn_columns(table: Table, rows: np.ndarray) -> Encoding:
    """A column for each number and for each level seen. Gaps get the median or commonest level."""
    width = len(table.columns)
    if not (table.has_missing or table.levels):
        return Encoding.unscaled(table.columns, np.full(width, NUMERIC), np.zeros(width))
    X = table.block(rows, table.columns)
    X = X.toarray() if sparse.issparse(X) else X
    medians = typical_values(X) if table.has_missing else np.zeros(width)
    outputs = []
    for values, column, median in zip(X.T, table.columns.tolist(), medians, strict=True):
        if column not in table.levels:
            outputs.append((column, NUMERIC, median))
            continue
        counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=1)
        seen = np.flatnonzero(counts).tolist() or [0]
        commonest = counts.argmax() if table.has_missing else None
        kept = seen[1:] if len(seen) == 2 else seen
        outputs += [(column, level, float(level == commonest)) for level in kept]
    source, level, fill = map(np.array, zip(*outputs, strict=True))
    return Encoding.unscaled(source, level, fill)


def typical_values(X: np.ndarray) -> np.ndarray:
    """Each column's median, rounded for a yes-or-no column, and 0 for an empty one."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        medians = np.nan_to_num(np.nanmedian(X, axis=0))
    yes_or_no = ((X == 0) | (X == 1) | np.isnan(X)).all(axis=0)
    return np.where(yes_or_no, medians.round(), medians)


def learn_scaling(plain: Encoding, X: Any, kind: str) -> Encoding:
    """Columns of 0 and 1 are spared."""
    if sparse.issparse(X):
        if np.isin(X.data, (0, 1)).all():
            return plain
        X = X.toarray()
    low, high = X.min(axis=0), X.max(axis=0)
    spared = np.isin(low, (0, 1)) & np.isin(high, (0, 1))
    spared[spared] = np.isin(X[:, spared], (0, 1)).all(axis=0)
    quantiles = plain.quantiles
    if kind == "minmax":
        offset, scale = low, high - low
    elif kind == "standard":
        offset, scale = X.mean(axis=0), X.std(axis=0)
    else:
        offset, scale = plain.offset, plain.scale
        quantiles = np.quantile(X, np.linspace(0, 1, min(len(X), MOST_QUANTILES)), axis=0).T
        quantiles[spared | (low == high)] = np.nan
    offset, scale = np.where(low == high, low, offset), np.where(low == high, CONSTANT, scale)
    offset[spared], scale[spared] = 0, 1
    return replace(plain, offset=offset, scale=scale, quantiles=quantiles)
