"""Lay a mask on its image's grid, or refuse where that would be a guess."""

from itertools import product

import numpy as np

from foldcube.datasets.images.scan import SIDEWAYS, TURNED, Scan, sized
from foldcube.errors import InputError

# How far, in voxels, two grids may be apart anywhere and still be one grid.
TOLERANCE = 0.1


def align(mask: Scan, image: Scan) -> tuple[np.ndarray, tuple[str, ...]]:
    """The mask's values in the shape of ``image.pixels``, and notes on what that took."""
    _check_way_up(mask, image)
    same_shape = mask.pixels.shape == image.pixels.shape
    if same_shape and (image.affine is None or not mask.has_geometry):
        return mask.pixels, ()
    if (placed := _by_position(mask, image)) is not None:
        return placed.reshape(image.pixels.shape), ()
    # A 2D file cannot say where in space its plane lies, so there only the spacing can conflict.
    same_spacing = same_shape and np.allclose(mask.spacing, image.spacing, rtol=1e-4)
    if same_spacing and mask.planar != image.planar:
        return mask.pixels, ()
    if not (mask.has_geometry or image.has_geometry) and _same_aspect(mask.pixels, image.pixels):
        note = f"mask of {sized(mask.pixels.shape)} pixels resized to its image"
        return _resized(mask.pixels, image.pixels.shape), (note,)
    raise InputError(
        f"does not fit the image. Image: {image.describe()}. Mask: {mask.describe()}. "
        "Check that they belong together, and save the mask on the image's grid."
    )


def _check_way_up(mask: Scan, image: Scan) -> None:
    """Some drawing programs obey an EXIF orientation and some do not. Only the sides can tell."""
    if image.orientation not in TURNED or mask.orientation:
        return
    if image.orientation not in SIDEWAYS or _same_aspect(mask.pixels.T, image.pixels):
        raise InputError(
            f"may lie another way up than the image, which has the EXIF orientation "
            f"{image.orientation}. Save the image without it, the same way up as the mask."
        )


def _by_position(mask: Scan, image: Scan) -> np.ndarray | None:
    """Place a mask whose voxels are the image's own, though cropped, flipped or transposed."""
    if mask.affine is None or image.affine is None or not mask.has_geometry:
        return None
    exact = np.linalg.solve(mask.affine, image.affine)  # from the image's indices to the mask's
    whole = exact.round()
    corners = np.array(list(product(*[(0, length - 1) for length in image.voxels.shape], [1])))
    if np.abs(corners @ (exact - whole).T).max() > TOLERANCE:
        return None
    if (np.abs(whole[:3, image.axes]).sum(axis=0) != 1).any():
        return None
    if mask.voxels.shape == image.voxels.shape and np.array_equal(whole, np.eye(4)):
        return mask.voxels
    from scipy.ndimage import affine_transform  # slow to import, and seldom needed

    placed = affine_transform(mask.voxels, whole, output_shape=image.voxels.shape, order=0)
    return placed if np.count_nonzero(placed) == np.count_nonzero(mask.voxels) else None


def _same_aspect(mask: np.ndarray, image: np.ndarray) -> bool:
    """Whether one picture could be the other scaled, with its sides rounded to whole pixels."""
    if mask.ndim != 2 or image.ndim != 2:
        return False
    small, large = sorted([mask.shape, image.shape], key=sum)
    return abs(small[0] * large[1] - small[1] * large[0]) < max(large)


def _resized(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each new pixel takes the value under its centre."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for new, old in zip(shape, mask.shape, strict=True)
    )
    return mask[rows][:, columns]
