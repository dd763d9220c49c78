"""The region's values in each filtered image. Only the region and its surroundings are read."""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from foldcube.errors import InputError
from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import at
from foldcube.methods.radiomics.laplacian import laplacian_of_gaussian
from foldcube.methods.radiomics.preparation import Scan, require_finite
from foldcube.methods.radiomics.region import Region, strides
from foldcube.methods.radiomics.settings import Settings

MAX_PALETTE = 2**16
STRIP_PIXELS = 2**16


class Intensities(NamedTuple):
    """The region's values, either one for each pixel or as a palette.

    With a palette, ``values[codes]`` are the pixels' values and ``counts`` says how often each
    entry occurs. A point filter then maps a few hundred entries, not every pixel.
    """

    values: np.ndarray
    counts: np.ndarray = np.empty(0)
    codes: np.ndarray | None = None


class Strip(NamedTuple):
    """Some rows of the region with their surroundings, few enough to stay in the cache."""

    frame: np.ndarray  # Flat; the halo shifts the region by half its width along each axis.
    steps: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    pixels: slice  # Where these spans lie among the region's values.


class Filters:
    """Makes the filtered images of one region. Each is valid until the next is asked for."""

    def __init__(self, scan: Scan, region: Region, settings: Settings) -> None:
        self.scan, self.region, self.settings = scan, region, settings
        pixels = scan.image[region.box][region.mask]
        require_finite(pixels, "in the region")
        self.original = _as_intensities(pixels)

    def apply(self, image_type: str) -> Iterator[tuple[str, Intensities]]:
        """The images of one type, each with its name."""
        if image_type == "original":
            yield image_type, self.original
        elif image_type == "wavelet":
            yield from self._wavelet_bands()
        elif image_type == "gradient":
            yield image_type, self._gradient()
        elif image_type == "log":
            for sigma in self.settings.sigma:
                box = laplacian_of_gaussian(self.scan, self.region.box, sigma)
                name = f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D"
                yield name, Intensities(box[self.region.mask].astype(float))
        else:
            values = _point_filter(image_type, self.original.values, self._scale)
            yield image_type, self.original._replace(values=values)

    @cached_property
    def _scale(self) -> float:
        source = self.original.values
        if self.settings.filter_scale == "image":
            source = self.scan.image
            require_finite(source, 'and filter_scale = "image" reads all of it')
        return max(-float(source.min()), float(source.max()))

    def _strips(self, indices: list[np.ndarray]) -> Iterator[Strip]:
        """The image at these indices along each axis, which are the box and a halo, in strips."""
        region, image = self.region, self.scan.image
        halo = len(indices[0]) - region.mask.shape[0]
        shape = [len(index) for index in indices]
        steps, starts = strides(shape), region.starts(shape)
        height, done = max(STRIP_PIXELS // int(steps[0]), 6 * halo), 0
        for top in range(0, region.mask.shape[0], height):
            spans = slice(*region.corners[0].searchsorted([top, top + height]))
            frame = _gather(image, [indices[0][top : top + height + halo], *indices[1:]])
            lengths = region.lengths[spans]
            pixels = slice(done, done := done + int(lengths.sum()))
            yield Strip(frame.ravel(), steps, starts[spans] - top * steps[0], lengths, pixels)

    def _gradient(self) -> Intensities:
        indices = [
            np.arange(side.start - 1, side.stop + 1).clip(0, size - 1)
            for side, size in zip(self.region.box, self.scan.image.shape, strict=True)
        ]
        spacing = self.scan.spacing if self.settings.gradient_use_spacing else np.ones(len(indices))
        values = np.empty(self.region.size)
        for frame, steps, starts, lengths, pixels in self._strips(indices):
            centres = starts + steps.sum()
            _gradient_length(frame, steps, 0.5 / spacing, centres, lengths, values[pixels])
        return Intensities(values)

    def _wavelet_bands(self) -> Iterator[tuple[str, Intensities]]:
        """One level of the undecimated transform, on a periodic image with even sides."""
        taps = _wavelet_taps(self.settings.wavelet)
        reach = len(taps["L"]) // 2
        indices = [
            np.arange(side.start - reach + 1, side.stop + reach) % (size + size % 2) % size
            for side, size in zip(self.region.box, self.scan.image.shape, strict=True)
        ]
        bands = {letter: np.empty(self.region.size) for letter in "LH"}
        for letters in product("LH", repeat=len(indices) - 1):
            for frame, steps, starts, lengths, pixels in self._strips(indices):
                for letter, step in zip(letters, steps[:0:-1], strict=True):
                    frame = _convolve_all(frame, taps[letter], step)
                for letter, values in bands.items():
                    _convolve(frame, taps[letter], steps[0], starts, lengths, values[pixels])
            for letter, values in bands.items():
                yield f"wavelet-{''.join(letters)}{letter}", Intensities(values)


def _gather(image: np.ndarray, indices: list[np.ndarray]) -> np.ndarray:
    """``image[np.ix_(*indices)]`` in double precision, by slicing where the indices allow."""
    for axis, index in enumerate(indices):
        unbroken = (index[1:] - index[:-1] == 1).all()
        image = image[
            (slice(None),) * axis + (slice(index[0], index[-1] + 1) if unbroken else index,)
        ]
    return image.astype(float, order="C")


def _as_intensities(pixels: np.ndarray) -> Intensities:
    """A palette if the pixels are whole numbers in a narrow range."""
    low, high = float(pixels.min()), float(pixels.max())
    if max(-low, high) > 1e30:
        raise InputError(
            f"The region holds values from {low:g} to {high:g}, too large to be measurements. "
            "Leave markers for missing pixels out of the mask."
        )
    whole = pixels.dtype.kind != "f" or np.array_equal(pixels, np.rint(pixels))
    if not whole or high - low >= min(MAX_PALETTE, pixels.size) or max(-low, high) >= 2**30:
        return Intensities(pixels.astype(float))
    offsets = pixels.astype(np.intp)
    offsets -= int(low)
    counts = np.bincount(offsets)
    present = np.flatnonzero(counts)
    ranks = (np.cumsum(counts > 0) - 1).astype(np.uint16)
    return Intensities(present + low, counts[present].astype(float), ranks.take(offsets))


def _point_filter(name: str, values: np.ndarray, scale: float) -> np.ndarray:
    """Each filter maps ``scale`` to itself. The order of operations decides ties at bin edges."""
    if scale == 0:
        return values
    if name == "square":
        return (values * (1 / np.sqrt(scale))) ** 2
    if name == "exponential":
        return np.exp(values * (np.log(scale) / scale))
    if name == "squareroot":
        return np.copysign(np.sqrt(np.abs(values) * scale), values)
    return np.copysign(np.log(np.abs(values) + 1) * (scale / np.log(scale + 1)), values)


@cache
def _wavelet_taps(name: str) -> dict[str, tuple[float, ...]]:
    import pywt

    wavelet = pywt.Wavelet(name)
    return {"L": tuple(wavelet.dec_lo), "H": tuple(wavelet.dec_hi)}


def _convolve_all(source: np.ndarray, taps: tuple[float, ...], step: int) -> np.ndarray:
    output = np.empty(len(source) - (len(taps) - 1) * step)
    _convolve(source, taps, step, np.zeros(1, int), np.array([len(output)]), output)
    return output


@kernel
def _convolve(
    source: np.ndarray,
    taps: tuple[float, ...],
    step: int,
    starts: np.ndarray,
    lengths: np.ndarray,
    output: np.ndarray,
) -> None:
    """sum_j taps[j] source[p + (last - j) step], for each p of each span.

    Keep the order of the sum. In a flat patch a high-pass band is rounding noise around 0,
    which is a bin edge, so the last bit decides the grey level.
    """
    done = 0
    for span in range(len(starts)):
        newest = starts[span] + (len(taps) - 1) * step
        for x in range(lengths[span]):
            total = 0.0
            for j in range(len(taps)):
                total += taps[j] * source[at(newest + x - j * step)]
            output[at(done + x)] = total
        done += lengths[span]


@kernel
def _gradient_length(
    source: np.ndarray,
    steps: np.ndarray,
    factors: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    output: np.ndarray,
) -> None:
    """The length of the vector of central differences, rounded to single precision."""
    done = 0
    for span in range(len(starts)):
        for axis in range(len(steps)):
            before, after = starts[span] - steps[axis], starts[span] + steps[axis]
            factor = factors[axis]
            for x in range(lengths[span]):
                slope = (source[at(after + x)] - source[at(before + x)]) * factor
                output[at(done + x)] = slope * slope + (output[at(done + x)] if axis else 0.0)
        done += lengths[span]
    for pixel in range(done):
        output[at(pixel)] = np.float32(np.sqrt(output[at(pixel)]))
