"""The statistical tests and intervals beside scipy, statsmodels and baycomp.

A peer gets whole arrays wherever it takes them, and a loop otherwise.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy import stats

from benchmarks.speed.race import Race
from foldcube.harness.analysis import Pair, significance
from foldcube.harness.analysis.design import Design
from foldcube.harness.analysis.paired import TESTS
from foldcube.harness.analysis.predictions import Predictions
from foldcube.harness.analysis.ranks import friedman
from foldcube.harness.analysis.scoring import RESAMPLES, Scores
from foldcube.methods.metrics import METRICS


def races() -> Iterator[Race]:
    for pairs, splits in [(6, 10), (300, 50)]:
        yield from over_splits(pairs, splits)
    for cases in (200, 3_000):
        yield from over_cases(cases)


def race(name: str, size: str, ours: Callable, inputs: tuple, peers: dict[str, Callable]) -> Race:
    """``inputs`` holds the input and ten times it. A peer's name starts with its package."""
    installed = {
        peer: partial(job, inputs[0]) for peer, job in peers.items() if find_spec(peer.split()[0])
    }
    for job in (job for peer, job in installed.items() if peer != "scipy"):
        job()  # It imports its package on first use.
    return Race(name, size, partial(ours, inputs[0]), installed, partial(ours, inputs[1]))


def over_splits(pairs: int, splits: int) -> Iterator[Race]:
    """Each input holds two methods' scores, (2, pairs, splits)."""
    random = np.random.default_rng(1)
    inputs = tuple(random.normal(0.8, 0.03, (2, count, splits)) for count in (pairs, 10 * pairs))
    size = f"{pairs} pairs, {splits} splits"
    for name, ours, peers in [
        (
            "paired t, with its interval",
            lambda x: significance.resampled_t(x[0] - x[1]).outcome(),
            {"scipy": lambda x: stats.ttest_rel(*x, axis=1).confidence_interval()},
        ),
        (
            "Welch t, with its interval",
            lambda x: significance.welch(*x).outcome(),
            {"scipy": lambda x: stats.ttest_ind(*x, axis=1, equal_var=False).confidence_interval()},
        ),
        (
            "corrected t, Bayesian",
            lambda x: significance.resampled_t(x[0] - x[1], 1 / (splits - 1)).posterior(0.01),
            {"baycomp": baycomp_posteriors},
        ),
        (
            "Wilcoxon",
            lambda x: significance.wilcoxon(x[0] - x[1]),
            {"scipy": lambda x: stats.wilcoxon(*x, axis=1, method=wilcoxon_method(splits))},
        ),
        (
            "Holm",
            lambda x: significance.holm(x[0, :, 0]),
            {"statsmodels (most of it a garbage collection)": statsmodels_holm},
        ),
    ]:
        yield race(name, size, ours, inputs, peers)
    boards = tuple(random.random((count, 8)) for count in (splits, 10 * splits))
    peers = {"scipy": lambda x: stats.friedmanchisquare(*x.T)}
    yield race("Friedman", f"{splits} data sets, 8 methods", friedman, boards, peers)
    counts = tuple(random.integers(40, size=(2, count)) for count in (pairs, 10 * pairs))
    peers = {"statsmodels": statsmodels_mcnemar}
    yield race("McNemar", f"{pairs} pairs", lambda x: significance.mcnemar(*x, 200), counts, peers)


def wilcoxon_method(splits: int) -> str:
    return "exact" if splits <= 25 else "approx"


def baycomp_posteriors(scores: np.ndarray) -> list:
    from baycomp import two_on_single

    return [two_on_single(a, b, rope=0.01) for a, b in zip(*scores, strict=True)]


def statsmodels_holm(scores: np.ndarray) -> tuple:
    from statsmodels.stats.multitest import multipletests

    return multipletests(scores[0, :, 0], method="holm")


def statsmodels_mcnemar(counts: np.ndarray) -> list:
    from statsmodels.stats.contingency_tables import mcnemar

    return [mcnemar([[0, b], [c, 0]]) for b, c in counts.T]


def over_cases(cases: int) -> Iterator[Race]:
    """Each input holds the labels and two methods' probabilities, (3, cases)."""
    inputs, size = (one_test_set(cases), one_test_set(10 * cases)), f"{cases:,} cases"
    for name, test, metric, peers in [
        ("permutation test of accuracy", "permutation", "accuracy", {"scipy": scipy_permutation}),
        ("paired bootstrap of accuracy", "bootstrap", "accuracy", {"scipy": scipy_bootstrap}),
        ("paired bootstrap of AUC", "bootstrap", "auc", {"scipy": scipy_auc_bootstrap}),
        ("DeLong", "delong", "auc", {}),
        ("widened t", "widened-t", "accuracy", {}),
    ]:
        yield race(name, size, partial(paired_test, test, metric), inputs, peers)
    yield race(
        "interval of the Brier score",
        size,
        lambda x: as_pair("brier", x).first.interval(),
        inputs,
        {"scipy": lambda x: resample([(x[0] - x[1]) ** 2], np.mean)},
    )


def one_test_set(cases: int) -> np.ndarray:
    random = np.random.default_rng(2)
    y = random.random(cases) < 0.4
    return np.vstack([y, stats.norm.cdf(random.normal(size=(2, cases)) + y - 0.5)])


def as_pair(metric: str, test_set: np.ndarray) -> Pair:
    y, *probabilities = test_set
    patient = np.arange(y.size)
    design = Design("given", np.column_stack([y == 0, y == 1]), patient, 0 * patient[None])
    scores = [np.column_stack([1 - p, p])[None, None] for p in probabilities]
    sides = [Predictions(score, score > 0.5, "probability", [{}], [""]) for score in scores]
    return Pair(*(Scores(design, side, METRICS[metric]) for side in sides))


def paired_test(test: str, metric: str, test_set: np.ndarray) -> object:
    return TESTS[test].run(as_pair(metric, test_set))


def accuracy_gaps(test_set: np.ndarray) -> list[np.ndarray]:
    return [np.subtract(*((test_set[1:] > 0.5) == test_set[0]), dtype=float)]


def resample(samples: list[np.ndarray], statistic: Callable) -> object:
    return stats.bootstrap(
        samples, statistic, n_resamples=RESAMPLES, paired=True, method="percentile", batch=250
    )


def scipy_permutation(test_set: np.ndarray) -> object:
    return stats.permutation_test(
        accuracy_gaps(test_set), np.mean, permutation_type="samples", batch=250
    )


def scipy_bootstrap(test_set: np.ndarray) -> object:
    return resample(accuracy_gaps(test_set), np.mean)


def scipy_auc_bootstrap(test_set: np.ndarray) -> object:
    def auc_gap(y: np.ndarray, a: np.ndarray, b: np.ndarray, axis: int) -> np.ndarray:
        ranks = stats.rankdata(a, axis=axis) - stats.rankdata(b, axis=axis)
        return (ranks * y).sum(axis) / (y.sum(axis) * (1 - y).sum(axis))

    return resample(list(test_set), auc_gap)
