"""Tunes and fits one method on all of a run's cases, to score new ones."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from foldcube.errors import InputError
from foldcube.harness.engine.cells import SplitWork
from foldcube.harness.engine.folds import prepare_split
from foldcube.harness.engine.method_plan import MethodPlanner
from foldcube.harness.engine.recipe import Cohort, Unit
from foldcube.harness.engine.resolving import resolve_method, resolve_metric
from foldcube.harness.store import stored_dataset
from foldcube.harness.store.layout import GroupLayout, Splits
from foldcube.harness.study import stored_study
from foldcube.harness.study.registry import importing_from
from foldcube.methods.protocols import Predictions

if TYPE_CHECKING:
    from xarray import DataTree


def fit_and_predict(
    tree: "DataTree", method_name: str, point: Mapping[str, Any], X_new: Any
) -> tuple[Predictions, dict[str, Any]]:
    """Predictions for ``X_new`` at one point of the swept axes, and the tuned values.

    This is one more cell: its training part is the whole cohort and its test part the new cases.
    ``point`` holds coordinates as the store shows them.
    """
    study, known = stored_study(tree), stored_dataset(tree)
    if study.methods[method_name].control:
        raise InputError(f"{method_name} is a control, not a model to use. Name another method.")
    folder, cases, new = Path(tree.attrs["study_file"]).parent, len(known.y), X_new.shape[0]
    if sparse.issparse(known.X):
        X = sparse.vstack([known.X, sparse.csr_array(X_new)], format="csr")
    else:
        X = np.vstack([known.X, X_new.toarray() if sparse.issparse(X_new) else X_new])
    unknown = np.zeros((new, *known.y.shape[1:]), dtype=known.y.dtype)
    groups = np.concatenate([known.groups, known.groups.max() + 1 + np.arange(new)])
    everyone = replace(known, X=X, y=np.concatenate([known.y, unknown]), groups=groups)
    splits = Splits(np.repeat([-1, 0], [cases, new])[None])
    cohort = Cohort(everyone, splits, study.seed, study.validation.inner, False)
    with importing_from(folder):
        metric = resolve_metric(str(study.validation.metric), known.multilabel)
        resolved = resolve_method(study, method_name)
        method = MethodPlanner(study, method_name, resolved, known, metric, folder, "").plan()
        flat = flat_point(method.group, point)
        route, unit = next(
            (route, Unit(0, count, first, [flat - first]))
            for route in method.routes
            for count, first in route.first_points.items()
            if flat - first in route.swept
        )
        table = cohort.table(route.branch)
        prepared = prepare_split(cohort, route.branch, table, 0)
        (cell,) = SplitWork(cohort, method.recipe, table, prepared).isolating_failures(unit)
    if cell.test is None:
        raise InputError(f"{method_name} cannot be fitted on all cases: {cell.cause}")
    tuned = method.group.tuned
    place = np.unravel_index(cell.chosen, [len(axis.values) for axis in tuned.values()])
    chosen = {name: axis.values[i] for (name, axis), i in zip(tuned.items(), place, strict=True)}
    return Predictions(cell.test.score, cell.test.predicted), chosen


def flat_point(group: GroupLayout, point: Mapping[str, Any]) -> int:
    flat = 0
    for name, axis in group.axes.items():
        flat = flat * len(axis.values) + axis.coordinate.tolist().index(point[name])
    return flat
