"""The shape of a store: its groups, axes and arrays, and the record of one cell."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from foldcube.datasets.dataset import Dataset

FORMAT_VERSION = 1
PENDING, DONE, FAILED = 0, 1, 2

# Names that a method or a swept parameter cannot take.
ROOT_NAMES = {"truth", "group", "test_fold", "split_repeat", "split_fold", "features", "columns"}
ROOT_NAMES |= {"case", "label", "feature", "column", "split", "repeat"}
CELL_NAMES = {"score", "predicted", "tested", "train_score", "train_predicted", "inner_score"}
CELL_NAMES |= {"best_inner_score", "cpu_seconds", "shared_seconds", "refitted", "details"}
CELL_NAMES |= {"status", "cause", "method", "metric", "confidence", "value", "low", "high"}


class Axis(NamedTuple):
    """Swept or tuned values. Two runs share a coordinate when its key is equal."""

    values: Sequence[Any]
    keys: Sequence[str]

    @classmethod
    def of(cls, values: Sequence[Any], meanings: Sequence[str] | None = None) -> Self:
        """``meanings`` say what the values stand for, where a value is only a name."""
        keys = [json.dumps(value, default=str) for value in values]
        if meanings:
            keys = [f"{key} {meaning}" for key, meaning in zip(keys, meanings, strict=True)]
        return cls(values, keys)

    @property
    def coordinate(self) -> np.ndarray:
        types = {type(value) for value in self.values}
        plain = types <= {int, float} or types in ({str}, {bool})
        if plain and len(set(self.values)) == len(self.values):
            array = np.array(self.values)
            if array.dtype != object:
                return array
        return np.array([json.dumps(v, ensure_ascii=False, default=str) for v in self.values])


@dataclass(frozen=True)
class Splits:
    """``test_fold[repeat, case]`` is the fold that tests the case, or -1."""

    test_fold: np.ndarray

    @cached_property
    def folds(self) -> int:
        return int(self.test_fold.max()) + 1

    def __len__(self) -> int:
        return len(self.test_fold) * self.folds

    def labels(self, split: int) -> tuple[int, int]:
        """The repeat and the fold."""
        return divmod(split, self.folds)

    def rows(self, split: int) -> tuple[np.ndarray, np.ndarray]:
        """The training rows and the test rows."""
        repeat, fold = self.labels(split)
        tested = self.test_fold[repeat] == fold
        return np.flatnonzero(~tested), np.flatnonzero(tested)


@dataclass(frozen=True)
class GroupLayout:
    """One method's group. ``detailed`` says whether its cells come with details."""

    name: str
    fingerprint: str
    axes: Mapping[str, Axis]
    tuned: Mapping[str, Axis]
    attributes: Mapping[str, Any]
    detailed: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.values) for axis in self.axes.values())

    @property
    def points(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Layout:
    """A whole store. Two layouts with one ``fingerprint`` differ in ``attributes`` at most."""

    dataset: Dataset
    splits: Splits
    groups: Sequence[GroupLayout]
    keeps_training_scores: bool
    fingerprint: str
    attributes: Mapping[str, Any]


class Scored(NamedTuple):
    """Scores and predicted labels, (len(rows), n_labels) each."""

    rows: np.ndarray
    score: np.ndarray
    predicted: np.ndarray


@dataclass(slots=True)
class Cell:
    """One cell's result. ``point`` and ``chosen`` are flat indices into the swept and tuned grids.

    A cell with a ``cause`` failed.
    """

    split: int
    point: int
    cause: str = ""
    test: Scored | None = None
    train: Scored | None = None
    inner_scores: np.ndarray = field(default_factory=lambda: np.full(1, np.nan))
    chosen: int = 0
    cpu_seconds: float = np.nan
    shared_seconds: float = np.nan
    refitted: bool = True
    details: str = ""
