"""A region as spans: its unbroken stretches of pixels along x."""

from collections.abc import Sequence

import numpy as np

from foldcube.methods.radiomics.preparation import bounding_box


class Region:
    """The pixels of a mask. "The region's values" are always in the order of its spans.

    Attributes
    ----------
    box : the bounding box, as slices of the image
    mask : the mask inside the box
    corners : array of shape (dimensions, spans), each span's first pixel within the box
    lengths : array of shape (spans,)
    """

    def __init__(self, mask: np.ndarray) -> None:
        self.box = bounding_box(mask)
        self.mask = mask[self.box]
        rows = np.zeros((*self.mask.shape[:-1], self.mask.shape[-1] + 2), bool)
        rows[..., 1:-1] = self.mask
        flat = rows.ravel()
        edges = np.flatnonzero(flat[1:] != flat[:-1])
        self.corners = np.array(np.unravel_index(edges[::2], rows.shape))
        self.lengths = edges[1::2] - edges[::2]
        self.size = int(self.lengths.sum())

    def starts(self, shape: Sequence[int]) -> np.ndarray:
        """Where the spans start in a flattened array of this shape, with the box at its origin."""
        return strides(shape) @ self.corners


def strides(shape: Sequence[int]) -> np.ndarray:
    """The step along each axis in a flattened array."""
    steps = [1]
    for extent in shape[:0:-1]:
        steps.append(steps[-1] * extent)
    return np.array(steps[::-1], np.int64)
