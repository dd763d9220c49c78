"""Radiomics alone, as a table: the work of ``foldcube extract``."""

import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldcube.datasets.images.cases import Case, Layout, case_names
from foldcube.datasets.tables.words import some
from foldcube.errors import InputError
from foldcube.harness.engine.workers import Workers
from foldcube.harness.extraction.batches import examine
from foldcube.harness.extraction.cache import Features
from foldcube.harness.extraction.features import (
    all_features,
    failure_line,
    first_lines,
    gathered_notes,
)
from foldcube.harness.extraction.recipes import Radiomics
from foldcube.harness.tables import SUFFIXES, write_table

ZARR_TITLE = "foldcube features"


class Extraction(NamedTuple):
    """A row for each region that was extracted, in ``identifiers`` and ``features`` alike."""

    identifiers: pd.DataFrame
    features: pd.DataFrame
    notes: list[str]
    failures: list[str]


def extract_table(layout: Layout, recipe: Radiomics, workers: Workers) -> Extraction:
    cases = layout.cases()
    names = case_names(cases, layout.names)
    results = all_features(recipe, examine(cases), workers)
    notes = gathered_notes(names, results)
    if strays := layout.stray_masks(cases):
        notes.append(f"Masks with no image: {some([str(case.mask) for case in strays])}.")
    failures = [
        failure_line(name, case, features.failures)
        for name, case, features in zip(names, cases, results, strict=True)
        if features.failures
    ]
    if not any(features.regions for features in results):
        raise InputError("No case could be extracted.", *first_lines(failures))
    identifiers = pd.DataFrame(
        _identifier(name, case, region if recipe.choice == "each" else None)
        for name, case, features in zip(names, cases, results, strict=True)
        for region in features.regions
    )
    return Extraction(identifiers, _feature_table(results), notes, failures)


def _identifier(name: str, case: Case, region: int | None) -> dict[str, str]:
    return {**(case.values or {"id": name}), **({"mask_label": str(region)} if region else {})}


def _feature_table(results: Sequence[Features]) -> pd.DataFrame:
    """2D and 3D images have different features, and each leaves the other's columns empty."""
    done = [features for features in results if features.regions]
    kinds = dict.fromkeys(features.names for features in done)
    columns = pd.Index(dict.fromkeys(name for names in kinds for name in names).keys())
    places = {names: columns.get_indexer(list(names)) for names in kinds}
    values = np.full((sum(len(features.regions) for features in done), len(columns)), np.nan)
    row = 0
    for features in done:
        values[row : row + len(features.regions), places[features.names]] = features.values
        row += len(features.regions)
    return pd.DataFrame(values, columns=columns)


def check_destination(path: Path | None) -> None:
    """Refuse now what could not be written after the work."""
    if path is None:
        return
    if path.suffix.lower() not in (*SUFFIXES, ".zarr"):
        raise InputError(f"{path}: cannot write this kind of file. Use .csv, .parquet or .zarr.")
    attributes = path / ".zattrs"
    is_ours = attributes.is_file() and ZARR_TITLE.encode() in attributes.read_bytes()
    if path.exists() and not (is_ours if path.suffix.lower() == ".zarr" else path.is_file()):
        raise InputError(f"{path} exists and is not a table of features. Choose another name.")


def write_features(extraction: Extraction, path: Path | None) -> None:
    if path and path.suffix.lower() == ".zarr":
        _write_zarr(extraction, path)
    else:
        write_table(pd.concat([extraction.identifiers, extraction.features], axis=1), path)


def _write_zarr(extraction: Extraction, path: Path) -> None:
    import xarray

    columns = {name: column.to_numpy(str) for name, column in extraction.identifiers.items()}
    names = ["/".join(values) for values in zip(*columns.values(), strict=True)]
    table = xarray.Dataset(
        {"features": (("case", "feature"), extraction.features.to_numpy())},
        coords={name: ("case", column) for name, column in columns.items()}
        | {"case": np.array(names), "feature": extraction.features.columns.to_numpy(str)},
        attrs={"title": ZARR_TITLE},
    )
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.partial")
    table.to_zarr(partial, zarr_format=2)
    if path.exists():
        shutil.rmtree(path)
    partial.rename(path)
