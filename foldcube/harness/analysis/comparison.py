"""The table of differences between the methods of one run."""

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldcube.errors import InputError, did_you_mean
from foldcube.harness.analysis.choice import Choice, choose_test
from foldcube.harness.analysis.frames import frame_of, join
from foldcube.harness.analysis.paired import TESTS, Pair
from foldcube.harness.analysis.predictions import Point
from foldcube.harness.analysis.results import Results
from foldcube.harness.analysis.scoring import Scores
from foldcube.harness.analysis.significance import LEVEL, PERMUTATIONS, Student, holm

ROPE = 0.01
COLUMNS = ["metric", "difference", "low", "high", "test", "p", "p_adjusted"]
POSTERIOR = ["p_worse", "p_equivalent", "p_better"]
DEGENERATE = "degenerate: the difference does not vary, so this test has no p"


class Comparison(NamedTuple):
    """``remarks`` name what the table leaves out. With nothing to compare there is no test."""

    table: pd.DataFrame
    test: Choice | None
    remarks: list[str]


def meet(first: Scores, second: Scores) -> tuple[Pair, list[Point]]:
    """Pair the points that agree on the axes that both have. Other axes meet at every value."""
    left, right = first.predictions.points, second.predictions.points
    shared = [axis for axis in left[0] if axis in right[0]]
    partners = defaultdict(list)
    for b, point in enumerate(right):
        partners[tuple(point[axis] for axis in shared)].append(b)
    meetings = [
        (a, b) for a, point in enumerate(left) for b in partners[tuple(point[x] for x in shared)]
    ]
    indices = np.array(meetings, int).reshape(-1, 2).T
    return Pair(first, second, *indices), [left[a] | right[b] for a, b in meetings]


def compare_methods(
    results: Results,
    against: str | None = None,
    metric: str | None = None,
    test: str | None = None,
    rope: float = ROPE,
) -> Comparison:
    """Test every pair of methods, or each against one, at every shared point.

    ``difference`` is the score of ``method`` less that of ``against``. Holm's adjustment covers
    the whole table.
    """
    measure = results.metric(metric)
    scores = {name: m.scores(measure) for name, m in results.methods.items() if m.offers(measure)}
    lacking = [name for name in results.methods if name not in scores]
    remarks = [f"{name} gives no probabilities, so it has no {measure.name}." for name in lacking]
    if against is not None and results.method(against).name in lacking:
        raise InputError(*remarks, "Choose another --metric or --against.")
    names = [(a, against) for a in scores if a != against] if against else None
    meetings = {}
    for a, b in itertools.combinations(scores, 2) if names is None else names:
        pair, points = meet(scores[a], scores[b])
        if points:
            meetings[a, b] = pair, points
        else:
            remarks.append(f"{a} and {b} sweep the same axis, but share none of its values.")
    return _tested(meetings, test, rope, remarks)


def compare_along(
    results: Results,
    axis: str,
    metric: str | None = None,
    test: str | None = None,
    rope: float = ROPE,
) -> Comparison:
    """Within each method, test the values of one axis against each other, other axes held equal."""
    measure = results.metric(metric)
    having = [method for method in results.methods.values() if axis in method.axes]
    if not having:
        axes = [name for method in results.methods.values() for name in method.axes]
        hint = did_you_mean(axis, axes) or "Sweep something first."
        raise InputError(f"{results.name} has no axis {axis!r}. {hint}")
    meetings = {}
    for method in (method for method in having if method.offers(measure)):
        scores = method.scores(measure)
        points = scores.predictions.points
        places = {v: [i for i, p in enumerate(points) if p[axis] == v] for v in method.axes[axis]}
        for one, other in itertools.combinations(places, 2):
            pair = Pair(scores, scores, np.array(places[other]), np.array(places[one]))
            held = [{k: v for k, v in points[i].items() if k != axis} for i in places[one]]
            meetings[f"{method.name}: {other}", f"{method.name}: {one}"] = pair, held
    return _tested(meetings, test, rope, [])


def _tested(
    meetings: dict[tuple[str, str], tuple[Pair, list[Point]]],
    test: str | None,
    rope: float,
    remarks: list[str],
) -> Comparison:
    if not meetings:
        return Comparison(join([], ["method", "against"], COLUMNS), None, remarks)
    choice = choose_test([pair for pair, _ in meetings.values()], test)
    frames = [_rows(names, *meeting, choice, rope) for names, meeting in meetings.items()]
    table = join(frames, ["method", "against"], COLUMNS + POSTERIOR * (choice.name == "bayes"))
    if choice.name == "permutation" and len(table) / (PERMUTATIONS + 1) >= LEVEL:
        remarks.append(
            f"With so many rows, {PERMUTATIONS:,} permutations cannot give an adjusted p below "
            f"{LEVEL}. Use --against, or --test bootstrap."
        )
    return Comparison(table.assign(p_adjusted=holm(table["p"])), choice, remarks)


def posterior(pair: Pair, test: str, rope: float = ROPE) -> dict[str, np.ndarray]:
    """The chances that the first method is worse by more than ``rope``, within it, or better."""
    student = TESTS[test].compute(pair)
    assert isinstance(student, Student)
    masses = student.posterior(rope)
    ordered = masses if pair.first.metric.greater_is_better else masses[::-1]
    return dict(zip(POSTERIOR, ordered, strict=True))


def _rows(
    names: tuple[str, str], pair: Pair, points: list[Point], choice: Choice, rope: float
) -> pd.DataFrame:
    outcome = choice.run(pair)
    sides = np.array(pair.first.notes())[pair.a], np.array(pair.second.notes())[pair.b]
    notes = [
        "; ".join(f"{name}: {note}" for name, note in zip(names, both, strict=True) if note)
        or (DEGENERATE if np.isnan(p) else "")
        for p, *both in zip(outcome.p, *sides, strict=True)
    ]
    return frame_of(
        points,
        method=names[0],
        against=names[1],
        metric=pair.first.metric.name,
        **outcome._asdict(),
        test=choice.name,
        p_adjusted=np.nan,
        note=notes,
        **(posterior(pair, choice.name, rope) if choice.name == "bayes" else {}),
    )
