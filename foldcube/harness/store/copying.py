"""Carries finished cells from one store into another, by fingerprint and coordinates."""

import json
from typing import Any, NamedTuple

import numpy as np

from foldcube.harness.store.building import WRITE_EVERY_CHUNK, cell_variables
from foldcube.harness.store.layout import DONE, GroupLayout, Layout


class SharedCells(NamedTuple):
    """Where the cells common to two groups lie in each, and which the old one has done."""

    splits: np.ndarray
    old_points: list[np.ndarray]
    new_points: list[np.ndarray]
    done: np.ndarray


def shared_cells(old: Any, layout: Layout, method: GroupLayout) -> SharedCells:
    old_points, new_points = [], []
    for name, keys in json.loads(old.attrs["axis_keys"]).items():
        _, here, there = np.intersect1d(keys, method.axes[name].keys, return_indices=True)
        old_points.append(here)
        new_points.append(there)
    splits = np.arange(min(old["status"].shape[0], len(layout.splits)))
    done = old["status"][...][np.ix_(splits, *old_points)] == DONE
    return SharedCells(splits, old_points, new_points, done)


def copy_cells(source: Any, target: Any, layout: Layout) -> bool:
    """Copy what ``target`` lacks. Returns whether it now has all that ``source`` had finished."""
    whole = True
    for _, old in source.groups():
        left_behind = old["status"][...] == DONE
        for method in layout.groups:
            if method.fingerprint == old.attrs["fingerprint"]:
                shared = shared_cells(old, layout, method)
                copy_group(old, target[method.name], shared, layout, method)
                left_behind[np.ix_(shared.splits, *shared.old_points)] = False
        whole &= not left_behind.any()
    return whole


def copy_group(
    old: Any, new: Any, shared: SharedCells, layout: Layout, method: GroupLayout
) -> None:
    splits, old_points, new_points, done = shared
    wanted = done & (new["status"][...][np.ix_(splits, *new_points)] != DONE)
    if not wanted.any():
        return
    for name, variable in cell_variables(layout, method).items():
        source, target = old[name], new[name].with_config(WRITE_EVERY_CHUNK)
        count = min(source.shape[0], target.shape[0])
        for start in range(0, count, target.chunks[0]):
            block = slice(start, min(count, start + target.chunks[0]))
            take = wanted[block] if variable.first == "split" else by_case(wanted, layout, block)
            take = take.reshape(take.shape + (1,) * (source.ndim - take.ndim))
            if take.any():
                values = source.oindex[block, *old_points]
                place = (block, *new_points)
                target.oindex[place] = np.where(take, values, target.oindex[place])


def by_case(cells: np.ndarray, layout: Layout, repeats: slice) -> np.ndarray:
    """Turn a mask over (split, axes) into one over (repeat, axes, case)."""
    fold = layout.splits.test_fold[repeats]
    split = np.arange(repeats.start, repeats.stop)[:, None] * layout.splits.folds + fold
    tested = (fold >= 0).reshape(fold.shape + (1,) * (cells.ndim - 1))
    return np.moveaxis(cells[split] & tested, 1, -1)
