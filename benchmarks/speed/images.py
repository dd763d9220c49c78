"""Reading images, finding lungs, and extracting a cohort from its files.

The peers are what a researcher would write: a loop over the files with SimpleITK and pyradiomics.
"""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import SimpleITK as sitk
from PIL import Image

from benchmarks.speed.race import Race, Seconds, data_folder
from foldcube.datasets.images.cases import Case, Layout
from foldcube.datasets.images.decoding import decode
from foldcube.datasets.images.files import read_content
from foldcube.harness.engine.workers import Workers
from foldcube.harness.extraction.batches import examine
from foldcube.harness.extraction.features import all_features
from foldcube.harness.extraction.recipes import Radiomics
from foldcube.methods.radiomics import Settings

IMAGES, MASKS = "{label}/images/{id}.png", "{label}/lung masks/{id}.png"
FILTERS = ("Original", "Wavelet", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient")
CLASSES = ("shape2D", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm")


def extract(cases: Sequence[Case], cache: str | None = None) -> None:
    """In this process, from the files on, and with an empty cache unless one is given."""
    with TemporaryDirectory() as empty, patch.dict(os.environ, FOLDCUBE_CACHE=cache or empty):
        results = all_features(Radiomics(Settings()), examine(cases), Workers(0))
    if failures := [failure for result in results for failure in result.failures]:
        raise RuntimeError(failures)


def command(*arguments: object, cache: str | None = None) -> None:
    start = [sys.executable, "-c", "from foldcube.harness.cli.main import main; main()"]
    with TemporaryDirectory() as empty:
        subprocess.run(
            [*start, *map(str, arguments)],
            cwd=empty,
            env=os.environ | {"FOLDCUBE_CACHE": cache or empty},
            capture_output=True,
            check=True,
        )


def pyradiomics_seconds(cases: Sequence[Case]) -> float:
    """The mean time of a case, from its files."""
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    extractor = RadiomicsFeatureExtractor(
        {
            "imageType": {name: {} for name in FILTERS},
            "featureClass": dict.fromkeys(CLASSES),
            "setting": {"additionalInfo": False},
        }
    )
    start = time.perf_counter()
    for case in cases:
        image = sitk.ReadImage(case.image, sitk.sitkFloat64)
        mask = sitk.GetImageFromArray((np.asarray(Image.open(case.mask)) > 0).astype(np.uint8))
        mask.CopyInformation(image)
        extractor.execute(image, mask)
    return (time.perf_counter() - start) / len(cases)


def pyradiomics(sample: Sequence[Case], count: float) -> dict[str, Callable[[], Seconds]]:
    if not find_spec("radiomics"):
        return {}
    name = f"pyradiomics (extrapolated from {len(sample)})"
    return {name: lambda: Seconds(count * pyradiomics_seconds(sample))}


def reading(name: str, paths: Sequence[Path]) -> Race:
    """We call these same libraries, so the aim is only to add little to them."""
    peers = {"SimpleITK": lambda: [sitk.GetArrayFromImage(sitk.ReadImage(p)) for p in paths]}
    if paths[0].suffix in (".png", ".jpg"):
        peers["Pillow"] = lambda: [np.asarray(Image.open(path).convert("L")) for path in paths]

    def ours() -> object:
        return [decode(read_content(path)) for path in paths]

    return Race(f"read {name}", f"{len(paths)} files", ours, peers, target=0)


def lung_races(small: Sequence[Case], large: Sequence[Case]) -> Iterator[Race]:
    """No peer has weights that install with it, so these stand alone."""
    from foldcube.methods.segmentation import Network, find_lungs

    network = Network()
    for size, cases in (("256 px", small[:1]), ("full size", large)):
        images = [decode(read_content(case.image)).pixels for case in cases]

        def ours(images: list[np.ndarray] = images) -> Seconds:
            start = time.perf_counter()
            for image in images:
                find_lungs(image, network)
            return Seconds((time.perf_counter() - start) / len(images))

        yield Race("find lungs", f"one image, {size}", ours)
    images = small[0].image.parent
    yield Race("foldcube segment", "200 of 256 px", partial(command, "segment", images, "-o", "m"))


def races() -> Iterator[Race]:
    data = data_folder()
    folder = data / "covid_qu_ex"
    cases = Layout(IMAGES, MASKS, folder).cases()
    large = [case for case in Layout("images", "masks", data / "cxr_fullres").cases() if case.mask]
    extract(cases[:1])

    yield reading("PNG", [case.image for case in cases[:200]])
    yield reading("JPEG", sorted(data.glob("cxr_fullres/images/*.jpg")))
    yield reading("DICOM", sorted(data.glob("cxr_dicom/*.dcm")))
    yield reading("NIfTI", sorted(data.glob("ibsi/ct_phantom/*.nii.gz")))
    yield reading("NRRD", sorted(data.glob("pyradiomics/*.nrrd")))
    if find_spec("onnxruntime"):
        yield from lung_races(cases, large)

    few, sample = cases[::10], cases[::100]
    ours, tenfold = partial(extract, few), partial(extract, cases)
    yield Race("extract from files", "60 of 256 px", ours, pyradiomics(sample, 60), tenfold, 25)
    one = [case for case in large if case.values["id"] == "covid-19-pneumonia-19"]
    peers = pyradiomics(one, 1)
    yield Race(
        "extract from files", "1 of 1,296 x 1,062 px", partial(extract, one), peers, target=25
    )

    # The peer is credited with perfect scaling over the cores, and with no time to start.
    peers = pyradiomics(sample, len(cases) / (os.cpu_count() or 1))
    whole = partial(command, "extract", folder / IMAGES, folder / MASKS, "-o", "f.parquet")
    yield Race("foldcube extract, all cores", "600 of 256 px", whole, peers)
    with TemporaryDirectory() as cache:
        whole(cache=cache)
        yield Race("foldcube extract, cached", "600 of 256 px", partial(whole, cache=cache), peers)
