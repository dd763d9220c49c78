"""A metric's values on the test parts, and how far they would move with other patients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from foldcube.harness.analysis.design import Design, Part
from foldcube.harness.analysis.predictions import Predictions
from foldcube.harness.analysis.significance import LEVEL, ROUNDING, Student, defined_mean
from foldcube.methods.metrics import METRICS, Metric

RESAMPLES = 2_000
# A standard error settles with fewer resamples than a tail of their distribution does.
ERROR_RESAMPLES = 500
# A patient tested in one split is trained on in others, so errors are correlated and resampling
# understates the variance. benchmarks/calibration chose these factors, at seeds 1 and 2.
WIDENING = 2.0
# For a test over repeats: averaging them shrinks each patient's noise, but not the correlation.
REPEATED_WIDENING = 2.5

LOO_BIAS = (
    "under leave-one-out it would rank scores that come from different models, which is biased "
    "(a model of the prior alone scores 0, not 0.5); use k-fold for it"
)


def ranks_cases(metric: Metric) -> bool:
    """Whether the metric is known to compare one case's score with another's."""
    return metric.name in ("auc", "macro_auc")


@dataclass(frozen=True, eq=False)
class Scores:
    """One metric on one method's predictions. Every array here has the points first.

    With ``average``, the metric is averaged over the points, which leaves one.
    """

    design: Design
    predictions: Predictions
    metric: Metric
    average: bool = False

    @cached_property
    def by_part(self) -> np.ndarray:
        """(points, parts); NaN where undefined or unfinished."""
        parts = self.design.parts
        if self.metric.per_case:
            values = [defined_mean(self.by_case[:, part.repeat, part.rows]) for part in parts]
            return np.stack(values, axis=1)
        return self._finish(np.stack([self.metric(*self.arrays(part)) for part in parts], axis=1))

    @cached_property
    def value(self) -> np.ndarray:
        return defined_mean(self.by_part)

    @cached_property
    def by_case(self) -> np.ndarray:
        """(points, repeats, cases), for a metric that is a mean over cases; NaN if untested."""
        values = np.full((len(self.predictions.points), *self.design.test_fold.shape), np.nan)
        for repeat, folds in enumerate(self.design.test_fold):
            part = Part(repeat, np.flatnonzero(folds >= 0))
            values[:, repeat, part.rows] = self.metric.case_values(*self.arrays(part))
        return self._finish(values)

    @cached_property
    def case_weights(self) -> np.ndarray:
        """The weight of each entry of ``by_case`` in its repeat's score."""
        weights = np.zeros(self.by_case.shape)
        for repeat, rows in self.design.parts:
            counted = ~np.isnan(self.by_case[:, repeat, rows])
            weights[:, repeat, rows] = counted / np.maximum(counted.sum(-1, keepdims=True), 1)
        return weights / np.maximum(weights.sum(-1, keepdims=True), ROUNDING)

    @cached_property
    def deviations(self) -> np.ndarray:
        """(points, terms) whose squares add up to the variance of ``value`` over patients.

        For a mean over cases, a term is one patient's pull on it: the bootstrap's limit, with
        no draws. Otherwise it is one resample. The terms of two methods line up, so subtracting
        them gives those of the difference.
        """
        if self.metric.per_case:
            values, weights = np.nan_to_num(self.by_case), self.case_weights
            centre = (values * weights).sum(-1, keepdims=True)
            return self.design.sum_by_patient(((values - centre) * weights).mean(1))
        values = self.resample(ERROR_RESAMPLES)
        counts = np.maximum((~np.isnan(values)).sum(-1, keepdims=True) - 1, 1)
        return np.nan_to_num(values - defined_mean(values)[..., None]) / np.sqrt(counts)

    @cached_property
    def resampled(self) -> np.ndarray:
        """(points, resamples): the score of each bootstrap resample of the patients."""
        return self.resample(RESAMPLES)

    def resample(self, resamples: int) -> np.ndarray:
        shape = (len(self.predictions.points), resamples)
        total, count = np.zeros(shape), np.zeros(shape)
        for part in self.design.parts:
            arrays, blocks = self.arrays(part), self.design.bootstrap_weights(part.rows, resamples)
            values = np.concatenate([self.metric(*arrays, weights=w) for w in blocks], axis=-1)
            total += np.nan_to_num(values)
            count += ~np.isnan(values)
        return self._finish(total / np.where(count, count, np.nan))

    def arrays(self, part: Part) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The truth, scores and predicted labels of one part."""
        score, predicted = self.predictions.score, self.predictions.predicted
        return (
            self.design.truth[part.rows],
            score[part.repeat].take(part.rows, axis=1),
            predicted[part.repeat].take(part.rows, axis=1),
        )

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """The 95% interval of ``value``.

        Inside a known range it is Korn and Graubard's: Clopper-Pearson for as many independent
        cases as would give the variance over patients.
        """
        variance = (self.deviations**2).sum(-1)
        widening = self.widening
        limits = metric_range(self.metric, self.design.truth.shape[1])
        if limits is None or limits[0] == limits[1]:
            return over_patients(self.value, variance * widening, self.design).outcome()[1:3]
        floor, span = limits[0], limits[1] - limits[0]
        share = np.clip((self.value - floor) / span, 0, 1)
        spread = share * (1 - share) * span**2
        cases = spread / np.maximum(variance, ROUNDING) * _few_patients(self.design)
        cases = np.where(spread < ROUNDING, self.least_evidence(), cases)
        low, high = clopper_pearson(share * cases / widening, cases / widening)
        return floor + span * low, floor + span * high

    @property
    def widening(self) -> float:
        """Left-out cases are ranked among each other, so containment varies less than coins do."""
        ranked = self.design.leaves_one_out and self.metric.name == "containment"
        conformal = ranked and self.predictions.score_kind == "p_value"
        return 1.0 if self.design.single_holdout or conformal else WIDENING

    def reasons(self) -> list[str]:
        """For each point, why a part would have no value."""
        gaps = self.predictions.gaps
        undefined = LOO_BIAS if self._biased else f"undefined when {self.metric.undefined_when}"
        return [gap or undefined for gap in ([max(gaps)] if self.average else gaps)]

    def notes(self) -> list[str]:
        """For each point, why its value is missing or rests on fewer parts than there are."""
        parts, notes = len(self.design.parts), []
        for reason, count in zip(self.reasons(), np.isnan(self.by_part).sum(1), strict=True):
            some = f", so the mean leaves out {count} of {parts} folds" if count < parts else ""
            notes.append(reason + some if count else "")
        return notes

    @property
    def _biased(self) -> bool:
        return self.design.leaves_one_out and ranks_cases(self.metric)

    def least_evidence(self) -> int:
        """The sample behind a score at the end of its range, which no resample moves."""
        design = self.design
        if self.metric.per_case:
            return design.patients
        carriers = (design.sum_by_patient(design.truth.T.astype(int)) > 0).sum(1)
        return int(carriers[carriers > 0].min(initial=design.patients))

    def _finish(self, values: np.ndarray) -> np.ndarray:
        values = np.asarray(values, float)
        values[[bool(gap) or self._biased for gap in self.predictions.gaps]] = np.nan
        return values.mean(0, keepdims=True) if self.average else values


def over_patients(estimate: np.ndarray, variance: np.ndarray, design: Design) -> Student:
    """Student's t for a variance that was estimated from the tested patients."""
    df = design.patients - 1 or np.nan
    return Student(estimate, np.sqrt(variance * design.patients / df), df)


def _few_patients(design: Design) -> float:
    """Korn and Graubard's discount for a variance that rests on fewer patients than rows."""
    df = np.maximum([design.tested.sum() - 1, design.patients - 1], 1)
    by_rows, by_patients = special.stdtrit(df, 1 - LEVEL / 2)
    return (by_rows / by_patients) ** 2


def clopper_pearson(hits: np.ndarray, cases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The exact 95% interval of a proportion. The counts need not be whole."""
    misses = cases - hits
    low = special.betaincinv(hits, misses + 1, LEVEL / 2)
    high = special.betaincinv(hits + 1, misses, 1 - LEVEL / 2)
    return np.where(hits < ROUNDING, 0, low), np.where(misses < ROUNDING, 1, high)


def metric_range(metric: Metric, labels: int) -> tuple[float, float] | None:
    """The least and the greatest value of a built-in metric. Nothing is known of others."""
    wider = {
        "mcc": (-1, 1),
        "brier": (0, 1 if labels == 2 else 2),
        "coverage": (0, labels - 1),
        "region_coverage": (0, labels - 1),
        "region_size": (0, labels),
    }
    return wider.get(metric.name, (0, 1)) if metric.name in METRICS else None
