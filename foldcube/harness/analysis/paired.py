"""Compare two methods' predictions on the same splits, with a test that suits the design."""

from collections.abc import Callable
from dataclasses import dataclass
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from foldcube.harness.analysis import significance
from foldcube.harness.analysis.design import Design, Part
from foldcube.harness.analysis.scoring import REPEATED_WIDENING, WIDENING, Scores, over_patients
from foldcube.harness.analysis.significance import LEVEL, ROUNDING, Outcome, Student, defined_mean


@dataclass(frozen=True)
class Pair:
    """Two methods' scores. Point ``a[i]`` of the first meets point ``b[i]`` of the second.

    By default the points meet in order.
    """

    first: Scores
    second: Scores
    a: np.ndarray | EllipsisType = ...
    b: np.ndarray | EllipsisType = ...

    @property
    def design(self) -> Design:
        return self.first.design

    def gap(self, values: Callable[[Scores], np.ndarray]) -> np.ndarray:
        return values(self.first)[self.a] - values(self.second)[self.b]

    @property
    def by_part(self) -> np.ndarray:
        return self.gap(lambda scores: scores.by_part)

    @property
    def difference(self) -> np.ndarray:
        return defined_mean(self.by_part)


def _corrected_t(pair: Pair) -> Student:
    return significance.resampled_t(pair.by_part, pair.design.test_to_train)


def _paired_t(pair: Pair) -> Student:
    return significance.resampled_t(pair.by_part)


def _welch(pair: Pair) -> Student:
    return significance.welch(pair.first.by_part[pair.a], pair.second.by_part[pair.b])


def _wilcoxon(pair: Pair) -> Outcome:
    return _paired_t(pair).outcome()._replace(p=significance.wilcoxon(pair.by_part))


def _patient_t(pair: Pair) -> Student:
    """A patient counts once, however many repeats test it."""
    variance = (pair.gap(lambda scores: scores.deviations) ** 2).sum(-1)
    return over_patients(pair.difference, variance, pair.design)


def widening(design: Design) -> float:
    """The widened t-test's factor on the variance over patients."""
    return REPEATED_WIDENING if design.repeats > 1 else WIDENING


def _widened_t(pair: Pair) -> Student:
    """A fit that fails in one split moves all its patients, so the plain t's error is a floor."""
    student = _patient_t(pair)
    error = np.fmax(student.error * widening(pair.design) ** 0.5, _paired_t(pair).error)
    return student._replace(error=error)


def _bootstrap(pair: Pair) -> Outcome:
    """p comes from the resamples' spread: a count of them could not get past Holm's method."""
    gaps, difference = pair.gap(lambda scores: scores.resampled), pair.difference
    variance = defined_mean((gaps - defined_mean(gaps)[:, None]) ** 2)
    low, high = np.full((2, len(gaps)), np.nan)
    usable = ~np.isnan(variance)
    if usable.any():
        low[usable], high[usable] = np.nanquantile(gaps[usable], [LEVEL / 2, 1 - LEVEL / 2], axis=1)
    p = over_patients(difference, variance, pair.design).outcome().p
    return Outcome(difference, low, high, p)


def _mcnemar(pair: Pair) -> Outcome:
    gaps = pair.gap(lambda scores: scores.by_case[:, 0])
    cases = (~np.isnan(gaps)).sum(-1)
    counts = ((gaps > 0).sum(-1), (gaps < 0).sum(-1), np.where(cases, cases, np.nan))
    return significance.mcnemar(*counts)


def _delong(pair: Pair) -> Student:
    return _delong_t(pair)._replace(df=np.inf)


def _delong_t(pair: Pair) -> Student:
    (part,) = pair.design.parts
    positive = pair.design.truth[part.rows, 1]

    def placements(scores: Scores) -> np.ndarray:
        values = significance.placements(positive, scores.arrays(part)[1][..., 1])
        return values.mean(0, keepdims=True) if scores.average else values

    return significance.delong(positive, pair.gap(placements))._replace(estimate=pair.difference)


def _permutation(pair: Pair) -> Outcome:
    if pair.first.metric.per_case:
        shares = pair.gap(lambda s: (np.nan_to_num(s.by_case) * s.case_weights).mean(1))
        p = significance.sign_flip(pair.design.sum_by_patient(shares))
    else:
        observed = np.abs(pair.difference)[:, None] - ROUNDING
        extreme = np.zeros(len(observed))
        for swaps in significance.coin_tosses(pair.design.patients):
            gaps = np.stack([_swapped_gap(pair, part, swaps) for part in pair.design.parts])
            extreme += (np.abs(defined_mean(gaps, axis=0)) >= observed).sum(-1)
        p = (1 + extreme) / (significance.PERMUTATIONS + 1)
    return _patient_t(pair).outcome()._replace(p=p)


