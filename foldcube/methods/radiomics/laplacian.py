"""The Laplacian of Gaussian inside a box, equal to ITK's recursive filter of the whole image.

That filter is linear and repeats the edge pixels for ever, so it is a convolution with its own
impulse response. As a matrix product, only the rows that fall in the box are computed.
"""

import numpy as np

from foldcube.errors import InputError
from foldcube.methods.radiomics.preparation import Scan, require_finite, widened

# Beyond this many sigmas the impulse response is below 1e-11 of its peak.
REACH = 20
BLOCK = 128

# The filter fits a Gaussian with two damped waves, Re(amplitude exp(pole |x| / sigma)).
_POLES = np.array([-1.3932 + 0.6681j, -1.3732 + 2.0787j])
_GAUSSIAN = np.array([1.3530 - 1.8151j, -0.3531 - 0.0902j])
_SECOND_DERIVATIVE = np.array([-1.3563 - 5.2318j, 0.3446 + 2.2355j])


def laplacian_of_gaussian(scan: Scan, box: tuple[slice, ...], sigma: float) -> np.ndarray:
    """sigma² times the Laplacian of the smoothed image, in single precision; sigma is in mm."""
    widths = sigma / scan.spacing
    if np.any(scan.image.shape < np.maximum(np.ceil(widths) + 1, 4)):
        raise InputError(
            f"An image of shape {scan.image.shape} is too small for sigma = {sigma:g} mm: each "
            "side needs 4 pixels, and more than sigma. Lower sigma, or raise pad_distance if you "
            "resample."
        )
    window = widened(box, [_reach(width) for width in widths])
    frame = scan.image[window].astype(float)
    require_finite(frame, f"within {REACH} sigma of the region, where the LoG filter reads")
    wanted = [
        np.arange(side.start, side.stop) - outer.start
        for side, outer in zip(box, window, strict=True)
    ]
    total = np.zeros([len(rows) for rows in wanted], np.float32)
    axes = range(frame.ndim)[::-1]
    for curved in axes:
        term = frame
        for axis in (curved, *(other for other in axes if other != curved)):
            response = _impulse_response(float(widths[axis]), axis == curved)
            response = response * sigma**2 if axis == curved else response
            # ITK holds single precision between passes, and the rounding shows at bin edges.
            term = _correlate(term, response, axis, wanted[axis]).astype(np.float32).astype(float)
        total += term / scan.spacing[curved] ** 2
    return total


def _reach(width: float) -> int:
    return int(REACH * width) + 4


def _impulse_response(width: float, second_derivative: bool) -> np.ndarray:
    """Scaled to be exact on a constant and, for the derivative, on a parabola too."""
    distances = np.abs(np.arange(-_reach(width), _reach(width) + 1))
    waves = np.exp(np.outer(distances / width, _POLES))
    smooth, curved = (waves @ _GAUSSIAN).real, (waves @ _SECOND_DERIVATIVE).real
    smooth = smooth / smooth.sum()
    if not second_derivative:
        return smooth
    curved = curved - curved.sum() * smooth
    return curved / (curved @ distances**2 / 2)


def _correlate(array: np.ndarray, taps: np.ndarray, axis: int, rows: np.ndarray) -> np.ndarray:
    """The given rows of the correlation along an axis, with the edge pixels repeated."""
    lines = array.reshape(-1, array.shape[axis], np.prod(array.shape[axis + 1 :], dtype=int))
    pieces = []
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK, None]
        sources = (block + np.arange(len(taps)) - len(taps) // 2).clip(0, array.shape[axis] - 1)
        first, count = sources[0, 0], sources[-1, -1] - sources[0, 0] + 1
        places = (block - block[0]) * count + sources - first
        matrix = np.bincount(places.ravel(), np.tile(taps, len(block))).reshape(-1, count)
        part = lines[:, first : first + count]
        pieces.append((part[..., 0] @ matrix.T)[..., None] if part.shape[2] == 1 else matrix @ part)
    return np.concatenate(pieces, axis=1).reshape(*array.shape[:axis], -1, *array.shape[axis + 1 :])
