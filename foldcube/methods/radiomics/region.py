"""A region as spans: its unbroken stretches of pixels along x."""

from collections.abc import Sequence

import numpy as np

from foldcube.errors import InputError
from foldcube.methods.radiomics.preparation import Scan, bounding_box, prepare, resegment
from foldcube.methods.radiomics.settings import Settings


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


def locate(scan: Scan, settings: Settings) -> tuple[Scan, Region, Region]:
    """The prepared scan, the region whose shape is measured, and the one whose values are."""
    scan = prepare(scan, settings)
    outline = region = _checked_region(scan.mask, settings)
    if settings.resegment_range:
        region = _checked_region(resegment(scan, settings), settings)
    return scan, region if settings.resegment_shape else outline, region


def _checked_region(mask: np.ndarray, settings: Settings) -> Region:
    region = Region(mask)
    if region.size == 1:
        raise InputError("The region is a single pixel, which has no texture. Check the mask.")
    if region.size < settings.min_pixels:
        raise InputError(
            f"The region has {region.size} pixels, and min_pixels is {settings.min_pixels}. "
            "Check the mask, or lower min_pixels."
        )
    if sum(extent > 1 for extent in region.mask.shape) < settings.min_dimensions:
        raise InputError(
            f"The region's box has shape {region.mask.shape}, but min_dimensions asks for "
            f"{settings.min_dimensions} sides longer than a pixel. Check the mask, or lower it."
        )
    return region


def shape_classes(region: Region, settings: Settings) -> list[str]:
    """The class "shape" follows the dimensions; "shape2D" also suits one slice of a volume."""
    asked: list[str] = [
        group for group in ("shape", "shape2D") if group in settings.feature_classes
    ]
    if region.mask.ndim == 2:
        return ["shape2D"] if asked and settings.features_of("shape2D") else []
    if "shape2D" in asked and not (
        settings.force_2d and region.mask.shape[settings.force_2d_dimension] == 1
    ):
        if "shape" not in asked:
            raise InputError(
                "In a volume, shape2D needs force_2d and a region within one slice. "
                'Ask for the class "shape" instead.'
            )
        return ["shape"]
    return asked
