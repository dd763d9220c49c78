"""However an X-ray and its mask were saved, they give the features of the clean pair."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from foldcube.harness.extraction.recipes import Frame, Radiomics
from foldcube.methods.radiomics import Settings, extract
from tests.datasets.images.samples import GREY, VOLUME, dicom, disc, itk_bytes, picture

MASK = disc().astype(np.uint8) * 255
DOUBLED = MASK.repeat(2, axis=0).repeat(2, axis=1)
MARKED = GREY // 2
MARKED[0, 0] = 255


def features(image, mask, **settings):
    return Radiomics(Settings(**settings))((image,), (mask,))


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        (picture(GREY, mode="RGBA"), picture(MASK, mode="RGB")),
        (picture(GREY, mode="P"), picture(MASK, "JPEG")),
        (picture(GREY.astype(np.uint16)), picture(MASK // 255)),
        (picture(GREY.astype(np.float32), "TIFF"), picture(DOUBLED)),
        (dicom(255 - GREY, "MONOCHROME1", PixelSpacing=[0, 0]), picture(MASK)),
    ],
    ids=["RGBA", "palette and JPEG", "16 bit", "float and a larger mask", "MONOCHROME1"],
)
def test_every_feature_is_the_clean_pairs(image, mask):
    clean = extract(GREY, MASK)
    found = features(image, mask)
    assert dict(zip(found.names, found.values[0], strict=True)) == pytest.approx(clean, rel=1e-9)


def test_a_mask_takes_the_spacing_of_its_image():
    found = features(dicom(GREY, PixelSpacing=[0.5, 0.25]), picture(MASK))
    area = found.values[0, found.names.index("original_shape2D_PixelSurface")]
    assert area == pytest.approx(np.count_nonzero(MASK) / 8)


def test_a_marker_outside_the_mask_changes_nothing():
    plain, marked = (features(picture(image), picture(MASK)) for image in (GREY // 2, MARKED))
    assert_array_equal(plain.values, marked.values)


@pytest.mark.parametrize(
    ("pixels", "bin_width"), [(GREY / np.float32(256), 0.1), (GREY * np.float32(1e4), 1e5)]
)
def test_a_bin_width_that_does_not_suit_the_image_is_named(pixels, bin_width):
    arguments = picture(pixels, "TIFF"), picture(MASK)
    assert "bin width" in features(*arguments).failures[0].replace("_", " ")
    assert not features(*arguments, bin_width=bin_width).failures


@pytest.mark.parametrize(
    ("pixels", "settings"),
    [
        (GREY * disc(), {}),
        (GREY * disc(), {"normalize": True}),
        (GREY // 20, {}),
        (GREY * 1e6, {"bin_count": 32}),
        (np.where(disc(), GREY, np.nan), {}),
        (GREY[:2, :2], {}),
        (VOLUME, {"resample_spacing": (2, 2, 2), "resegment_range": (5000,), "force_2d": True}),
    ],
    ids=["black", "black, normalised", "one level", "huge values", "NaN", "tiny", "3D"],
)
def test_the_control_has_features_for_any_frame(pixels, settings, tmp_path):
    found = Frame(Settings(**settings))((itk_bytes(pixels, tmp_path),))
    assert found.values.shape == (1, 930), found.failures
    assert np.isfinite(found.values).all()
