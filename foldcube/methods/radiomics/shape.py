"""The size and form of a region, from a mesh through the midpoints of its boundary's edges."""

import math

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import at
from foldcube.methods.radiomics.cubes import triangles
from foldcube.methods.radiomics.region import Region, strides


def shape_2d_features(region: Region, spacing: np.ndarray) -> list[float]:
    """The "shape2D" features, by marching squares. Pixels that touch at a corner are apart."""
    padded = np.pad(region.mask, 1)
    squares = np.bincount(_boundary_blocks(padded)[1], minlength=16)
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


def shape_3d_features(region: Region, spacing: np.ndarray) -> list[float]:
    """The "shape" features, by marching cubes."""
    padded = np.pad(region.mask, 1)
    places, patterns = _boundary_blocks(padded)
    pattern, vertex, normal = triangles()
    counts = np.bincount(patterns, minlength=256)[pattern]
    origins = [np.bincount(patterns, k, 256) for k in np.unravel_index(places, padded.shape)]
    voxel = float(spacing.prod())
    area = float(counts @ np.linalg.norm(normal * (voxel / spacing), axis=1))
    # The divergence theorem: a third of the sum, over triangles, of position · normal.
    positions = np.transpose(origins)[pattern] + counts[:, None] * vertex
    volume = float(np.vdot(positions, normal)) / 3 * voxel
    vertices = _vertices(padded)
    major, minor, least = _axis_lengths(region, spacing)
    return [
        *(volume, region.size * voxel, area, area / volume),
        (36 * math.pi * volume**2) ** (1 / 3) / area,
        _diameter(vertices, spacing),
        *(_diameter(vertices, spacing, within=axis) for axis in range(3)),
        *(major, minor, least, minor / major, least / major),
    ]


def _boundary_blocks(padded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat places and the patterns of the 2 x 2 (x 2) blocks that the boundary crosses.

    Corner (z, y, x) is bit 4z + 2y + x of a pattern.
    """
    codes = padded.ravel().view(np.uint8)
    for axis, step in enumerate(strides(padded.shape)[::-1]):
        codes = codes[:-step] + codes[step:] * np.uint8(2**2**axis)
    places = np.flatnonzero((codes != 0) & (codes != 2**2**padded.ndim - 1))
    return places, codes[places]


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
    variances[variances < 1e-14 * variances[-1]] = 0  # Rounding noise of a line or a plane.
    return (4 * np.sqrt(variances))[::-1].tolist()


def _diameter(vertices: np.ndarray, spacing: np.ndarray, within: int | None = None) -> float:
    """The largest distance between two vertices, or two in one plane across the axis ``within``."""
    middle = (vertices.min(axis=1) + vertices.max(axis=1)) / 2
    points = np.zeros((3, vertices.shape[1]))
    points[: len(vertices)] = (vertices - middle[:, None]) * (spacing[:, None] / 2)
    planes = np.zeros_like(vertices[0])
    if within is not None:
        planes, points[within] = vertices[within], 0
    radii = np.sqrt(np.einsum("ij,ij->j", points, points))
    order = np.argsort(planes * (radii.max() + 1) - radii)
    return _farthest_pair(points.take(order, axis=1), radii[order], np.bincount(planes).cumsum())


@kernel(fastmath=True)
def _farthest_pair(points: np.ndarray, radii: np.ndarray, ends: np.ndarray) -> float:
    """Within each group, points come by falling radius, and no pair is longer than its radii."""
    best, start = 0.0, 0
    for group in range(len(ends)):
        partners = ends[group]
        for i in range(start, ends[group]):
            while partners > i and radii[i] + radii[partners - 1] < best:
                partners -= 1
            square = best * best
            for j in range(i, partners):
                a, b = points[0, at(j)] - points[0, i], points[1, at(j)] - points[1, i]
                c = points[2, at(j)] - points[2, i]
                square = max(square, a * a + b * b + c * c)
            best = math.sqrt(square)
        start = ends[group]
    return best
