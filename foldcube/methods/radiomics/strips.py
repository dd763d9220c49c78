"""The region and its surroundings, in strips that are small enough to stay in the cache."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldcube.methods.radiomics.region import Region, strides

STRIP_PIXELS = 2**16


class Strip(NamedTuple):
    """Some rows of the region, or some slices. The halo shifts the region within the frame."""

    frame: np.ndarray  # Flat, in double precision.
    steps: list[int]
    corners: np.ndarray  # As in Region, for the spans of this strip.
    spans: np.ndarray  # Rows of (start in the frame, length, start among the region's values).


def strips(image: np.ndarray, region: Region, indices: list[np.ndarray]) -> Iterator[Strip]:
    """The image at these indices along each axis, which are the region's box and a halo."""
    halo = len(indices[0]) - region.mask.shape[0]
    shape = [len(index) for index in indices]
    steps, lengths = strides(shape).tolist(), region.lengths
    spans = np.empty((len(lengths), 3), np.int64)
    spans[:, 0], spans[:, 1] = region.starts(shape), lengths
    spans[:, 2] = lengths.cumsum() - lengths
    height = max(STRIP_PIXELS // steps[0], 6 * halo, 1)
    for top in range(0, region.mask.shape[0], height):
        own = slice(*region.corners[0].searchsorted([top, top + height]))
        spans[own, 0] -= top * steps[0]
        frame = _gather(image, [indices[0][top : top + height + halo], *indices[1:]])
        yield Strip(frame.ravel(), steps, region.corners[:, own], spans[own])


def _gather(image: np.ndarray, indices: list[np.ndarray]) -> np.ndarray:
    """``image[np.ix_(*indices)]`` in double precision, by slicing where the indices allow."""
    for axis, index in enumerate(indices):
        unbroken = (index[1:] - index[:-1] == 1).all()
        image = image[
            (slice(None),) * axis + (slice(index[0], index[-1] + 1) if unbroken else index,)
        ]
    return image.astype(float, order="C")
