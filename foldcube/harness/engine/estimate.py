"""How long a study's missing cells will take, from a sample of them."""

from collections.abc import Mapping

import numpy as np

from foldcube.harness.engine.blocks import Blocks
from foldcube.harness.engine.method_plan import Route
from foldcube.harness.engine.plan import Plan
from foldcube.harness.engine.runner import may_begin_here
from foldcube.harness.engine.workers import Failure, Workers
from foldcube.harness.store.layout import Cell
from foldcube.methods.protocols import offers


def sample_of(plan: Plan, name: str) -> np.ndarray:
    """A mask of the middle cell of the first split, with the cells that share its grid path."""
    method = plan.methods[name]
    mask = np.zeros((len(plan.cohort.splits), method.group.points), dtype=bool)
    together = method.recipe.swept_points if offers(method.recipe.estimator, "grid_path") else 1
    first = method.group.points // 2 // together * together
    mask[0, first : first + together] = True
    return mask


def measure(plan: Plan, to_do: Mapping[str, int], workers: Workers) -> dict[str, float | Failure]:
    """The CPU seconds of each method's missing cells, or why its sample failed."""
    samples = {name: sample_of(plan, name) for name, cells in to_do.items() if cells}
    total = sum(int(mask.sum()) for mask in samples.values())
    timed: dict[str, list[Cell]] = {name: [] for name in samples}
    for job, outcome in workers.map(Blocks(plan, samples), total, "Timing", may_begin_here(plan)):
        timed[job.label.method] += job.label.cells(outcome)
    estimates: dict[str, float | Failure] = {}
    for name, cells in timed.items():
        sharing = sum(
            len(route.first_points) * len(route.swept) for route in routes_like(plan, name)
        )
        seconds = np.mean([cell.cpu_seconds + cell.shared_seconds / sharing for cell in cells])
        cause = next((cell.cause for cell in cells if cell.cause), "")
        estimates[name] = Failure(cause) if cause else float(seconds) * to_do[name]
    return estimates


def routes_like(plan: Plan, name: str) -> list[Route]:
    """Every method's routes that share this method's steps."""
    key = plan.methods[name].routes[0].key
    return [route for each in plan.methods.values() for route in each.routes if route.key == key]


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{max(seconds, 0.1):.1f} s"
