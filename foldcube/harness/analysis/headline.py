"""One score for each method, and whether one of them wins."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foldcube.harness.analysis.choice import Choice, choose_test
from foldcube.harness.analysis.paired import Pair, with_stand_ins
from foldcube.harness.analysis.predictions import Point, Predictions
from foldcube.harness.analysis.results import MethodResults, Results, unfinished
from foldcube.harness.analysis.scoring import Scores
from foldcube.harness.analysis.significance import LEVEL, defined_mean, holm
from foldcube.harness.store import PENDING
from foldcube.methods.metrics import Metric


@dataclass(frozen=True, eq=False)
class Entry:
    """The predictions that stand for a method, chosen without a look at test cases.

    ``chosen`` is (splits, points of ``predictions``): the stored points behind them. ``basis``
    says how a sweep was reduced.
    """

    method: MethodResults
    predictions: Predictions
    chosen: np.ndarray
    basis: str
    _scores: dict[str, Scores] = field(default_factory=dict, init=False, repr=False)

    def scores(self, metric: Metric) -> Scores:
        if metric.name not in self._scores:
            predictions, levels = self.predictions, self.method.confidence_levels
            if metric.needs == "region" and levels:
                predictions = predictions.at_confidence(levels)
            design = self.method.results.design
            self._scores[metric.name] = Scores(design, predictions, metric, average=True)
        return self._scores[metric.name]

    @property
    def finished(self) -> bool:
        return not any(self.predictions.gaps)

    def read(self, variable: str) -> np.ndarray:
        """A variable of the cells, as (splits, points of ``predictions``, ...)."""
        return self.method.read(variable)[np.arange(len(self.chosen))[:, None], self.chosen]


def enter(method: MethodResults, at: Point | None = None) -> Entry:
    """In each split the point with the best inner score, or else all points, to be averaged.

    ``at`` holds some axes fixed. A learning curve is no choice of method, so unless it is held
    elsewhere, only the largest ``train_fraction`` counts.
    """
    held = {"train_fraction": max(method.axes.get("train_fraction", [None])), **(at or {})}
    among = np.flatnonzero([all(p.get(a) == v for a, v in held.items()) for p in method.points])
    swept = ", ".join(a for a, values in method.axes.items() if a not in held and len(values) > 1)
    fraction = held["train_fraction"] or 1
    size = f"trained on {fraction:.0%} of the training cases" if fraction < 1 else ""
    chosen = _best_by_inner_score(method, among) if swept else None
    if chosen is not None:
        predictions = method.predictions.choose(chosen[method.results.split_of_case])
        failed = sum(bool(method.predictions.gaps[index]) for index in among)
        basis = f"{swept} chosen in each split by inner validation"
        basis += f", among the {among.size - failed} points that never failed" if failed else ""
    else:
        chosen = np.broadcast_to(among, (len(method.status), among.size))
        gaps = [unfinished(method.status[:, among])] * among.size
        predictions = replace(method.predictions.take(among.tolist()), gaps=gaps)
        basis = f"mean over {swept}" if swept else ""
    return Entry(
        method, predictions, chosen.reshape(len(chosen), -1), "; ".join(filter(None, [basis, size]))
    )


def side_by_side(entries: Sequence[Entry], metrics: Sequence[Metric]) -> np.ndarray:
    """(metrics, entries): the scores of one method's entries, found in one pass for speed."""
    parts = [entry.predictions for entry in entries]
    joined = Predictions(
        np.concatenate([part.score for part in parts], axis=1),
        np.concatenate([part.predicted for part in parts], axis=1),
        parts[0].score_kind,
        [point for part in parts for point in part.points],
        [gap for part in parts for gap in part.gaps],
    )
    design, ends = entries[0].method.results.design, np.cumsum([len(p.points) for p in parts])
    by_part = np.array([Scores(design, joined, metric).by_part for metric in metrics])
    return np.column_stack([defined_mean(x.mean(1)) for x in np.split(by_part, ends[:-1], axis=1)])


