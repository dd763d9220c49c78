"""The plan: a study's cohort, its methods and the layout of its store. Nothing is fitted here."""

import json
import math
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from foldcube.datasets.dataset import Dataset
from foldcube.errors import InputError
from foldcube.harness.engine.method_plan import MethodPlan, MethodPlanner
from foldcube.harness.engine.recipe import Cohort
from foldcube.harness.engine.resolving import Problems, Resolved, require_fit, resolve_metric
from foldcube.harness.engine.seeds import digest
from foldcube.harness.engine.splits import outer_splits
from foldcube.harness.engine.versions import software, source_digest
from foldcube.harness.store.layout import Layout
from foldcube.harness.study import Study

MOST_CELLS = 20_000_000
MOST_STORED_SCORES = 10**11
RECORDED_LIBRARIES = ("dask", "zarr", "xarray", "pandas")


@dataclass(frozen=True)
class Source:
    """Where a study is, and what its paths are relative to."""

    study_file: Path
    data_folder: Path

    @property
    def folder(self) -> Path:
        return self.study_file.parent


@dataclass(frozen=True)
class Plan:
    source: Source
    study: Study
    cohort: Cohort
    methods: Mapping[str, MethodPlan]
    layout: Layout

    def cells(self, method: str) -> int:
        return len(self.cohort.splits) * self.methods[method].group.points

    @property
    def takes_shortcuts(self) -> bool:
        outer = self.study.validation.outer
        return outer.kind == "loo" and not outer.refit


def with_default_metric(study: Study, multilabel: bool) -> Study:
    metric = study.validation.metric or ("average_precision" if multilabel else "accuracy")
    validation = study.validation.model_copy(update={"metric": metric})
    return study.model_copy(update={"validation": validation})


def make_plan(
    source: Source, study: Study, dataset: Dataset, resolved: Mapping[str, Resolved]
) -> Plan:
    study, file = with_default_metric(study, dataset.multilabel), source.study_file.name
    validation, problems, methods = study.validation, Problems(), {}
    with problems.at(file):
        splits = outer_splits(dataset, validation.outer, study.seed)
    with problems.at(f"{file}: validation.metric"):
        metric = resolve_metric(str(validation.metric), dataset.multilabel)
    problems.raise_any()
    data = digest(
        [dataset.X, dataset.y, dataset.groups, dataset.terms, dict(dataset.categories)],
        [dataset.feature_names, dataset.label_names, dataset.case_ids],
    )
    rule = validation.outer.model_dump(exclude={"repeats", "refit", "column"})
    split = digest(data, study.seed, rule, splits.test_fold[0])
    shared = digest(split, software(), validation.outer.refit)
    for name, method in study.methods.items():
        with problems.at(f"{file}: methods.{name}"):
            require_room(study, name, len(splits), dataset)
            require_fit(method.estimator, resolved[name], metric, dataset.multilabel)
            planner = MethodPlanner(
                study, name, resolved[name], dataset, metric, source.folder, shared
            )
            methods[name] = planner.plan()
    problems.raise_any()
    groups = [method.group for method in methods.values()]
    shape = [
        (group.name, group.fingerprint, [axis.keys for axis in group.axes.values()])
        for group in groups
    ]
    keeps_training_scores = validation.outer.kind != "loo"
    fingerprint = digest(shape, len(splits), dict(dataset.columns))
    attributes = root_attributes(source, study, dataset)
    attributes |= {"data_fingerprint": data, "split_fingerprint": split}
    layout = Layout(dataset, splits, groups, keeps_training_scores, fingerprint, attributes)
    cohort = Cohort(
        dataset, splits, study.seed, validation.inner, keeps_training_scores, study.time_limit
    )
    return Plan(source, study, cohort, methods, layout)


def require_room(study: Study, name: str, splits: int, dataset: Dataset) -> None:
    features, validation = study.features_of(name), study.validation
    steps = [validation.train_fraction, features.set, features.select, features.count]
    axes = [
        axis for axis in (*steps, *study.methods[name].sweep.values()) if isinstance(axis, list)
    ]
    points = math.prod(map(len, axes))
    predictions = 1 if validation.outer.kind == "loo" else splits
    scores = points * predictions * len(dataset.y) * len(dataset.label_names)
    for count, most, what in (
        (splits * points, MOST_CELLS, "cells"),
        (scores, MOST_STORED_SCORES, "scores"),
    ):
        if count > most:
            raise InputError(
                f"{splits:,} splits at {points:,} swept points give {count:,} {what}, and the "
                f"limit is {most:,}. Use fewer repeats or swept values."
            )


def setting_digests(study: Study, folder: Path) -> dict[str, str]:
    return {name: source_digest([folder / name]) for name in study.setting_files}


def root_attributes(source: Source, study: Study, dataset: Dataset) -> dict[str, Any]:
    provenance = {
        "versions": software() | {name: version(name) for name in RECORDED_LIBRARIES},
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
    return {
        "name": source.study_file.stem,
        "study": study.as_json(),
        "study_file": str(source.study_file),
        "data_folder": str(source.data_folder),
        "setting_files": json.dumps(setting_digests(study, source.data_folder)),
        "synthetic": dataset.synthetic,
        "notes": json.dumps(dataset.notes, ensure_ascii=False),
        "excluded": json.dumps(dict(dataset.excluded), ensure_ascii=False),
        "provenance": json.dumps(provenance),
    }
