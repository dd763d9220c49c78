"""Data sets by name: bundled with scikit-learn, generated, or public files at pinned addresses."""

import csv
import os
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from foldcube.cache import cache_folder
from foldcube.datasets.dataset import Dataset
from foldcube.datasets.spec import DataSpec
from foldcube.datasets.synthetic import SYNDROMES, synthetic_fatigue
from foldcube.datasets.tables.table import Table
from foldcube.datasets.tabular import table_dataset
from foldcube.errors import InputError, did_you_mean

BUNDLED = ("iris", "wine", "breast_cancer", "digits")
SYNTHETIC = "synthetic-fatigue"

# How each public set is read. Its files are named as in catalogue.csv and under FOLDCUBE_DATA.
PUBLIC: dict[str, dict[str, Any]] = {
    **{
        name: {
            "table": f"mulan/{name}/{name}-train.arff",
            "test_table": f"mulan/{name}/{name}-test.arff",
            "label_file": f"mulan/{name}/{name}.xml",
        }
        for name in ("emotions", "scene", "yeast", "medical", "flags", "genbase")
    },
    "music": {"table": "meka/Music.arff"},
    **{
        name: {"table": f"radmlbench/{name}.gz", "label": "Target", "id": "ID"}
        for name in ("Song2020", "Li2020", "Ramella2018", "Hosny2018B")
    },
    "stomach": {
        "table": "tcm/胃部疾病数据.xlsx",
        "terms": "症状", "label": "症候", "id": "编号", "separators": ("、",),
    },
    "kidney": {
        "table": "tcm/肾衰数据(1).xls",
        "terms": "ZZMC", "label": "ZHMC", "group": "YW_ID", "separators": ("$",),
    },
}  # fmt: skip
NAMES = (*BUNDLED, SYNTHETIC, *PUBLIC)


class Source(NamedTuple):
    sha256: str
    url: str


def known_name(name: str) -> str:
    """The catalogue's spelling. Case does not matter, nor "-" against "_"."""
    for known in NAMES:
        if known.lower().replace("-", "_") == name.lower().replace("-", "_"):
            return known
    raise InputError(f"`dataset`: the catalogue has no {name!r}. {did_you_mean(name, NAMES)}")


def public_spec(name: str, spec: DataSpec) -> DataSpec:
    """The spec of a public set's files, under the study's own keys."""
    keys = dict(PUBLIC[name])
    for key in keys.keys() & {"table", "test_table", "label_file"}:
        keys[key] = str(fetch(keys[key], sources()[keys[key]]))
    own = spec.model_dump(exclude_defaults=True, exclude={"dataset"})
    return DataSpec(**keys | own)


def sources() -> dict[str, Source]:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8") as file:
        return {row["file"]: Source(row["sha256"], row["url"]) for row in csv.DictReader(file)}


def fetch(file: str, source: Source) -> Path:
    """The file from FOLDCUBE_DATA or the cache, or else downloaded. Always checked."""
    folder = os.environ.get("FOLDCUBE_DATA")
    if folder and (local := Path(folder, file).resolve()).is_file():
        if sha256(local.read_bytes()).hexdigest() != source.sha256:
            raise InputError(
                f"{local}: its checksum is not the catalogue's. Replace it with {source.url}, "
                "or name it as `table` to use it as it is."
            )
        return local
    import pooch

    path = cache_folder().resolve() / "datasets" / file
    try:
        pooch.retrieve(source.url, f"sha256:{source.sha256}", path.name, path.parent)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot download {source.url} ({error}). Save it as {file} in a folder, and set "
            "FOLDCUBE_DATA to that folder."
        ) from error
    return path


def built_in_dataset(name: str, spec: DataSpec, columns: Sequence[str]) -> Dataset:
    """A set that needs no file, read as a table so that the study's keys apply to it."""
    if name == SYNTHETIC:
        data: dict[str, Any] = synthetic_fatigue()
        keys: dict[str, Any] = {"labels": SYNDROMES}
    else:
        from sklearn import datasets

        bunch = getattr(datasets, f"load_{name}")()
        data = dict(zip(map(str, bunch.feature_names), bunch.data.T, strict=True))
        keys = {"label": "target", "numeric": tuple(data)}
        data["target"] = bunch.target_names.astype(str)[bunch.target]
    arrays = {column: pa.array(values) for column, values in data.items()}
    table = Table(Path(name), arrays, np.arange(len(next(iter(data.values())))) + 1)
    dataset = table_dataset([table], spec.model_copy(update=keys), columns)
    return replace(dataset, synthetic=name == SYNTHETIC)
