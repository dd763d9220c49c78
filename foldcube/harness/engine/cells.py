"""The task: a block of one method's cells, tuning included. A pure function of its arguments."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldcube.errors import InputError
from foldcube.harness.engine.encoding import Table
from foldcube.harness.engine.fitting import Trial
from foldcube.harness.engine.folds import Fold, PreparedSplit
from foldcube.harness.engine.jobs import Failure
from foldcube.harness.engine.recipe import Cohort, Recipe, Unit, unpack
from foldcube.harness.engine.watchdog import cpu_clock, time_limit
from foldcube.harness.store.layout import Cell, Scored
from foldcube.methods.protocols import Predictions, offers


def compute_cells(
    cohort: Cohort,
    prepared: Mapping[int, PreparedSplit | Failure],
    packed_recipe: bytes,
    packed_branch: bytes,
    units: Sequence[Unit],
) -> list[Cell]:
    recipe, table = unpack(packed_recipe), cohort.table(unpack(packed_branch))
    cells = []
    for unit in units:
        split = prepared[unit.split]
        if isinstance(split, Failure):
            cells += failed_cells([unit], split)
        else:
            cells += SplitWork(cohort, recipe, table, split).isolating_failures(unit)
    return cells


def failed_cells(units: Sequence[Unit], failure: Failure) -> list[Cell]:
    return [
        Cell(unit.split, unit.first_point + swept, failure.cause)
        for unit in units
        for swept in unit.swept
    ]


def single_cells(unit: Unit) -> list[Unit]:
    return [unit._replace(swept=[swept]) for swept in unit.swept]


@dataclass
class SplitWork:
    """One method's work on one prepared split."""

    cohort: Cohort
    recipe: Recipe
    table: Table
    prepared: PreparedSplit

    def __post_init__(self) -> None:
        self.has_path = offers(self.recipe.estimator, "grid_path")
        self.describes = hasattr(self.recipe.estimator, "describe")
        self.trials: dict[tuple[int, int | None], Trial] = {}
        self.prototypes: dict[Any, Any] = {}

    def isolating_failures(self, unit: Unit) -> Iterator[Cell]:
        """Cells go together where a path shares their work, and one by one if that fails."""
        if self.has_path or len(unit.swept) == 1:
            try:
                with time_limit(self.cohort.time_limit, len(unit.swept)):
                    cells = self.cells(unit)
            except (Exception, SystemExit) as error:
                cells = failed_cells([unit], Failure.of(error)) if len(unit.swept) == 1 else []
            if cells:
                yield from cells
                return
        for single in single_cells(unit):
            yield from self.isolating_failures(single)

    def trial(self, fold: Fold, count: int | None, split: int) -> Trial:
        if (id(fold), count) not in self.trials:
            rows = fold.test
            if fold is self.prepared.outer and self.cohort.keeps_training_scores:
                rows = np.concatenate([fold.test, fold.train])
            seed = self.cohort.random_state(split)
            trial = Trial(
                self.cohort, self.recipe, self.table, fold, count, seed, rows, self.prototypes
            )
            self.trials[id(fold), count] = trial
        return self.trials[id(fold), count]

    def cells(self, unit: Unit) -> list[Cell]:
        start, recipe = cpu_clock(), self.recipe
        cells = [Cell(unit.split, unit.first_point + swept) for swept in unit.swept]
        points = [recipe.swept_point(swept) for swept in unit.swept]
        counts = recipe.tuned_counts or (unit.feature_count,)
        if recipe.tunes:
            for cell, scores in zip(cells, self.inner_scores(unit, points, counts), strict=True):
                cell.inner_scores, cell.chosen = scores, self.best(scores)
        for place, count in enumerate(counts):
            finalists = [
                (cell, point | recipe.tuned_grid[cell.chosen % len(recipe.tuned_grid)])
                for cell, point in zip(cells, points, strict=True)
                if cell.chosen // len(recipe.tuned_grid) == place
            ]
            if finalists:
                self.fit_finally(self.trial(self.prepared.outer, count, unit.split), finalists)
        for cell in cells:
            cell.cpu_seconds = (cpu_clock() - start) / len(cells)
            cell.shared_seconds = self.prepared.seconds
        return cells

    def inner_scores(
        self, unit: Unit, points: list[dict[str, Any]], counts: Sequence[int | None]
    ) -> np.ndarray:
        """(swept point, flat tuned point): the mean over the inner folds that define the metric."""
        if isinstance(self.prepared.inner, Failure):
            raise InputError(self.prepared.inner.cause)
        candidates = [point | tuned for point in points for tuned in self.recipe.tuned_grid]
        scores = np.array(
            [
                [self.trial(fold, count, unit.split).scores(candidates) for count in counts]
                for fold in self.prepared.inner
            ]
        )
        with np.errstate(invalid="ignore"):
            mean = np.nansum(scores, axis=0) / (~np.isnan(scores)).sum(axis=0)
        return mean.reshape(len(counts), len(points), -1).swapaxes(0, 1).reshape(len(points), -1)

    def best(self, scores: np.ndarray) -> int:
        """Ties, also those hidden by rounding, go to the first point of the grid."""
        metric = self.recipe.metric
        if np.isnan(scores).all():
            raise InputError(
                f"Nothing can be tuned: {metric.name} is undefined in every inner fold "
                f"({metric.undefined_when}). Use fewer inner folds or another metric."
            )
        return int(np.nanargmax((scores if metric.greater_is_better else -scores).round(12)))

    def fit_finally(self, trial: Trial, finalists: list[tuple[Cell, dict[str, Any]]]) -> None:
        selection = {"selection": trial.fold.steps.describe_selection(self.table, trial.count)}
        if self.has_path and not self.describes:
            batches = trial.batches([point for _, point in finalists], labels_only=False)
            each = (Predictions(*pair) for batch in batches for pair in zip(*batch, strict=True))
            for (cell, _), predictions in zip(finalists, each, strict=True):
                record(cell, trial.fold, predictions, selection)
            return
        for cell, point in finalists:
            fitted = trial.fit(point)
            record(cell, trial.fold, trial.predict(fitted), selection | self.model(trial, fitted))

    def model(self, trial: Trial, fitted: Any) -> dict[str, Any]:
        if not self.describes:
            return {}
        names = self.cohort.dataset.label_names
        labels = names if trial.y.ndim == 2 else [names[code] for code in np.unique(trial.y)]
        inputs = trial.fold.steps.describe_inputs(self.table, trial.count)
        return {"model": {**fitted.describe(), "labels": labels}, "inputs": inputs}


def record(cell: Cell, fold: Fold, predictions: Predictions, details: Mapping[str, Any]) -> None:
    """``predictions`` are for the test rows, followed by the training rows if those are kept."""
    (score, predicted), tested = predictions, len(fold.test)
    cell.test = Scored(fold.test, score[:tested], predicted[:tested])
    if len(score) > tested:
        cell.train = Scored(fold.train, score[tested:], predicted[tested:])
    cell.details = details_text(details)


def details_text(details: Mapping[str, Any]) -> str:
    present = {name: part for name, part in details.items() if part is not None}
    if not present:
        return ""
    return json.dumps(present, default=_as_list, ensure_ascii=False, separators=(",", ":"))


def _as_list(value: np.ndarray | np.generic) -> Any:
    """JSON has no NaN and no infinity."""
    if value.dtype.kind == "f" and not np.isfinite(value).all():
        value = np.where(np.isfinite(value), value, np.array(None))
    return value.tolist()
