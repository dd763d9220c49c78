"""The grey levels of a region in one flat array, where a direction is a constant offset.

0 stands for "outside". Each row ends in a 0, each slice in a row of 0, and the array has a
margin at both ends, so no kernel tests for an edge or knows the number of dimensions.
"""

from functools import cache, cached_property
from itertools import product

import numpy as np

from foldcube.methods.radiomics.bits import WORD
from foldcube.methods.radiomics.region import Region, strides


@cache
def _directions(dimensions: int, fixed_axes: tuple[int, ...]) -> np.ndarray:
    """One of each opposite pair of steps to a neighbour: 4 in a plane, 13 in a volume."""
    steps = [
        step
        for step in product((-1, 0, 1), repeat=dimensions)
        if step > (0,) * dimensions and not any(step[axis] for axis in fixed_axes)
    ]
    return np.array(steps, np.int64).reshape(-1, dimensions)


class Grid:
    """The layout of a region. With ``slice_axis``, no direction crosses slices of that axis.

    Attributes
    ----------
    levels : the flat array, which each filtered image fills in turn
    starts : where the region's spans start in it
    first, last : the range to scan; every pixel and all its neighbours lie within it
    directions, offsets : the steps to the neighbours, by axis and in ``levels``
    """

    def __init__(self, region: Region, slice_axis: int | None) -> None:
        self.region = region
        extents = region.mask.shape
        fixed = tuple(axis for axis, size in enumerate(extents) if size == 1 or axis == slice_axis)
        self.directions = _directions(len(extents), fixed)
        shape = (extents[0], *(extent + 1 for extent in extents[1:]))
        steps = strides(shape)
        self.offsets = self.directions @ steps
        margin = (int(self.offsets.max(initial=0)) // WORD + 2) * WORD
        self.first, self.last = margin, margin + shape[0] * int(steps[0]) + margin
        self.starts = region.starts(shape) + margin
        self.levels = np.zeros(self.last + margin + 2 * WORD, np.uint16)
        self.inside = np.zeros(len(self.levels), bool)
        box = self.inside[margin : self.last - margin].reshape(shape)
        box[tuple(map(slice, extents))] = region.mask

    @cached_property
    def inside_bits(self) -> np.ndarray:
        """Bit k of word w says whether place 64 w + k is in the region."""
        whole_words = self.inside[: len(self.inside) // WORD * WORD]
        return np.packbits(whole_words, bitorder="little").view(np.int64)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """For each place, how many of its neighbours are in the region."""
        inside = self.inside.view(np.uint8)
        counts = np.zeros_like(inside)
        for offset in self.offsets:
            counts[offset:] += inside[:-offset]
            counts[:-offset] += inside[offset:]
        return counts

    def has_shared_line(self, direction: int) -> bool:
        """Do two pixels of the region lie on one line in this direction, even if far apart?"""
        step = self.directions[direction]
        axis = np.flatnonzero(step)[0]
        pixels = np.argwhere(self.region.mask)
        return len(np.unique(pixels - pixels[:, [axis]] * step, axis=0)) < len(pixels)
