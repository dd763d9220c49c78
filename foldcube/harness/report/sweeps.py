"""Results along the swept axes: curves, the starred table and sensitivity surfaces."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from foldcube.harness.analysis.choice import choose_test
from foldcube.harness.analysis.curves import Curve, training_score
from foldcube.harness.analysis.frames import frame_of, join
from foldcube.harness.analysis.headline import Entry, enter, side_by_side
from foldcube.harness.analysis.paired import TESTS, Pair
from foldcube.harness.analysis.results import MethodResults, axis_values
from foldcube.harness.analysis.scoring import Scores
from foldcube.harness.analysis.significance import LEVEL, defined_mean, holm
from foldcube.harness.analysis.wording import metric_name, number
from foldcube.harness.report import charts
from foldcube.harness.report.content import Block, Chart, Subject, Table
from foldcube.methods.metrics import METRICS, Metric

AXIS_TITLES = {
    "n_features": "Number of features",
    "train_fraction": "Share of the training cases",
    "feature_set": "Feature set",
    "selector": "Selector",
}
MOST_VALUES = 40


class Sweep:
    """The methods with one axis, at each of its values. Other axes are reduced as in the answer."""

    def __init__(self, subject: Subject, axis: str) -> None:
        self.subject, self.axis, self.title = subject, axis, AXIS_TITLES.get(axis, axis)
        self.heading = AXIS_TITLES.get(axis, f"Sweep of {axis}")
        self.noun = AXIS_TITLES[axis].lower() if axis in AXIS_TITLES else axis
        methods = subject.best_placed(lambda method: axis in method.axes)
        self.order = subject.colour_order([method.name for method in methods])
        values = list(dict.fromkeys(v for method in methods for v in method.axes[axis]))
        self.numeric = not any(isinstance(value, str | bool) for value in values)
        values = sorted(values) if self.numeric else values
        self.training_score = cache(training_score)
        self.values: list[Any] = values[:: -(-len(values) // MOST_VALUES)]
        self.entries: dict[str, dict[Any, Entry]] = {
            method.name: {
                v: enter(method, {axis: v}) for v in self.values if v in method.axes[axis]
            }
            for method in methods
        }

    def chart(
        self,
        name: str,
        title: str,
        caption: str,
        measure: Callable[[Entry], float],
        **settings: Any,
    ) -> Iterator[Block]:
        """Nothing, if no method has a value to draw."""
        heights = {
            method: np.array([measure(entries[v]) if v in entries else np.nan for v in self.values])
            for method, entries in self.entries.items()
        }
        heights = {method: y for method, y in heights.items() if not np.isnan(y).all()}
        if not heights:
            return
        order = self.order
        if self.numeric:
            series = {
                method: Curve(np.flatnonzero(y == y), y[y == y]) for method, y in heights.items()
            }
            figure = charts.lines(series, order, (self.title, title), ticks=self.values, **settings)
        else:
            figure = charts.dots(heights, order, list(map(str, self.values)), title)
        yield Chart(f"{name}-by-{self.axis}", caption, figure)


def swept_axes(subject: Subject) -> list[Sweep]:
    methods = subject.results.methods.values()
    axes = dict.fromkeys(a for method in methods for a, v in method.axes.items() if len(v) > 1)
    return [Sweep(subject, axis) for axis in axes]


def along(sweep: Sweep) -> Iterator[Block]:
    subject = sweep.subject
    metrics = {subject.metric.name: subject.metric}
    if sweep.axis == "n_features" and not subject.design.multilabel:
        metrics["macro_f1"] = METRICS["macro_f1"]
    for metric in metrics.values():
        caption = f"{metric.title} on test cases by {sweep.noun}."
        if sweep.axis != "train_fraction" and metric is subject.metric:
            caption += " The best point is picked on test cases, so it flatters its method."
        yield from sweep.chart(metric.name, metric.title, caption, _measure(metric))
    if sweep.axis in ("train_fraction", "n_features"):
        lead, test_score = subject.metric, _measure(subject.metric)
        yield from sweep.chart(
            "gap",
            "|Training − test|",
            f"The gap between {metric_name(lead)} on training and on test cases.",
            lambda entry: abs(sweep.training_score(entry, lead) - test_score(entry)),
        )
    yield from _starred(sweep)
    yield _every_value(sweep)


def _measure(metric: Metric) -> Callable[[Entry], float]:
    return lambda entry: entry.scores(metric).value[0] if entry.method.offers(metric) else np.nan


def _beside_the_leader(sweep: Sweep) -> dict[tuple[Any, str], Scores]:
    """By value and method, best placed first. A leader without the axis has one score for all."""
    headline, scores = sweep.subject.headline, {}
    for place, name in enumerate(s.name for s in headline.standings if s.name in headline.scores):
        unswept = dict.fromkeys(sweep.values if place == 0 else (), headline.entries[name])
        for value, entry in sweep.entries.get(name, unswept).items():
            scores[value, name] = entry.scores(headline.metric)
    return scores


def _starred(sweep: Sweep) -> Iterator[Block]:
    design, metric, scores = sweep.subject.design, sweep.subject.metric, _beside_the_leader(sweep)
    names = list(dict.fromkeys(name for _, name in scores))
    pairs = {
        (value, a, b): Pair(scores[value, a], scores[value, b])
        for value in sweep.values
        for a, b in itertools.combinations(names, 2)
        if (value, a) in scores and (value, b) in scores
    }
    if not pairs:
        return
    test = choose_test(list(pairs.values()))
    adjusted = dict(zip(pairs, holm([test.run(pair).p[0] for pair in pairs.values()]), strict=True))
    plain = design.kind == "holdout" and design.repeats > 1
    rows, shown = [], {value: dict.fromkeys(names, "") for value in sweep.values}
    for (value, name), cell in scores.items():
        key = value, names[0], name
        p_plain = TESTS["paired-t"].run(pairs[key]).p[0] if plain and key in pairs else np.nan
        p = adjusted.get(key, np.nan)
        rows.append((value, name, names[0], cell.value[0], p, p_plain))
        shown[value][name] = number(cell.value[0]) + (
            "*" if p < LEVEL else "†" * bool(p_plain < LEVEL)
        )
    data = pd.DataFrame(
        rows, columns=[sweep.axis, "method", "against", metric.name, "p_adjusted", "p_plain_t"]
    )
    table = pd.DataFrame(list(shown.values()))
    table.insert(0, sweep.title, pd.Series(sweep.values, dtype=object), allow_duplicates=True)
    caption = (
        f"{metric.title} by {sweep.noun}. * differs from {names[0]} by the {test.title}, "
        f"with Holm's adjustment over all {len(pairs)} pairs."
    )
    if plain:
        caption += (
            " † differs only by the plain, unadjusted t-test of many papers, which is no evidence."
        )
    yield Table(f"starred-by-{sweep.axis}", caption, data.dropna(axis=1, how="all"), table)


def _every_value(sweep: Sweep) -> Table:
    lead, frames = sweep.subject.metric, []
    for name, entries in sweep.entries.items():
        method = sweep.subject.results.methods[name]
        metrics = [metric for metric in method.metrics() if metric.needs != "region"]
        if not entries:  # A long axis was thinned out.
            continue
        tested = side_by_side(list(entries.values()), metrics)
        columns = {metric.title: row for metric, row in zip(metrics, tested, strict=True)}
        for metric in filter(method.offers, (lead, METRICS["macro_f1"])):
            trained = [sweep.training_score(entry, metric) for entry in entries.values()]
            columns[f"{metric.title}, training"] = trained
        frames.append(frame_of([{sweep.axis: value} for value in entries], method=name, **columns))
    data = join(frames, ["method"], []).dropna(axis=1, how="all")
    caption = f"Every metric by {sweep.noun}."
    return Table(f"metrics-by-{sweep.axis}", caption, data, labels=2, folded=True)


def surfaces(subject: Subject) -> Iterator[Block]:
    """Each method's score over its last two swept parameters, or else its last two tuned ones."""
    for name, entry in subject.drawn_entries().items():
        method = entry.method
        swept = {a: v for a, v in method.axes.items() if len(v) > 1 and a not in AXIS_TITLES}
        if len(swept) > 1 and method.offers(subject.metric):
            axes = dict(list(swept.items())[-2:])
            points = [dict(zip(axes, at, strict=True)) for at in itertools.product(*axes.values())]
            values = np.array([enter(method, at).scores(subject.metric).value[0] for at in points])
            caption = f"{name}: {metric_name(subject.metric)} on test cases, for display only."
            yield from _surface(name, caption, axes, values)
        elif len(tuned := _tuned_axes(method)) > 1:
            yield from _inner_surface(entry, tuned)


