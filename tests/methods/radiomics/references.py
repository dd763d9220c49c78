"""pyradiomics as its users call it, and the comparison that all these tests share."""

import logging
import warnings
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy.ndimage import gaussian_filter

from foldcube.methods.radiomics import Settings, extract_with

TEXTURES = ["glcm", "glrlm", "glszm", "gldm", "ngtdm"]
FILTERS = ["Original", "Wavelet", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient"]


def parameters(image_types=("Original",), classes=("firstorder", *TEXTURES), **setting):
    """A parsed parameter file."""
    return {
        "setting": {"additionalInfo": False, **setting},
        "imageType": {name: {} for name in image_types},
        "featureClass": dict.fromkeys(classes),
    }


def by_pyradiomics(image, mask, spacing, parsed):
    extractor = pytest.importorskip("radiomics.featureextractor").RadiomicsFeatureExtractor
    logging.getLogger("radiomics").setLevel(logging.CRITICAL)
    pair = [sitk.GetImageFromArray(array) for array in (image.astype(float), mask.astype("u1"))]
    for converted in pair if spacing else ():
        converted.SetSpacing(spacing[::-1])
    with warnings.catch_warnings(action="ignore"):
        return {name: float(value) for name, value in extractor(parsed).execute(*pair).items()}


def by_foldcube(image, mask, spacing, parsed, **overrides):
    settings = Settings.from_pyradiomics(parsed).model_copy(update=overrides)
    return extract_with(image, mask, spacing, settings)


def disagreements(ours, expected, rtol=1e-6, atol=1e-9):
    assert expected
    assert ours.keys() == expected.keys()
    return {
        name: (ours[name], value)
        for name, value in expected.items()
        if not abs(ours[name] - value) <= atol + rtol * abs(value)
    }


def read_radiograph(file):
    return np.array(Image.open(file)), np.array(
        Image.open(file.parents[1] / "lung masks" / file.name)
    ) > 0


@cache
def read_volume(image_file, mask_file):
    image, mask = sitk.ReadImage(image_file), sitk.ReadImage(mask_file)
    return sitk.GetArrayFromImage(image), sitk.GetArrayFromImage(mask), image.GetSpacing()[::-1]


def blob(shape, seed=0):
    """A smooth image with noise, and an uneven region that keeps off the edges."""
    rng = np.random.default_rng(seed)
    smooth = gaussian_filter(rng.normal(size=shape), 2)
    image = 120 + 40 * smooth / smooth.std() + rng.normal(0, 6, shape)
    axes = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    mask = np.linalg.norm(axes, axis=0) + rng.normal(0, 0.05, shape) < 0.6
    return image, mask
