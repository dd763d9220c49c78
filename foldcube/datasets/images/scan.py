"""A decoded image, and the limits on its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from foldcube.errors import InputError

MAX_SLICE_PIXELS = 80_000_000
MAX_VOXELS = 500_000_000
# The EXIF orientations that mirror or turn a picture, and those of them that swap its sides.
TURNED, SIDEWAYS = range(2, 9), range(5, 9)
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True, eq=False)
class Scan:
    """One value a voxel, and where the voxels lie.

    Attributes
    ----------
    voxels : ndarray of shape (slices, rows, columns)
    affine : ndarray of shape (4, 4), from (slice, row, column, 1) to (x, y, z, 1) in mm.
        None for formats that hold no geometry.
    planar : whether the file gave a place in a plane only, not in space
    lossy : whether the file was compressed with loss
    orientation : the EXIF orientation by which it was turned upright, if the file states one
    notes : what the user should know about how it was read
    """

    voxels: np.ndarray
    affine: np.ndarray | None = None
    planar: bool = False
    lossy: bool = False
    orientation: int | None = None
    notes: tuple[str, ...] = ()

    @property
    def axes(self) -> list[int]:
        """The axes that count: an image one voxel thick is a 2D image."""
        if 1 not in self.voxels.shape:
            return [0, 1, 2]
        return [axis for axis in range(3) if axis != self.voxels.shape.index(1)]

    @property
    def pixels(self) -> np.ndarray:
        """The 2D or 3D array."""
        return self.voxels.reshape([self.voxels.shape[axis] for axis in self.axes])

    @property
    def spacing(self) -> tuple[float, ...]:
        """Millimetres along each axis of ``pixels``; 1 where the file does not say."""
        steps = np.ones(3) if self.affine is None else np.linalg.norm(self.affine[:3, :3], axis=0)
        return tuple(float(steps[axis]) for axis in self.axes)

    @property
    def has_geometry(self) -> bool:
        """False too for unit voxels at the origin, which programs write when they know nothing."""
        if self.affine is None:
            return False
        return not np.array_equal(np.abs(self.affine[:3]), np.eye(3, 4)[::-1])

    def describe(self) -> str:
        """Its grid in words, x first, as image viewers show it."""
        size = f"{sized(self.pixels.shape)} pixels"
        if self.affine is None or not self.has_geometry:
            return f"{size} with no geometry"
        spacing = " x ".join(f"{step:.6g}" for step in self.spacing[::-1])
        origin = ", ".join(f"{place + 0:.6g}" for place in self.affine[:3, 3])
        directions = self.affine[:3, 2::-1] / np.linalg.norm(self.affine[:3, 2::-1], axis=0)
        direction = " ".join(f"{cosine + 0:g}" for cosine in directions.round(4).flat)
        return f"{size} of {spacing} mm, origin ({origin}), direction ({direction})"


def sized(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape[::-1]))


def check_size(shape: Sequence[int]) -> None:
    """Refuse a shape that a header announces, before its pixels are allocated."""
    if math.prod(shape[-2:]) > MAX_SLICE_PIXELS or math.prod(shape) > MAX_VOXELS:
        raise too_large(f"{sized(shape)} pixels")


def too_large(size: str) -> InputError:
    return InputError(
        f"has {size}; the limits are {MAX_SLICE_PIXELS:,} a slice and {MAX_VOXELS:,} in all. "
        "Crop or shrink it."
    )


def one_channel(samples: np.ndarray, as_mask: bool) -> np.ndarray:
    """Grey values from (rows, columns, channels): grey and alpha, RGB, or RGBA.

    Colour becomes ITU-R BT.601 luma, which leaves grey pixels as they are. Alpha counts only in
    a mask, where what is transparent is background.
    """
    channels = samples.shape[-1]
    grey = samples[..., 0] if channels == 2 else _luma(samples)
    if not as_mask:
        return grey
    if channels > 2:  # The darkest colours have a luma of 0, and are regions all the same.
        coloured = (samples[..., 0] > 0) | (samples[..., 1] > 0) | (samples[..., 2] > 0)
        grey = np.where(grey == 0, coloured, grey)
    if channels == 3:
        return grey
    visible = samples[..., -1] > samples[..., -1].max() / 2
    drawn = grey * visible
    return drawn if drawn.any() or visible.all() else visible.astype(np.uint8)


def _luma(samples: np.ndarray) -> np.ndarray:
    if samples.dtype == np.uint8:
        return np.asarray(Image.fromarray(samples).convert("L"))
    luma = samples[..., :3] @ LUMA
    return (luma if samples.dtype.kind == "f" else luma.round()).astype(samples.dtype)
