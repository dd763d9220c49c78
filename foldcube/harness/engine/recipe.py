"""What a worker needs to know: the cohort, a method's recipe, and a branch of steps."""

import math
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from foldcube.datasets.dataset import Dataset
from foldcube.errors import InputError
from foldcube.harness.engine.encoding import Table
from foldcube.harness.engine.seeds import derive_seed, seeded
from foldcube.harness.engine.steps import Steps
from foldcube.harness.store.layout import Splits
from foldcube.harness.study.schema import Resampling
from foldcube.methods.metrics import Metric


@dataclass(frozen=True, eq=False)
class Cohort:
    """All that is the same for every cell. It goes to each worker once."""

    dataset: Dataset
    splits: Splits
    seed: int
    inner: Resampling
    keeps_training_scores: bool
    time_limit: float | None = None

    @cached_property
    def has_missing(self) -> bool:
        matrices = [self.dataset.X, *self.dataset.controls.values()]
        return any(np.isnan(X.data if sparse.issparse(X) else X).any() for X in matrices)

    @cached_property
    def truth(self) -> np.ndarray:
        return self.dataset.truth

    def random_state(self, split: int) -> int:
        return derive_seed(self.seed, "fit", *self.splits.labels(split))

    def table(self, branch: Branch) -> Table:
        dataset = self.dataset
        if branch.control:
            X = dataset.controls[branch.control]
            names = tuple(f"{branch.control} {index}" for index in range(X.shape[1]))
            return Table(X, np.arange(X.shape[1]), names, {}, False, self.has_missing)
        names, categories = dataset.feature_names, dataset.categories
        levels = {i: categories[name] for i, name in enumerate(names) if name in categories}
        return Table(dataset.X, branch.columns, names, levels, dataset.terms, self.has_missing)


@dataclass(frozen=True, eq=False)
class Recipe:
    """An estimator with its fixed parameters, and the values that are swept and tuned."""

    estimator: Any
    fixed: tuple[str, ...]
    swept: Mapping[str, Sequence[Any]]
    tuned: Mapping[str, Sequence[Any]]
    tuned_counts: tuple[int, ...]
    metric: Metric
    confidence: float

    @property
    def tunes(self) -> bool:
        return bool(self.tuned or self.tuned_counts)

    @property
    def swept_points(self) -> int:
        return math.prod(map(len, self.swept.values()))

    def swept_point(self, index: int) -> dict[str, Any]:
        place = np.unravel_index(index, [len(values) for values in self.swept.values()])
        return {
            name: values[int(i)]
            for (name, values), i in zip(self.swept.items(), place, strict=True)
        }

    @cached_property
    def tuned_grid(self) -> list[dict[str, Any]]:
        names = list(self.tuned)
        return [dict(zip(names, values, strict=True)) for values in product(*self.tuned.values())]

    def unfitted(self, seed: int, point: Mapping[str, Any] | None = None) -> Any:
        estimator = clone(self.estimator)
        if point:
            estimator.set_params(**clone(dict(point), safe=False))
        return seeded(estimator, seed, [*self.fixed, *(point or ())])


@dataclass(frozen=True, eq=False)
class Branch:
    """One way from the table to an estimator's input. Methods with equal branches share it.

    ``tunes`` asks for inner folds. ``calibrated`` is a recipe, and a point of it, whose
    calibration patients are set aside before anything is learned.
    """

    steps: Steps
    columns: np.ndarray
    control: str | None
    train_fraction: float
    tunes: bool
    calibrated: tuple[Recipe, dict[str, Any]] | None


class Unit(NamedTuple):
    """Cells with one split and one input: swept points ``swept``, at ``first_point`` onwards."""

    split: int
    feature_count: int | None
    first_point: int
    swept: Sequence[int]


def unpack(packed: bytes) -> Any:
    """Undo ``registry.pack``, on a worker."""
    try:
        return pickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"The worker cannot import what this method uses ({error}). Install it on the "
            "workers, or put its file beside the study, which foldcube then sends along."
        ) from error
