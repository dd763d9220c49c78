"""The slices of a DICOM series, in any order, to one volume."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from foldcube.datasets.images.files import Content
from foldcube.datasets.images.medical import affine_of, notes_on, open_header, read_voxels, tag
from foldcube.datasets.images.scan import Scan, check_size
from foldcube.errors import InputError

SERIES_UID = "0020|000e"
# Positions are stored rounded, so gaps differ a little. A missing slice doubles one.
GAP_TOLERANCE = 0.1


def decode_series(content: Content, as_mask: bool) -> Scan:
    """Slices are read one by one, because each may have its own rescaling and so its own type."""
    with TemporaryDirectory(prefix="foldcube-") as folder:
        try:
            slices = [open_header(data, Path(folder, str(n))) for n, data in enumerate(content)]
        except InputError as error:
            raise InputError(f"has a slice that {error}") from error
        affines = np.array([affine_of(reader) for reader in slices])
        _check_alike(slices, affines)
        check_size((len(slices), *slices[0].GetSize()[1::-1]))
        normal = affines[0, :3, 0] / np.linalg.norm(affines[0, :3, 0])
        heights = affines[:, :3, 3] @ normal
        order = np.argsort(heights)
        _check_even(np.diff(heights[order]))
        voxels = np.concatenate([read_voxels(slices[n], as_mask) for n in order])

    affine = affines[order[0]]
    step = (affines[order[-1], :3, 3] - affine[:3, 3]) / (len(slices) - 1)
    affine[:3, 0] = normal * np.linalg.norm(step)
    tilted = step @ normal < 0.9999 * np.linalg.norm(step)
    notes = ("gantry tilt is not corrected",) if tilted else ()
    return Scan(voxels, affine, notes=notes_on(slices[order[0]]) + notes)


def _check_alike(slices: list[sitk.ImageFileReader], affines: np.ndarray) -> None:
    if (count := len({tag(reader, SERIES_UID) for reader in slices})) > 1:
        raise InputError(f"is a folder of {count} DICOM series. Give each a folder of its own.")
    sizes = {reader.GetSize() for reader in slices}
    same_plane = np.allclose(affines[:, :3, 1:3], affines[0, :3, 1:3], atol=1e-3)
    if len(sizes) > 1 or sizes.pop()[2:] != (1,) or not same_plane:
        raise InputError(
            "is a folder of DICOM files that differ in size, spacing or orientation, or hold "
            "several frames. Keep only the slices of one volume in it."
        )


def _check_even(gaps: np.ndarray) -> None:
    if gaps.min() < 1e-4:
        raise InputError(
            "has several DICOM slices at one position, or with none. Keep one phase or echo in "
            "the folder; if the files are separate images, put their names in the pattern."
        )
    if np.ptp(gaps) > GAP_TOLERANCE * gaps.min():
        raise InputError(
            f"has slices from {gaps.min():.4g} to {gaps.max():.4g} mm apart, so some may be "
            "missing. Copy the whole series, or resample it to even slices."
        )
