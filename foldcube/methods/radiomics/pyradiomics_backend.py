"""The same extraction by pyradiomics itself, behind our checks and limits."""

import logging
from typing import Any

import numpy as np
import SimpleITK as sitk

from foldcube.errors import InputError
from foldcube.methods.radiomics.binning import choose_bins
from foldcube.methods.radiomics.parameter_file import IMAGE_TYPES, INTERPOLATORS, SETTING_NAMES
from foldcube.methods.radiomics.preparation import Scan, require_finite
from foldcube.methods.radiomics.region import locate, shape_classes
from foldcube.methods.radiomics.settings import Settings

try:
    from radiomics.featureextractor import RadiomicsFeatureExtractor
except ImportError:
    raise InputError(
        'backend = "pyradiomics" needs an extra package, and a C compiler to build it: '
        "pip install '.[pyradiomics]'"
    ) from None

logging.getLogger("radiomics").setLevel(logging.ERROR)


class _Extractor(RadiomicsFeatureExtractor):
    limits: Settings

    def loadImage(self, *args: Any, **kwargs: Any) -> tuple[sitk.Image, sitk.Image]:
        """Bin in double precision: under NumPy 2, pyradiomics' edges overflow small integers."""
        image, mask = super().loadImage(*args, **kwargs)
        return sitk.Cast(image, sitk.sitkFloat64), mask

    def computeFeatures(self, image: sitk.Image, mask: sitk.Image, name: str, **kwargs: Any) -> Any:
        """Refuse an image with too many or too few grey levels before its matrices are made."""
        values = sitk.GetArrayViewFromImage(image)[sitk.GetArrayViewFromImage(mask) == 1]
        if self.limits.intensity_classes:
            choose_bins(float(values.min()), float(values.max()), name.split("-")[0], self.limits)
        return super().computeFeatures(image, mask, name, **kwargs)


def run_pyradiomics(scan: Scan, settings: Settings) -> dict[str, float]:
    """The features of a checked scan."""
    require_finite(scan.image, "and pyradiomics reads all of it")
    _, outline, _ = locate(scan, settings)
    extractor = make_extractor(settings, scan.image.ndim, shape_classes(outline, settings))
    # Resampled integers are rounded to their type, so only then does the type matter.
    rounded = settings.resample_spacing and scan.image.dtype.kind != "f"
    images = []
    for array in (scan.image if rounded else scan.image.astype(float), scan.mask.astype(np.uint8)):
        images.append(sitk.GetImageFromArray(array, isVector=False))
        images[-1].SetSpacing(scan.spacing[::-1])
    # What it derives from eigenvalues has a complex type.
    return {name: float(np.real(value)) for name, value in extractor.execute(*images).items()}


def make_extractor(settings: Settings, dimensions: int, shapes: list[str]) -> _Extractor:
    """pyradiomics, set up as ``settings`` say, for a mask of 0 and 1."""
    theirs = {name: getattr(settings, ours) for name, ours in SETTING_NAMES.items()}
    theirs.update(
        label=1,
        additionalInfo=False,
        force2D=settings.slice_axis(dimensions) is not None,
        interpolator=INTERPOLATORS[settings.interpolator],
        minimumROISize=None,
        resampledPixelSpacing=settings.resample_spacing and settings.resample_spacing[:dimensions],
    )
    extractor = _Extractor(**theirs)
    extractor.limits = settings
    their_types = {ours: name for name, ours in IMAGE_TYPES.items()}
    extractor.enabledImagetypes = {
        their_types[kind]: {"binWidth": settings.width_for(kind)} for kind in settings.image_types
    }
    extractor.enabledFeatures = {
        group: list(settings.features_of(group)) for group in shapes + settings.intensity_classes
    }
    return extractor
