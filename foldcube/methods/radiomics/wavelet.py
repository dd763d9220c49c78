"""One level of the undecimated wavelet transform, on a periodic image with even sides.

In a flat patch a high-pass band is rounding noise around 0. That is a bin edge, so the last bit
decides the grey level, and every sum here adds its terms in the order that PyWavelets does.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product

import numpy as np
import pywt

from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import at
from foldcube.methods.radiomics.region import Region
from foldcube.methods.radiomics.strips import Strip, strips


class Wavelet:
    """The bands of one region, filtered along every axis but ``slice_axis``."""

    def __init__(self, name: str, image: np.ndarray, region: Region, slice_axis: int | None):
        self.name, self.image, self.region = name, image, region
        self.reach = reach = pywt.Wavelet(name).dec_len // 2
        self.axes = [axis for axis in range(image.ndim)[::-1] if axis != slice_axis]
        self.indices = [np.arange(side.start, side.stop) for side in region.box]
        # By axis, the places in the box where three or more taps wrap past the image's end.
        self.overhangs: dict[int, list[tuple[int, int]]] = {}
        for axis in self.axes:
            side, size = region.box[axis], image.shape[axis]
            period = size + size % 2
            self.indices[axis] = (
                np.arange(side.start - reach + 1, side.stop + reach) % period % size
            )
            self.overhangs[axis] = [
                (place - side.start, place + reach + 1 - period)
                for place in range(max(period - reach + 2, side.start), side.stop)
            ]

    def bands(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each band's letters, x first, and the region's values, which later bands overwrite."""
        outputs = {letter: np.empty(self.region.size) for letter in "LH"}
        for letters in product("LH", repeat=len(self.axes) - 1):
            for strip in strips(self.image, self.region, self.indices):
                for letter, axis in zip(letters, self.axes, strict=False):
                    strip = self._filter_frame(strip, letter, axis)
                for letter, values in outputs.items():
                    self._filter_spans(strip, letter, self.axes[-1], values)
            for letter, values in outputs.items():
                yield "".join(letters) + letter, values

    def _filter_frame(self, strip: Strip, letter: str, axis: int) -> Strip:
        step = strip.steps[axis]
        output = np.empty(len(strip.frame) - (2 * self.reach - 1) * step)
        everything = np.array([(0, len(output), 0)])
        _convolve(strip.frame, *_terms(self.name, letter, step, 0), everything, output)
        for place, overhang in self.overhangs[axis]:
            starts = np.arange(place * step, len(output), strip.steps[axis - 1])
            spans = np.column_stack([starts, (len(output) - starts).clip(max=step), starts])
            _convolve(strip.frame, *_terms(self.name, letter, step, overhang), spans, output)
        return strip._replace(frame=output)

    def _filter_spans(self, strip: Strip, letter: str, axis: int, output: np.ndarray) -> None:
        step = strip.steps[axis]
        _convolve(strip.frame, *_terms(self.name, letter, step, 0), strip.spans, output)
        for place, overhang in self.overhangs[axis]:
            spans = strip.spans[strip.corners[axis] == place]
            _convolve(strip.frame, *_terms(self.name, letter, step, overhang), spans, output)


@lru_cache(maxsize=1024)
def _terms(
    name: str, letter: str, step: int, overhang: int
) -> tuple[tuple[float, ...], tuple[int, ...]]:
    """The taps and how far ahead each reads. Those past the image's end come in reverse."""
    wavelet = pywt.Wavelet(name)
    taps = wavelet.dec_lo if letter == "L" else wavelet.dec_hi
    order = [*range(overhang)[::-1], *range(overhang, len(taps))]
    return tuple(taps[j] for j in order), tuple((len(taps) - 1 - j) * step for j in order)


@kernel
def _convolve(
    source: np.ndarray,
    taps: tuple[float, ...],
    shifts: tuple[int, ...],
    spans: np.ndarray,
    output: np.ndarray,
) -> None:
    """sum_j taps[j] source[p + shifts[j]], for each p of each span."""
    for span in range(len(spans)):
        start, target = spans[span, 0], spans[span, 2]
        for x in range(spans[span, 1]):
            total = 0.0
            for j in range(len(taps)):
                total += taps[j] * source[at(start + shifts[j] + x)]
            output[at(target + x)] = total
