"""Cuts the missing cells into jobs of about a second and a half, by what earlier jobs took."""

from collections import UserList
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from foldcube.harness.engine.cells import compute_cells, failed_cells, single_cells
from foldcube.harness.engine.folds import prepare_splits
from foldcube.harness.engine.jobs import Failure, Job, unchanged
from foldcube.harness.engine.leave_one_out import (
    build_shortcut,
    compute_left_out,
    may_take_shortcut,
)
from foldcube.harness.engine.method_plan import MethodPlan, Route
from foldcube.harness.engine.plan import Plan
from foldcube.harness.engine.recipe import Branch, Unit
from foldcube.harness.store.layout import Cell
from foldcube.harness.study.registry import pack
from foldcube.methods.protocols import offers

JOB_SECONDS = 1.5
LAST_JOB_SECONDS = 0.3  # So that the workers end together.
LEAST_CELL_SECONDS = 2e-4
MOST_SPLITS_A_BLOCK = 100
MOST_SCORES_A_JOB = 2_000_000


class Assignment(NamedTuple):
    """A job's label: which cells it computes."""

    method: str
    units: Sequence[Unit]

    def cells(self, outcome: list[Cell] | Failure) -> list[Cell]:
        return failed_cells(self.units, outcome) if isinstance(outcome, Failure) else outcome


def merged_branches(methods: Iterable[MethodPlan]) -> dict[str, Branch]:
    """One branch for each key, which prepares all that any of its methods needs."""
    branches: dict[str, Branch] = {}
    for route in (route for method in methods for route in method.routes):
        known = branches.get(route.key, route.branch)
        counts = tuple(sorted({*known.steps.counts, *route.branch.steps.counts}))
        steps, tunes = replace(known.steps, counts=counts), known.tunes or route.branch.tunes
        branches[route.key] = replace(known, steps=steps, tunes=tunes)
    return branches


