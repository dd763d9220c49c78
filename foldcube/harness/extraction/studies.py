"""A study's images as a Dataset, and new images in that Dataset's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foldcube.datasets.cohort import finish, take_cases
from foldcube.datasets.dataset import Dataset
from foldcube.datasets.grouping import join_groups
from foldcube.datasets.images.cases import WITHOUT_MASK_FILES, Case, Layout
from foldcube.datasets.images.cohort import CASE_NAME, Cohort, case_table, read_cohort
from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.features import features_like
from foldcube.datasets.tables.read import read_table
from foldcube.datasets.tables.words import fold, some
from foldcube.errors import InputError
from foldcube.harness.engine.progress import say
from foldcube.harness.engine.workers import Failure, Workers
from foldcube.harness.extraction.batches import Inputs, examine
from foldcube.harness.extraction.cache import Features
from foldcube.harness.extraction.features import (
    all_features,
    cached_features,
    failure_line,
    first_lines,
    gathered_notes,
)
from foldcube.harness.extraction.options import radiomics_recipe
from foldcube.harness.extraction.recipes import Frame, Radiomics

HOW_TO_GO_ON = 'Correct these cases, or set on_bad_image = "skip" under [data] to leave them out.'


class ImageSurvey(NamedTuple):
    """What is known before extracting.

    Attributes
    ----------
    dataset : labels, groups and clinical features, without the cases known to be bad
    problems : one line for each of those cases
    uncached : how many images have yet to be extracted
    """

    dataset: Dataset
    problems: list[str]
    uncached: int


class BadCase(NamedTuple):
    name: str
    case: Case
    cause: str

    def __str__(self) -> str:
        return failure_line(self.name, self.case, [self.cause])


def survey_images(
    spec: DataSpec, radiomics: Mapping[str, Any], root: Path, columns: Sequence[str] = ()
) -> ImageSurvey:
    recipe = _recipe(spec, radiomics, root, str(spec.masks))
    cohort = read_cohort(spec, root, columns)
    inputs = examine(cohort.cases)
    results = cached_features(recipe, inputs)
    bad = _bad_cases(cohort, results)
    dataset = _without(bad, _annotated(cohort.dataset, inputs, results))
    # Similarity is measured on the features, which are not there yet.
    dataset = finish(dataset, spec.model_copy(update={"group_similar": None}))
    return ImageSurvey(dataset, [*map(str, bad)], sum(result is None for result in results))


def image_dataset(
    spec: DataSpec,
    radiomics: Mapping[str, Any],
    root: Path,
    workers: Workers,
    columns: Sequence[str] = (),
    controls: Sequence[str] = (),
) -> Dataset:
    """Clinical features, then radiomic ones. ``radiomics`` is the study's table of that name."""
    recipe = _recipe(spec, radiomics, root, str(spec.masks))
    cohort = read_cohort(spec, root, columns)
    inputs = examine(cohort.cases)
    results = all_features(recipe, inputs, workers)
    frames = _frames(recipe, inputs, results, workers) if "frame" in controls else []
    bad = _bad_cases(cohort, frames or results)
    dataset = _without(bad, _annotated(cohort.dataset, inputs, results))
    if bad and spec.on_bad_image == "stop":
        raise InputError(*first_lines([*map(str, bad)]), HOW_TO_GO_ON)
    good = [n for n, result in enumerate(frames or results) if not result.failures]
    names, values = _matrix([results[n] for n in good], dataset.case_ids)
    if clash := sorted(set(names) & set(dataset.feature_names)):
        raise InputError(
            f"{spec.table} has radiomic columns: {some(clash)}. List them in `ignore`."
        )
    dataset = replace(
        dataset,
        X=np.hstack([dataset.X, values]),
        feature_names=dataset.feature_names + names,
        controls={"frame": np.vstack([frames[n].values for n in good])} if frames else {},
    )
    return finish(dataset, spec)


