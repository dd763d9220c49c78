"""What a worker makes from the bytes of one case. Nothing here touches the user's files."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import foldcube
from foldcube.datasets.images import regions
from foldcube.datasets.images.alignment import align
from foldcube.datasets.images.decoding import decode
from foldcube.datasets.images.files import Content
from foldcube.datasets.images.frame import frame_of
from foldcube.datasets.images.scan import Scan
from foldcube.errors import InputError
from foldcube.harness.engine.versions import source_digest
from foldcube.harness.extraction.cache import Features
from foldcube.methods.radiomics import Settings, extract_with

if TYPE_CHECKING:
    from foldcube.methods.segmentation import Network

_LIBRARIES = ("numpy", "scipy", "numba", "pillow", "simpleitk")
_BINNING = {"bin_width", "bin_widths", "bin_count", "normalize", "normalize_scale"}
_SOURCES = (
    "datasets/images/*.py",
    "harness/extraction/cache.py",
    "harness/extraction/recipes.py",
    "methods/radiomics/**/*.py",
    "methods/segmentation/*.py",
)


class Recipe:
    """Turns a case's files into features. Bad input gives ``failures``; faults raise."""

    name: str
    doing: str

    def measure(self, *contents: Content) -> Features:
        raise NotImplementedError

    def __call__(self, *contents: Content) -> Features:
        try:
            return self.measure(*contents)
        except InputError as error:
            return Features(failures=[_fault_of_the_case(error)])

    def identity(self) -> tuple[object, ...]:
        """Besides the files and ``image_software``, all that the features depend on."""
        return (self.name,)

    @property
    def key(self) -> str:
        return hashlib.sha256(repr((image_software(), self.identity())).encode()).hexdigest()[:16]


class Frame(Recipe):
    """The default radiomics of the outer frame, with grey levels binned as in the given study."""

    name = "frame"
    doing = "Extracting frames"

    def __init__(self, study: Settings) -> None:
        binning = study.model_dump(include=_BINNING, exclude_defaults=True)
        own = {"feature_classes": Settings.checked({}).intensity_classes, "allow_one_level": True}
        self.settings = Settings.checked(binning | own)

    def identity(self) -> tuple[object, ...]:
        return self.name, self.settings.model_dump_json()

    def measure(self, *contents: Content) -> Features:
        pixels, frame = frame_of(read_image(contents[0]).pixels)
        as_black = {} if pixels.any() else {"normalize": False}  # Padding alone has no z-scores.
        with _speaking_of("In the frame, for the control:"):
            features = extract_with(pixels, frame, None, self.settings.model_copy(update=as_black))
        return Features(_one_copy(tuple(features)), np.array([[*features.values()]]), [None])


@dataclass(frozen=True)
class Radiomics(Recipe):
    """The region is the case's mask; else the lungs that ``model`` finds; else the whole image."""

    settings: Settings
    choice: regions.Choice = None
    model: bytes | None = None
    name = "radiomics"
    doing = "Extracting"

    def identity(self) -> tuple[object, ...]:
        model = self.model and (hashlib.sha256(self.model).hexdigest(), installed("onnxruntime"))
        backend = self.settings.backend == "pyradiomics" and installed("pyradiomics-bhklab")
        return self.name, self.settings.model_dump_json(), self.choice, model, backend

    def measure(self, *contents: Content) -> Features:
        image = read_image(contents[0])
        mask, labels, notes = self._regions(image, contents[1:])
        rows, failures = {}, []
        for label in labels:
            region = mask != 0 if label is None else mask == label
            try:
                rows[label] = extract_with(image.pixels, region, image.spacing, self.settings)
            except InputError as error:
                failures.append(f"Label {label}: " * (len(labels) > 1) + _fault_of_the_case(error))
        names = _one_copy(tuple(next(iter(rows.values()), ())))
        values = np.array([[row[name] for name in names] for row in rows.values()], float)
        return Features(names, values, list(rows), image.notes + notes, failures)

    def _regions(
        self, image: Scan, masks: tuple[Content, ...]
    ) -> tuple[np.ndarray, list[int | None], tuple[str, ...]]:
        if masks:
            with _speaking_of("The mask"):
                mask = regions.clean(decode(masks[0], as_mask=True))
                values, notes = align(mask, image)
                return values, regions.choose(values, self.choice), mask.notes + notes
        if self.model is None:
            return np.ones(image.pixels.shape, bool), [None], ()
        from foldcube.methods.segmentation import find_lungs

        lungs, doubts = find_lungs(image.pixels, network(self.model))
        if not lungs.any():
            raise InputError("No lung was found. Give a frontal chest X-ray, or a mask.")
        return lungs, [None], tuple(f"doubtful lung mask, as {doubt}" for doubt in doubts)


def read_image(content: Content) -> Scan:
    with _speaking_of("The image"):
        return decode(content)


@lru_cache(maxsize=1)
def network(model: bytes) -> Network:
    from foldcube.methods.segmentation import Network

    return Network(model)


@cache
def installed(package: str) -> str:
    """The package's version; empty if it is missing."""
    try:
        return version(package)
    except PackageNotFoundError:
        return ""


@cache
def image_software() -> dict[str, str]:
    """The code and libraries that the features of an image depend on."""
    package = Path(foldcube.__file__).parent
    files = [file for glob in _SOURCES for file in sorted(package.glob(glob), key=Path.as_posix)]
    return {"image source": source_digest(files), **{name: installed(name) for name in _LIBRARIES}}


def _fault_of_the_case(error: InputError) -> str:
    """Such a failure is cached, so a package that this machine lacks must not pass for one."""
    if isinstance(error.__context__, ImportError):
        raise error
    return str(error)


@contextmanager
def _speaking_of(subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject} {error}") from error


@lru_cache(maxsize=8)
def _one_copy(names: tuple[str, ...]) -> tuple[str, ...]:
    """Equal names as one object, which a batch then sends and holds only once."""
    return names
