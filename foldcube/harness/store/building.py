"""Creates an empty store from a layout."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr
from numcodecs import Blosc
from scipy import sparse

from foldcube.harness.store.layout import FORMAT_VERSION, GroupLayout, Layout

CHUNK_BYTES = 1 << 20
LARGEST_CHUNK_BYTES = 1 << 26
CHUNKS_A_VARIABLE = 600  # Over all methods, because clusters ration files.
DETAILS_BYTES = 20_000
COMPRESSOR = Blosc(cname="zstd", clevel=1)
WRITE_EVERY_CHUNK: Any = {"write_empty_chunks": True}


class Variable(NamedTuple):
    """An array of cells. ``inner`` are the dimensions within one cell, which a chunk never cuts."""

    first: str
    inner: tuple[str, ...]
    dtype: Any
    item_bytes: int = 8


def cell_variables(layout: Layout, group: GroupLayout) -> dict[str, Variable]:
    by_case = ("case", "label")
    variables = {
        "score": Variable("repeat", by_case, "f8"),
        "predicted": Variable("repeat", by_case, "u1", 1),
        "best_inner_score": Variable("split", (), "f8"),
        "cpu_seconds": Variable("split", (), "f8"),
        "shared_seconds": Variable("split", (), "f8"),
        "refitted": Variable("split", (), "u1", 1),
        "details": Variable("split", (), str, DETAILS_BYTES if group.detailed else 16),
        "cause": Variable("split", (), str, 16),
        "status": Variable("split", (), "u1", 1),
    }
    if layout.keeps_training_scores:
        variables["train_score"] = Variable("split", by_case, "f8")
        variables["train_predicted"] = Variable("split", by_case, "u1", 1)
    if group.tuned:
        variables["inner_score"] = Variable("split", tuple(f"tune_{p}" for p in group.tuned), "f8")
    for parameter, axis in group.tuned.items():
        variables[f"chosen_{parameter}"] = Variable("split", (), axis.coordinate.dtype)
    return variables


def chunk_shape(outer: Sequence[int], cell_bytes: int, most_chunks: int) -> list[int]:
    """Blocks of splits, cut along the axes only where one split is too large."""
    even_share = math.prod(outer) * cell_bytes // most_chunks
    room = min(max(CHUNK_BYTES, even_share), LARGEST_CHUNK_BYTES) // max(1, cell_bytes)
    chunk: list[int] = []
    for size in reversed(outer):
        chunk.insert(0, max(1, min(size, room)))
        room //= max(1, size)
    return chunk


def add_array(
    group: zarr.Group, name: str, sizes: Mapping[str, int], dtype: Any, chunks: Sequence[int]
) -> zarr.Array:
    """Only floats have a fill value: xarray would read an integer's or a string's as missing."""
    floating = dtype is not str and np.dtype(dtype).kind == "f"
    return group.create_array(
        name,
        shape=tuple(sizes.values()),
        chunks=tuple(max(1, size) for size in chunks),
        dtype=dtype,
        fill_value=np.nan if floating else None,
        compressors=COMPRESSOR,
        attributes={"_ARRAY_DIMENSIONS": list(sizes)},
        config=WRITE_EVERY_CHUNK,
    )


def add_values(group: zarr.Group, name: str, dimensions: Sequence[str], values: Any) -> None:
    """Store a dense or sparse array, in blocks of rows."""
    rows, *rest = values.shape
    (step,) = chunk_shape([rows], math.prod(rest) * values.dtype.itemsize, 100)
    sizes = dict(zip(dimensions, values.shape, strict=True))
    array = add_array(group, name, sizes, values.dtype, [step, *rest])
    for start in range(0, rows, step):
        block = values[start : start + step]
        array[start : start + step] = block.toarray() if sparse.issparse(block) else block


def build_root(path: Path, layout: Layout) -> zarr.Group:
    dataset, splits = layout.dataset, layout.splits
    attributes = {
        "format_version": FORMAT_VERSION,
        "layout_fingerprint": layout.fingerprint,
        "methods": [group.name for group in layout.groups],
        "multilabel": dataset.multilabel,
        "terms": dataset.terms,
        "sparse": sparse.issparse(dataset.X),
        "categories": json.dumps(dict(dataset.categories), ensure_ascii=False),
    }
    root = zarr.create_group(path, zarr_format=2, attributes={**attributes, **layout.attributes})
    repeat, fold = np.divmod(np.arange(len(splits)), splits.folds)
    arrays = {
        "case": (["case"], np.array(dataset.case_ids)),
        "label": (["label"], np.array(dataset.label_names)),
        "feature": (["feature"], np.array(dataset.feature_names)),
        "repeat": (["repeat"], np.arange(len(splits.test_fold))),
        "split": (["split"], np.arange(len(splits))),
        "truth": (["case", "label"], dataset.truth.astype("u1")),
        "group": (["case"], dataset.groups),
        "test_fold": (["repeat", "case"], splits.test_fold),
        "split_repeat": (["split"], repeat),
        "split_fold": (["split"], fold),
        "features": (["case", "feature"], dataset.X),
    }
    if dataset.columns:
        text = [np.array(list(values), dtype=str) for values in dataset.columns.values()]
        arrays["column"] = (["column"], np.array(list(dataset.columns)))
        arrays["columns"] = (["case", "column"], np.column_stack(text))
    for name, (dimensions, values) in arrays.items():
        add_values(root, name, dimensions, values)
    return root


def build_group(root: zarr.Group, layout: Layout, method: GroupLayout) -> None:
    attributes = {
        "fingerprint": method.fingerprint,
        "axes": list(method.axes),
        "tuned": list(method.tuned),
        "axis_keys": json.dumps({name: list(axis.keys) for name, axis in method.axes.items()}),
    }
    group = root.create_group(method.name, attributes={**attributes, **method.attributes})
    axes = {**method.axes, **{f"tune_{name}": axis for name, axis in method.tuned.items()}}
    for name, axis in axes.items():
        add_values(group, name, [name], axis.coordinate)
    add_values(group, "tested", ["repeat", "case"], layout.splits.test_fold >= 0)
    size = {name: len(axis.values) for name, axis in axes.items()}
    size["repeat"], size["case"] = layout.splits.test_fold.shape
    size["split"], size["label"] = len(layout.splits), len(layout.dataset.label_names)
    for name, variable in cell_variables(layout, method).items():
        outer = {dimension: size[dimension] for dimension in (variable.first, *method.axes)}
        inner = {dimension: size[dimension] for dimension in variable.inner}
        cell_bytes = math.prod(inner.values()) * variable.item_bytes
        most_chunks = max(4, CHUNKS_A_VARIABLE // len(layout.groups))
        chunk = chunk_shape(list(outer.values()), cell_bytes, most_chunks)
        array = add_array(group, name, outer | inner, variable.dtype, [*chunk, *inner.values()])
        if array.fill_value is None:  # Without one, other readers leave a missing chunk undefined.
            array[...] = np.zeros((), array.dtype)


def build_store(path: Path, layout: Layout) -> zarr.Group:
    root = build_root(path, layout)
    for method in layout.groups:
        build_group(root, layout, method)
    return zarr.consolidate_metadata(path, zarr_format=2)
