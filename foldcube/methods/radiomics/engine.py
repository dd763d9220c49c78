"""foldcube's own back end: prepare, measure the shape, then filter, bin and measure each image."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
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

# Each class, with the features that are asked for in it.
Asked = tuple[tuple[str, tuple[str, ...]], ...]


def run_engine(scan: Scan, settings: Settings) -> dict[str, float]:
    """The features of a checked scan."""
    scan, outline, region = locate(scan, settings)
    shapes = {
        group: _shape(group, outline, scan.spacing, settings)
        for group in shape_classes(outline, settings)
    }
    features = dict(_named("original", shapes, _asked(shapes, settings)))
    if asked := _asked(settings.intensity_classes, settings):
        for image, found in _measure_images(scan, region, settings):
            features.update(_named(image, found, asked))
    return features


def _measure_images(
    scan: Scan, region: Region, settings: Settings
) -> Iterator[tuple[str, dict[str, Sequence[float]]]]:
    filters = Filters(scan, region, settings)
    grid = Grid(region, settings.slice_axis(scan.image.ndim))
    texture = Texture(grid, scan.spacing, settings)
    pixel_volume = float(scan.spacing.prod())
    for image_type in settings.image_types:
        for image, intensities in filters.apply(image_type):
            extremes = float(intensities.values.min()), float(intensities.values.max())
            bins = choose_bins(*extremes, image_type, settings)
            write_levels(intensities, bins, grid.starts, region.lengths, grid.levels)
            histogram, found = texture.measure(bins.levels)
            if "firstorder" in settings.feature_classes:
                found["firstorder"] = first_order_features(
                    intensities, extremes, histogram, settings.voxel_array_shift, pixel_volume
                )
            yield image, found


def _shape(group: str, region: Region, spacing: np.ndarray, settings: Settings) -> list[float]:
    if group == "shape":
        return shape.shape_3d_features(region, spacing)
    if region.mask.ndim == 3:
        axis = settings.force_2d_dimension
        region, spacing = Region(region.mask.squeeze(axis)), np.delete(spacing, axis)
    return shape.shape_2d_features(region, spacing)


def _asked(groups: Iterable[str], settings: Settings) -> Asked:
    return tuple((group, settings.features_of(group)) for group in groups)


def _named(
    image: str, found: Mapping[str, Sequence[float]], asked: Asked
) -> Iterator[tuple[str, float]]:
    values: list[float] = []
    for group, _ in asked:
        values += found[group]
    keys, places = _layout(image, asked)
    return zip(keys, [values[place] for place in places], strict=True)


@lru_cache(maxsize=256)
def _layout(image: str, asked: Asked) -> tuple[list[str], list[int]]:
    """The features' full names, and their places among all the values of their classes."""
    computed = [(group, name) for group, _ in asked for name in FEATURES[group]]
    wanted = [(group, name) for group, names in asked for name in names]
    return [f"{image}_{group}_{name}" for group, name in wanted], list(map(computed.index, wanted))
