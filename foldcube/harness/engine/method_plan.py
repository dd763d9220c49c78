"""From one method of a study to its recipe, its routes through the steps, and its group."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foldcube.datasets.dataset import Dataset
from foldcube.errors import InputError, did_you_mean
from foldcube.harness.engine.origins import origin
from foldcube.harness.engine.recipe import Branch, Recipe
from foldcube.harness.engine.resolving import Resolved
from foldcube.harness.engine.seeds import digest
from foldcube.harness.engine.steps import Steps
from foldcube.harness.store.layout import Axis, GroupLayout
from foldcube.harness.study import Study
from foldcube.harness.study.schema import listed
from foldcube.methods.metrics import Metric
from foldcube.methods.protocols import Calibrated, score_kind

DEFAULT_CONFIDENCE = 0.9


class Route(NamedTuple):
    """The cells of a method that go through one branch. Equal keys mean equal branches.

    ``first_points`` gives each feature count's first flat point, from which ``swept`` counts.
    """

    key: str
    branch: Branch
    first_points: dict[int | None, int]
    swept: list[int]


@dataclass(frozen=True)
class MethodPlan:
    recipe: Recipe
    routes: list[Route]
    group: GroupLayout

    def code(self) -> list[Any]:
        """Every estimator, selector, function and parameter value that its cells run."""
        recipe, metric = self.recipe, self.recipe.metric.function
        grids = chain(*recipe.swept.values(), *recipe.tuned.values())
        selectors = (route.branch.steps.selector for route in self.routes)
        return [recipe.estimator, *grids, *selectors, metric, *getattr(metric, "args", ())]


def matching_columns(name: str, patterns: Sequence[str], features: Sequence[str]) -> np.ndarray:
    """The columns of a feature set. A pattern that starts with ``!`` takes columns away."""
    chosen = np.full(len(features), patterns[0].startswith("!"))
    for pattern in patterns:
        wanted = pattern.removeprefix("!").casefold()
        folded = [feature.casefold() for feature in features]
        matches = np.array([each == wanted or fnmatchcase(each, wanted) for each in folded])
        if not matches.any():
            hint = did_you_mean(wanted, features)
            raise InputError(f"feature_sets.{name}: {pattern!r} matches no feature. {hint}")
        chosen[matches] = not pattern.startswith("!")
    if not chosen.any():
        raise InputError(f"feature_sets.{name} leaves no feature. Change its patterns.")
    return np.flatnonzero(chosen)


def calibration_classes(
    recipe: Recipe, dataset: Dataset, learns: bool
) -> list[tuple[Any, list[int]]]:
    """The swept points, grouped by the patients that they set aside, with one point of each."""
    if not isinstance(recipe.estimator, Calibrated):
        return [(None, list(range(recipe.swept_points)))]
    classes: dict[str, list[int]] = defaultdict(list)
    examples = {}
    for index in range(recipe.swept_points):
        points = [recipe.swept_point(index) | tuned for tuned in recipe.tuned_grid]
        masks = [calibration_mask(recipe.unfitted(0, point), dataset, learns) for point in points]
        if len(set(map(digest, masks))) > 1:
            raise InputError(
                "a tuned parameter changes which patients calibrate, and tuning must not see "
                "them. Move it from tune to sweep."
            )
        classes[digest(masks[0])].append(index)
        examples[digest(masks[0])] = None if masks[0] is None else (recipe, points[0])
    return [(examples[key], swept) for key, swept in classes.items()]


def calibration_mask(estimator: Any, dataset: Dataset, learns: bool) -> np.ndarray | None:
    try:
        if not (learns and estimator.calibrates_on_every_row):
            return estimator.calibration_rows(dataset.y, dataset.groups)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from error
    raise InputError(
        "this mode calibrates on every patient, so selecting features or tuning beforehand would "
        'make its regions miss the truth too often. Use mode = "split".'
    )


@dataclass(frozen=True)
class MethodPlanner:
    """``shared`` is the fingerprint of what all methods have in common."""

    study: Study
    name: str
    resolved: Resolved
    dataset: Dataset
    metric: Metric
    folder: Path
    shared: str

    def plan(self) -> MethodPlan:
        method, features = self.study.methods[self.name], self.study.features_of(self.name)
        recipe = Recipe(
            self.resolved.estimator,
            tuple(method.params),
            self.resolved.swept,
            self.resolved.tuned,
            tuple(features.tune_count or ()),
            self.metric,
            (self.study.validation.confidence or [DEFAULT_CONFIDENCE])[0],
        )
        columns = {name: self.columns_of(name) for name in listed(features.set)}
        steps = self.step_choices(columns)
        return MethodPlan(recipe, self.routes(recipe, steps, columns), self.group(recipe, steps))

    def columns_of(self, feature_set: str | None) -> np.ndarray:
        features = self.dataset.feature_names
        if feature_set is None:
            return np.arange(len(features))
        return matching_columns(feature_set, self.study.feature_sets[feature_set], features)

    def step_choices(self, columns: dict[Any, np.ndarray]) -> dict[str, tuple[Axis, bool]]:
        """The values that each step takes, and whether the study made them an axis."""
        features, selectors = self.study.features_of(self.name), self.resolved.selectors
        feature_set = None if self.study.methods[self.name].control else features.set
        settings = {
            "train_fraction": (self.study.validation.train_fraction or 1.0, None),
            "feature_set": (
                feature_set,
                [digest(columns.get(each)) for each in listed(feature_set)],
            ),
            "selector": (features.select, [origin(self.folder, of) for of in selectors.values()]),
            "n_features": (features.count, None),
        }
        return {
            name: (Axis.of(listed(value), meanings), isinstance(value, list))
            for name, (value, meanings) in settings.items()
        }

    def routes(
        self, recipe: Recipe, steps: dict[str, tuple[Axis, bool]], columns: dict[Any, np.ndarray]
    ) -> list[Route]:
        features, control = self.study.features_of(self.name), self.study.methods[self.name].control
        *branching, counts = (axis.values for axis, _ in steps.values())
        learns = recipe.tunes or features.select != "none"
        classes = calibration_classes(recipe, self.dataset, learns)
        routes = []
        for place, (fraction, feature_set, select) in enumerate(product(*branching)):
            selector, own = self.resolved.selectors[select], columns.get(feature_set, np.arange(0))
            needed = recipe.tuned_counts or tuple(filter(None, counts))
            stages = Steps(features.scale, features.tfidf, selector, tuple(features.params), needed)
            first_points = {
                count: (place * len(counts) + i) * recipe.swept_points
                for i, count in enumerate(counts)
            }
            for calibrated, swept in classes:
                branch = Branch(stages, own, control, fraction, recipe.tunes, calibrated)
                owner = calibrated and (self.name, swept[0])
                key = digest(
                    fraction,
                    own,
                    control,
                    select,
                    features.params,
                    stages.scale,
                    stages.tfidf,
                    owner,
                )
                routes.append(Route(key, branch, first_points, swept))
        return routes

    def group(self, recipe: Recipe, steps: dict[str, tuple[Axis, bool]]) -> GroupLayout:
        method, features = self.study.methods[self.name], self.study.features_of(self.name)
        axes = {name: axis for name, (axis, is_axis) in steps.items() if is_axis}
        axes |= {
            name: self.grid_axis(values, recipe.swept[name])
            for name, values in method.sweep.items()
        }
        tuned = {"n_features": Axis.of(recipe.tuned_counts)} if recipe.tuned_counts else {}
        tuned |= {
            name: self.grid_axis(values, recipe.tuned[name]) for name, values in method.tune.items()
        }
        fingerprint = digest(
            self.shared,
            [method.estimator, method.params, origin(self.folder, recipe.estimator), list(axes)],
            {name: axis.keys for name, (axis, is_axis) in steps.items() if not is_axis},
            [features.scale, features.tfidf, features.params],
            self.dataset.controls.get(method.control or ""),
            [(name, axis.keys) for name, axis in tuned.items()],
            self.tuning_rule(recipe) if tuned else None,
        )
        attributes = {
            "estimator": method.estimator,
            "score_kind": self.score_kind(recipe),
            "control": method.control or "",
        }
        detailed = features.select != "none" or hasattr(recipe.estimator, "describe")
        return GroupLayout(self.name, fingerprint, axes, tuned, attributes, detailed)

    def grid_axis(self, written: list[Any], meant: Sequence[Any]) -> Axis:
        """Text may name an estimator or a function, whose code is then part of the coordinate."""
        pairs = list(zip(written, meant, strict=True))
        code = ["" if text is value else origin(self.folder, value) for text, value in pairs]
        return Axis.of([None if value is None else text for text, value in pairs], code)

    def tuning_rule(self, recipe: Recipe) -> list[Any]:
        metric, validation = self.metric, self.study.validation
        code = origin(self.folder, metric.function, *getattr(metric.function, "args", ()))
        confidence = recipe.confidence if metric.needs == "region" else None
        return [validation.inner.model_dump(), metric.name, code, confidence]

    def score_kind(self, recipe: Recipe) -> str:
        """One kind holds for the whole group, so a grid may not change it."""
        kind = score_kind(recipe.estimator)
        for name, values in {**recipe.swept, **recipe.tuned}.items():
            for value in values:
                switch = not isinstance(value, int | float) or isinstance(value, bool)
                if switch and score_kind(recipe.unfitted(0, {name: value})) != kind:
                    raise InputError(
                        f"{name} = {value!r} changes whether the scores are probabilities. "
                        "Make it a method of its own, with that value under params."
                    )
        return kind
