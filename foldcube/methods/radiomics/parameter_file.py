"""pyradiomics' parameter files, translated to and from our settings."""

from collections.abc import Mapping
from typing import Any

from foldcube.errors import InputError, did_you_mean

SETTING_NAMES = {
    "label": "label",
    "minimumROIDimensions": "min_dimensions",
    "minimumROISize": "min_pixels",
    "binWidth": "bin_width",
    "binCount": "bin_count",
    "normalize": "normalize",
    "normalizeScale": "normalize_scale",
    "removeOutliers": "remove_outliers",
    "resampledPixelSpacing": "resample_spacing",
    "interpolator": "interpolator",
    "preCrop": "pre_crop",
    "padDistance": "pad_distance",
    "resegmentRange": "resegment_range",
    "resegmentMode": "resegment_mode",
    "resegmentShape": "resegment_shape",
    "sigma": "sigma",
    "wavelet": "wavelet",
    "gradientUseSpacing": "gradient_use_spacing",
    "force2D": "force_2d",
    "force2Ddimension": "force_2d_dimension",
    "weightingNorm": "weighting_norm",
    "voxelArrayShift": "voxel_array_shift",
}
SPELLING = {ours: theirs for theirs, ours in SETTING_NAMES.items()} | {
    "bin_widths": "binWidth",
    "feature_classes": "featureClass",
    "features": "featureClass",
}
IMAGE_TYPES = {
    name: name.lower()
    for name in (
        "Original",
        "Wavelet",
        "LoG",
        "Square",
        "SquareRoot",
        "Logarithm",
        "Exponential",
        "Gradient",
    )
}
INTERPOLATORS = {"nearest": "sitkNearestNeighbor", "linear": "sitkLinear", "bspline": "sitkBSpline"}

# A file may give an interpolator by its name or by its number in SimpleITK.
_INTERPOLATOR_NAMES = {
    **{theirs: ours for ours, theirs in INTERPOLATORS.items()},
    **{str(number): ours for number, ours in enumerate(INTERPOLATORS, start=1)},
}
_FILTER_OF = {"sigma": "LoG", "wavelet": "Wavelet", "gradientUseSpacing": "Gradient"}
_ONLY_VALUE = {
    "distances": [1],
    "gldm_a": 0,
    "symmetricalGLCM": True,
    "level": 1,
    "start_level": 0,
    "label_channel": 0,
}
# These change no feature: they ask for diagnostics, or say which masks pyradiomics accepts.
_NO_EFFECT = ("additionalInfo", "correctMask", "geometryTolerance")
_SECTIONS = ("setting", "imageType", "featureClass")


def read_parameters(parsed: Any) -> dict[str, Any]:
    """The keywords of ``Settings`` that a parsed parameter file stands for."""
    sections = _table(parsed, "A pyradiomics parameter file")
    problems = [
        f"The section {name!r} is not supported. {did_you_mean(name, _SECTIONS)}"
        for name in sections
        if name not in _SECTIONS
    ]
    common, filters, classes = (_table(sections.get(name), name) for name in _SECTIONS)
    settings: dict[str, Any] = {"filter_scale": "image"}
    for name, value in common.items():
        problems += _read_setting(name, value, settings)
    problems += _read_image_types(filters or {"Original": None}, settings)
    if problems:
        raise InputError(*problems)
    if classes:
        settings["feature_classes"] = list(classes)
        settings["features"] = {group: names for group, names in classes.items() if names}
    if "interpolator" in common and common["interpolator"] is None:
        settings.pop("resample_spacing", None)
    _drop_overruled(settings)
    return settings


def _table(value: Any, place: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise InputError(f"{place} must hold `name: value` lines, not {value!r}.")
    return {str(name): entry for name, entry in (value or {}).items()}


def _read_setting(name: str, value: Any, settings: dict[str, Any]) -> list[str]:
    if name in _ONLY_VALUE:
        if value in (None, _ONLY_VALUE[name]):
            return []
        return [f"{name}: {value} is not supported. Remove it, or set it to {_ONLY_VALUE[name]}."]
    if name in _NO_EFFECT:
        return []
    if name not in SETTING_NAMES:
        return [f"The setting {name!r} is not supported. {did_you_mean(name, SETTING_NAMES)}"]
    if name == "interpolator" and value is not None:
        if str(value) not in _INTERPOLATOR_NAMES:
            known = ", ".join(INTERPOLATORS.values())
            return [f"interpolator: {value} is not supported. Choose from {known}."]
        value = _INTERPOLATOR_NAMES[str(value)]
    if value is not None:
        settings[SETTING_NAMES[name]] = value
    return []


def _read_image_types(filters: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    problems = []
    settings["image_types"] = [IMAGE_TYPES[kind] for kind in filters if kind in IMAGE_TYPES]
    for kind, own in filters.items():
        if kind not in IMAGE_TYPES:
            hint = did_you_mean(kind, IMAGE_TYPES)
            problems.append(f"The imageType {kind!r} is not supported. {hint}")
            continue
        for name, value in _table(own, f"imageType {kind}").items():
            if name == "binWidth":
                settings.setdefault("bin_widths", {})[IMAGE_TYPES[kind]] = value
            elif name in SETTING_NAMES and _FILTER_OF.get(name) != kind:
                problems.append(f"{name} is not supported under {kind}. Move it to `setting`.")
            else:
                problems += _read_setting(name, value, settings)
    return problems


def _drop_overruled(settings: dict[str, Any]) -> None:
    """Drop what has no effect in pyradiomics, given the rest of the file."""
    overruled = {
        "bin_width": "bin_count" in settings,
        "bin_widths": "bin_count" in settings,
        "sigma": "log" not in settings["image_types"],
        "remove_outliers": not settings.get("normalize"),
    }
    for name, dropped in overruled.items():
        if dropped:
            settings.pop(name, None)
