"""The one fitted model that is explained: a method at one split and one point."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldcube.errors import InputError, did_you_mean
from foldcube.harness.analysis.predictions import describe_point
from foldcube.harness.analysis.results import MethodResults, Results, axis_values
from foldcube.harness.analysis.wording import count
from foldcube.harness.explanation.points import ChosenPoint, best_point, points_at
from foldcube.harness.store import DONE


@dataclass(frozen=True, eq=False)
class Cell:
    method: MethodResults
    split: int
    point: ChosenPoint

    def read(self, variable: str) -> np.ndarray:
        """This cell's part of a variable that is stored by split or by repeat."""
        array = self.method.node.dataset[variable]
        first = self.repeat if array.dims[0] == "repeat" else self.split
        return array[first, *self.point.place].to_numpy()

    def case_name(self, row: int) -> str:
        return str(self.method.results.tree.dataset["case"].values[row])

    def of_case(self, variable: str, row: int) -> np.ndarray:
        """One case's ``score`` or ``predicted``, whether it was tested or trained on."""
        if self.test[row]:
            return self.read(variable)[row]
        if "train_score" in self.method.node and self.train[row]:
            return self.read(f"train_{variable}")[row]
        raise InputError(
            f"Split {self.split} kept no scores for case {self.case_name(row)!r}. Leave out "
            "--split and --at, or name another case."
        )

    @cached_property
    def repeat(self) -> int:
        return int(self.method.results.tree.dataset["split_repeat"].values[self.split])

    @cached_property
    def details(self) -> dict[str, Any]:
        return json.loads(self.read("details").item() or "{}")

    @cached_property
    def test(self) -> np.ndarray:
        """A mask of the cases that the split tests."""
        results = self.method.results
        fold = results.tree.dataset["split_fold"].values[self.split]
        return results.design.test_fold[self.repeat] == fold

    @cached_property
    def train(self) -> np.ndarray:
        """A mask of the training cases, which are fewer than the rest on a learning curve."""
        if "train_score" not in self.method.node:
            return ~self.test
        return ~np.isnan(self.read("train_score")).all(axis=1)

    @property
    def tuned(self) -> dict[str, Any]:
        names = self.method.node.attrs["tuned"]
        return {name: axis_values(self.read(f"chosen_{name}").ravel())[0] for name in names}

    @property
    def origin(self) -> str:
        """The sentences that say which model this is."""
        splits = count(len(self.method.status), "split")
        tuned = f" Inner validation chose {describe_point(self.tuned)}." if self.tuned else ""
        return (
            f"This is {self.method.name} as fitted on the {self.train.sum():,} training cases of "
            f"split {self.split} ({splits}, numbered from 0){self.point.describe()}.{tuned}"
        )


def case_row(results: Results, name: str) -> int:
    names = results.tree["case"].to_numpy().tolist()
    if name in names:
        return names.index(name)
    if cause := json.loads(results.tree.attrs["excluded"]).get(name):
        raise InputError(f"Case {name!r} was left out of {results.name} ({cause}). Name another.")
    endings = [full for full in names if full.endswith(f"/{name}")]
    if len(endings) == 1:
        return names.index(endings[0])
    raise InputError(f"{results.name} has no case {name!r}. {did_you_mean(name, endings or names)}")


def choose_cell(
    method: MethodResults, at: Sequence[str] = (), split: int | None = None, row: int | None = None
) -> Cell:
    """The first finished split that fits, and in it the point with the best inner score.

    No test case has a say. With ``row``, the split is one that tested that case, if any did.
    """
    among = np.array(points_at(method, at))
    done = method.status[:, among] == DONE
    finished = [number for number in splits_for(method.results, split, row) if done[number].any()]
    if not finished:
        raise InputError(
            f"{method.name} has no finished model there ({method.unfinished}). `foldcube status` "
            "gives the causes, and `foldcube run` computes what is missing."
        )
    first = finished[0]
    among = among[done[first]]
    scores = method.read("best_inner_score")[first, among]
    metric = method.results.study_metric
    point = best_point(method, among.tolist(), scores, metric, "the best inner score")
    return Cell(method, first, point)


def splits_for(results: Results, split: int | None, row: int | None) -> list[int]:
    splits = list(range(results.tree["split_repeat"].size))
    if split is not None and split not in splits:
        raise InputError(f"--split {split}: {results.name} has the splits 0 to {splits[-1]}.")
    if split is not None:
        return [split]
    if row is None:
        return splits
    return results.split_of_case[results.design.test_fold[:, row] >= 0, row].tolist() or splits
