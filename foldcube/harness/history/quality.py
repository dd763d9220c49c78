"""Whether a method got worse between two runs, beyond noise."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from foldcube.errors import InputError
from foldcube.harness.analysis import Pair, Results, choose_test
from foldcube.harness.analysis.comparison import meet
from foldcube.harness.analysis.headline import enter
from foldcube.harness.analysis.paired import with_stand_ins
from foldcube.harness.analysis.predictions import Point, describe_point
from foldcube.harness.analysis.results import MethodResults
from foldcube.harness.analysis.scoring import Scores
from foldcube.harness.analysis.significance import LEVEL, Outcome, Student, holm
from foldcube.harness.store import DONE, FAILED, first_repeats
from foldcube.methods.metrics import Metric

COLUMNS = ["method", "point", "old", "new", "difference", "low", "high", "p"]
UNPAIRED = "unpaired z-test, because the data or the splits differ"


class Quality(NamedTuple):
    """``table`` has ``COLUMNS``, ``p_adjusted`` and ``verdict``; a difference is new less old."""

    metric: Metric
    test: str
    paired: bool
    table: pd.DataFrame
    broken: list[str]
    remarks: list[str]

    @property
    def regressions(self) -> list[str]:
        worse = self.table["method"][self.table["verdict"] == "worse"]
        return list(dict.fromkeys([*self.broken, *worse]))


def compare_quality(old: Results, new: Results, metric: str | None = None) -> Quality:
    """Test each method that both runs have, with Holm's adjustment over all of them."""
    measure = new.metric(metric)
    paired = old.tree.attrs["split_fingerprint"] == new.tree.attrs["split_fingerprint"]
    shared = [name for name in new.methods if name in old.methods]
    broken = [name for name in shared if newly_fails(old.methods[name], new.methods[name])]
    remarks = [f"{name} now has failed cells." for name in broken]
    try:
        old.metric(measure.name)
    except InputError as error:
        shared, remarks = [], [*remarks, f"The scores cannot be compared: {error}"]
    if paired and old.design.repeats != new.design.repeats:
        repeats = min(old.design.repeats, new.design.repeats)
        old, new = (Results(first_repeats(each.tree, repeats)) for each in (old, new))
        remarks.append(f"Only the {repeats} repeats that both runs have are compared.")
    meetings = {}
    for name in shared:
        pair, points = line_up(old.methods[name], new.methods[name], measure)
        if pair and points:
            meetings[name] = pair, points
        else:
            remarks.append(f"{name} has no {measure.name} at a point that both runs share.")
    choice = choose_test([pair for pair, _ in meetings.values()]) if paired and meetings else None
    rows = []
    for name, (pair, points) in meetings.items():
        outcome = with_stand_ins(choice.name, pair)[0] if choice else unpaired_outcome(pair)
        columns = zip(
            points, pair.second.value[pair.b], pair.first.value[pair.a], *outcome, strict=True
        )
        rows += [(name, describe_point(point), *values) for point, *values in columns]
    table = pd.DataFrame(rows, columns=COLUMNS)
    table["p_adjusted"] = holm(table["p"])
    table["verdict"] = [
        verdict(row, new.methods[row.method], measure) for row in table.itertuples()
    ]
    return Quality(measure, choice.title if choice else UNPAIRED, paired, table, broken, remarks)


def newly_fails(old: MethodResults, new: MethodResults) -> bool:
    """Whether a point that was done in every split now has a failed cell."""
    sound = [
        point
        for point, status in zip(old.points, old.status.T, strict=True)
        if (status == DONE).all()
    ]
    failing = [new.points[index] for index in np.flatnonzero((new.status == FAILED).any(0))]
    return any(agree(one, other) for one in failing for other in sound)


def agree(one: Point, other: Point) -> bool:
    return all(other.get(axis, value) == value for axis, value in one.items())


def line_up(
    old: MethodResults, new: MethodResults, metric: Metric
) -> tuple[Pair | None, list[Point]]:
    """The headline scores. Under a changed sweep these would differ anyway, so points are met."""
    if not (old.offers(metric) and new.offers(metric)):
        return None, []
    if (old.axes, old.confidence_levels) == (new.axes, new.confidence_levels):
        pair = Pair(enter(new).scores(metric), enter(old).scores(metric))
        if not np.isnan(pair.first.value + pair.second.value).any():
            return pair, [{}]
    return meet(new.scores(metric), old.scores(metric))


def unpaired_outcome(pair: Pair) -> Outcome:
    """Each run's error is taken from its own interval. Shared cases make this cautious."""
    difference = pair.gap(lambda scores: scores.value)
    error = np.hypot(standard_error(pair.first)[pair.a], standard_error(pair.second)[pair.b])
    return Student(difference, error, np.inf).outcome()


def standard_error(scores: Scores) -> np.ndarray:
    low, high = scores.interval()
    return (high - low) / (2 * special.ndtri(1 - LEVEL / 2))


def verdict(row: NamedTuple, method: MethodResults, metric: Metric) -> str:
    """A control that scores less is good news, so it is only said to have changed."""
    values = row._asdict()
    if np.isnan(values["difference"]):
        return "no score"
    if not values["p_adjusted"] < LEVEL:
        return "same" if values["difference"] == 0 else "within noise"
    if method.control:
        return "changed"
    return "better" if (values["difference"] > 0) == metric.greater_is_better else "worse"