def _tuned_axes(method: MethodResults) -> dict[str, list[Any]]:
    axes = {p: axis_values(method.node[f"tune_{p}"].to_numpy()) for p in method.node.attrs["tuned"]}
    return {parameter: values for parameter, values in axes.items() if len(values) > 1}


def _inner_surface(entry: Entry, tuned: dict[str, list[Any]]) -> Iterator[Block]:
    *others, rows, columns = tuned
    metric = entry.method.results.study_metric
    inner = entry.read("inner_score").reshape(len(entry.chosen) * entry.chosen.shape[1], -1)
    means = defined_mean(inner, axis=0).reshape(-1, len(tuned[rows]) * len(tuned[columns]))
    best = (np.fmax if metric.greater_is_better else np.fmin).reduce(means)
    caption = f"{entry.method.name}: {metric_name(metric)} in inner validation"
    caption += f", at the best {', '.join(others)}." if others else "."
    yield from _surface(entry.method.name, caption, {a: tuned[a] for a in (rows, columns)}, best)


def _surface(
    name: str, caption: str, axes: dict[str, list[Any]], values: np.ndarray
) -> Iterator[Block]:
    (row_title, rows), (column_title, columns) = axes.items()
    if np.isnan(values).all() or max(len(rows), len(columns)) > MOST_VALUES // 2:
        return
    values = values.reshape(len(rows), len(columns))
    low, high = np.nanmin(values), np.nanmax(values)
    shades = (values - low) / max(high - low, 0.02)  # A flat surface should look flat.
    cells = np.vectorize(lambda value: number(value).removeprefix("0"))(values)
    figure = charts.grid(shades, cells, rows, columns, (column_title, row_title))
    caption += f" Darker is higher, from {number(low)} to {number(high)}."
    yield Chart(f"surface-{name}", caption, figure)
