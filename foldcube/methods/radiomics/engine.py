"""foldcube's own back end: prepare, measure the shape, then filter, bin and measure each image."""

from functools import lru_cache

import numpy as np

from foldcube.errors import InputError
from foldcube.methods.radiomics import shape
from foldcube.methods.radiomics.binning import choose_bins, write_levels
from foldcube.methods.radiomics.filters import Filters
from foldcube.methods.radiomics.first_order import first_order_features
from foldcube.methods.radiomics.grid import Grid
from foldcube.methods.radiomics.names import FEATURES
from foldcube.methods.radiomics.preparation import Scan, prepare, resegment
from foldcube.methods.radiomics.region import Region
from foldcube.methods.radiomics.settings import Settings
from foldcube.methods.radiomics.texture import Texture


def run_engine(scan: Scan, settings: Settings) -> dict[str, float]:
    """The features of a checked scan."""
    scan, outline, region = locate(scan, settings)
    features: dict[str, float] = {}
    for group in shape_classes(outline, settings):
        values = _shape(group, outline, scan.spacing, settings)
        features.update(_named("original", group, values, settings))
    groups = [group for group in settings.feature_classes if not group.startswith("shape")]
    if not groups:
        return features

    filters = Filters(scan, region, settings)
    slicewise = settings.force_2d and scan.image.ndim == 3
    grid = Grid(region, settings.force_2d_dimension if slicewise else None)
    texture = Texture(grid, scan.spacing, settings)
    pixel_volume = float(scan.spacing.prod())
    for image_type in settings.image_types:
        for image, intensities in filters.apply(image_type):
            extremes = float(intensities.values.min()), float(intensities.values.max())
            bins = choose_bins(*extremes, image_type, settings)
            write_levels(intensities, bins, grid.starts, region.lengths, grid.levels)
            histogram, found = texture.measure(bins.count)
            if "firstorder" in groups:
                found["firstorder"] = first_order_features(
                    intensities, extremes, histogram, settings.voxel_array_shift, pixel_volume
                )
            for group in groups:
                features.update(_named(image, group, found[group], settings))
    return features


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
    """ "shape" follows the image's dimensions; "shape2D" also suits one slice of a volume."""
    asked = [group for group in ("shape", "shape2D") if group in settings.feature_classes]
    if region.mask.ndim == 2:
        return ["shape2D"] if asked else []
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


def _shape(group: str, region: Region, spacing: np.ndarray, settings: Settings) -> list[float]:
    if group == "shape":
        return shape.shape_3d_features(region, spacing)
    if region.mask.ndim == 3:
        axis = settings.force_2d_dimension
        region, spacing = Region(region.mask.squeeze(axis)), np.delete(spacing, axis)
    return shape.shape_2d_features(region, spacing)


def _named(
    image: str, group: str, values: list[float], settings: Settings
) -> list[tuple[str, float]]:
    return [(key, values[index]) for key, index in _keys(image, group, chosen(group, settings))]


def chosen(group: str, settings: Settings) -> tuple[str, ...]:
    """The features asked for in a class. A choice among "shape" holds for a 2D image too."""
    picks: dict = settings.features
    return picks.get(group) or picks.get(group.removesuffix("2D")) or FEATURES[group]


@lru_cache(maxsize=1024)
def _keys(image: str, group: str, names: tuple[str, ...]) -> list[tuple[str, int]]:
    order = FEATURES[group]
    return [
        (f"{image}_{group}_{name}", order.index(name))
        for name in sorted(set(names) & set(order) - {""})
    ]
