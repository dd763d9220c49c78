"""The region's values in each filtered image. Only the region and its surroundings are read."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foldcube.errors import InputError
from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import at
from foldcube.methods.radiomics.laplacian import laplacian_of_gaussian
from foldcube.methods.radiomics.preparation import Scan, require_finite
from foldcube.methods.radiomics.region import Region
from foldcube.methods.radiomics.settings import Settings
from foldcube.methods.radiomics.strips import strips
from foldcube.methods.radiomics.wavelet import Wavelet

MAX_PALETTE = 2**16


class Intensities(NamedTuple):
    """The region's values, either one for each pixel or as a palette.

    With a palette, ``values[codes]`` are the pixels' values and ``counts`` says how often each
    entry occurs. A point filter then maps a few hundred entries, not every pixel.
    """

    values: np.ndarray
    counts: np.ndarray = np.empty(0)
    codes: np.ndarray | None = None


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
            slice_axis = self.settings.slice_axis(self.scan.image.ndim)
            wavelet = Wavelet(self.settings.wavelet, self.scan.image, self.region, slice_axis)
            for letters, values in wavelet.bands():
                yield f"wavelet-{letters}", Intensities(values)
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

    def _gradient(self) -> Intensities:
        indices = [
            np.arange(side.start - 1, side.stop + 1).clip(0, size - 1)
            for side, size in zip(self.region.box, self.scan.image.shape, strict=True)
        ]
        spacing = self.scan.spacing if self.settings.gradient_use_spacing else np.ones(len(indices))
        values = np.empty(self.region.size)
        for frame, steps, _, spans in strips(self.scan.image, self.region, indices):
            _gradient_length(frame, np.array(steps), 0.5 / spacing, spans, values)
        return Intensities(values)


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


@kernel
def _gradient_length(
    frame: np.ndarray, steps: np.ndarray, factors: np.ndarray, spans: np.ndarray, output: np.ndarray
) -> None:
    """The length of the vector of central differences, rounded to single precision."""
    halo = 0
    for axis in range(len(steps)):
        halo += steps[axis]
    for span in range(len(spans)):
        centre, length, target = spans[span, 0] + halo, spans[span, 1], spans[span, 2]
        for axis in range(len(steps)):
            before, after, factor = centre - steps[axis], centre + steps[axis], factors[axis]
            for x in range(length):
                slope = (frame[at(after + x)] - frame[at(before + x)]) * factor
                output[at(target + x)] = slope * slope + (output[at(target + x)] if axis else 0.0)
        for x in range(length):
            output[at(target + x)] = np.float32(np.sqrt(output[at(target + x)]))
