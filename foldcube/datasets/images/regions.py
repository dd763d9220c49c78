"""Which pixels a mask file means."""

from dataclasses import replace
from typing import Literal

import numpy as np

from foldcube.datasets.images.scan import Scan
from foldcube.errors import InputError

# One value of the mask; all its regions as one; each of them; or None for its only region.
Choice = int | Literal["merged", "each"] | None

MAX_REGIONS = 255
# How many pixels wide a blurred edge may be.
WIDEST_BLUR = 4
# Below this, values are labels and not shades, and JPEG would not keep their outline.
DIMMEST_LEVEL = 24


def clean(mask: Scan) -> Scan:
    """The mask as whole-number labels with 0 for background, without blur or JPEG artefacts."""
    values = mask.voxels
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
        if values.max() < 1.5 and np.abs(values - values.round()).max() > 1e-3:
            notes = (*mask.notes, "mask of fractions cut at 0.5")
            return replace(mask, voxels=(values >= 0.5).view(np.uint8), notes=notes)
        values = values.round().astype(np.int32)
    labels = _labels(values)
    if len(labels) > (1 if mask.lossy else 2) and (level := _blurred_level(values, mask.lossy)):
        notes = (*mask.notes, "mask with blurred edges or JPEG artefacts cut at half its level")
        return replace(mask, voxels=(values > level / 2) * values.dtype.type(level), notes=notes)
    if mask.lossy and labels and (len(labels) > 1 or labels[0] < DIMMEST_LEVEL):
        raise InputError(
            "is a JPEG that does not show one bright region on black. Check that it is the mask, "
            "and save it as PNG: JPEG blurs labels."
        )
    return replace(mask, voxels=values)


def choose(mask: np.ndarray, choice: Choice) -> list[int | None]:
    """The labels to measure in a clean mask. None stands for everything but the background."""
    labels = _labels(mask)
    if not labels:
        raise InputError("is empty. Draw the region again.")
    if choice == "merged" or (choice is None and len(labels) == 1):
        return [None]
    if isinstance(choice, int) and choice in labels:
        return [choice]
    if choice == "each" and len(labels) <= MAX_REGIONS:
        return [*labels]
    shown = ", ".join(map(str, labels[:8])) + (", ..." if len(labels) > 8 else "")
    if isinstance(choice, int):
        raise InputError(f"has no label {choice}, only {shown}. Choose one that it has.")
    swapped = "Are image and mask swapped? " if len(labels) > 50 else ""
    raise InputError(
        f'has {len(labels)} labels ({shown}). {swapped}Choose one, or "merged", with '
        "--label or with `mask_label` under [data]."
    )


def _labels(values: np.ndarray) -> list[int]:
    top = values.max()
    if top and np.count_nonzero(values == top) == np.count_nonzero(values):
        return [int(top)]  # the usual case, found without sorting
    return np.unique(values[values != 0]).tolist()


def _blurred_level(values: np.ndarray, lossy: bool) -> int | None:
    """The grey level of a single region whose other values are blur or noise; else None.

    Such values are few, and nowhere fill a patch as a real label does.
    """
    if values.max() < DIMMEST_LEVEL:
        return None
    level = int(np.median(values[values > values.max() / 2]))
    inside = values > level / 2
    if np.count_nonzero(values < 0.02 * level) < np.count_nonzero(~inside) / 4:
        return None  # Its background is not black.
    edge = sum(np.count_nonzero(np.diff(inside, axis=axis)) for axis in range(3))
    bright = np.count_nonzero((values > 0.85 * level) & (values < 1.15 * level))
    if np.count_nonzero(values > 0.15 * level) - bright > min(bright, WIDEST_BLUR * edge):
        return None
    # JPEG leaves flat blocks that are nearly black or nearly at the level.
    noise = 0.1 * level if lossy or len(_labels(values)) > 8 else 0
    stray = (values > noise) & ((values < level - noise) | (values > level + noise))
    return None if _fills_a_patch(values, stray, 5 if lossy else 3) else level


def _fills_a_patch(values: np.ndarray, centres: np.ndarray, width: int) -> bool:
    """Whether any of ``centres`` lies amid a square of equal values."""
    reach = width // 2
    padded = np.pad(values, ((0, 0), (reach, reach), (reach, reach)))
    slices, rows, columns = np.nonzero(centres)
    for down, across in np.ndindex(width, width):
        equal = padded[slices, rows + down, columns + across] == values[slices, rows, columns]
        slices, rows, columns = slices[equal], rows[equal], columns[equal]
    return slices.size > 0
