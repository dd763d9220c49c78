"""From a study file to a plan: read the data, extract its features, and make every check."""

import os
from dataclasses import replace
from pathlib import Path

from foldcube.datasets.dataset import Dataset
from foldcube.errors import InputError
from foldcube.harness.checks import dataset_problems
from foldcube.harness.engine.plan import Plan, Source, make_plan
from foldcube.harness.engine.resolving import Problems, Resolved, resolve_method
from foldcube.harness.engine.workers import Workers
from foldcube.harness.study import Study


def locate(study_file: str | os.PathLike[str], data: str | os.PathLike[str] | None) -> Source:
    path = Path(study_file).absolute()
    return Source(path, Path(data).absolute() if data else path.parent)


def resolve_methods(source: Source, study: Study, problems: Problems) -> dict[str, Resolved]:
    resolved = {}
    for name in study.methods:
        with problems.at(f"{source.study_file.name}: methods.{name}"):
            resolved[name] = resolve_method(study, name)
    return resolved


def read_dataset(source: Source, study: Study, workers: Workers | None) -> Dataset:
    """Without ``workers``, images are matched and listed but their features are not extracted."""
    columns = study.validation.columns
    if study.data.form != "images":
        from foldcube.datasets.load import load_dataset

        return load_dataset(study.data, source.data_folder, columns)

    from foldcube.harness.extraction import image_dataset, survey_images

    where = study.data, study.radiomics, source.data_folder
    if workers is None:
        survey = survey_images(*where, columns)
        if survey.problems and study.data.on_bad_image == "stop":
            raise InputError(*survey.problems)
        to_do = f"{survey.uncached:,} images have yet to be extracted."
        return replace(survey.dataset, notes=(*survey.dataset.notes, to_do))
    controls = sorted({method.control for method in study.methods.values() if method.control})
    return image_dataset(*where, workers, columns, controls)


def data_warnings(study: Study, dataset: Dataset, problems: Problems) -> list[str]:
    """The data's lesser problems. Those that must stop a run go into ``problems``."""
    outer = study.validation.outer
    sites = [
        name for name in study.validation.columns if outer.kind != "given" or name != outer.column
    ]
    found = dataset_problems(dataset, sites)
    problems.messages += [problem.message for problem in found if problem.severity == "error"]
    return [problem.message for problem in found if problem.severity != "error"]


def survey(source: Source, study: Study) -> Dataset:
    """Check what can be checked without extracting any image's features."""
    problems = Problems()
    resolve_methods(source, study, problems)
    with problems.at():
        dataset = read_dataset(source, study, None)
    problems.raise_any()
    return dataset


def prepare(source: Source, study: Study, workers: Workers) -> Plan:
    """The plan, or an InputError with every problem that could be found.

    Warnings join the data's notes, so that they are stored and reported.
    """
    problems = Problems()
    resolved = resolve_methods(source, study, problems)
    dataset = None
    # Extraction is slow, so it waits for a study that can run.
    postponed = bool(problems.messages) and study.data.form == "images"
    with problems.at():
        dataset = read_dataset(source, study, None if postponed else workers)
    if dataset is not None and not postponed:
        dataset = replace(dataset, notes=(*dataset.notes, *data_warnings(study, dataset, problems)))
        sound = study.model_copy(
            update={"methods": {name: study.methods[name] for name in resolved}}
        )
        with problems.at():
            plan = make_plan(source, sound, dataset, resolved)
        if problems.messages:
            problems.messages += [f"Note: {note}" for note in dataset.notes]
    problems.raise_any()
    return plan
