"""The kernels beside plain NumPy, SciPy, PyWavelets and ITK, at sizes too slow for pyradiomics."""

from itertools import product

import numpy as np
import pytest
import pywt
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

from foldcube.methods.radiomics import Settings, extract, strips
from foldcube.methods.radiomics.filters import Filters
from foldcube.methods.radiomics.preparation import Scan
from foldcube.methods.radiomics.region import Region
from tests.methods.radiomics.references import blob, disagreements


def neighbours_by_step(levels):
    """For each step to a neighbour, that neighbour's level; 0 outside."""
    padded = np.pad(levels, 1)
    return {
        step: padded[
            tuple(slice(1 + k, 1 + k + n) for k, n in zip(step, levels.shape, strict=True))
        ]
        for step in product((-1, 0, 1), repeat=levels.ndim)
        if any(step)
    }


def cooccurrence_twin(levels, other):
    both = (levels > 0) & (other > 0)
    present, codes = np.unique([levels[both], other[both]], return_inverse=True)
    joint = np.zeros((len(present), len(present)))
    np.add.at(joint, tuple(codes.reshape(2, -1)), 1)
    joint = (joint + joint.T) / (2 * both.sum())
    margin = joint.sum(axis=0)
    spectrum = np.abs(np.linalg.eigvalsh(joint / np.sqrt(np.outer(margin, margin))))
    contrast = (joint * np.subtract.outer(present, present) ** 2).sum()
    return np.sort(spectrum)[-2], contrast, stats.entropy(joint[joint > 0], base=2)


def texture_twin(levels):
    inside, around = levels > 0, neighbours_by_step(levels)
    forward = [other for step, other in around.items() if step > (0,) * levels.ndim]
    mcc, contrast, entropy = np.mean([cooccurrence_twin(levels, other) for other in forward], 0)
    zones = np.concatenate(
        [
            np.bincount(ndimage.label(levels == level, np.ones((3,) * levels.ndim))[0].ravel())[1:]
            for level in np.unique(levels[inside])
        ]
    )
    own, others = levels[inside], np.array([other[inside] for other in around.values()])
    counts = np.count_nonzero(others, axis=0)
    gaps = np.abs(own - others.sum(axis=0) / counts.clip(1)) * (counts > 0)
    return {
        "glcm_MCC": mcc,
        "glcm_Contrast": contrast,
        "glcm_JointEntropy": entropy,
        "glrlm_RunPercentage": np.mean([(own != other[inside]).mean() for other in forward]),
        "glszm_ZonePercentage": len(zones) / len(own),
        "glszm_ZoneVariance": zones.var(),
        "gldm_LargeDependenceHighGrayLevelEmphasis": np.mean(
            (own * (1.0 + (others == own).sum(axis=0))) ** 2
        ),
        "ngtdm_Coarseness": len(own) / (np.bincount(own) @ np.bincount(own, gaps)),
    }


def assert_twin(image, mask, twin, **settings):
    ours = extract(image, mask, image_types=["original"], **settings)
    assert not disagreements({name: ours[f"original_{name}"] for name in twin}, twin)


@given(
    shape=st.sampled_from([(9, 63), (9, 64), (7, 129), (70, 5), (5, 6, 20), (3, 3, 66)]),
    top=st.sampled_from([2, 3, 10, 80]),
    smoothing=st.sampled_from([0, 1, 3]),
    share=st.sampled_from([0.7, 0.95, 1]),
    seed=st.integers(0, 2**32),
)
def test_texture(shape, top, smoothing, share, seed):
    rng = np.random.default_rng(seed)
    mask, field = rng.random(shape) < share, ndimage.gaussian_filter(rng.random(shape), smoothing)
    levels = np.zeros(shape, int)
    levels[mask] = 1 + field[mask].argsort().argsort() * top // mask.sum()
    assert_twin(levels, mask, texture_twin(levels), bin_width=1)


