"""Statistics of the region's values, whatever their places."""

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import at
from foldcube.methods.radiomics.filters import Intensities
from foldcube.methods.radiomics.formulas import histogram_features

QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)


def first_order_features(
    intensities: Intensities,
    extremes: tuple[float, float],
    histogram: np.ndarray,
    shift: float,
    pixel_volume: float,
) -> list[float]:
    """The "firstorder" features. ``histogram`` counts the pixels of each grey level."""
    low, high = extremes
    size, entropy, uniformity = histogram_features(histogram)
    p10, p25, median, p75, p90 = _percentiles(intensities, low, high, size)
    mean, variance, third, fourth, deviation, robust = _moments(*intensities[:2], median, p10, p90)
    skewness, kurtosis = (third / variance**1.5, fourth / variance**2) if fourth else (0.0, 0.0)
    mean_square = variance + (mean + shift) ** 2
    return [
        *(low, p10, median, p90, high, high - low, p75 - p25),
        *(mean, variance, skewness, kurtosis, deviation, robust),
        *(mean_square * size, mean_square * size * pixel_volume, mean_square**0.5),
        *(entropy, uniformity),
    ]


def _percentiles(intensities: Intensities, low: float, high: float, size: int) -> list[float]:
    """Interpolated between the two nearest ranks, as ``numpy.quantile`` does."""
    values, counts, codes = intensities
    if high - low < 1e-300:
        return [low] * len(QUANTILES)
    places = [(size - 1) * quantile for quantile in QUANTILES]
    ranks = np.array([int(place) + step for place in places for step in (0, 1)])
    if codes is None:
        buckets, kept = np.zeros(min(size // 8 + 2, 4096), np.int32), np.empty(size + 1)
        kept = kept[: _keep_near_ranks(values, low, high, ranks, buckets, kept)]
        kept.sort()
        found = kept[ranks].tolist()
    else:
        order = values.argsort()
        found = values[order[counts[order].cumsum().searchsorted(ranks, "right")]].tolist()
    return [
        below + (above - below) * (place % 1)
        if place % 1 < 0.5
        else above - (above - below) * (1 - place % 1)
        for below, above, place in zip(found[::2], found[1::2], places, strict=True)
    ]


@kernel
def _keep_near_ranks(
    values: np.ndarray,
    low: float,
    high: float,
    ranks: np.ndarray,
    buckets: np.ndarray,
    kept: np.ndarray,
) -> int:
    """Keep the values that share a histogram bucket with one of the ranks, and return how many.

    ``ranks`` becomes the ranks among those kept, so only they need sorting.
    """
    per_unit = (len(buckets) - 1) / (high - low)
    for index in range(len(values)):
        buckets[at(np.int32((values[at(index)] - low) * per_unit))] += 1
    seen = dropped = 0
    next_rank = 0
    for bucket in range(len(buckets)):
        count, wanted = buckets[bucket], False
        if next_rank < seen + count:
            next_rank = len(values)
            for k in range(len(ranks)):
                if ranks[k] >= seen + count:
                    next_rank = min(next_rank, ranks[k])
                elif ranks[k] >= seen:
                    ranks[k] -= dropped
                    wanted = True
        buckets[bucket] = wanted
        seen += count
        dropped += 0 if wanted else count
    used = 0
    for index in range(len(values)):
        value = values[at(index)]
        kept[at(used)] = value
        used += buckets[at(np.int32((value - low) * per_unit))]
    return used


@kernel(fastmath={"reassoc", "nsz", "contract"})
def _moments(
    values: np.ndarray, counts: np.ndarray, median: float, p10: float, p90: float
) -> tuple[float, float, float, float, float, float]:
    """The mean, three central moments, and the mean absolute deviation of all and of P10 to P90.

    Empty ``counts`` count each value once. Summing from the median keeps a flat region exact.
    """
    counted = len(counts) > 0
    size = total = inner_size = inner_total = 0.0
    for index in range(len(values)):
        value, count = values[at(index)], counts[at(index)] if counted else 1.0
        inner = count if (p10 <= value) & (value <= p90) else 0.0
        size += count
        total += count * (value - median)
        inner_size += inner
        inner_total += inner * (value - median)
    inner_size = inner_size if inner_size else 1.0
    mean, inner_mean = median + total / size, median + inner_total / inner_size
    second = third = fourth = deviation = robust = 0.0
    for index in range(len(values)):
        value, count = values[at(index)], counts[at(index)] if counted else 1.0
        inner = count if (p10 <= value) & (value <= p90) else 0.0
        gap = value - mean
        square = count * gap * gap
        second += square
        third += square * gap
        fourth += square * gap * gap
        deviation += count * abs(gap)
        robust += inner * abs(value - inner_mean)
    return mean, second / size, third / size, fourth / size, deviation / size, robust / inner_size