class Blocks:
    """The jobs for the cells marked in ``missing``, made only as they are asked for."""

    def __init__(self, plan: Plan, missing: Mapping[str, np.ndarray]) -> None:
        self.plan, self.missing = plan, missing
        self.methods = {name: plan.methods[name] for name in missing if missing[name].any()}
        self.cohort = Job("cohort", unchanged, (plan.cohort,))
        folder = plan.source.folder
        self.recipes = {name: pack(each.recipe, folder) for name, each in self.methods.items()}
        branches = merged_branches(self.methods.values())
        self.branches = {key: pack(branch, folder) for key, branch in branches.items()}
        self.shortcuts: dict[tuple[str, int, int | None], Job] = {}
        self.cell_seconds: dict[str, float] = {}
        self.split_seconds = 0.0
        self.job_seconds = JOB_SECONDS

    def learn(self, method: str, cells: Sequence[Cell]) -> None:
        """Take note of how long a job's cells took."""
        timed = [cell for cell in cells if not cell.cause]
        seconds = sum(cell.cpu_seconds for cell in timed) / len(cells) + LEAST_CELL_SECONDS
        self.cell_seconds[method] = (self.cell_seconds.get(method, seconds) + seconds) / 2
        self.split_seconds = max([self.split_seconds * 0.9, *(c.shared_seconds for c in timed)])

    def __iter__(self) -> Iterator[Job]:
        if not self.methods:
            return
        unfinished = [self.missing[name].any(axis=1) for name in self.methods]
        splits = np.flatnonzero(np.any(unfinished, axis=0)).tolist()
        start = 0
        while start < len(splits):
            block = splits[start : start + self.block_size(len(splits) - start)]
            start += len(block)
            self.job_seconds = JOB_SECONDS if start < len(splits) else LAST_JOB_SECONDS
            prepared: dict[str, Job] = {}
            for name, method in self.methods.items():
                for route in method.routes:
                    yield from self.route_jobs(name, route, block, prepared)

    def block_size(self, remaining: int) -> int:
        """Enough splits for the jobs to be worth sending, and few enough to share out the rest."""
        seconds = self.split_seconds * len(self.branches) + sum(
            self.cell_seconds.get(name, JOB_SECONDS) * method.group.points
            for name, method in self.methods.items()
        )
        wanted = int(JOB_SECONDS * len(self.methods) / seconds)
        return max(1, min(wanted, MOST_SPLITS_A_BLOCK, remaining // 3))

    def cells_a_job(self, name: str) -> int:
        dataset = self.plan.cohort.dataset
        rows = len(dataset.y) if self.plan.cohort.keeps_training_scores else 1
        fitting_in = MOST_SCORES_A_JOB // (rows * len(dataset.label_names))
        in_time = int(self.job_seconds / self.cell_seconds.get(name, JOB_SECONDS))
        return max(1, min(fitting_in, in_time))

    def units(
        self, name: str, route: Route, splits: Sequence[int], count: int | None
    ) -> list[Unit]:
        first, swept = route.first_points[count], np.array(route.swept)
        units = (
            Unit(split, count, first, swept[self.missing[name][split, first + swept]].tolist())
            for split in splits
        )
        return [unit for unit in units if unit.swept]

    def batches(self, name: str, units: Iterable[Unit], keep_whole: bool) -> Iterator[list[Unit]]:
        """Fill jobs with units. One whose cells share a path is not cut."""
        batch: list[Unit] = []
        size = 0
        for unit in units:
            rest = unit.swept
            while rest:
                room = self.cells_a_job(name)
                taken = len(rest) if keep_whole else max(1, room - size)
                batch.append(unit._replace(swept=rest[:taken]))
                size, rest = size + len(batch[-1].swept), rest[taken:]
                if size >= room:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch

    def route_jobs(
        self, name: str, route: Route, block: list[int], prepared: dict[str, Job]
    ) -> Iterator[Job]:
        recipe = self.methods[name].recipe
        by_count = {count: self.units(name, route, block, count) for count in route.first_points}
        if self.plan.takes_shortcuts and may_take_shortcut(recipe, route.branch):
            for count, units in by_count.items():
                for batch in self.batches(name, units, keep_whole=True):
                    yield self.job(name, route, batch, self.shortcut(name, route, count))
            return
        units = sorted(
            (unit for units in by_count.values() for unit in units), key=lambda u: u.split
        )
        for batch in self.batches(name, units, offers(recipe.estimator, "grid_path")):
            if route.key not in prepared:
                prepared[route.key] = self.preparation(route, block)
            yield self.job(name, route, batch, prepared[route.key])

    def preparation(self, route: Route, splits: list[int]) -> Job:
        return Job("steps", prepare_splits, (self.cohort, self.branches[route.key], splits))

    def shortcut(self, name: str, route: Route, count: int | None) -> Job:
        key = name, id(route), count
        if key not in self.shortcuts:
            shared = self.cohort, self.recipes[name], self.branches[route.key]
            self.shortcuts[key] = Job(
                f"{name} shared", build_shortcut, (*shared, count, route.swept)
            )
        return self.shortcuts[key]

    def job(self, name: str, route: Route, units: list[Unit], upstream: Job) -> Job:
        compute = compute_left_out if upstream.function is build_shortcut else compute_cells
        return Job(  # Dask searches a plain list for tasks, item by item.
            name,
            compute,
            (self.cohort, upstream, self.recipes[name], self.branches[route.key], UserList(units)),
            label=Assignment(name, units),
            size=sum(len(unit.swept) for unit in units),
            parts=partial(self.one_cell_jobs, name, route, units, upstream),
            time_limit=self.plan.study.time_limit,
        )

    def one_cell_jobs(self, name: str, route: Route, units: list[Unit], upstream: Job) -> list[Job]:
        jobs = []
        for unit in units:
            if upstream.function is prepare_splits:
                upstream = self.preparation(route, [unit.split])
            jobs += [self.job(name, route, [single], upstream) for single in single_cells(unit)]
        return jobs
