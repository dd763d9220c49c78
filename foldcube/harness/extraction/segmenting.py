"""Lung masks as files, with a contact sheet: the work of ``foldcube segment``."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from PIL import Image

from foldcube.datasets.images.cases import Case, Layout, case_names
from foldcube.datasets.images.files import Content
from foldcube.errors import InputError
from foldcube.harness.engine.workers import Failure, Workers
from foldcube.harness.extraction.batches import Inputs, examine, map_cases
from foldcube.harness.extraction.contact_sheet import Tile, overlay, write_sheets
from foldcube.harness.extraction.features import failure_line
from foldcube.harness.extraction.recipes import network, read_image
from foldcube.harness.tables import write_table
from foldcube.methods.segmentation import find_lungs

REVIEW = "review"


class Segmentation(NamedTuple):
    written: int
    sheets: list[Path]
    doubts: list[str]
    failures: list[str]


class Segmented(NamedTuple):
    png: bytes
    thumbnail: bytes
    area: float
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class Segmenter:
    model: bytes

    def __call__(self, content: Content) -> Segmented:
        pixels = read_image(content).pixels
        mask, doubts = find_lungs(pixels, network(self.model))
        png = io.BytesIO()
        Image.fromarray(mask.view("uint8") * 255).save(png, "PNG", compress_level=3)
        return Segmented(png.getvalue(), overlay(pixels, mask), float(mask.mean()), doubts)


def segment_images(images: str, folder: Path, model: bytes, workers: Workers) -> Segmentation:
    """Write ``folder/<id>.png`` for each image, and what is needed to check them in ``review``."""
    layout = Layout(images, "auto", Path())
    cases = layout.cases()
    names = case_names(cases, layout.names)
    if "id" in layout.names:
        names = [case.values["id"] for case in cases]
    targets = [folder / f"{name.replace('/', '_')}.png" for name in names]
    _check_targets(cases, targets, folder)
    (folder / REVIEW).mkdir(parents=True, exist_ok=True)

    inputs = examine(cases)
    readable = {case: n for n, case in enumerate(inputs) if isinstance(case, Inputs)}
    outcomes = {n: case for n, case in enumerate(inputs) if isinstance(case, Failure)}
    for case, found in map_cases(Segmenter(model), "lungs", [*readable], workers, "Finding lungs"):
        if isinstance(found, Segmented):
            targets[readable[case]].write_bytes(found.png)
            found = found._replace(png=b"")
        outcomes[readable[case]] = found
    return _review(folder / REVIEW, [(names[n], cases[n], outcomes[n]) for n in sorted(outcomes)])


def _check_targets(cases: list[Case], targets: list[Path], folder: Path) -> None:
    """Names that differ only in case collide too, on Windows and macOS."""
    problems, taken = [], dict[str, Case]()
    for case, target in zip(cases, targets, strict=True):
        if (first := taken.setdefault(target.name.casefold(), case)) is not case:
            problems.append(f"{first.image} and {case.image} would both give {target}.")
    if problems:
        raise InputError(*problems, "Segment them separately, each into a folder of its own.")
    if folder.resolve() in {case.image.parent.resolve() for case in cases if case.image}:
        raise InputError(f"{folder} holds the images, which masks could replace. Choose another.")
    existing = [target for target in targets if target.exists()]
    if existing and not (folder / REVIEW).is_dir():
        raise InputError(
            f"{existing[0]} exists and is not from foldcube segment. Choose another folder."
        )


def _review(folder: Path, outcomes: list[tuple[str, Case, Segmented | Failure]]) -> Segmentation:
    done = [(name, case, found) for name, case, found in outcomes if isinstance(found, Segmented)]
    done.sort(key=lambda row: not row[2].doubts)
    rows = [(name, str(case.image), f.area, "; ".join(f.doubts)) for name, case, f in done]
    write_table(pd.DataFrame(rows, columns=["id", "image", "area", "doubts"]), folder / "masks.csv")
    return Segmentation(
        written=len(done),
        sheets=write_sheets([Tile(name, f.thumbnail, f.doubts) for name, _, f in done], folder),
        doubts=[f"{name}: {doubts}." for name, _, _, doubts in rows if doubts],
        failures=[
            failure_line(name, case, [outcome.cause])
            for name, case, outcome in outcomes
            if isinstance(outcome, Failure)
        ],
    )
