"""A stored run, read into the arrays that the statistics take."""

import itertools
import json
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from foldcube.errors import InputError, did_you_mean
from foldcube.harness.analysis.design import Design
from foldcube.harness.analysis.own_metrics import find_metric
from foldcube.harness.analysis.predictions import Point, Predictions
from foldcube.harness.analysis.scoring import LOO_BIAS, Scores, ranks_cases
from foldcube.harness.store import FAILED, PENDING
from foldcube.methods.metrics import METRICS, Metric

CONFORMAL_LEVELS = (0.8, 0.9, 0.95)

# A swept parameter with the name of one of the tables' own columns gets a prefix.
_COLUMNS = {
    "method", "against", "metric", "value", "difference", "low", "high", "test", "p", "p_adjusted",
    "note", "confidence", "repeat", "fold", "case", "label", "truth", "score", "predicted",
}  # fmt: skip


class Results:
    """The tree that ``foldcube.load`` returns. Arrays are read when first needed, and once."""

    def __init__(self, tree: xr.DataTree) -> None:
        self.tree = tree
        self.name: str = tree.attrs["name"]
        self.study: dict[str, Any] = json.loads(tree.attrs["study"])
        self.labels: list[str] = [str(label) for label in tree["label"].to_numpy()]
        self.design = Design(
            self.study["validation"]["outer"]["kind"],
            tree["truth"].to_numpy().astype(bool),
            tree["group"].to_numpy(),
            tree["test_fold"].to_numpy(),
            bool(tree.attrs["multilabel"]),
        )
        names = [name for name in tree.attrs["methods"] if name in tree.children]
        self.methods = {name: MethodResults(self, name) for name in names}

    @cached_property
    def study_metric(self) -> Metric:
        return self._find_metric(self.study["validation"]["metric"])

    def _find_metric(self, name: str) -> Metric:
        return find_metric(name, Path(self.tree.attrs["study_file"]))

    def metric(self, name: str | None = None) -> Metric:
        """The named metric if this run can give it; by default, the one that leads the tables."""
        metric = self._find_metric(name) if name else self.study_metric
        if self.design.leaves_one_out and ranks_cases(metric):
            if name:
                raise InputError(f"{self.name} has no {name}: {LOO_BIAS}.")
            return METRICS["average_precision" if self.design.multilabel else "accuracy"]
        if self.task not in metric.tasks:
            suited = ", ".join(key for key, other in METRICS.items() if self.task in other.tasks)
            raise InputError(
                f"{metric.name} is not a metric of {self.task}-label data. Choose from {suited}."
            )
        return metric

    def method(self, name: str) -> MethodResults:
        if name not in self.methods:
            hint = did_you_mean(name, self.methods)
            raise InputError(f"{self.name} has no method {name!r}. {hint}")
        return self.methods[name]

    @property
    def task(self) -> str:
        return "multi" if self.design.multilabel else "single"

    @cached_property
    def split_of_case(self) -> np.ndarray:
        """(repeats, cases): the split that tests the case; any split, where none does."""
        repeat, fold = self.tree["split_repeat"].to_numpy(), self.tree["split_fold"].to_numpy()
        table = np.zeros((self.design.repeats, fold.max() + 1), int)
        table[repeat, fold] = np.arange(len(fold))
        return np.take_along_axis(table, np.maximum(self.design.test_fold, 0), 1)

    @cached_property
    def subgroups(self) -> dict[str, np.ndarray]:
        """Each subgroup or site column's text, for each case."""
        validation = self.study["validation"]
        site = [validation["outer"]["column"]] if self.design.kind == "site" else []
        names = dict.fromkeys([*site, *validation.get("subgroups", [])])
        return {
            name: self.tree["columns"].sel(column=name).to_numpy().astype(str) for name in names
        }


class MethodResults:
    """One method's group, with its axes flattened to ``points``."""

    def __init__(self, results: Results, name: str) -> None:
        self.results, self.name = results, name
        self.node = results.tree[name]
        self._arrays: dict[str, np.ndarray] = {}
        self.control = bool(self.node.attrs.get("control"))
        self.score_kind: str = self.node.attrs["score_kind"]
        self.axes = {
            f"param_{axis}" if axis in _COLUMNS else axis: axis_values(self.node[axis].to_numpy())
            for axis in self.node.attrs["axes"]
        }
        self.points: list[Point] = [
            dict(zip(self.axes, values, strict=True))
            for values in itertools.product(*self.axes.values())
        ]

    def read(self, variable: str) -> np.ndarray:
        """A stored variable, as (splits or repeats, points, ...)."""
        if variable not in self._arrays:
            self._arrays[variable] = self.node[variable].to_numpy()
        values = self._arrays[variable]
        return values.reshape(len(values), len(self.points), *values.shape[1 + len(self.axes) :])

    @property
    def status(self) -> np.ndarray:
        return self.read("status")

    @property
    def unfinished(self) -> str:
        return unfinished(self.status)

    @cached_property
    def predictions(self) -> Predictions:
        gaps = [unfinished(column) for column in self.status.T]
        score, predicted = self.read("score"), self.read("predicted") == 1
        return Predictions(score, predicted, self.score_kind, self.points, gaps)

    def causes(self) -> Counter[str]:
        """How many cells failed, by cause."""
        failed = self.status == FAILED
        return Counter(map(str, self.read("cause")[failed]) if failed.any() else ())

    @property
    def confidence_levels(self) -> list[float]:
        """The derived axis: levels of a conformal region, or thresholds on label probabilities."""
        levels = self.results.study["validation"].get("confidence") or []
        if self.score_kind == "p_value":
            return sorted(levels or CONFORMAL_LEVELS)
        thresholded = self.results.design.multilabel and self.score_kind == "probability"
        return sorted(levels) if thresholded else []

    def offers(self, metric: Metric) -> bool:
        return metric.needs != "probabilities" or self.score_kind == "probability"

    def metrics(self) -> list[Metric]:
        """The study's metric, then every built-in one that says something of this method."""
        candidates = {metric.name: metric for metric in [self.results.metric(), *METRICS.values()]}
        return [
            metric
            for place, metric in enumerate(candidates.values())
            if self.results.task in metric.tasks
            and self.offers(metric)
            and (metric.needs != "region" or self.confidence_levels or place == 0)
        ]

    def scores(self, metric: Metric) -> Scores:
        """The metric at every point and, if it depends on that, at every confidence."""
        predictions, levels = self.predictions, self.confidence_levels
        if levels and metric.needs == "region":
            predictions = predictions.at_confidence(levels)
        elif levels and metric.needs == "labels" and self.results.design.multilabel:
            predictions = predictions.at_confidence([None, *levels])
        return Scores(self.results.design, predictions, metric)


def axis_values(coordinate: np.ndarray) -> list[Any]:
    """An axis of mixed types holds JSON text. Decoded, its 3 meets another method's 3."""
    values = coordinate.tolist()
    try:
        decoded = [json.loads(value) for value in values]
    except TypeError, ValueError:
        return values
    decoded = [
        "none" if value is None else text if isinstance(value, list | dict) else value
        for text, value in zip(values, decoded, strict=True)
    ]
    return decoded if len(set(decoded)) == len(values) else values  # 1 is not 1.0 here


def unfinished(status: np.ndarray) -> str:
    """Says how many of these cells are not done; empty if all are."""
    counts = {"failed": (status == FAILED).sum(), "pending": (status == PENDING).sum()}
    return ", ".join(f"{n} of {status.size} cells {state}" for state, n in counts.items() if n)
