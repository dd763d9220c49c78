"""Lung masks as files, with a contact sheet: the work of ``foldcube segment``."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from foldcube.datasets.images.cases import Case, Layout, case_names
from foldcube.datasets.images.files import Content
from foldcube.errors import InputError
from foldcube.harness.engine.workers import Failure, Workers
from foldcube.harness.extraction.batches import Inputs, examine, map_cases
from foldcube.harness.extraction.contact_sheet import Tile, overlay, write_sheets
from foldcube.harness.extraction.features import failure_line, first_lines
from foldcube.harness.extraction.mask_files import is_as_written, stamped_png
from foldcube.harness.extraction.recipes import network, read_image
from foldcube.harness.tables import write_table
from foldcube.methods.segmentation import find_lungs

REVIEW = "review"


class Segmentation(NamedTuple):
    written: int
    sheets: list[Path]
    doubts: list[str]
    failures: list[str]
    kept: list[Path]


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
        return Segmented(stamped_png(mask), overlay(pixels, mask), float(mask.mean()), doubts)


def segment_images(images: str, folder: Path, model: bytes, workers: Workers) -> Segmentation:
    """Write ``folder/<id>.png`` for each image, and what is needed to check them in ``review``."""
    layout = Layout(images, "auto", Path())
    cases = layout.cases()
    names = case_names(cases, layout.names)
    if "id" in layout.names:
        names = [case.values["id"] for case in cases]
    targets = [folder / f"{name.replace('/', '_')}.png" for name in names]
    _check_targets(cases, targets, folder)
    kept = _edited(targets, folder)
    (folder / REVIEW).mkdir(parents=True, exist_ok=True)

    inputs = {n: case for n, case in enumerate(examine(cases)) if targets[n] not in kept}
    readable = {case: n for n, case in inputs.items() if isinstance(case, Inputs)}
    outcomes: dict[int, Segmented | Failure]
    outcomes = {n: case for n, case in inputs.items() if isinstance(case, Failure)}
    for case, found in map_cases(Segmenter(model), "lungs", [*readable], workers, "Finding lungs"):
        if isinstance(found, Segmented):
            # Half a file would pass for an edited one.
            target = targets[readable[case]]
            (partial := folder / REVIEW / f"{target.stem}.partial").write_bytes(found.png)
            partial.replace(target)
            found = found._replace(png=b"")
        outcomes[readable[case]] = found
    rows = [(names[n], cases[n], outcomes[n]) for n in sorted(outcomes)]
    return _review(folder / REVIEW, rows, sorted(kept))


def _check_targets(cases: list[Case], targets: list[Path], folder: Path) -> None:
    """Names that differ only in case collide too, on Windows and macOS."""
    problems, taken = [], dict[str, Case]()
    for case, target in zip(cases, targets, strict=True):
        if (first := taken.setdefault(target.name.casefold(), case)) is not case:
            problems.append(f"{first.image} and {case.image} would both give {target}.")
    if problems:
        remedy = "Segment them separately, each into a folder of its own."
        raise InputError(*first_lines(problems), remedy)
    if folder.resolve() in {case.image.parent.resolve() for case in cases if case.image}:
        raise InputError(f"{folder} holds the images, which masks could replace. Choose another.")


def _edited(targets: list[Path], folder: Path) -> set[Path]:
    """The masks that the user has corrected or drawn, and that must not be replaced."""
    edited = {target for target in targets if target.exists() and not is_as_written(target)}
    if edited and not (folder / REVIEW).is_dir():
        raise InputError(
            f"{min(edited)} exists and is not from foldcube segment. Choose another folder."
        )
    return edited


def _review(
    folder: Path, outcomes: list[tuple[str, Case, Segmented | Failure]], kept: list[Path]
) -> Segmentation:
    done = [(name, case, found) for name, case, found in outcomes if isinstance(found, Segmented)]
    failures = [
        failure_line(name, case, [outcome.cause])
        for name, case, outcome in outcomes
        if isinstance(outcome, Failure)
    ]
    if not (done or kept):
        raise InputError("No image could be segmented.", *first_lines(failures))
    done.sort(key=lambda row: not row[2].doubts)
    tiles = [Tile(n, name, f.thumbnail, f.doubts) for n, (name, _, f) in enumerate(done, start=1)]
    listing = {
        "number": [tile.number for tile in tiles],
        "id": [tile.name for tile in tiles],
        "image": [str(case.image) for _, case, _ in done],
        "area": [round(found.area, 4) for _, _, found in done],
        "doubts": ["; ".join(tile.doubts) for tile in tiles],
    }
    write_table(pd.DataFrame(listing), folder / "masks.csv")
    doubts = [f"{tile.name}: {'; '.join(tile.doubts)}." for tile in tiles if tile.doubts]
    return Segmentation(len(done), write_sheets(tiles, folder), doubts, failures, kept)
