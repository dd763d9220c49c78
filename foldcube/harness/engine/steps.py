"""The steps before an estimator: encoding, then selection at every count that the study needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from foldcube.errors import InputError
from foldcube.harness.engine.encoding import Encoding, Table, learn_encoding
from foldcube.harness.engine.jobs import Failure
from foldcube.harness.engine.seeds import seeded
from foldcube.methods.selection.ranking import RankingSelector

COUNT_PARAMETERS = ("n_features", "k", "n_features_to_select", "n_components", "max_features")


@dataclass(frozen=True)
class Steps:
    """``fixed`` names the selector's parameters that the study has set."""

    scale: str
    tfidf: bool
    selector: Any = None
    fixed: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class FittedSteps:
    """``selectors`` holds the fitted selector that serves each count, or its Failure.

    Methods share these, so one count's failure must not cost the others.
    """

    encoding: Encoding
    selectors: Mapping[int | None, Any]

    def kept(self, count: int | None) -> np.ndarray | None:
        """The encoded columns that are kept, best first; None if the selector makes new ones."""
        selector = self.selectors.get(count)
        if isinstance(selector, Failure):
            raise InputError(selector.cause)
        if selector is None:
            return np.arange(len(self.encoding.source))
        if isinstance(selector, RankingSelector):
            return selector.order_[:count]
        return selector.get_support(indices=True) if hasattr(selector, "get_support") else None

    def apply(self, table: Table, rows: np.ndarray, count: int | None) -> Any:
        kept = self.kept(count)
        if kept is None:
            selector = self.selectors[count]
            X = selector.transform(acceptable_to(selector, self.encoding.apply(table, rows)))
            return X[:, :count] if sparse.issparse(X) else np.ascontiguousarray(X[:, :count])
        if self.encoding.unit_rows:  # A row's length counts the terms that are not kept, too.
            return self.encoding.apply(table, rows)[:, np.sort(kept)]
        return self.encoding.only(np.sort(kept)).apply(table, rows)

    def same_as(self, other: FittedSteps, count: int | None, ignoring_scale: bool) -> bool:
        """Whether both give an estimator the same input."""
        mine, theirs = self.kept(count), other.kept(count)
        if mine is None or theirs is None:
            return False
        if self.encoding.unit_rows and not self.encoding.same_as(other.encoding, False):
            return False
        selected = self.encoding.only(np.sort(mine))
        return selected.same_as(other.encoding.only(np.sort(theirs)), ignoring_scale)

    def describe_selection(self, table: Table, count: int | None) -> dict[str, Any] | None:
        selector, kept = self.selectors.get(count), self.kept(count)
        if selector is None or kept is None:
            return None
        weights = getattr(selector, "weights_", getattr(selector, "scores_", None))
        if weights is None:
            weights = np.full(len(self.encoding.source), np.nan)
        elif not isinstance(selector, RankingSelector):
            kept = kept[np.argsort(-weights[kept], kind="stable")]
        return {"feature": self.encoding.only(kept).names(table), "weight": weights[kept]}

    def describe_inputs(self, table: Table, count: int | None) -> dict[str, Any] | None:
        kept = self.kept(count)
        return None if kept is None else self.encoding.only(np.sort(kept)).describe(table)


def acceptable_to(estimator: Any, X: Any) -> Any:
    """``X``, made dense if the estimator does not take sparse input."""
    return X.toarray() if sparse.issparse(X) and not get_tags(estimator).input_tags.sparse else X


def count_parameter(selector: Any) -> str | None:
    return next((name for name in COUNT_PARAMETERS if name in selector.get_params()), None)


def with_groups(estimator: Any, groups: np.ndarray) -> dict[str, np.ndarray]:
    """The keyword with which ``fit`` takes the patients, if it does."""
    return {"groups": groups} if has_fit_parameter(estimator, "groups") else {}


def fit_steps(
    steps: Steps, table: Table, rows: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int
) -> FittedSteps:
    """Learn from ``rows`` of the table, and of ``y`` and ``groups``."""
    encoding = learn_encoding(table, rows, steps.scale, steps.tfidf)
    if steps.selector is None:
        return FittedSteps(encoding, {})
    X = acceptable_to(steps.selector, encoding.apply(table, rows))

    def fitted(count: int) -> Any:
        selector = seeded(clone(steps.selector), seed, steps.fixed)
        selector.set_params(**{str(count_parameter(selector)): min(count, X.shape[1])})
        try:
            return selector.fit(X, y[rows], **with_groups(selector, groups[rows]))
        except Exception as error:
            return Failure.of(error)

    if isinstance(steps.selector, RankingSelector) or getattr(steps.selector, "nested", False):
        longest = fitted(max(steps.counts))
        if not isinstance(longest, Failure):
            return FittedSteps(encoding, dict.fromkeys(steps.counts, longest))
    return FittedSteps(encoding, {count: fitted(count) for count in steps.counts})
