"""Real X-rays and volumes beside pyradiomics. RADIOMICS_IMAGES=600 runs the slow test on all."""

import os

import numpy as np
import pytest

from foldcube.methods.radiomics import extract
from tests.methods.radiomics.references import (
    FILTERS,
    TEXTURES,
    by_foldcube,
    by_pyradiomics,
    disagreements,
    parameters,
    read_radiograph,
    read_volume,
)

EVERYTHING_2D = parameters(FILTERS, ["shape2D", "firstorder", *TEXTURES])


def radiographs(data, count):
    return sorted(data.glob("covid_qu_ex/*/images/*.png"))[:: 600 // count]


@pytest.mark.parametrize(
    "count", [3, pytest.param(int(os.environ.get("RADIOMICS_IMAGES", 50)), marks=pytest.mark.slow)]
)
def test_all_939_features_of_chest_radiographs(data, count):
    files = radiographs(data, count)
    assert len(files) >= count
    for file in files:
        image, mask = read_radiograph(file)
        ours = extract(image, mask, filter_scale="image")
        assert len(ours) == 939
        assert not disagreements(ours, by_pyradiomics(image, mask, None, EVERYTHING_2D)), file.name


@pytest.mark.slow
@pytest.mark.parametrize("binning", [{"binWidth": 2}, {"binCount": 32}])
def test_finer_bins(data, binning):
    parsed = parameters(FILTERS, **binning)
    for file in radiographs(data, 3):
        case = *read_radiograph(file), None, parsed
        assert not disagreements(by_foldcube(*case), by_pyradiomics(*case)), file.name


def test_a_whole_radiograph_with_a_saturated_border(data):
    """High-pass bands are rounding noise there, and its sign decides the grey level."""
    image = np.pad(read_radiograph(radiographs(data, 3)[1])[0][::2, ::2], 8, constant_values=255)
    case = image, np.ones(image.shape, bool), None, EVERYTHING_2D
    assert not disagreements(by_foldcube(*case), by_pyradiomics(*case))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("pyradiomics/brain1_image.nrrd", "pyradiomics/brain1_label.nrrd"),
        ("pyradiomics/brain2_image.nrrd", "pyradiomics/brain2_label.nrrd"),
        ("pyradiomics/breast1_image.nrrd", "pyradiomics/breast1_label.nrrd"),
        ("ibsi/ct_phantom/phantom.nii.gz", "ibsi/ct_phantom/mask.nii.gz"),
    ],
)
def test_every_filter_of_a_volume(data, image, mask):
    parsed = parameters([*FILTERS, "LoG"], ["shape", "firstorder", *TEXTURES], sigma=[1.0, 3.0])
    case = *read_volume(data / image, data / mask), parsed
    ours = by_foldcube(*case)
    assert len(ours) == 14 + 16 * 93
    theirs = by_pyradiomics(*case)
    # In MCC, pyradiomics adds 2e-16 to p(i) p(j), which shows for a rare level of a large region.
    assert disagreements(ours, theirs).keys() <= {"wavelet-HHL_glcm_MCC"}
    assert not disagreements(ours, theirs, rtol=2e-6)
