"""Marching cubes: the triangles for each pattern of a cube's corners, derived from three rules.

1. On each face, the surface cuts off every unbroken stretch of marked corners.
2. The marked corners are those that differ from corner (1, 1, 0). That settles a face whose
   corners alternate, and gives a pattern and its complement the same triangles.
3. The cuts join into loops. Each is filled by the fan of triangles with the largest area,
   but a loop of seven by the one fan that keeps its mirror symmetry.

Corner (z, y, x) is bit 4z + 2y + x of a pattern. Vertices are the midpoints of the cube's edges.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

Vertex = tuple[int, ...]

_CORNERS = list(product((0, 1), repeat=3))
_DECIDING_CORNER = _CORNERS.index((1, 1, 0))


class Triangles(NamedTuple):
    """One row for each triangle of each pattern, in a cube of side 1."""

    pattern: np.ndarray
    vertex: np.ndarray
    normal: np.ndarray  # Points out of the region, and is as long as the triangle's area.


@cache
def triangles() -> Triangles:
    """The triangles of all patterns."""
    rows = [
        (pattern, *triangle)
        for pattern in range(256)
        if not pattern >> _DECIDING_CORNER & 1
        for loop in _loops(pattern)
        for triangle in _fan(loop)
    ]
    pattern, a, b, c = map(np.array, zip(*rows, strict=True))
    normal = np.cross(b - a, c - a) / 8
    return Triangles(
        np.concatenate([pattern, 255 - pattern]),
        np.concatenate([a, a]) / 2,
        np.concatenate([normal, -normal]),
    )


def _faces() -> Iterator[list[int]]:
    """Each face's corners, anticlockwise as seen from outside."""
    for axis in range(3):
        across, u, v = (4 >> (axis + turn) % 3 for turn in range(3))
        yield [v, u + v, u, 0]
        yield [across, across + u, across + u + v, across + v]


def _midpoint(corner: int, other: int) -> Vertex:
    """In halves of a side."""
    return tuple(a + b for a, b in zip(_CORNERS[corner], _CORNERS[other], strict=True))


def _loops(pattern: int) -> Iterator[list[Vertex]]:
    following = {}
    for ring in _faces():
        marked = [pattern >> corner & 1 for corner in ring]
        for start in range(4):
            if marked[start] and not marked[start - 1]:
                stop = next(k % 4 for k in range(start, start + 4) if not marked[k % 4])
                entry = _midpoint(ring[start - 1], ring[start])
                following[entry] = _midpoint(ring[stop - 1], ring[stop])
    while following:
        loop = [next(iter(following))]
        while (vertex := following.pop(loop[-1])) != loop[0]:
            loop.append(vertex)
        yield loop


def _fan(loop: list[Vertex]) -> list[tuple[Vertex, Vertex, Vertex]]:
    turns = [loop[k:] + loop[:k] for k in range(len(loop))]
    hub, *rim = max(turns, key=_is_mirrored if len(loop) == 7 else _fan_area)
    return [(hub, rim[k - 1], rim[k]) for k in range(1, len(rim))]


def _is_mirrored(loop: list[Vertex]) -> bool:
    spokes = [math.dist(loop[0], vertex) for vertex in loop[1:]]
    return all(map(math.isclose, spokes, reversed(spokes), strict=True))


def _fan_area(loop: list[Vertex]) -> float:
    spokes = np.subtract(loop[1:], loop[0])
    products = spokes @ spokes.T
    squares = products.diagonal()
    return float(np.sqrt(squares[1:] * squares[:-1] - products.diagonal(1) ** 2).sum())
