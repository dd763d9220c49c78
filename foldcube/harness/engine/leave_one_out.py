"""Leave-one-out by an estimator's own shortcut, for the folds whose steps allow it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from foldcube.harness.engine.cells import SplitWork, details_text, failed_cells
from foldcube.harness.engine.encoding import Table
from foldcube.harness.engine.fitting import on_all_labels
from foldcube.harness.engine.folds import prepare_split
from foldcube.harness.engine.jobs import Failure
from foldcube.harness.engine.recipe import Branch, Cohort, Recipe, Unit, unpack
from foldcube.harness.engine.seeds import derive_seed
from foldcube.harness.engine.steps import FittedSteps, acceptable_to, fit_steps
from foldcube.harness.engine.watchdog import cpu_clock, time_limit
from foldcube.harness.store.layout import Cell, Scored
from foldcube.methods.protocols import LeaveOneOutModel, offers, score_kind


@dataclass(frozen=True)
class Shortcut:
    """What the folds share. Each model serves the swept points listed with it.

    Only the ``doubtful`` splits can have steps that differ from ``steps``, fitted on all cases.
    """

    steps: FittedSteps
    models: list[tuple[LeaveOneOutModel, list[int]]]
    doubtful: np.ndarray
    blind: bool
    seconds_a_cell: float


def may_take_shortcut(recipe: Recipe, branch: Branch) -> bool:
    """Tuning differs by fold, and a selector fitted on all cases has seen calibration patients."""
    selects_before_calibration = branch.calibrated and branch.steps.selector is not None
    return (
        offers(recipe.estimator, "leave_one_out_path")
        and not (recipe.tunes or selects_before_calibration)
        and branch.train_fraction == 1
    )


def build_shortcut(
    cohort: Cohort, packed_recipe: bytes, packed_branch: bytes, count: int | None, swept: list[int]
) -> Shortcut:
    start = cpu_clock()
    recipe, branch = unpack(packed_recipe), unpack(packed_branch)
    table, y, groups = cohort.table(branch), cohort.dataset.y, cohort.dataset.groups
    seed, everyone = derive_seed(cohort.seed, "leave-one-out"), np.arange(len(y))
    estimator = recipe.unfitted(seed)

    def models_for(points: list[int]) -> list[tuple[LeaveOneOutModel, list[int]]]:
        """A point without a shortcut, or a faulty one, must not cost the others theirs."""
        try:
            candidates = [recipe.swept_point(point) for point in points]
            model = estimator.leave_one_out_path(X, y, groups, candidates)
        except ValueError:
            model = None
        if model is not None:
            return [(model, points)]
        return [pair for point in points for pair in models_for([point])] if points[1:] else []

    cells = len(cohort.splits) * len(swept)
    with time_limit(cohort.time_limit, min(cells, 100)):
        steps = fit_steps(branch.steps, table, everyone, y, groups, seed)
        X = acceptable_to(estimator, steps.apply(table, everyone, count))
        models = models_for(swept)
    blind = all(recipe.unfitted(seed, recipe.swept_point(i)).blind_to_scaling for i in swept)
    doubtful = doubtful_splits(cohort, branch, table, X, blind)
    return Shortcut(steps, models, doubtful, blind, (cpu_clock() - start) / cells)


def doubtful_splits(
    cohort: Cohort, branch: Branch, table: Table, X: Any, blind: bool
) -> np.ndarray:
    """A mask of the splits whose steps must be fitted to be compared. The rest surely agree."""
    steps, fold = branch.steps, cohort.splits.test_fold[0]
    doubtful = np.ones(len(cohort.splits), dtype=bool)
    if steps.selector is not None or table.has_missing or table.terms:
        return doubtful
    indifferent = steps.scale == "none" or (blind and steps.scale != "quantile")
    binary = np.isin(X.data if sparse.issparse(X) else X, (0, 1)).all()
    if indifferent and not table.levels:
        return ~doubtful
    if indifferent or binary or steps.scale == "minmax":
        # Only a patient who holds an extreme can move a range, or take a level away.
        doubtful[:] = False
        doubtful[fold[np.concatenate([X.argmin(axis=0), X.argmax(axis=0)])]] = True
    return doubtful


def compute_left_out(
    cohort: Cohort,
    shortcut: Shortcut,
    packed_recipe: bytes,
    packed_branch: bytes,
    units: Sequence[Unit],
) -> list[Cell]:
    """Units of one feature count: by the shortcut where it holds, and else by refitting."""
    recipe, branch = unpack(packed_recipe), unpack(packed_branch)
    table = cohort.table(branch)
    served = [unit for unit in units if steps_agree(cohort, branch, table, shortcut, unit)]
    cells = served_cells(cohort, recipe, table, shortcut, served)
    done = {(cell.split, cell.point) for cell in cells}
    for unit in units:
        rest = [swept for swept in unit.swept if (unit.split, unit.first_point + swept) not in done]
        if rest:
            cells += refitted_cells(cohort, recipe, branch, table, unit._replace(swept=rest))
    return cells


def steps_agree(
    cohort: Cohort, branch: Branch, table: Table, shortcut: Shortcut, unit: Unit
) -> bool:
    y, (train, _) = cohort.dataset.y, cohort.splits.rows(unit.split)
    if not shortcut.models or (
        y.ndim == 1 and not np.bincount(y[train], minlength=y.max() + 1).all()
    ):
        return False
    if not shortcut.doubtful[unit.split]:
        return True
    steps = replace(branch.steps, counts=(unit.feature_count or 0,))
    own = fit_steps(steps, table, train, y, cohort.dataset.groups, cohort.random_state(unit.split))
    return own.same_as(shortcut.steps, unit.feature_count, shortcut.blind)


def served_cells(
    cohort: Cohort, recipe: Recipe, table: Table, shortcut: Shortcut, units: Sequence[Unit]
) -> list[Cell]:
    if not units:
        return []
    start, dataset, fold = cpu_clock(), cohort.dataset, cohort.splits.test_fold[0]
    rows = np.flatnonzero(np.isin(fold, [unit.split for unit in units]))
    selection = shortcut.steps.describe_selection(table, units[0].feature_count)
    details, kind = details_text({"selection": selection}), score_kind(recipe.estimator)
    cells = []
    for model, points in shortcut.models:
        with time_limit(cohort.time_limit, len(units) * len(points)):
            left_out = model.predict_left_out(rows)
        score, predicted = on_all_labels(left_out, dataset.y, len(dataset.label_names), kind)
        for unit in units:
            own, wanted = fold[rows] == unit.split, set(unit.swept)
            for place, swept in enumerate(points):
                if swept in wanted:
                    test = Scored(rows[own], score[place, own], predicted[place, own])
                    point = unit.first_point + swept
                    cells.append(
                        Cell(unit.split, point, test=test, refitted=False, details=details)
                    )
    seconds = (cpu_clock() - start) / max(1, len(cells)) + shortcut.seconds_a_cell
    for cell in cells:
        cell.cpu_seconds, cell.shared_seconds = seconds, 0.0
    return cells


def refitted_cells(
    cohort: Cohort, recipe: Recipe, branch: Branch, table: Table, unit: Unit
) -> list[Cell]:
    try:
        with time_limit(cohort.time_limit):
            prepared = prepare_split(cohort, branch, table, unit.split)
    except Exception as error:
        return failed_cells([unit], Failure.of(error))
    return list(SplitWork(cohort, recipe, table, prepared).isolating_failures(unit))