def _best_by_inner_score(method: MethodResults, among: np.ndarray) -> np.ndarray | None:
    whole = [index for index in among if not method.predictions.gaps[index]]
    if not whole or (method.status[:, among] == PENDING).any():
        return None
    inner = method.read("best_inner_score")[:, whole]
    if np.isnan(inner).all(1).any():
        return None
    merit = inner if method.results.study_metric.greater_is_better else -inner
    return np.array(whole)[np.nanargmax(np.round(merit, 10), axis=1)]


class Standing(NamedTuple):
    """A method's one score. ``value`` is NaN if it has none, and ``note`` says why."""

    name: str
    control: bool
    value: float
    low: float
    high: float
    basis: str
    note: str


class Contest(NamedTuple):
    """``difference`` is the first method's score less the second's."""

    difference: float
    low: float
    high: float
    p: float
    stand_in: bool  # The default test was degenerate, and a test over patients gave this.
    p_adjusted: float

    @property
    def separated(self) -> bool:
        return self.p_adjusted < LEVEL


class Headline:
    """The methods in order of one metric, and the tests between them."""

    def __init__(self, results: Results, metric: str | None = None) -> None:
        self.results, self.metric = results, results.metric(metric)
        self.entries = {name: enter(method) for name, method in results.methods.items()}
        self.scores = {
            name: entry.scores(self.metric)
            for name, entry in self.entries.items()
            if entry.method.offers(self.metric)
        }
        standings = [self._standing(name) for name in self.entries]
        sign = -1 if self.metric.greater_is_better else 1
        scored = [standing for standing in standings if not np.isnan(standing.value)]
        scored.sort(key=lambda standing: sign * round(standing.value, 12))
        self.ranked = [standing for standing in scored if not standing.control]
        self.controls = [standing for standing in scored if standing.control]
        self.unranked = [standing for standing in standings if np.isnan(standing.value)]

    @property
    def standings(self) -> list[Standing]:
        return [*self.ranked, *self.controls, *self.unranked]

    @cached_property
    def test(self) -> Choice | None:
        pairs = [self._pair(*names) for family in self._families() for names in family]
        return choose_test(pairs) if pairs else None

    @cached_property
    def contests(self) -> dict[tuple[str, str], Contest]:
        """Keyed by (better placed, other). The leader is only known after looking at the scores,
        so the adjustment is over all pairs of methods. Controls are adjusted on their own."""
        contests = {}
        for family in self._families():
            outcomes = [self._outcome(self._pair(*names)) for names in family]
            adjusted = holm([outcome[3] for outcome in outcomes])
            for names, outcome, p_adjusted in zip(family, outcomes, adjusted, strict=True):
                contests[names] = Contest(*outcome, float(p_adjusted))
        return contests

    @property
    def level_with_leader(self) -> list[Standing]:
        """The methods that the test does not separate from the leader."""
        return [s for s in self.ranked[1:] if not self.against_leader(s.name).separated]

    @property
    def winner(self) -> str | None:
        return self.ranked[0].name if len(self.ranked) > 1 and not self.level_with_leader else None

    def against_leader(self, name: str) -> Contest:
        return self.contests[self.ranked[0].name, name]

    def _families(self) -> list[list[tuple[str, str]]]:
        names = [standing.name for standing in self.ranked]
        controls = [(leader, control.name) for leader in names[:1] for control in self.controls]
        return [list(itertools.combinations(names, 2)), controls]

    def _pair(self, first: str, second: str) -> Pair:
        return Pair(self.scores[first], self.scores[second])

    def _outcome(self, pair: Pair) -> tuple[float, float, float, float, bool]:
        assert self.test is not None
        outcome, stand_in = with_stand_ins(self.test.name, pair)
        difference, low, high, p = (float(column[0]) for column in outcome)
        return difference, low, high, p, bool(stand_in[0])

    def _standing(self, name: str) -> Standing:
        entry, scores = self.entries[name], self.scores.get(name)
        control = entry.method.control
        if scores is None:
            return Standing(name, control, np.nan, np.nan, np.nan, "", "it gives no probabilities")
        (value,), (low,), (high,) = scores.value, *scores.interval()
        regions = self.metric.needs == "region" and len(entry.method.confidence_levels) > 1
        basis = "; ".join(filter(None, [entry.basis, "mean over confidence" if regions else ""]))
        return Standing(name, control, value, low, high, basis, scores.notes()[0])
