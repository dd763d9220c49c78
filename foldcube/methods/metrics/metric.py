"""What a metric is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from foldcube.methods.metrics.sums import Weights, case_sum, ratio

_BLOCK_ELEMENTS = 1 << 19


@dataclass(frozen=True)
class Metric:
    """A named measure of predictions.

    Attributes
    ----------
    function : callable
        If ``per_case``, ``function(truth, score, predicted)`` gives (n_stacked, n_cases), and the
        metric is its mean. Otherwise ``function(truth, score, predicted, weights)`` gives
        (n_stacked, n_weight_rows), where None stands for one row of ones. ``score`` and
        ``predicted`` arrive as (n_stacked, n_cases, n_labels).
    needs : what it reads. For "region", pass the region as ``predicted``.
    tasks : "single" (-label), "multi" or both
    undefined_when : why it can be NaN, in words that follow "undefined when"
    counted : which cases (if ``per_case``) or labels count, given ``truth``. None means all.
    """

    name: str
    title: str
    function: Callable[..., np.ndarray]
    greater_is_better: bool = True
    needs: Literal["labels", "scores", "probabilities", "region"] = "labels"
    tasks: frozenset[str] = frozenset({"single", "multi"})
    per_case: bool = False
    undefined_when: str = "there are no cases"
    counted: Callable[[np.ndarray], np.ndarray] | None = None

    def __call__(
        self, truth: np.ndarray, score: Any, predicted: Any, weights: Weights = None
    ) -> np.ndarray:
        """The metric, of shape (...), or (..., B) for case multiplicities of shape (B, n_cases).

        It is NaN where it is undefined, and where a score that it reads is NaN.
        """
        truth = np.asarray(truth, dtype=bool)
        stack, score, predicted = _stacked(truth, score, predicted)
        if weights is not None:
            weights = np.asarray(weights, dtype=float)
        n_rows = 1 if weights is None else len(weights)
        values = np.full((len(score), n_rows), np.nan)
        if truth.size:
            width = truth.size + n_rows * (1 if self.per_case else truth.shape[1])
            step = max(1, _BLOCK_ELEMENTS // width)
            for start in range(0, len(score), step):
                block = slice(start, start + step)
                values[block] = self._evaluate(truth, score[block], predicted[block], weights)
        return values.reshape(stack if weights is None else (*stack, n_rows))[()]

    def case_values(self, truth: np.ndarray, score: Any, predicted: Any) -> np.ndarray:
        """The values whose mean is the metric, (..., n_cases); NaN for a case that is left out."""
        if not self.per_case:
            raise ValueError(f"{self.name} is not a mean over cases.")
        truth = np.asarray(truth, dtype=bool)
        stack, score, predicted = _stacked(truth, score, predicted)
        values = np.where(
            self._counted_cases(truth), self.function(truth, score, predicted), np.nan
        )
        if self._reads_scores:
            values[np.isnan(score).any(axis=-1)] = np.nan
        return values.reshape(*stack, len(truth))

    def left_out(self, truth: np.ndarray) -> int:
        """How many cases (if ``per_case``) or labels this truth keeps out of the mean."""
        if self.counted is None:
            return 0
        return int(np.count_nonzero(~self.counted(np.asarray(truth, dtype=bool))))

    @property
    def _reads_scores(self) -> bool:
        return self.needs in ("scores", "probabilities")

    def _counted_cases(self, truth: np.ndarray) -> np.ndarray:
        return np.ones(len(truth), dtype=bool) if self.counted is None else self.counted(truth)

    def _evaluate(
        self, truth: np.ndarray, score: np.ndarray, predicted: np.ndarray, weights: Weights
    ) -> np.ndarray:
        if self.per_case:
            counted = self._counted_cases(truth)
            cases = np.where(counted, self.function(truth, score, predicted), 0.0)
            values = ratio(case_sum(cases, weights), case_sum(counted, weights))
        else:
            values = self.function(truth, score, predicted, weights)
        if self._reads_scores:
            values = np.where(np.isnan(score).any(axis=(1, 2))[:, None], np.nan, values)
        return values


def _stacked(
    truth: np.ndarray, score: Any, predicted: Any
) -> tuple[tuple[int, ...], np.ndarray, np.ndarray]:
    """The leading shape, and both arrays with one leading axis. Either may be None if unread."""
    score = np.asarray(np.nan if score is None else score)
    predicted = np.asarray(False if predicted is None else predicted, dtype=bool)
    shape = np.broadcast_shapes(score.shape, predicted.shape)
    if shape[-2:] != truth.shape:
        raise ValueError(f"The truth has shape {truth.shape}, but the predictions have {shape}.")
    flat = (int(np.prod(shape[:-2])), *truth.shape)
    if score.dtype.kind != "f":
        score = score.astype(float)
    score, predicted = (np.broadcast_to(a, shape).reshape(flat) for a in (score, predicted))
    return shape[:-2], score, predicted
