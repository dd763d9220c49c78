"""The size and form of a region, from a mesh through the midpoints of its boundary's edges."""

import math

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import at
from foldcube.methods.radiomics.region import Region, strides


def shape_2d_features(region: Region, spacing: np.ndarray) -> list[float]:
    """The "shape2D" features, by marching squares. Pixels that touch at a corner are apart."""
    padded = np.pad(region.mask, 1)
    squares = _count_patterns(padded)
    dy, dx = spacing.tolist()
    one, three = int(squares[[1, 2, 4, 8]].sum()), int(squares[[7, 11, 13, 14]].sum())
    opposite, upright, level = (int(squares[[k, 15 - k]].sum()) for k in (6, 5, 3))
    # Against the pixels' own outline, a convex corner loses an eighth and a concave one gains it.
    area = (region.size + (three - one - 2 * opposite) / 8) * dx * dy
    perimeter = (one + three + 2 * opposite) * math.hypot(dx, dy) / 2 + upright * dy + level * dx
    major, minor = _axis_lengths(region, spacing)
    return [
        *(area, region.size * dx * dy, perimeter, perimeter / area),
        2 * math.sqrt(math.pi * area) / perimeter,
        _diameter(_vertices(padded), spacing),
        *(major, minor, minor / major),
    ]


def _count_patterns(padded: np.ndarray) -> np.ndarray:
    """How many 2 x 2 (x 2) blocks show each mixed pattern. Corner (z, y, x) is bit 4z + 2y + x."""
    codes = padded.ravel().view(np.uint8)
    for axis, step in enumerate(strides(padded.shape)[::-1]):
        codes = codes[:-step] + codes[step:] * np.uint8(2**2**axis)
    full = 2**2**padded.ndim - 1
    return np.bincount(codes[(codes != 0) & (codes != full)], minlength=full + 1)


def _vertices(padded: np.ndarray) -> np.ndarray:
    """The mesh's vertices in half pixels, of shape (dimensions, vertices)."""
    flat, found = padded.ravel(), []
    for axis, step in enumerate(strides(padded.shape)):
        crossings = np.flatnonzero(flat[step:] != flat[:-step])
        found.append(2 * np.array(np.unravel_index(crossings, padded.shape)))
        found[-1][axis] += 1
    return np.concatenate(found, axis=1)


def _axis_lengths(region: Region, spacing: np.ndarray) -> list[float]:
    """4 sqrt(eigenvalue) of the covariance of the pixels' centres, longest first."""
    shares = region.lengths / region.size
    centres = region.corners.astype(float)
    centres[-1] += (region.lengths - 1) / 2
    centres -= (centres @ shares)[:, None]
    covariance = (centres * shares) @ centres.T
    covariance[-1, -1] += shares @ (region.lengths**2 - 1) / 12
    variances = np.linalg.eigvalsh(covariance * np.outer(spacing, spacing))
    return (4 * np.sqrt(variances.clip(0)))[::-1].tolist()


def _diameter(vertices: np.ndarray, spacing: np.ndarray) -> float:
    """The largest distance between two vertices."""
    middle = (vertices.min(axis=1) + vertices.max(axis=1)) / 2
    points = (vertices - middle[:, None]) * (spacing[:, None] / 2)
    radii = np.sqrt(np.einsum("ij,ij->j", points, points))
    order = np.argsort(-radii)
    outermost_first = np.zeros((3, len(order)))
    outermost_first[: len(points)] = points.take(order, axis=1)
    return _farthest_pair(outermost_first, radii[order])


@kernel(fastmath=True)
def _farthest_pair(points: np.ndarray, radii: np.ndarray) -> float:
    """Points come by falling distance from a centre. No pair is longer than its two radii."""
    best, partners = 0.0, len(radii)
    for i in range(len(radii)):
        while partners > i and radii[i] + radii[partners - 1] < best:
            partners -= 1
        square = best * best
        for j in range(i, partners):
            a, b = points[0, at(j)] - points[0, i], points[1, at(j)] - points[1, i]
            c = points[2, at(j)] - points[2, i]
            square = max(square, a * a + b * b + c * c)
        best = math.sqrt(square)
    return best
