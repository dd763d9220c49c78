"""Feature extraction beside pyradiomics and pictologics.

pictologics needs Python 3.12 to 3.14. Install it in an environment of its own, and name that
environment's Python in PICTOLOGICS_PYTHON.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image

from benchmarks.speed.race import Race, Seconds, data_folder
from foldcube.methods.radiomics import Settings, extract_with
from foldcube.methods.radiomics.filters import Filters
from foldcube.methods.radiomics.preparation import Scan
from foldcube.methods.radiomics.region import Region

ALL = Settings(filter_scale="image")


def small_radiographs(count: int) -> list[Scan]:
    files = sorted(data_folder().glob("covid_qu_ex/*/images/*.png"))[29 :: 600 // count]
    return [_radiograph(file, file.parents[1] / "lung masks" / file.name, 256) for file in files]


def large_radiograph(side: int) -> list[Scan]:
    name = "covid-19-pneumonia-30-PA.jpg"
    folder = data_folder() / "cxr_fullres"
    return [_radiograph(folder / "images" / name, folder / "masks" / name, side)]


def _radiograph(image: Path, mask: Path, side: int) -> Scan:
    pixels = Image.open(image).convert("L").resize((side, side), Image.Resampling.LANCZOS)
    lungs = Image.open(mask).convert("L").resize((side, side), Image.Resampling.NEAREST)
    return Scan(np.array(pixels), np.array(lungs) > 0, np.ones(2))


def volume(image: str, mask: str) -> list[Scan]:
    voxels, region = (sitk.ReadImage(data_folder() / name) for name in (image, mask))
    arrays = sitk.GetArrayFromImage(voxels), sitk.GetArrayFromImage(region) > 0
    return [Scan(*arrays, np.array(voxels.GetSpacing()[::-1]))]


def extract_all(scans: list[Scan], settings: Settings) -> None:
    for image, mask, spacing in scans:
        extract_with(image, mask, tuple(spacing), settings)


def pyradiomics(scans: list[Scan], settings: Settings) -> dict:
    """Its own extractor, without our checks, on images that are already SimpleITK's."""
    if not find_spec("radiomics"):
        return {}
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    from foldcube.methods.radiomics.pyradiomics_backend import make_extractor

    dimensions = scans[0].image.ndim
    guarded = make_extractor(settings, dimensions, ["shape2D" if dimensions == 2 else "shape"])
    extractor = RadiomicsFeatureExtractor()
    vars(extractor).update(vars(guarded))
    pairs = []
    for image, mask, spacing in scans:
        pairs.append([sitk.GetImageFromArray(a) for a in (image.astype(float), mask.view("u1"))])
        for converted in pairs[-1]:
            converted.SetSpacing(spacing[::-1])
    return {"pyradiomics": lambda: [extractor.execute(*pair) for pair in pairs]}


def filtered_boxes(scan: Scan) -> tuple[np.ndarray, np.ndarray]:
    """The ten filtered images and the mask, cropped: pictologics is given them for nothing."""
    region = Region(scan.mask)
    filters, boxes = Filters(scan, region, ALL), []
    for image_type in ALL.image_types:
        for _, (values, _, codes) in filters.apply(image_type):
            boxes.append(np.full(region.mask.shape, values.min()))
            boxes[-1][region.mask] = values if codes is None else values[codes]
    return np.array(boxes), np.ascontiguousarray(region.mask)


def ask(peer: subprocess.Popen, job: Path) -> Seconds:
    print(job, file=peer.stdin, flush=True)
    return Seconds(peer.stdout.readline())


def pictologics_races(sizes: dict[str, list[Scan]]) -> Iterator[Race]:
    """The features that both have: all but shape and MCC."""
    command = [
        os.environ["PICTOLOGICS_PYTHON"],
        "-P",
        Path(__file__).with_stem("radiomics_pictologics"),
    ]
    shared = {
        "feature_classes": ALL.intensity_classes,
        "features": {"glcm": [name for name in ALL.features_of("glcm") if name != "MCC"]},
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer,
    ):
        job = Path(folder, "job.npz")
        for size, scans in sizes.items():
            arrays = {}
            for k, scan in enumerate(scans):
                arrays[f"images{k}"], arrays[f"mask{k}"] = filtered_boxes(scan)
            for width in (25, 2):
                np.savez(job, count=len(scans), bin_width=width, **arrays)
                ask(peer, job)  # It compiles on first use.
                settings = Settings(filter_scale="image", bin_width=width, **shared)
                yield Race(
                    f"radiomics 2D, shared features, bin width {width}",
                    size,
                    partial(extract_all, scans, settings),
                    {"pictologics (filters not counted)": partial(ask, peer, job)},
                )


def races() -> Iterator[Race]:
    sizes = {"10 images, 256 px": small_radiographs(10), "1 image, 1024 px": large_radiograph(1024)}
    small, large = sizes.values()
    tenfold = partial(extract_all, large_radiograph(3238), ALL)
    for width, size, scans, growth in (
        (25, "10 images, 256 px", small, None),
        (25, "1 image, 1024 px", large, tenfold),
        (2, "3 images, 256 px", small[::4], None),
        (2, "1 image, 1024 px", large, None),
    ):
        settings = Settings(filter_scale="image", bin_width=width)
        ours = partial(extract_all, scans, settings)
        ours()
        name = f"radiomics 2D, 939 features, bin width {width}"
        yield Race(name, size, ours, pyradiomics(scans, settings), growth, target=40)

    with_log = Settings(filter_scale="image", sigma=(1, 3))
    for size, scans in {
        "brain1 MRI": volume("pyradiomics/brain1_image.nrrd", "pyradiomics/brain1_label.nrrd"),
        "IBSI CT": volume("ibsi/ct_phantom/phantom.nii.gz", "ibsi/ct_phantom/mask.nii.gz"),
    }.items():
        ours = partial(extract_all, scans, with_log)
        ours()
        peers = pyradiomics(scans, with_log)
        yield Race("radiomics 3D, all filters", size, ours, peers, target=10)

    if os.environ.get("PICTOLOGICS_PYTHON"):
        yield from pictologics_races(sizes)