def _swapped_gap(pair: Pair, part: Part, swaps: np.ndarray) -> np.ndarray:
    """Stacks both methods' outputs as twice the cases, so that a swap is a choice of weights."""
    (truth, *first), (_, *second) = pair.first.arrays(part), pair.second.arrays(part)
    score, labels = (np.hstack([x[pair.a], y[pair.b]]) for x, y in zip(first, second, strict=True))
    swapped = swaps[:, pair.design.patient[part.rows]].astype(float)
    weights, truth = np.hstack([1 - swapped, swapped]), np.vstack([truth, truth])
    metric = pair.first.metric
    return metric(truth, score, labels, weights) - metric(truth, score, labels, 1 - weights)


def _several_splits(pair: Pair) -> str:
    return "" if len(pair.design.parts) > 1 else "repeated hold-outs or k-fold"


def _five_halvings(pair: Pair) -> str:
    design = pair.design
    halved = (design.kind, design.repeats, len(design.parts)) == ("kfold", 5, 10)
    return "" if halved else 'outer = { kind = "kfold", folds = 2, repeats = 5 }'


def _independent_rows(pair: Pair) -> str:
    if len(pair.design.parts) > 1:
        return "a single hold-out or leave-one-out"
    return "" if pair.design.one_row_a_patient else "one row a patient"


def _right_or_wrong(pair: Pair) -> str:
    counted = pair.first.metric.per_case and all(
        (np.isnan(s.by_case) | (s.by_case == 0) | (s.by_case == 1)).all()
        for s in (pair.first, pair.second)
    )
    return _independent_rows(pair) or ("" if counted else "a metric that is 0 or 1 for each case")


def _two_class_auc(pair: Pair) -> str:
    design = pair.design
    fits = pair.first.metric.name == "auc" and design.truth.shape[1] == 2 and not design.multilabel
    if not fits or design.truth[design.tested].sum(0).min() < 2:
        return "the metric auc on two classes, with two test cases of each"
    return _independent_rows(pair)


def _swappable(pair: Pair) -> str:
    metric = pair.first.metric
    if metric.needs == "scores" and not metric.per_case:
        return "a metric that does not rank one method's scores among the other's"
    averaged = pair.first.average or pair.second.average
    return "a mean over cases, or single points" if averaged and not metric.per_case else ""


class PairedTest(NamedTuple):
    """``lacks`` names what the test needs and a pair does not have."""

    title: str
    compute: Callable[[Pair], Student | Outcome]
    lacks: Callable[[Pair], str] = lambda pair: ""

    def run(self, pair: Pair) -> Outcome:
        result = self.compute(pair)
        outcome = result.outcome() if isinstance(result, Student) else result
        missing = np.isnan(pair.difference)
        return Outcome(*(np.where(missing, np.nan, column) for column in outcome))


TESTS = {
    "corrected-t": PairedTest("corrected resampled t-test", _corrected_t, _several_splits),
    "widened-t": PairedTest("widened t-test over patients", _widened_t),
    "mcnemar": PairedTest("exact McNemar test", _mcnemar, _right_or_wrong),
    "delong": PairedTest("DeLong test", _delong, _two_class_auc),
    "delong-t": PairedTest("DeLong test with Student's t", _delong_t, _two_class_auc),
    "permutation": PairedTest("paired permutation test over patients", _permutation, _swappable),
    "bootstrap": PairedTest("paired bootstrap over patients", _bootstrap),
    "bayes": PairedTest("Bayesian correlated t-test", _corrected_t, _several_splits),
    "5x2cv-f": PairedTest(
        "combined 5x2cv F-test", lambda p: significance.five_by_two(p.by_part), _five_halvings
    ),
    "5x2cv-t": PairedTest(
        "5x2cv t-test", lambda p: significance.five_by_two(p.by_part, False), _five_halvings
    ),
    "paired-t": PairedTest("plain paired t-test", _paired_t, _several_splits),
    "welch": PairedTest("Welch t-test", _welch, _several_splits),
    "wilcoxon": PairedTest("Wilcoxon signed-rank test", _wilcoxon, _several_splits),
}


def with_stand_ins(test: str, pair: Pair) -> tuple[Outcome, np.ndarray]:
    """A test's outcome, with a p also where the difference does not vary, and a mask of those.

    The same lead in every split still varies over patients. If it does not, as with an AUC of 1
    against 0.5, no patient speaks against it, and the sign test gives its p.
    """
    outcome = TESTS[test].run(pair)
    degenerate = np.isnan(outcome.p) & ~np.isnan(outcome.difference)
    if degenerate.any():
        outcome = Outcome(*np.where(degenerate, TESTS["widened-t"].run(pair), outcome))
        unanimous = min(1, 2 * 0.5 ** pair.first.least_evidence())
        outcome = outcome._replace(
            p=np.where(degenerate & np.isnan(outcome.p), unanimous, outcome.p)
        )
    return outcome, degenerate