def new_image_cases(
    spec: DataSpec,
    radiomics: Mapping[str, Any],
    root: Path,
    workers: Workers,
    like: Dataset,
    images: str,
    masks: str | None,
    table: Path | None,
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The features and names of new images, extracted as the study's were.

    ``root`` is for the study's own files; the other paths are relative to the working folder.
    """
    if masks is None and spec.masks not in WITHOUT_MASK_FILES:
        raise InputError(f"The study has masks, so {images} needs them too. Give them, or auto.")
    masks = masks or str(spec.masks)
    _compare_regions(str(spec.masks), masks)
    layout = Layout(images, masks, Path())
    recipe = _recipe(spec, radiomics, root, masks)
    given = read_table(table, spec, layout.names) if table else None
    rows, cases = case_table(layout, given, spec)
    if strays := layout.stray_images(cases):
        say(f"Not scored, having no row in {table}: {some([*map(str, strays)])}.")
    results = all_features(recipe, examine(cases), workers)
    case_ids = rows.text(CASE_NAME)
    good = np.array([not result.failures for result in results])
    bad = [failure_line(case_ids[n], cases[n], results[n].failures) for n in np.flatnonzero(~good)]
    if bad and (spec.on_bad_image == "stop" or not good.any()):
        raise InputError(*first_lines(bad))
    for line in [*gathered_notes(list(case_ids), results), *(f"Left out {line}" for line in bad)]:
        say(line)
    names, values = _matrix([result for result in results if not result.failures], case_ids[good])
    columns = dict(zip(names, values.T, strict=True))
    if clinical := [name for name in like.feature_names if name not in columns]:
        if given is None:
            raise InputError(
                f"The study also uses {some(clinical)}, which these images do not give. "
                "Give a table with its clinical columns, and images of the study's dimensions."
            )
        missing = frozenset(map(fold, spec.missing))
        X, notes = features_like(rows.take(good), clinical, like.categories, missing)
        columns |= zip(clinical, X.T, strict=True)
        for note in notes:
            say(note)
    return np.column_stack([columns[name] for name in like.feature_names]), tuple(case_ids[good])


def _compare_regions(studied: str, new: str) -> None:
    """A model knows only the kind of region that it was fitted on."""
    if studied == "none" and new != "none":
        raise InputError("The study measured whole images, so masks do not apply. Leave them out.")
    if new == "none" and studied != "none":
        raise InputError("The study measured within masks, not whole images. Give masks, or auto.")
    if (studied == "auto") != (new == "auto"):
        automatic, given = ("new", "study's") if new == "auto" else ("study's", "new")
        say(
            f"The {automatic} masks are automatic, and the {given} masks are files. Predictions "
            "hold only if both outline the lungs in the same way."
        )


def _recipe(spec: DataSpec, radiomics: Mapping[str, Any], root: Path, masks: str) -> Radiomics:
    choice = None if masks in WITHOUT_MASK_FILES and masks != spec.masks else spec.mask_label
    model = spec.segmentation_model if masks == "auto" else None
    return radiomics_recipe(radiomics, root, masks, choice, model)


def _frames(
    recipe: Radiomics,
    inputs: Sequence[Inputs | Failure],
    results: Sequence[Features],
    workers: Workers,
) -> list[Features]:
    """The frame of each image, read without its mask. A case that has failed stays failed."""
    images = [
        Inputs(case.paths[:1], case.digests[:1], case.size)
        if isinstance(case, Inputs) and not result.failures
        else Failure(" ".join(result.failures))
        for case, result in zip(inputs, results, strict=True)
    ]
    return all_features(Frame(recipe.settings), images, workers)


def _bad_cases(cohort: Cohort, results: Sequence[Features | None]) -> list[BadCase]:
    rows = zip(cohort.dataset.case_ids, cohort.cases, results, strict=True)
    failed = [
        BadCase(name, case, " ".join(r.failures)) for name, case, r in rows if r and r.failures
    ]
    return failed + [
        BadCase("/".join(case.values.values()), case, case.problem) for case in cohort.unmatched
    ]


def _annotated(
    dataset: Dataset, inputs: Sequence[Inputs | Failure], results: Sequence[Features | None]
) -> Dataset:
    """With identical images in one group, and the notes on how the images were read."""
    digests = [case.digests[0] if isinstance(case, Inputs) else None for case in inputs]
    groups = join_groups(dataset.groups, digests)
    notes = gathered_notes(dataset.case_ids, results)
    if groups.max() < dataset.groups.max():
        first = dict[str | None, int]()
        copies = [
            name
            for name, digest, group in zip(dataset.case_ids, digests, dataset.groups, strict=True)
            if digest and first.setdefault(digest, group) != group
        ]
        notes.append(f"Exact copies of another case's image are kept in its fold: {some(copies)}.")
    return replace(dataset, groups=groups, notes=(*dataset.notes, *notes))


def _without(bad: Sequence[BadCase], dataset: Dataset) -> Dataset:
    causes = {case.name: case.cause for case in bad}
    keep = np.array([name not in causes for name in dataset.case_ids])
    if not keep.any():
        raise InputError("No image can be used.", *first_lines([*map(str, bad)]))
    return take_cases(replace(dataset, excluded={**dataset.excluded, **causes}), keep)


def _matrix(results: Sequence[Features], case_ids: Any) -> tuple[tuple[str, ...], np.ndarray]:
    names = results[0].names
    if odd := [name for name, r in zip(case_ids, results, strict=True) if r.names != names]:
        raise InputError(
            f"{some(odd)} and {case_ids[0]!r} have different features, as 2D and 3D images do. "
            "Keep to one kind."
        )
    return names, np.vstack([result.values for result in results])
