"""Tunes and fits one method on all of a run's cases, to score new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from foldcube.errors import InputError
from foldcube.harness.engine.cells import SplitWork
from foldcube.harness.engine.fitting import Trial
from foldcube.harness.engine.folds import prepare_split
from foldcube.harness.engine.jobs import Failure
from foldcube.harness.engine.method_plan import MethodPlanner
from foldcube.harness.engine.recipe import Cohort, Unit
from foldcube.harness.engine.resolving import resolve_method, resolve_metric
from foldcube.harness.engine.steps import acceptable_to
from foldcube.harness.store import stored_dataset
from foldcube.harness.store.layout import Splits
from foldcube.harness.study import stored_study
from foldcube.harness.study.registry import importing_from
from foldcube.methods.metrics import region

if TYPE_CHECKING:
    from xarray import DataTree


class Outcome(NamedTuple):
    """The arrays are (new cases, labels). ``tuned`` is what inner validation chose."""

    score: np.ndarray
    predicted: np.ndarray
    regions: dict[float, np.ndarray]
    tuned: dict[str, Any]


class Refit:
    """One more cell: its training part is the whole cohort, and its test part the new cases.

    ``point`` is a flat position on the method's swept axes. ``columns`` are the features of
    ``known`` that the method may see there.
    """

    def __init__(self, tree: DataTree, name: str, point: int) -> None:
        study, known = stored_study(tree), stored_dataset(tree)
        self.study, self.known, self.name = study, known, name
        self.folder = Path(tree.attrs["study_file"]).parent
        if study.methods[name].control:
            raise InputError(f"{name} is a control, not a model to use. Name another method.")
        with importing_from(self.folder):
            metric = resolve_metric(str(study.validation.metric), known.multilabel)
            resolved = resolve_method(study, name)
            self.plan = MethodPlanner(study, name, resolved, known, metric, self.folder, "").plan()
        self.branch, self.unit = next(
            (replace(route.branch, train_fraction=1.0), Unit(0, count, first, [point - first]))
            for route in self.plan.routes
            for count, first in route.first_points.items()
            if point - first in route.swept
        )
        self.columns: np.ndarray = self.branch.columns

    def fit_and_predict(self, X_new: Any, confidence: Sequence[float] = ()) -> Outcome:
        """``X_new`` has all the columns of ``known``. Nothing is learned from it."""
        cohort = self._cohort_with(X_new)
        try:
            with importing_from(self.folder):
                table = cohort.table(self.branch)
                prepared = prepare_split(cohort, self.branch, table, 0)
                trial, parameters, tuned = self._tune(
                    SplitWork(cohort, self.plan.recipe, table, prepared)
                )
                fitted = trial.fit(parameters)
                score, predicted = trial.predict(fitted)
                regions = {level: _region(trial, fitted, score, level) for level in confidence}
        except Exception as error:  # An estimator may raise anything.
            cause = Failure.of(error).cause
            raise InputError(f"{self.name} cannot be fitted on all cases: {cause}") from error
        return Outcome(score, predicted, regions, tuned)

    def _cohort_with(self, X_new: Any) -> Cohort:
        known, new = self.known, X_new.shape[0]
        if sparse.issparse(known.X):
            X = sparse.vstack([known.X, sparse.csr_array(X_new)], format="csr")
        else:
            X = np.vstack([known.X, X_new])
        everyone = replace(
            known,
            X=X,
            y=np.concatenate([known.y, np.zeros((new, *known.y.shape[1:]), known.y.dtype)]),
            groups=np.concatenate([known.groups, known.groups.max() + 1 + np.arange(new)]),
        )
        splits = Splits(np.repeat([-1, 0], [len(known.y), new])[None])
        return Cohort(everyone, splits, self.study.seed, self.study.validation.inner, False)

    def _tune(self, work: SplitWork) -> tuple[Trial, Mapping[str, Any], dict[str, Any]]:
        """The final trial, its parameters, and the tuned values as the study writes them."""
        recipe, unit, axes = self.plan.recipe, self.unit, self.plan.group.tuned
        swept = recipe.swept_point(unit.swept[0])
        counts = recipe.tuned_counts or (unit.feature_count,)
        best = work.best(work.inner_scores(unit, [swept], counts)[0]) if recipe.tunes else 0
        count, on_grid = divmod(best, len(recipe.tuned_grid))
        place = np.unravel_index(best, [len(axis.values) for axis in axes.values()])
        tuned = {name: axes[name].values[int(i)] for name, i in zip(axes, place, strict=True)}
        trial = work.trial(work.prepared.outer, counts[count], unit.split)
        return trial, swept | recipe.tuned_grid[on_grid], tuned


def _region(trial: Trial, fitted: Any, p_values: np.ndarray, confidence: float) -> np.ndarray:
    """The estimator's own region if it has one, which may be set never to be empty."""
    if hasattr(fitted, "predict_set"):
        return fitted.predict_set(acceptable_to(fitted, trial.X_new), confidence)
    return region(p_values, "p_value", confidence)
