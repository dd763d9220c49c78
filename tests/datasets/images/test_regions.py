import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from foldcube.datasets.images.decoding import decode
from foldcube.datasets.images.files import read_content
from foldcube.datasets.images.regions import choose, clean
from foldcube.errors import InputError
from tests.datasets.images.samples import GREY, disc, picture

REGION = disc((90, 120))
BYTES = REGION.astype(np.uint8)
LABELS = BYTES + 2 * disc((90, 120), 0.08, (0.9, 0.1)).astype(np.uint8)


def read(data):
    return clean(decode((data,), as_mask=True)).pixels


def painted(inside, outside):
    return np.where(REGION[..., None], inside, outside).astype(np.uint8)


def with_palette(indices, colours):
    image = Image.fromarray(indices).convert("P")
    image.putpalette(colours)
    return picture(image)


SAME_REGION = {
    "0/1": picture(BYTES),
    "0/255": picture(BYTES * 255),
    "1 bit": picture(REGION),
    "16 bit": picture(BYTES.astype(np.uint16) * 65535),
    "white RGB": picture(BYTES * 255, mode="RGB"),
    "red": picture(painted([255, 0, 0], 0)),
    "darkest blue": picture(painted([0, 0, 1], 0)),
    "opaque RGBA": picture(BYTES * 255, mode="RGBA"),
    "overlay on clear white": picture(painted([255, 0, 0, 90], [255, 255, 255, 0])),
    "alpha alone": picture(painted([0, 0, 0, 255], 0)),
    "palette": with_palette(BYTES, [0, 0, 0, 128, 0, 0]),
    "palette, black second": with_palette(1 - BYTES, [128, 0, 0, 0, 0, 0]),
    "float": picture(REGION.astype(np.float32), "TIFF"),
    "NaN outside": picture(np.where(REGION, 1, np.nan).astype(np.float32), "TIFF"),
    "probabilities": picture(np.where(REGION, 0.9, 0.2).astype(np.float32), "TIFF"),
    **{f"JPEG {q}": picture(BYTES * 255, "JPEG", quality=q) for q in (50, 75, 95, 100)},
    "grey JPEG": picture(BYTES * 100, "JPEG"),
    "red JPEG": picture(painted([255, 0, 0], 0), "JPEG", quality=95, subsampling=0),
}


@pytest.mark.parametrize("name", SAME_REGION)
def test_every_way_to_save_a_mask_gives_its_region(name):
    mask = read(SAME_REGION[name])
    assert choose(mask, None) == [None]
    assert_array_equal(mask != 0, REGION)


def test_artefacts_are_cleaned_after_saving_again_as_png():
    noisy = decode((picture(BYTES * 255, "JPEG"),)).pixels
    assert len(np.unique(noisy)) > 20
    assert_array_equal(read(picture(noisy)) != 0, REGION)


def test_a_blurred_edge_is_cut_half_way():
    blurred = gaussian_filter(BYTES * 255, 1.0)
    assert_array_equal(read(picture(blurred)) != 0, blurred > 127)


@pytest.mark.parametrize("values", [(1, 2, 3), (255, 128, 64), (255, 1, 2), (255, 254, 253)])
def test_real_labels_are_never_merged_unasked(values):
    mask = BYTES * values[0]
    mask[:4, :4], mask[-4:, -4:] = values[1:]
    assert_array_equal(read(picture(mask)), mask)
    with pytest.raises(InputError, match="has 3 labels"):
        choose(mask, None)


def test_choosing_among_labels():
    assert [choose(LABELS, choice) for choice in (2, "each", "merged")] == [[2], [1, 2], [None]]
    with pytest.raises(InputError, match="no label 3, only 1, 2"):
        choose(LABELS, 3)
    assert_array_equal(read(with_palette(LABELS, [0, 0, 0, 128, 0, 0, 0, 128, 0])), LABELS)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (picture(0 * BYTES), "is empty"),
        (picture(GREY), "swapped"),
        (picture(LABELS * 120, "JPEG"), "save it as PNG"),
        (picture(np.where(LABELS == 2, 120, BYTES * 255), "JPEG"), "save it as PNG"),
        (picture(BYTES, "JPEG"), "save it as PNG"),
    ],
    ids=["empty", "image", "JPEG with a bright label", "JPEG with a dim label", "JPEG of 0/1"],
)
def test_what_is_no_single_region_is_refused(data, words):
    with pytest.raises(InputError, match=words):
        choose(read(data), None)


def test_no_real_xray_passes_for_a_mask(data):
    for path in sorted((data / "covid_qu_ex").glob("*/images/*.png"))[::6]:
        with pytest.raises(InputError, match="swapped"):
            choose(read(*read_content(path)), None)
