"""What an image's outer frame shows: collimation, markers and padding, but little anatomy."""

import numpy as np

# The frame is the outermost ring of a grid with this many cells a side.
CELLS = 16


def frame_features(pixels: np.ndarray) -> dict[str, float]:
    """The mean and standard deviation of each cell of the frame; in 3D, through all slices."""
    features = {}
    for row, column in np.ndindex(CELLS, CELLS):
        if {row, column} & {0, CELLS - 1}:
            cell = pixels[..., _span(row, pixels.shape[-2]), _span(column, pixels.shape[-1])]
            features[f"frame_{row}_{column}_mean"] = float(cell.mean(dtype=float))
            features[f"frame_{row}_{column}_deviation"] = float(cell.std(dtype=float))
    return features


def _span(cell: int, length: int) -> slice:
    start = cell * length // CELLS
    return slice(start, max((cell + 1) * length // CELLS, start + 1))
