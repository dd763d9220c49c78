"""Reads a run. Readers take no lock and check no fingerprint."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr

from foldcube.datasets.dataset import Dataset
from foldcube.errors import InputError
from foldcube.harness.store.folder import RunFolder
from foldcube.harness.store.layout import DONE, FAILED, FORMAT_VERSION, PENDING

if TYPE_CHECKING:
    from xarray import DataTree

MOST_BYTES_HELD = 500_000_000


def store_of(run: str | os.PathLike[str]) -> Path:
    """The store of a run folder. The path of the store itself is accepted too."""
    path = Path(run)
    store = path if (path / ".zgroup").exists() else RunFolder(path).find_store()
    if store is None:
        raise InputError(
            f"{path} is not a run: it holds no results.zarr. Give the folder that `foldcube run` "
            "wrote, by default runs/<the study's name>."
        )
    return store


def open_root(store: Path) -> Any:
    try:
        root = zarr.open_group(store, mode="r", zarr_format=2, use_consolidated=True)
        version = root.attrs["format_version"]
    except (ValueError, KeyError, OSError) as error:
        raise InputError(
            f"{store} is not a foldcube store, or is damaged ({error}). Give another folder."
        ) from error
    if version != FORMAT_VERSION:
        raise InputError(
            f"{store} has format {version}, and this foldcube reads format {FORMAT_VERSION}. "
            "Upgrade foldcube."
        )
    return root


@contextmanager
def reporting_damage(store: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:  # What Zarr and its codec raise for a broken chunk.
        raise InputError(
            f"{store} is damaged ({error}). Restore it from a copy, or run into another folder."
        ) from error


def read_status(root: Any, store: Path) -> dict[str, np.ndarray]:
    with reporting_damage(store):
        return {name: root[name]["status"][...] for name in root.attrs["methods"]}


def load(run: str | os.PathLike[str]) -> DataTree:
    """Open a run as a tree whose arrays are read when they are used."""
    import xarray

    store = store_of(run)
    open_root(store)
    tree = xarray.open_datatree(store, engine="zarr", consolidated=True, zarr_format=2)
    # A run may be writing. Values reach the disk before their status, so status is read first.
    with reporting_damage(store):
        for method in tree.children.values():
            method["status"].load()
    return tree


def load_whole(run: str | os.PathLike[str]) -> "DataTree":  # noqa: UP037  (for inspect.signature)
    """Open a run, with each method at ``/<its name>``.

    Up to 500 MB it is read into memory, so that a later run in the same folder cannot change it.
    """
    tree = load(run)
    return tree.load() if tree.nbytes <= MOST_BYTES_HELD else tree


def first_repeats(tree: DataTree, repeats: int) -> DataTree:
    """The run as it would be with fewer repeats."""
    splits = int((tree["split_repeat"] < repeats).sum())
    return tree.isel(repeat=slice(repeats), split=slice(splits))


def stored_dataset(tree: DataTree) -> Dataset:
    """The cohort that a run was made on, without the features of its controls."""
    from scipy import sparse

    features, truth = tree["features"].to_numpy(), tree["truth"].to_numpy()
    names = tree["column"].to_numpy().tolist() if "column" in tree.variables else []
    return Dataset(
        X=sparse.csr_array(features) if tree.attrs["sparse"] else features,
        y=truth.astype(np.int64) if tree.attrs["multilabel"] else truth.argmax(axis=1),
        feature_names=tuple(tree["feature"].to_numpy().tolist()),
        label_names=tuple(tree["label"].to_numpy().tolist()),
        case_ids=tuple(tree["case"].to_numpy().tolist()),
        groups=tree["group"].to_numpy(),
        categories={key: tuple(of) for key, of in json.loads(tree.attrs["categories"]).items()},
        terms=bool(tree.attrs["terms"]),
        columns={name: tree["columns"].sel(column=name).to_numpy() for name in names},
        excluded=json.loads(tree.attrs["excluded"]),
        notes=tuple(json.loads(tree.attrs["notes"])),
        synthetic=bool(tree.attrs["synthetic"]),
    )


def run_status(run: str | os.PathLike[str]) -> dict[str, Any]:
    """Counts of cells, in all and by method, and each failed cell with its cause."""
    root = open_root(store := store_of(run))
    methods, failures = {}, []
    for name, status in read_status(root, store).items():
        group = root[name]
        states = {"done": DONE, "failed": FAILED, "pending": PENDING}
        methods[name] = {state: int((status == code).sum()) for state, code in states.items()}
        if methods[name]["failed"]:
            causes = group["cause"][...]
            axes = {axis: group[axis][...].tolist() for axis in group.attrs["axes"]}
            for split, *point in np.argwhere(status == FAILED).tolist():
                place = {axis: axes[axis][index] for axis, index in zip(axes, point, strict=True)}
                cause = str(causes[split, *point])
                failures.append({"method": name, "split": split, **place, "cause": cause})
    totals = {state: sum(counts[state] for counts in methods.values()) for state in states}
    computed = totals["done"] - json.loads(root.attrs["provenance"]).get(
        "done_before", totals["done"]
    )
    return {**totals, "computed": computed, "failures": failures, "methods": methods}
