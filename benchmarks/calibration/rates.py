"""How often foldcube's own tests reject, and its own intervals cover, on simulated cohorts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.calibration.cohorts import Batch, Trial
from foldcube.harness.analysis import Pair, choose_test
from foldcube.harness.analysis.paired import TESTS
from foldcube.harness.analysis.scoring import Scores
from foldcube.harness.analysis.significance import LEVEL
from foldcube.methods.metrics import METRICS

DEFAULT = "default"
# The tests that people use on each design, shown beside the default.
RIVALS = {
    "10 hold-outs": ["widened-t", "corrected-t", "paired-t"],
    "30 hold-outs": ["widened-t", "corrected-t", "paired-t"],
    "5-fold": ["corrected-t", "paired-t"],
    "10 x 5-fold": ["corrected-t", "paired-t"],
    "5 x 2-fold": ["5x2cv-f", "paired-t"],
    "leave-one-out": ["permutation"],
}
TOO_SLOW_TO_RESAMPLE = ("30 hold-outs", "5 x 2-fold")


class Rates(NamedTuple):
    """``rejected`` is keyed by (design, test), and the others by design.

    A single hold-out's interval should cover the true score of the model that was fitted. Any
    other design's should cover the method's mean score over all cohorts.
    """

    rejected: dict[tuple[str, str], float]
    covered: dict[str, float]
    gap: dict[str, float]


def measure(batches: Iterable[Batch], metrics: Sequence[str]) -> dict[str, Rates]:
    tallies = {metric: _Tally(metric) for metric in metrics}
    for batch in batches:
        for tally in tallies.values():
            for name, trial in batch.trials.items():
                if tally.metric.per_case or name not in TOO_SLOW_TO_RESAMPLE:
                    tally.add(name, trial, batch)
    return {metric: tally.rates() for metric, tally in tallies.items()}


class _Tally:
    def __init__(self, metric: str) -> None:
        self.metric = METRICS[metric]
        self.p, self.scores, self.gaps = defaultdict(list), defaultdict(list), defaultdict(list)
        self.true_scores: list[float] = []

    def add(self, name: str, trial: Trial, batch: Batch) -> None:
        pair = Pair(*(Scores(trial.design, side, self.metric) for side in trial[1:]))
        if np.isnan(pair.difference).all():  # AUC under leave-one-out
            return
        self.p[name, DEFAULT].extend(choose_test([pair]).run(pair).p)
        for test in RIVALS.get(name, []):
            if test == "permutation" and not self.metric.per_case:
                continue  # It would take most of the time.
            self.p[name, test].extend(TESTS[test].run(pair).p)
        self.gaps[name].extend(pair.difference)
        self.scores[name].append([pair.first.value, *pair.first.interval()])
        if trial.design.single_holdout:
            self.true_scores.extend(Scores(*batch.unseen, self.metric).value)

    def rates(self) -> Rates:
        covered = {}
        for name, batches in self.scores.items():
            value, low, high = np.hstack(batches)
            truth = np.array(self.true_scores) if name == "one hold-out" else value.mean()
            covered[name] = np.mean((low <= truth) & (truth <= high))
        rejected = {key: np.mean(np.array(p) < LEVEL) for key, p in self.p.items()}
        gaps = {name: np.mean(gap) for name, gap in self.gaps.items()}
        return Rates(rejected, covered, gaps)
