"""The texture features of a matrix, in the order of names.py. Entropies are in bits."""

import math

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import at

_LOGS = np.log2(np.arange(1, 1025))


@kernel
def _entropy_term(count: float, total: float, log_total: float) -> float:
    """-p log2 p for p = count / total. Most counts are small, and their logarithms looked up."""
    if count == 0:
        return 0.0
    whole = int(count)
    if whole == count and whole <= len(_LOGS) and 2 * count < total:
        return count / total * (log_total - _LOGS[at(whole - 1)])
    return -count / total * math.log2(count / total)


@kernel
def histogram_features(histogram: np.ndarray) -> tuple[int, float, float]:
    """The number of pixels, and the entropy and the uniformity of their grey levels."""
    size = 0
    for level in range(len(histogram)):
        size += histogram[level]
    total, entropy, uniformity = float(size), 0.0, 0.0
    log_total = math.log2(total)
    for level in range(len(histogram)):
        count = float(histogram[level])
        entropy += _entropy_term(count, total, log_total)
        uniformity += count * count
    return size, entropy, uniformity / (total * total)


@kernel
def size_features(
    cells: np.ndarray, by_level: np.ndarray, by_size: np.ndarray
) -> tuple[float, ...]:
    """The features of (size, level, count) cells: of runs, zones or dependences.

    ``by_level`` and ``by_size`` are scratch, zero before and after.
    """
    total = pixels = level_sum = 0.0
    for cell in range(len(cells)):
        size, level, count = cells[cell, 0], cells[cell, 1], cells[cell, 2]
        total += count
        pixels += count * size
        level_sum += count * level
        by_level[at(level)] += count
        by_size[at(size)] += count
    mean_size, mean_level, log_total = pixels / total, level_sum / total, math.log2(total)
    same_level = same_size = level_variance = size_variance = entropy = low = high = 0.0
    small = small_low = small_high = large = large_low = large_high = 0.0
    for cell in range(len(cells)):
        size, level, count = cells[cell, 0], cells[cell, 1], cells[cell, 2]
        share = count / total
        same_level += share * by_level[at(level)]
        same_size += share * by_size[at(size)]
        level_variance += share * (level - mean_level) * (level - mean_level)
        size_variance += share * (size - mean_size) * (size - mean_size)
        entropy += _entropy_term(count, total, log_total)
        bright, big = level * level, size * size
        dark, little = 1 / bright, 1 / big
        low += share * dark
        high += share * bright
        small += share * little
        small_low += share * little * dark
        small_high += share * little * bright
        large += share * big
        large_low += share * big * dark
        large_high += share * big * bright
    for cell in range(len(cells)):
        by_size[at(cells[cell, 0])] = by_level[at(cells[cell, 1])] = 0.0
    return (
        same_level, same_level / total, same_size, same_size / total, total / pixels,
        level_variance, size_variance, entropy, low, high,
        small, small_low, small_high, large, large_low, large_high,
    )  # fmt: skip


@kernel
def glcm_features(cells: np.ndarray, top: int, margins: np.ndarray) -> tuple[float, ...]:
    """The features, but MCC, of the symmetric matrix with these (higher, lower, count) cells.

    ``top`` is the region's highest level. The rows of ``margins`` become the counts of each
    level, of each sum of two levels and of each difference.
    """
    for k in range(2 * top + 1):
        margins[0, k] = margins[1, k] = margins[2, k] = 0.0
    total = level_sum = gap_sum = 0.0
    for cell in range(len(cells)):
        higher, lower, count = cells[cell, 0], cells[cell, 1], cells[cell, 2]
        total += 2 * count
        level_sum += count * (higher + lower)
        gap_sum += 2 * count * (higher - lower)
        margins[0, at(higher)] += count
        margins[0, at(lower)] += count
        margins[1, at(higher + lower)] += 2 * count
        margins[2, at(higher - lower)] += 2 * count
    mean, mean_gap, log_total = level_sum / total, gap_sum / total, math.log2(total)

    peak = energy = joint_entropy = covariance = 0.0
    for cell in range(len(cells)):
        higher, lower = cells[cell, 0], cells[cell, 1]
        copies = 1.0 if higher == lower else 2.0
        count = 2 * cells[cell, 2] / copies
        share = count / total
        peak = share if share > peak else peak
        energy += copies * share * share
        joint_entropy += copies * _entropy_term(count, total, log_total)
        covariance += copies * share * (higher - mean) * (lower - mean)

    sum_entropy = tendency = shade = prominence = 0.0
    for k in range(2 * top + 1):
        away = k - 2 * mean
        square = margins[1, k] / total * away * away
        tendency += square
        shade += square * away
        prominence += square * away * away
        sum_entropy += _entropy_term(margins[1, k], total, log_total)

    variance = entropy = gap_entropy = gap_variance = contrast = 0.0
    inverse = inverse_scaled = moment = moment_scaled = inverse_variance = 0.0
    for k in range(top + 1):
        variance += margins[0, k] / total * (k - mean) * (k - mean)
        entropy += _entropy_term(margins[0, k], total, log_total)
        share = margins[2, k] / total
        if share:
            gap_entropy += _entropy_term(margins[2, k], total, log_total)
            gap_variance += share * (k - mean_gap) * (k - mean_gap)
            contrast += share * k * k
            inverse += share / (1 + k)
            inverse_scaled += share / (1 + k / top)
            moment += share / (1 + k * k)
            moment_scaled += share / (1 + k * k / (top * top))
            inverse_variance += share / (k * k) if k else 0.0

    correlation, imc1, imc2 = 1.0, 0.0, 0.0
    if entropy > 1e-14:
        information = 2 * entropy - joint_entropy
        correlation, imc1 = covariance / variance, -information / entropy
        imc2 = math.sqrt(-math.expm1(-2 * information)) if information > 1e-14 else 0.0
    return (
        peak, energy, joint_entropy, mean, variance, covariance + mean * mean,
        correlation, imc1, imc2,
        2 * mean, sum_entropy, tendency, shade, prominence,
        mean_gap, gap_entropy, gap_variance, contrast,
        inverse, inverse_scaled, moment, moment_scaled, inverse_variance,
    )  # fmt: skip


@kernel(fastmath={"reassoc", "nsz"})
def ngtdm_features(histogram: np.ndarray, gaps: np.ndarray, work: np.ndarray) -> tuple[float, ...]:
    """``gaps[n, level] / n`` sums distances to the mean of n neighbours; ``work`` is scratch."""
    levels, counts, weights = work[0], work[1], work[2]
    size = gap_total = weighted = 0.0
    spread = imbalance = complexity = strength = 0.0
    present = 0
    for level in range(len(histogram)):
        count, gap = float(histogram[level]), 0.0
        if not count:
            continue
        for neighbours in range(1, len(gaps)):
            gap += gaps[neighbours, level] / neighbours
        size += count
        gap_total += gap
        weighted += count * gap
        for j in range(present):
            distance, other = level - levels[at(j)], counts[at(j)]
            spread += 2 * count * other * distance * distance
            imbalance += 2 * abs(level * count - levels[at(j)] * other)
            complexity += 2 * distance * (count * gap + weights[at(j)]) / (count + other)
            strength += 2 * (count + other) * distance * distance
        levels[present], counts[present], weights[present] = level, count, count * gap
        present += 1
    pairs = present * (present - 1)
    return (
        size / weighted if weighted else 1e6,
        spread / (size * size * pairs) * gap_total / size if pairs else 0.0,
        weighted / imbalance if imbalance else 0.0,
        complexity / size,
        strength / size / gap_total if gap_total else 0.0,
    )
