import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from foldcube.datasets.images.alignment import align
from foldcube.datasets.images.decoding import decode
from foldcube.datasets.images.scan import Scan
from foldcube.errors import InputError
from tests.datasets.images.samples import (
    VOLUME,
    dicom_slice,
    disc,
    itk_bytes,
    oriented,
    picture,
    placed,
)

MASK = np.zeros(VOLUME.shape, np.uint8)
MASK[1:4, 2:9, 3:8] = VOLUME[1:4, 2:9, 3:8] > 0


@pytest.fixture
def read(tmp_path):
    return lambda image, suffix=".nrrd": decode((itk_bytes(image, tmp_path, suffix),))


def flat(pixels):
    return Scan(pixels[None])


def test_a_smaller_mask_is_resized_as_pillow_does():
    mask = disc((256, 256))
    resized, notes = align(flat(mask), flat(np.zeros((299, 299))))
    expected = np.asarray(Image.fromarray(mask).resize((299, 299), Image.Resampling.NEAREST))
    untied = np.ix_(*[np.arange(299) != 149] * 2)  # The middle pixel lies on a border.
    assert_array_equal(resized[untied], expected[untied])
    assert notes == ("mask of 256 x 256 pixels resized to its image",)


@given(st.integers(200, 900), st.integers(200, 900), st.floats(0.1, 2))
def test_any_scaled_copy_fits_whatever_its_rounding(rows, columns, zoom):
    mask = np.ones((round(rows * zoom), round(columns * zoom)), bool)
    assert align(flat(mask), flat(np.zeros((rows, columns), bool)))[0].shape == (rows, columns)


def test_another_aspect_ratio_or_a_known_spacing_forbids_resizing():
    with pytest.raises(InputError, match=r"Image: 320 x 299 pixels .* Mask: 256 x 256"):
        align(flat(disc((256, 256))), flat(np.zeros((299, 320))))
    with pytest.raises(InputError, match=r"0\.7 x 0\.9 mm"):
        align(flat(disc((28, 34))), decode((dicom_slice(0),)))


def test_a_mask_without_geometry_inherits_the_images(read):
    assert_array_equal(align(read(MASK, ".nii.gz"), read(placed(VOLUME)))[0], MASK)
    for mask in (decode((picture(MASK[2]),)), read(placed(MASK[2], origin=(0, 0)))):
        assert_array_equal(align(mask, decode((dicom_slice(2),)))[0], MASK[2])


@pytest.mark.parametrize("orientation", ["LPS", "RAS", "LAS", "PSL", "IRA"])
@pytest.mark.parametrize("cropped", [False, True])
def test_a_flipped_or_cropped_mask_is_placed_by_position(orientation, cropped, read):
    mask = placed(MASK)[2:9, 1:10, 1:5] if cropped else placed(MASK)
    series = decode(tuple(dicom_slice(n) for n in range(6)))
    assert_array_equal(align(read(sitk.DICOMOrient(mask, orientation), ".nii"), series)[0], MASK)


@pytest.mark.parametrize(
    ("geometry", "shown"),
    [
        ({"spacing": (0.7, 0.9, 5)}, "0.7 x 0.9 x 5 mm"),
        ({"spacing": (1.4, 1.8, 5)}, "1.4 x 1.8 x 5 mm"),
        ({"spacing": (0.35, 0.45, 1.25)}, "0.35 x 0.45 x 1.25 mm"),
        ({"origin": (-10.3, 20, 5)}, "origin (-10.3, 20, 5)"),
        ({"origin": (-10, 20, 15)}, "origin (-10, 20, 15)"),
    ],
)
def test_a_true_conflict_shows_both_grids(geometry, shown, read):
    with pytest.raises(InputError) as refusal:
        align(read(placed(MASK, **geometry)), read(placed(VOLUME)))
    image, mask = str(refusal.value).split("Mask:")
    assert "0.7 x 0.9 x 2.5 mm, origin (-10, 20, 5)" in image
    assert shown in mask


@pytest.mark.parametrize(
    ("shape", "orientation", "turns"), [((30, 40), 6, -1), ((30, 30), 6, -1), ((30, 40), 3, 2)]
)
def test_a_turned_image_takes_no_mask_that_could_lie_either_way(shape, orientation, turns):
    stored = disc(shape, centre=(0.3, 0.4))
    upright, image = np.rot90(stored, turns), decode((oriented(stored, orientation),))
    for mask in (oriented(stored, orientation), oriented(upright, 1)):
        assert_array_equal(align(decode((mask,)), image)[0] > 0, upright)
    with pytest.raises(InputError, match=f"EXIF orientation {orientation}"):
        align(flat(stored), image)
    if upright.shape != stored.shape:
        assert_array_equal(align(flat(upright), image)[0], upright)
