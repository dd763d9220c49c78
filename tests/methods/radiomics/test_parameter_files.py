"""A parameter file gives what pyradiomics gives, with either back end, or is refused by name."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import yaml

from foldcube.errors import InputError
from foldcube.methods.radiomics import Settings, extract
from tests.methods.radiomics.references import blob, by_foldcube, by_pyradiomics, disagreements

FEW = "featureClass: {firstorder: [], glcm: [Contrast, MCC], glszm: [ZoneEntropy]}"
FILES = {
    "defaults": "setting: {}",
    "an MRI protocol": """
        imageType: {Original: {}, LoG: {sigma: [2.0, 3.5]}, Wavelet: {binWidth: 10}}
        featureClass:
          firstorder:
          glcm: [Idm, Correlation]
        setting: {normalize: true, normalizeScale: 100, removeOutliers: 2, binWidth: 5,
          interpolator: sitkBSpline, resampledPixelSpacing: [1.5, 1.5, 1.5], voxelArrayShift: 300}
        """,
    "linear, in plane": f"""
        setting: {{interpolator: 2, resampledPixelSpacing: [0.6, 0.6, 0], force2D: true}}
        imageType: {{Wavelet: {{wavelet: haar}}}}
        {FEW}""",
    "nearest": "setting: {interpolator: sitkNearestNeighbor, resampledPixelSpacing: [2, 1, 2]}",
    "no interpolator": f"{{setting: {{interpolator: , resampledPixelSpacing: [2, 2, 2]}}, {FEW}}}",
    "cropped first": f"""
        setting: {{preCrop: true, padDistance: 1, binCount: 16, binWidth: 3}}
        imageType: {{Square: {{}}, Wavelet: {{}}, Gradient: {{gradientUseSpacing: false}}}}
        {FEW}""",
    "a threshold": f"{{setting: {{resegmentRange: [100]}}, {FEW}}}",
    "relative": "setting: {resegmentRange: [.4, .9], resegmentMode: relative, resegmentShape: on}",
    "sigmas": "setting: {resegmentRange: [-1, 2], resegmentMode: sigma, minimumROISize: 20}",
}


@pytest.mark.parametrize("spacing", [(0.8, 1.1), (2.0, 0.8, 1.1)])
@pytest.mark.parametrize("name", FILES)
def test_both_back_ends_follow_the_file(name, spacing):
    parsed = yaml.safe_load(FILES[name])
    parsed["setting"]["additionalInfo"] = False
    case = *blob((11, 30, 27)[-len(spacing) :]), spacing
    ours = by_foldcube(*case, parsed)
    if len(spacing) == 2:  # pyradiomics would refuse a third spacing, and make texture 1D.
        parsed["setting"].pop("force2D", None)
        parsed["setting"].get("resampledPixelSpacing", [0]).pop()
    assert not disagreements(ours, by_pyradiomics(*case, parsed))
    assert not disagreements(ours, by_foldcube(*case, parsed, backend="pyradiomics"))


def test_resegmenting_leaves_the_shape_whole():
    """pyradiomics clips it to the box of what remains."""
    image, mask = blob((30, 27))
    only = {"feature_classes": ["shape"]}
    assert extract(image, mask, resegment_range=[150], **only) == extract(image, mask, **only)


@pytest.mark.parametrize("settings", [{}, {"resample_spacing": [1.3, 1.3]}])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16])
def test_the_back_end_survives_values_at_the_top_of_their_type(dtype, settings):
    pytest.importorskip("radiomics")
    image, mask = blob((30, 30))
    image = (np.iinfo(dtype).max + 130 - image).clip(max=np.iinfo(dtype).max).astype(dtype)
    settings = {**settings, "filter_scale": "image", "image_types": ["original"]}
    theirs = extract(image, mask, backend="pyradiomics", **settings)
    assert not disagreements(extract(image, mask, **settings), theirs)


def test_the_back_end_keeps_our_limits():
    pytest.importorskip("radiomics")
    image, mask = blob((20, 20))
    with pytest.raises(InputError, match="the limit is 4,096"):
        extract(image * 1e5, mask, backend="pyradiomics")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("setting: {distances: [1, 2]}", "distances"),
        ("setting: {symmetricalGLCM: false}", "symmetricalGLCM"),
        ("setting: {gldm_a: 1}", "gldm_a"),
        ("setting: {label_channel: 1}", "label_channel"),
        ("setting: {lbp2DRadius: 2}", "lbp2DRadius"),
        ("setting: {binwidth: 5}", "'binwidth'.*Did you mean 'binWidth'"),
        ("setting: {binWidth: -5}", "binWidth.*-5"),
        ("setting: {interpolator: sitkGaussian}", "sitkGaussian"),
        ("setting: [binWidth]", "setting must hold"),
        ("voxelSetting: {kernelRadius: 2}", "voxelSetting"),
        ("imageType: {LBP3D: {}}", "LBP3D"),
        ("imageType: {Wavelet: {level: 2}}", "level"),
        ("imageType: {Wavelet: {wavelet: coif}}", "'coif'"),
        ("imageType: {Square: {binCount: 8}}", "binCount is not supported under Square"),
        ("imageType: {LoG: {}}", "sigma"),
        ("featureClass: {shape: [Compactness1]}", "Compactness1"),
        ("featureClass: {glmc: }", "featureClass.*glmc"),
        ("featureClass: {glcm: Contrast}", "featureClass.*Contrast"),
        ("just some words", "must hold `name: value` lines"),
    ],
)
def test_what_we_lack_is_refused_by_name(text, named):
    with pytest.raises(InputError, match=named):
        Settings.from_pyradiomics(yaml.safe_load(text))


def test_every_setting_of_pyradiomics_is_read_or_refused():
    schema_file = pytest.importorskip("radiomics").getParameterValidationFiles()[0]
    schema = yaml.safe_load(Path(schema_file).read_text(encoding="utf-8"))
    unread = set()
    for name in schema["mapping"]["setting"]["mapping"]:
        parsed = {"setting": {"normalize": True, name: "nonsense"}, "imageType": {"LoG": {}}}
        parsed["setting"].setdefault("sigma", [1])
        with suppress(InputError):
            Settings.from_pyradiomics(parsed)
            unread.add(name)
    assert unread == {"additionalInfo", "correctMask", "geometryTolerance"}
