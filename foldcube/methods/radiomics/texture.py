"""The five texture classes of one region, for one filtered image after another."""

from collections.abc import Iterable, Iterator, Sequence
from math import isqrt
from operator import add

import numpy as np

from foldcube.errors import InputError
from foldcube.methods.radiomics import formulas, matrices, zones
from foldcube.methods.radiomics.bits import WORD
from foldcube.methods.radiomics.correlation import SCRATCH_ROWS, SPARE_STEPS, maximal_correlation
from foldcube.methods.radiomics.grid import Grid
from foldcube.methods.radiomics.settings import Settings

_NORM_ORDERS = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}
_NO_NEIGHBOURS = (
    "No two pixels of the region are neighbours, so it has no texture. "
    "Check the mask, and force_2d_dimension if you set it."
)


class Texture:
    """Holds the kernels' scratch arrays, which all the images of a region share."""

    def __init__(self, grid: Grid, spacing: np.ndarray, settings: Settings) -> None:
        if not len(grid.offsets):
            raise InputError(_NO_NEIGHBOURS)
        self.grid, self.classes = grid, settings.feature_classes
        self.wants_mcc = "glcm" in self.classes and "MCC" in settings.features_of("glcm")
        self.weights = _direction_weights(grid.directions * spacing, settings.weighting_norm)
        self.scan = (grid.levels, grid.first, grid.last)
        self.offsets = grid.offsets.tolist()
        self.line_starts = np.zeros(max(self.offsets), np.int32)
        self.most_sizes = max(*grid.region.mask.shape, isqrt(2 * grid.region.size), 27) + 2
        self.by_size = np.zeros(max(grid.region.size, 27) + 1)
        self.sums = np.empty(WORD, np.int32)
        self.capacity = 0
        if "glszm" in self.classes:
            across_rows = grid.directions[:, :-1].any(axis=1)
            self.joined = not across_rows.all()
            self.links = (grid.offsets[across_rows], grid.directions[across_rows, -1])
            self.words = np.empty((len(grid.levels) // WORD, 2), np.int64)
            self.zone_runs = np.empty((len(grid.levels), 3), np.int32)
            self.row_of_size = np.zeros(grid.region.size + 1, np.int32)
            self.sizes = np.zeros(self.most_sizes, np.int64)

    def _make_room(self, width: int) -> None:
        self.width = width
        if width <= self.capacity:
            return
        self.capacity = width = max(width + width // 8, 32)
        self.table = np.zeros(self.most_sizes * width + WORD, np.int32)
        self.pair_table = np.zeros(width * width + WORD, np.int32)
        self.cells = np.empty((min(self.grid.region.size, len(self.table)) + 1, 3))
        self.by_level = np.zeros(width)
        self.margins = np.empty((3, 2 * width))
        self.work = np.empty((SCRATCH_ROWS, 2 * width + SPARE_STEPS))
        self.pairs = np.empty((min(self.grid.region.size, len(self.pair_table)) + 1, 3))

    def measure(self, level_count: int) -> tuple[np.ndarray, dict[str, Sequence[float]]]:
        """The histogram of the levels that are now in the grid, and the features by class."""
        self._make_room(level_count + 1)
        self.histogram = np.empty(self.width, np.int64)
        features: dict[str, Sequence[float]] = {}
        if "glcm" in self.classes or "glrlm" in self.classes:
            features["glcm"], features["glrlm"] = self._directional()
        else:
            self._count_direction(0)  # For the histogram.
        if "glszm" in self.classes:
            features["glszm"] = self._size_features(self._zones())
        if "gldm" in self.classes or "ngtdm" in self.classes:
            features["gldm"], features["ngtdm"] = self._neighbourhoods()
        return self.histogram, features

    def _count_direction(self, direction: int) -> tuple[np.ndarray, np.ndarray]:
        """One direction's runs and pairs, valid until the next call.

        A direction has no runs, as in pyradiomics, unless some line holds two of the pixels.
        """
        width, table, pair_table = self.width, self.table, self.pair_table
        longest = matrices.count_runs(
            *self.scan, self.offsets[direction], width, self.line_starts, table, pair_table
        )
        runs = self._collect(longest + 1)
        matrices.add_equal_pairs(runs, width, pair_table, self.histogram)
        pairs = self.pairs[: matrices.collect_cells(pair_table, width, width, self.pairs)]
        return runs if len(pairs) or self.grid.has_shared_line(direction) else runs[:0], pairs

    def _directional(self) -> tuple[list[float], list[float]]:
        """GLCM and GLRLM: the mean over the directions that are not empty."""
        sweep: Iterator[tuple[np.ndarray, np.ndarray]] = map(
            self._count_direction, range(len(self.offsets))
        )
        if self.weights is not None:
            sweep = iter([_merge(sweep, self.weights, self.width)])
        glcm, glrlm = [], []
        for runs, pairs in sweep:
            if len(pairs):
                glcm.append(self._glcm_features(pairs))
            if len(runs):
                glrlm.append(self._size_features(runs))
        if not glcm:
            raise InputError(_NO_NEIGHBOURS)
        return _mean(glcm), _mean(glrlm)

    def _glcm_features(self, pairs: np.ndarray) -> tuple[float, ...]:
        top = self.width - 1
        features = formulas.glcm_features(pairs, top, self.margins)
        is_flat = len(pairs) == 1 and np.count_nonzero(self.histogram) == 1
        if is_flat or not self.wants_mcc:
            return (*features, 1.0)
        return (*features, maximal_correlation(pairs, self.margins[0], top, self.work))

    def _size_features(self, cells: np.ndarray) -> tuple[float, ...]:
        return formulas.size_features(cells, self.by_level, self.by_size)

    def _collect(self, rows: int) -> np.ndarray:
        return self.cells[: matrices.collect_cells(self.table, rows, self.width, self.cells)]

    def _zones(self) -> np.ndarray:
        runs = self.zone_runs
        runs = runs[: zones.list_runs(*self.scan, self.joined, self.words, runs)]
        zones.join_runs(*self.scan, *self.links, self.grid.inside_bits, self.words, runs)
        rows = zones.count_zones(runs, self.width, self.row_of_size, self.sizes, self.table)
        cells = self._collect(rows)
        cells[:, 0] = self.sizes[cells[:, 0].astype(int)]
        return cells

    def _neighbourhoods(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """GLDM and NGTDM."""
        grid, most = self.grid, 2 * len(self.offsets)
        gaps = np.zeros((most + 1, self.width), np.int64)
        region = (grid.offsets, grid.inside_bits, grid.neighbours, self.histogram)
        matrices.count_neighbourhoods(*self.scan, *region, self.sums, self.table, gaps)
        dependences = self._size_features(self._collect(most + 2))
        return dependences, formulas.ngtdm_features(self.histogram, gaps, self.margins)


def _mean(rows: list[tuple[float, ...]]) -> list[float]:
    totals: Iterable[float] = rows[0]
    for row in rows[1:]:
        totals = map(add, totals, row, strict=True)
    count = len(rows)
    return [total / count for total in totals]


def _direction_weights(steps: np.ndarray, norm: str | None) -> np.ndarray | None:
    """Rows of (weight of runs, weight of pairs): a step's length d in mm, and exp(-d²)."""
    if norm is None:
        return None
    if norm == "no_weighting":
        return np.ones((len(steps), 2))
    lengths = np.linalg.norm(steps, _NORM_ORDERS[norm], axis=1)
    return np.column_stack([lengths, np.exp(lengths.min() ** 2 - lengths**2).clip(1e-300)])


def _merge(
    sweep: Iterator[tuple[np.ndarray, np.ndarray]], weights: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sums of all directions' runs, and of their pairs."""
    weighted = [
        [cells * (1, 1, weight) for cells, weight in zip(both, pair, strict=True)]
        for both, pair in zip(sweep, weights, strict=True)
    ]
    merged = []
    for pieces in zip(*weighted, strict=True):
        cells = np.concatenate(pieces)
        places, inverse = np.unique(cells[:, 0] * width + cells[:, 1], return_inverse=True)
        merged.append(np.column_stack([*divmod(places, width), np.bincount(inverse, cells[:, 2])]))
    return merged[0], merged[1]
