"""From a network's probabilities to a lung mask, with reasons to doubt it."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from foldcube.errors import InputError
from foldcube.methods.segmentation.network import Network, resize

PLAUSIBLE_AREA = (0.06, 0.6)
SMALLEST_LUNG_RATIO = 0.3
# A piece smaller than this share of the largest is a speck, not a lung.
SPECK = 0.1
MOST_UNSURE = 0.35


class Lungs(NamedTuple):
    """A boolean mask of the image's shape, and what is implausible about it, if anything."""

    mask: np.ndarray
    doubts: tuple[str, ...]


def find_lungs(image: np.ndarray, network: Network) -> Lungs:
    """The lungs of a frontal chest X-ray, given as a 2D array of grey values on any scale."""
    if image.ndim != 2:
        raise InputError(
            f"The image has {image.ndim} dimensions, and lungs are found only in 2D chest X-rays. "
            "Give it a mask."
        )
    picture = unit_picture(image, network.shape)
    probability, doubts = _tidy(network.probability(picture))
    if doubts:
        negative, negative_doubts = _tidy(network.probability(1 - picture))
        if not negative_doubts:
            probability, doubts = negative, ("the image looks like a negative",)
    return Lungs(_mask_at(probability, image.shape), doubts)


def _mask_at(probability: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Where the probability is above a half when resized. Bytes resize three times as fast."""
    return resize((255 * probability).round().astype(np.uint8), shape) > 127


def unit_picture(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The image resized, with values from 0 to 1.

    8-bit images are divided by 255. Others are stretched between their 0.5th and 99.5th
    percentiles, so that a bright marker cannot darken the rest.
    """
    small = resize(image, shape)
    if not np.isfinite(small).all():
        raise InputError("The image holds NaN or infinite values. Replace them with numbers.")
    low, high = (0, 255) if image.dtype == np.uint8 else np.percentile(small, [0.5, 99.5])
    return np.clip((small - low) / ((high - low) or 1), 0, 1)


def _tidy(probability: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Keep the two largest pieces and fill their holes. Edges keep their probabilities."""
    found = probability > 0.5
    pieces, count = ndimage.label(found)
    if not count:
        return probability, ("no lung was found",)
    areas = np.bincount(pieces.ravel())[1:]
    lungs = [1 + n for n in np.argsort(-areas, kind="stable") if areas[n] >= SPECK * areas.max()]
    mask = ndimage.binary_fill_holes(np.isin(pieces, lungs[:2]))
    doubts = _doubts([pieces == lung for lung in lungs], probability)
    return np.where(mask == found, probability, mask), doubts


def _doubts(lungs: list[np.ndarray], probability: np.ndarray) -> tuple[str, ...]:
    areas = [np.count_nonzero(lung) for lung in lungs[:2]]
    share = sum(areas) / probability.size
    unsure = np.count_nonzero(np.abs(probability - 0.5) < 0.4) / sum(areas)
    checks = {
        "it does not have two pieces": len(lungs) != 2,
        f"it covers {share:.0%} of the image": not PLAUSIBLE_AREA[0] < share < PLAUSIBLE_AREA[1],
        "one lung is far smaller": areas[-1] < SMALLEST_LUNG_RATIO * areas[0],
        "the lungs are not side by side": len(lungs) > 1 and not _side_by_side(*lungs[:2]),
        "the network is unsure": unsure > MOST_UNSURE,
    }
    return tuple(doubt for doubt, applies in checks.items() if applies)


def _side_by_side(one: np.ndarray, other: np.ndarray) -> bool:
    down, across = np.abs(np.argwhere(one).mean(axis=0) - np.argwhere(other).mean(axis=0))
    return bool(down < 0.6 * across)
