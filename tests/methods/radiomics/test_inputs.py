"""What `extract` accepts, what it refuses, and its limits."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from foldcube.errors import InputError
from foldcube.methods.radiomics import extract
from tests.methods.radiomics.references import blob, disagreements

IMAGE, MASK = blob((41, 37))
BYTES = IMAGE.clip(0, 200).astype(np.uint8)


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


def region_of(*places):
    return changed(np.zeros_like(MASK), tuple(np.transpose(places)), True)


@pytest.mark.parametrize(
    ("image", "mask", "settings"),
    [
        *((BYTES.astype(dtype), MASK, {}) for dtype in ("f2", "f4", "f8", ">i2", "u8")),
        *((BYTES, MASK * value, {}) for value in (1, 255, 0.5, -1)),
        (BYTES, np.where(MASK, 2, 7), {"label": 2}),
        (np.asfortranarray(BYTES), np.asfortranarray(MASK), {}),
        (np.broadcast_to(BYTES, BYTES.shape), MASK.tolist(), {}),
        (BYTES[None], MASK[None], {}),
        (BYTES, MASK, {"force_2d": True}),
    ],
)
def test_the_same_picture_in_another_form(image, mask, settings):
    assert extract(image, mask, **settings) == extract(BYTES, MASK)


def test_a_negative_label_on_exactly_half_of_the_pixels():
    image = np.arange(16).reshape(4, 4) * 20
    assert extract(image, -1 * (image < 160))["original_firstorder_Maximum"] == 140


@pytest.mark.parametrize("settings", [{}, {"normalize": True, "bin_count": 8, "sigma": [1]}])
def test_the_arrays_are_left_alone(settings):
    image, mask = IMAGE.copy(), MASK.copy()
    extract(image, mask, resegment_range=[0], **settings)
    assert np.array_equal(image, IMAGE) and np.array_equal(mask, MASK)


def test_a_marker_outside_the_region_leaks_only_under_pyradiomics_rule():
    marked = changed(BYTES, (1, 1), 255)
    assert extract(marked, MASK) == extract(BYTES, MASK)
    assert extract(changed(IMAGE, (1, 1), np.nan), MASK) == extract(IMAGE, MASK)
    leaky = (extract(image, MASK, filter_scale="image") for image in (marked, BYTES))
    assert len(disagreements(*leaky)) > 100


@pytest.mark.parametrize("value", [0, 1, 77, -3.5])
@pytest.mark.parametrize("binning", [{}, {"bin_count": 2}, {"bin_count": 7}])
def test_a_flat_region(value, binning):
    features = extract(np.full(MASK.shape, value), MASK, **binning)
    assert np.isfinite(list(features.values())).all()
    stated = {"glcm_Correlation": 1, "glcm_MCC": 1, "glcm_Imc1": 0, "glcm_Imc2": 0}
    stated |= {"ngtdm_Coarseness": 1e6, "firstorder_Skewness": 0, "firstorder_Kurtosis": 0}
    for image in ("original", "exponential", "wavelet-HL"):
        assert {name: features[f"{image}_{name}"] for name in stated} == stated


def test_a_choice_of_features_changes_no_value():
    everything = extract(IMAGE, MASK)
    for group in ("shape", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"):
        own = {name: value for name, value in everything.items() if f"_{group}" in name}
        assert extract(IMAGE, MASK, feature_classes=[group]) == own
    picked = extract(
        IMAGE,
        MASK,
        image_types=["square"],
        feature_classes=["shape", "glcm"],
        features={"shape": ["Flatness", "Elongation"], "glcm": ["Idm"]},
    )
    names = ["original_shape2D_Elongation", "square_glcm_Idm"]
    assert picked == {name: everything[name] for name in names}


def test_shape_2d_of_one_slice_of_a_volume():
    mask = changed(np.zeros((3, *MASK.shape), bool), 1, MASK)
    only = {"feature_classes": ["shape2D"], "force_2d": True}
    assert extract(mask, mask, (5, 2, 3), **only) == extract(MASK, MASK, (2, 3), **only)


BESIDE = (20, np.flatnonzero(MASK[20])[0] - 1)


@pytest.mark.parametrize(
    ("image", "mask", "settings", "message"),
    [
        (IMAGE, MASK * 0, {}, "mask is empty"),
        (IMAGE, region_of((3, 3)), {}, "single pixel"),
        (IMAGE, region_of((3, 3), (3, 4)), {}, "min_dimensions"),
        (IMAGE, region_of((3, 3), (9, 30)), {"bin_count": 4}, "No two pixels"),
        (IMAGE, MASK, {"min_pixels": 10_000}, "min_pixels is 10000"),
        (IMAGE, changed(MASK * 1, (0, 0), 2), {}, "values 1, 2. Choose one"),
        (IMAGE, MASK * 255, {"label": 1}, "no label 1, only 255"),
        (IMAGE, MASK[1:], {}, r"\(41, 37\) and the mask \(40, 37\)"),
        (IMAGE[0], MASK[0], {}, "2D or 3D"),
        (IMAGE * 1j, MASK, {}, "real numbers"),
        (changed(IMAGE, (20, 18), np.nan), MASK, {}, "1 NaN or infinite value in the region"),
        (changed(IMAGE, BESIDE, np.nan), MASK, {}, "wavelet filter reaches NaN"),
        (changed(IMAGE, (0, 0), np.inf), MASK, {"filter_scale": "image"}, "reads all of it"),
        (changed(IMAGE, (20, 18), -3e38), MASK, {}, "too large to be measurements"),
        (IMAGE / 255, MASK, {}, "bin width of 25 gives one grey level"),
        (IMAGE * 0, MASK, {"normalize": True}, "constant"),
        (IMAGE, MASK, {"spacing": (1, 0)}, "2 positive numbers"),
        (IMAGE, MASK, {"spacing": (1, 1, 1)}, "2 positive numbers"),
        (IMAGE, MASK, {"sigma": [100]}, "too small for sigma = 100"),
        (IMAGE, MASK, {"resegment_range": [900, 999]}, "keeps 900 to 999"),
        (IMAGE, MASK, {"resample_spacing": [500, 500]}, "left no pixel"),
        (IMAGE, MASK, {"binwidth": 5}, "Did you mean 'bin_width'"),
        (IMAGE, MASK, {"bin_width": 0}, "bin_width.*greater than 0"),
        (IMAGE, MASK, {"bin_width": 5, "bin_count": 8}, "not both"),
        (IMAGE, MASK, {"features": {"glcm": ["Kontrast"]}}, "Did you mean 'Contrast'"),
        (IMAGE, MASK, {"backend": "pyradiomics", "filter_scale": "region"}, "only filter_scale"),
    ],
)
def test_bad_input_is_refused_with_its_cause(image, mask, settings, message):
    with pytest.raises(InputError, match=message):
        extract(image, mask, **settings)


def test_4096_levels_work_and_one_more_is_refused():
    ramp, only = np.arange(64 * 64).reshape(64, 64), {"image_types": ["original"], "bin_width": 1}
    assert extract(ramp, ramp >= 0, **only)["original_firstorder_Entropy"] == pytest.approx(12)
    with pytest.raises(InputError, match="bin width of 1 gives 4,097 grey levels"):
        extract(changed(ramp, (0, 1), 4096), ramp >= 0, **only)


def test_a_16_bit_image_works_with_the_default_bin_width():
    image = np.kron([[0, 65535], [65535, 0]], np.ones((8, 8))).astype(np.uint16)
    assert np.isfinite(list(extract(image, np.ones((16, 16), bool)).values())).all()


HUGE = np.broadcast_to(np.uint8(1), (30_000, 30_000))


@pytest.mark.parametrize(
    ("image", "mask", "settings", "message"),
    [
        (HUGE, HUGE, {}, "900,000,000 pixels; the limit is 536,870,912"),
        (IMAGE, MASK, {"resample_spacing": [1e-4, 1e-4]}, "Resampling would give"),
        (IMAGE, MASK, {"bin_width": 1e-3}, "the limit is 4,096"),
        (IMAGE, MASK, {"bin_widths": {"square": 1e-300}}, "the limit is 8,192"),
    ],
)
def test_limits_are_checked_before_allocating(image, mask, settings, message):
    extract(IMAGE, MASK)  # Loads the kernels.
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            extract(image, mask, **settings)
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_3000_pixel_image_takes_under_a_gigabyte():
    """The worst case: noise in double precision, all of it in the region."""
    script = """if True:
        import numpy as np
        from foldcube.methods.radiomics import extract
        image = np.random.default_rng(0).normal(100, 40, (3000, 3000))
        assert len(extract(image, np.ones(image.shape, bool))) == 939
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    peak_kibibytes = int(subprocess.check_output([sys.executable, "-c", script]))
    assert peak_kibibytes * 1024 < 1e9
