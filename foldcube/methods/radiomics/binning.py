"""From intensities to grey levels 1, 2, ..., and the limits on their number."""

from typing import NamedTuple

import numpy as np

from foldcube.errors import InputError
from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import at
from foldcube.methods.radiomics.filters import Intensities
from foldcube.methods.radiomics.settings import MAX_FILTERED_LEVELS, MAX_LEVELS, Settings


class Bins(NamedTuple):
    """Level k holds origin + (k - 1) width <= x < origin + k width.

    The last level has no upper edge, and holds the region's maximum.
    """

    origin: float
    width: float
    levels: int


def choose_bins(low: float, high: float, image_type: str, settings: Settings) -> Bins:
    """The bins for a region whose values range from ``low`` to ``high``."""
    if not high - low < np.inf:
        raise InputError(
            f"The {image_type} filter reaches NaN or infinite pixels beside the region. "
            "Replace them with numbers, or leave the filter out of image_types."
        )
    if settings.bin_count:
        if low == high:
            # As in numpy.histogram, the bins then span one unit around the value.
            return Bins(low - 0.5, 1 / settings.bin_count, settings.bin_count // 2 + 1)
        return Bins(low, (high - low) / settings.bin_count, settings.bin_count)
    width = settings.width_for(image_type)
    origin = low - low % width
    step = (origin + width) - origin or width
    nearest = int(min((high - origin) / step + 0.5, 1e18))
    count = max(nearest + (high >= origin + nearest * step), 1)
    limit = MAX_LEVELS if image_type == "original" else MAX_FILTERED_LEVELS
    if count > limit:
        verdict = f"{count:,} grey levels, and the limit is {limit:,}. Raise"
    elif count == 1 and low < high and image_type == "original" and not settings.allow_one_level:
        verdict = "one grey level, and so no texture. Lower"
    else:
        return Bins(origin, step, count)
    raise InputError(
        f"In the region, the {image_type} image runs from {low:g} to {high:g}. A bin width of "
        f"{width:g} gives {verdict} bin_width (to {(high - low) / 32:.1g}, say), or set bin_count."
    )


def write_levels(
    intensities: Intensities, bins: Bins, starts: np.ndarray, lengths: np.ndarray, grid: np.ndarray
) -> None:
    """Write each pixel's grey level at its place in the flat ``grid``."""
    values, _, codes = intensities
    if codes is None:
        _bin(values, *bins, starts, lengths, grid)
    else:
        levels = np.empty(len(values), np.uint16)
        _bin(values, *bins, np.zeros(1, int), np.array([len(values)]), levels)
        _look_up(levels, codes, starts, lengths, grid)


@kernel
def _bin(
    values: np.ndarray,
    origin: float,
    width: float,
    count: int,
    starts: np.ndarray,
    lengths: np.ndarray,
    grid: np.ndarray,
) -> None:
    """Find the nearest edge, then compare with it: a division alone can round across an edge."""
    per_unit, last, done = 1 / width, float(count), 0
    for span in range(len(starts)):
        start = starts[span]
        for x in range(lengths[span]):
            value = values[at(done + x)]
            edge = np.floor((value - origin) * per_unit + 0.5)
            level = edge + 1.0 if value >= origin + edge * width else edge
            level = level if level < last else last
            grid[at(start + x)] = np.int32(level if level > 1.0 else 1.0)
        done += lengths[span]


@kernel
def _look_up(
    levels: np.ndarray, codes: np.ndarray, starts: np.ndarray, lengths: np.ndarray, grid: np.ndarray
) -> None:
    done = 0
    for span in range(len(starts)):
        start = starts[span]
        for x in range(lengths[span]):
            grid[at(start + x)] = levels[codes[at(done + x)]]
        done += lengths[span]
