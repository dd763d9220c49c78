"""Check an image and its mask, then normalise, resample and resegment them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foldcube.errors import InputError
from foldcube.methods.radiomics.parameter_file import INTERPOLATORS
from foldcube.methods.radiomics.settings import Settings

MAX_PIXELS = 2**29


class Scan(NamedTuple):
    """An image, its boolean mask and the pixel size, all in the arrays' axis order."""

    image: np.ndarray
    mask: np.ndarray
    spacing: np.ndarray


def check_inputs(
    image: ArrayLike, mask: ArrayLike, spacing: Sequence[float] | None, settings: Settings
) -> Scan:
    """The caller's arrays as a Scan. A volume of one slice becomes a 2D image."""
    image, mask = np.asarray(image), np.asarray(mask)
    for name, array in (("image", image), ("mask", mask)):
        if array.ndim not in (2, 3) or array.dtype.kind not in "biuf" or not array.size:
            raise InputError(
                f"The {name} must be a 2D or 3D array of real numbers, "
                f"not {array.dtype} of shape {array.shape}."
            )
    if image.shape != mask.shape:
        raise InputError(
            f"The image has shape {image.shape} and the mask {mask.shape}. "
            "Give a grey image, and a mask on the same grid."
        )
    _check_size(image.shape, "The image has", "Crop it to the region.")
    sizes = _check_spacing(spacing, image.ndim)
    if image.ndim == 3 and image.shape[0] == 1:
        image, mask, sizes = image[0], mask[0], sizes[1:]
    if image.dtype.kind == "b":
        image = image.astype(np.uint8)
    image = image.astype(image.dtype.newbyteorder("="), copy=False)
    return Scan(image, _choose_region(mask, settings.label), sizes)


def _check_size(shape: Sequence[float] | np.ndarray, subject: str, remedy: str) -> None:
    if (pixels := np.prod(shape, dtype=float)) > MAX_PIXELS:
        raise InputError(f"{subject} {pixels:,.0f} pixels; the limit is {MAX_PIXELS:,}. {remedy}")


def _check_spacing(spacing: Sequence[float] | None, dimensions: int) -> np.ndarray:
    if spacing is None:
        return np.ones(dimensions)
    sizes = np.asarray(spacing)
    is_numeric = sizes.shape == (dimensions,) and sizes.dtype.kind in "iuf"
    if not (is_numeric and np.all(np.isfinite(sizes) & (sizes > 0))):
        raise InputError(
            f"The spacing must be {dimensions} positive numbers in the arrays' axis order, "
            f"not {spacing!r}."
        )
    return sizes.astype(float)


def _choose_region(mask: np.ndarray, label: int | None) -> np.ndarray:
    if mask.dtype.kind == "b":
        return mask != 0
    region = mask == (label or mask.max() or mask.min())
    if label is None and np.count_nonzero(region) == np.count_nonzero(mask):
        return region
    if label is not None and region.any():
        return region
    labels = np.unique(mask[mask != 0])
    if not labels.size:
        return mask != 0
    listed = ", ".join(f"{value:g}" for value in labels[:8]) + (", ..." if labels.size > 8 else "")
    cause = f"has no label {label}, only" if label else "holds the values"
    raise InputError(f"The mask {cause} {listed}. Choose one with `label`, or give a boolean mask.")


def bounding_box(mask: np.ndarray) -> tuple[slice, ...]:
    """The smallest box that holds the region."""
    box = []
    for _ in range(mask.ndim):
        used = np.flatnonzero(mask.any(axis=tuple(range(1, mask.ndim))))
        if not used.size:
            raise InputError("The mask is empty. Mark the region with a value other than 0.")
        box.append(slice(int(used[0]), int(used[-1]) + 1))
        mask = np.asarray(mask[box[-1]].any(axis=0))
    return tuple(box)


def widened(box: tuple[slice, ...], margins: Sequence[int]) -> tuple[slice, ...]:
    """The box with a margin on each side. As a slice, it ends at the image's edges."""
    return tuple(
        slice(max(side.start - margin, 0), side.stop + margin)
        for side, margin in zip(box, margins, strict=True)
    )


def require_finite(values: np.ndarray, place: str) -> None:
    """Refuse NaN and infinity. ``place`` says where the values lie, and why they count."""
    if values.dtype.kind == "f" and (count := int(np.count_nonzero(~np.isfinite(values)))):
        raise InputError(
            f"The image holds {count} NaN or infinite value{'s' * (count > 1)} {place}. "
            "Replace them with numbers."
        )


