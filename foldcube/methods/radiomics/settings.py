"""What to extract, and how."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from foldcube.errors import InputError, did_you_mean
from foldcube.methods.radiomics.names import FEATURES
from foldcube.methods.radiomics.parameter_file import SPELLING, read_parameters

MAX_LEVELS = 4096
# Filters widen the range: the low-pass wavelet band of a 16-bit image must still fit.
MAX_FILTERED_LEVELS = 8192

ImageType = Literal[
    "original", "wavelet", "square", "squareroot", "logarithm", "exponential", "gradient", "log"
]
FeatureClass = Literal["shape", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm", "shape2D"]
Positive = Annotated[float, Field(gt=0)]

_SORTED = {group: tuple(sorted(filter(None, names))) for group, names in FEATURES.items()}


class Settings(BaseModel):
    """The settings of an extraction. docs/radiomics.md describes each one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    backend: Literal["foldcube", "pyradiomics"] = "foldcube"
    label: int | None = Field(None, gt=0)
    min_dimensions: int = Field(2, ge=1, le=3)
    min_pixels: int = Field(2, ge=1)

    image_types: tuple[ImageType, ...] = Field(get_args(ImageType)[:-1], min_length=1)
    feature_classes: tuple[FeatureClass, ...] = Field(get_args(FeatureClass)[:-1], min_length=1)
    features: dict[FeatureClass, Annotated[tuple[str, ...], Field(min_length=1)]] = {}

    bin_width: Positive = 25.0
    bin_widths: dict[ImageType, Positive] = {}
    bin_count: int | None = Field(None, ge=2, le=MAX_LEVELS)
    allow_one_level: bool = False

    normalize: bool = False
    normalize_scale: Positive = 1.0
    remove_outliers: Positive | None = None
    resample_spacing: tuple[Annotated[float, Field(ge=0)], ...] | None = Field(
        None, min_length=2, max_length=3
    )
    interpolator: Literal["bspline", "linear", "nearest"] = "bspline"
    pre_crop: bool = False
    pad_distance: int = Field(5, ge=0)
    resegment_range: tuple[float, ...] | None = Field(None, min_length=1, max_length=2)
    resegment_mode: Literal["absolute", "relative", "sigma"] = "absolute"
    resegment_shape: bool = False

    filter_scale: Literal["region", "image"] = "region"
    sigma: tuple[Positive, ...] = ()
    wavelet: str = "coif1"
    gradient_use_spacing: bool = True

    force_2d: bool = False
    force_2d_dimension: int = Field(0, ge=0, le=2)
    weighting_norm: Literal["manhattan", "euclidean", "infinity", "no_weighting"] | None = None
    voxel_array_shift: float = 0.0

    @model_validator(mode="before")
    @classmethod
    def _fill_implied(cls, given: Any) -> Any:
        """pyradiomics knows one rule for the scale, and sigmas alone ask for their filter."""
        if not isinstance(given, Mapping):
            return given
        implied: dict[str, Any] = {}
        if given.get("backend") == "pyradiomics":
            implied["filter_scale"] = "image"
        if given.get("sigma"):
            implied["image_types"] = get_args(ImageType)
        return {**implied, **given}

    @field_validator("image_types", "feature_classes", "sigma")
    @classmethod
    def _drop_repeats(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(values))

    @field_validator("wavelet")
    @classmethod
    def _check_wavelet(cls, name: str) -> str:
        if name != "coif1":
            import pywt

            if name not in (known := pywt.wavelist(kind="discrete")):
                raise ValueError(f"There is no wavelet {name!r}. {did_you_mean(name, known)}")
        return name

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for group, names in self.features.items():
            if group not in self.feature_classes:
                raise ValueError(f"features names {group!r}: add it to feature_classes.")
            known = _SORTED[group]
            for name in names:
                if name not in known:
                    raise ValueError(
                        f"{group} has no feature {name!r}. {did_you_mean(name, known)}"
                    )
        if ("log" in self.image_types) != bool(self.sigma):
            raise ValueError('The image type "log" and sigma, its widths in mm, need each other.')
        if self.bin_count and (self.bin_width != 25 or self.bin_widths):
            raise ValueError("Give a bin width or a bin count, not both.")
        if self.backend == "pyradiomics" and self.filter_scale == "region":
            raise ValueError('The pyradiomics back end has only filter_scale = "image".')
        if self.remove_outliers and not self.normalize:
            raise ValueError("remove_outliers needs normalize = true.")
        return self

    @property
    def intensity_classes(self) -> list[str]:
        """The classes that are measured on every filtered image: all but shape."""
        return [group for group in self.feature_classes if not group.startswith("shape")]

    def width_for(self, image_type: Any) -> float:
        """The bin width of one image type."""
        return self.bin_widths.get(image_type, self.bin_width)

    def slice_axis(self, dimensions: int) -> int | None:
        """The axis that texture and wavelets leave out. A 2D image has none."""
        return self.force_2d_dimension if self.force_2d and dimensions == 3 else None

    def features_of(self, group: str) -> tuple[str, ...]:
        """The features asked for in a class. A choice among "shape" holds for a 2D image too."""
        picks: dict[Any, tuple[str, ...]] = self.features
        picked = picks.get(group) or picks.get(group.removesuffix("2D"))
        return (
            tuple(name for name in _SORTED[group] if name in picked) if picked else _SORTED[group]
        )

    @classmethod
    def checked(cls, given: Mapping[str, Any], spelling: Mapping[str, str] | None = None) -> Self:
        """Like ``Settings(**given)``, but an InputError lists what is wrong, in that spelling."""
        try:
            return cls(**given)
        except ValidationError as error:
            raise InputError(*(_explain(each, spelling or {}) for each in error.errors())) from None

    @classmethod
    def from_pyradiomics(cls, parsed_yaml: Mapping[str, Any]) -> Self:
        """The settings of a pyradiomics parameter file. One that we lack is refused by name."""
        return cls.checked(read_parameters(parsed_yaml), SPELLING)


def _explain(problem: Mapping[str, Any], spelling: Mapping[str, str]) -> str:
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    name = spelling.get(problem["loc"][0], problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        return (
            f"There is no radiomics setting {name!r}. {did_you_mean(name, Settings.model_fields)}"
        )
    return f"Radiomics setting {name}: {problem['msg']}, not {problem['input']!r}."