@pytest.mark.parametrize("noise", [0, 0.7, 30, 3000])
def test_hundreds_of_levels(noise):
    """A smooth ramp has eigenvalues very near each other, the hard case for MCC's iteration."""
    rng = np.random.default_rng(0)
    ramp = np.add.outer(np.arange(60) * 3.3, np.arange(70) * 2.9) + rng.normal(0, noise, (60, 70))
    levels = ramp.astype(int) % 400 + 1
    levels -= levels.min() - 1
    assert_twin(levels, levels > 0, texture_twin(levels), bin_width=1)


@given(
    side=st.integers(2, 60),
    kind=st.sampled_from(["whole", "real", "outlier", "ties"]),
    seed=st.integers(0, 2**32),
)
def test_first_order(side, kind, seed):
    image = np.random.default_rng(seed).normal(40, 30, (side, 3))
    image = {"whole": image.round(), "ties": image.round(-1) + 0.5}.get(kind, image)
    image[0, 0] = 1e9 if kind == "outlier" else -100
    values = image.ravel()
    p10, p25, median, p75, p90 = np.percentile(values, [10, 25, 50, 75, 90])
    inner = values[(p10 <= values) & (values <= p90)]
    twin = {
        "10Percentile": p10,
        "Median": median,
        "90Percentile": p90,
        "InterquartileRange": p75 - p25,
        "Variance": values.var(),
        "Skewness": stats.skew(values),
        "Kurtosis": stats.kurtosis(values, fisher=False),
        "Energy": values @ values,
        "RobustMeanAbsoluteDeviation": np.abs(inner - inner.mean()).mean(),
        "Entropy": stats.entropy(np.histogram(values, 7)[0], base=2),
    }
    twin = {f"firstorder_{name}": value for name, value in twin.items()}
    assert_twin(image, np.ones(image.shape, bool), twin, bin_count=7)


def filtered(image, mask, spacing, image_type, **settings):
    filters = Filters(Scan(image, mask, np.array(spacing)), Region(mask), Settings(**settings))
    return {name: found.values.copy() for name, found in filters.apply(image_type)}


@pytest.mark.parametrize("wavelet", ["coif1", "db4"])
@pytest.mark.parametrize(
    ("shape", "slice_axis"),
    [((2, 3), None), ((90, 14), None), ((41, 9), None), ((46, 4, 6), None)]
    + [((6, 7, 8), axis) for axis in range(3)],
)
def test_wavelet_bands_to_the_last_bit(monkeypatch, wavelet, shape, slice_axis):
    monkeypatch.setattr(strips, "STRIP_PIXELS", 1)
    rng = np.random.default_rng(0)
    image, mask = rng.normal(size=shape), rng.random(shape) < 0.8
    slicing = {} if slice_axis is None else {"force_2d": True, "force_2d_dimension": slice_axis}
    ours = filtered(image, mask, [1] * image.ndim, "wavelet", wavelet=wavelet, **slicing)
    even = np.pad(image, [(0, side % 2) for side in shape], "wrap")
    axes = [axis for axis in range(image.ndim)[::-1] if axis != slice_axis]
    bands = pywt.swtn(even, wavelet, 1, axes=axes)[0]
    assert len(ours) == len(bands)
    for key, band in bands.items():
        name = "wavelet-" + key.replace("a", "L").replace("d", "H")
        np.testing.assert_array_equal(ours[name], band[tuple(map(slice, shape))][mask])


@pytest.mark.parametrize("spacing", [(0.7, 1.3), (2.5, 0.8, 1.1)])
@pytest.mark.parametrize("whole", [False, True])
def test_gradient_and_laplacian(monkeypatch, spacing, whole):
    monkeypatch.setattr(strips, "STRIP_PIXELS", 1)
    image, mask = blob((14, 150, 21)[-len(spacing) :])
    mask |= whole
    source = sitk.GetImageFromArray(image)
    source.SetSpacing(spacing[::-1])
    for image_type, expected in {
        "gradient": sitk.GradientMagnitude(source),
        "log": sitk.LaplacianRecursiveGaussian(source, 2.0, normalizeAcrossScale=True),
    }.items():
        (ours,) = filtered(image, mask, spacing, image_type, sigma=[2]).values()
        np.testing.assert_allclose(ours, sitk.GetArrayFromImage(expected)[mask], 1e-6, 1e-6)