def prepare(scan: Scan, settings: Settings) -> Scan:
    """Normalise, then resample or crop."""
    if settings.normalize:
        scan = scan._replace(image=_normalize(scan.image, settings))
    if settings.resample_spacing:
        return _resample(scan, settings)
    return _crop(scan, settings.pad_distance) if settings.pre_crop else scan


def _normalize(image: np.ndarray, settings: Settings) -> np.ndarray:
    require_finite(image, "and `normalize` reads all of it")
    scores = image.astype(float)
    if scores.min() == scores.max():
        raise InputError("The image is constant, so it has no z-scores. Turn `normalize` off.")
    deviation = scores.std(ddof=1)
    scores -= scores.mean()
    scores *= 1 / deviation
    if settings.remove_outliers:
        np.clip(scores, -settings.remove_outliers, settings.remove_outliers, out=scores)
    scores *= settings.normalize_scale
    return scores


def _crop(scan: Scan, margin: int) -> Scan:
    box = widened(bounding_box(scan.mask), [margin] * scan.mask.ndim)
    return Scan(scan.image[box], scan.mask[box], scan.spacing)


def _resample(scan: Scan, settings: Settings) -> Scan:
    """Resample the region and its margin, on a grid that starts at the image's outer corner."""
    import SimpleITK as sitk

    wanted = settings.resample_spacing or ()
    if len(wanted) < scan.image.ndim:
        raise InputError(f"A 3D image needs resample_spacing = [x, y, z], not {list(wanted)}.")
    start, stop = np.array([(side.start, side.stop) for side in bounding_box(scan.mask)]).T
    spacing = np.array(wanted[: scan.image.ndim][::-1])
    spacing = np.where((spacing == 0) | (stop - start == 1), scan.spacing, spacing)
    if np.allclose(spacing, scan.spacing):
        return _crop(scan, settings.pad_distance)
    if settings.interpolator == "bspline":
        require_finite(scan.image, "and B-spline resampling reads all of it")

    zoom = scan.spacing / spacing
    first = np.maximum(np.floor((start - 0.5) * zoom - settings.pad_distance), 0)
    last = np.ceil((stop - 0.5) * zoom + settings.pad_distance)
    shape = np.minimum(last + 1, np.ceil(scan.image.shape * zoom)) - first
    _check_size(shape, "Resampling would give", "Raise resample_spacing.")
    # In pixels first, as pyradiomics does: rounding decides a point midway between two pixels.
    origin = ((spacing - scan.spacing) / 2 / scan.spacing + first / zoom) * scan.spacing

    def onto_grid(array: np.ndarray, interpolator: str) -> np.ndarray:
        source = sitk.GetImageFromArray(array, isVector=False)
        source.SetSpacing(scan.spacing[::-1])
        resampled = sitk.Resample(
            source,
            size=shape[::-1].astype(int).tolist(),
            interpolator=getattr(sitk, INTERPOLATORS[interpolator]),
            outputOrigin=origin[::-1],
            outputSpacing=spacing[::-1],
            outputDirection=source.GetDirection(),
        )
        return sitk.GetArrayFromImage(resampled)

    image = scan.image.astype(float) if scan.image.dtype.kind == "f" else scan.image
    mask = onto_grid(scan.mask.view(np.uint8), "nearest").view(bool)
    if not mask.any():
        raise InputError("Resampling left no pixel of the region. Lower resample_spacing.")
    return Scan(onto_grid(image, settings.interpolator), mask, spacing)


def resegment(scan: Scan, settings: Settings) -> np.ndarray:
    """The mask without the pixels whose values lie outside ``resegment_range``."""
    values = scan.image[scan.mask].astype(float)
    require_finite(values, "in the region")
    limits = np.sort(settings.resegment_range or ())
    if settings.resegment_mode == "relative":
        limits = np.sort(limits * values.max())
    elif settings.resegment_mode == "sigma":
        limits = values.mean() + limits * values.std()
    low, high = (*limits, np.inf)[:2]
    mask = scan.mask.copy()
    mask[scan.mask] = (values >= low) & (values <= high)
    if not mask.any():
        raise InputError(
            f"resegment_range keeps {low:g} to {high:g}, but the region holds "
            f"{values.min():g} to {values.max():g}. Widen the range."
        )
    return mask
