"""foldcube's own back end: prepare, measure the shape, then filter, bin and measure each image."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from foldcube.methods.radiomics import shape
from foldcube.methods.radiomics.binning import choose_bins, write_levels
from foldcube.methods.radiomics.filters import Filters
from foldcube.methods.radiomics.first_order import first_order_features
from foldcube.methods.radiomics.grid import Grid
from foldcube.methods.radiomics.names import FEATURES
from foldcube.methods.radiomics.preparation import Scan
from foldcube.methods.radiomics.region import Region, locate, shape_classes
from foldcube.methods.radiomics.settings import Settings
from foldcube.methods.radiomics.texture import Texture


def run_engine(scan: Scan, settings: Settings) -> dict[str, float]:
    """The features of a checked scan."""
    scan, outline, region = locate(scan, settings)
    features: dict[str, float] = {}
    for group in shape_classes(outline, settings):
        values = _shape(group, outline, scan.spacing, settings)
        features.update(_named("original", group, values, settings))
    if not (groups := settings.intensity_classes):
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


def _shape(group: str, region: Region, spacing: np.ndarray, settings: Settings) -> list[float]:
    if group == "shape":
        return shape.shape_3d_features(region, spacing)
    if region.mask.ndim == 3:
        axis = settings.force_2d_dimension
        region, spacing = Region(region.mask.squeeze(axis)), np.delete(spacing, axis)
    return shape.shape_2d_features(region, spacing)


def _named(
    image: str, group: str, values: Sequence[float], settings: Settings
) -> Iterator[tuple[str, float]]:
    keys, places = _keys(image, group, settings.features_of(group))
    return zip(keys, map(values.__getitem__, places), strict=True)


@lru_cache(maxsize=1024)
def _keys(image: str, group: str, names: tuple[str, ...]) -> tuple[list[str], list[int]]:
    return [f"{image}_{group}_{name}" for name in names], list(map(FEATURES[group].index, names))
