"""How well the shipped U-Net finds lungs that it was not trained on.

Run ``python -m benchmarks.lung_dice`` with FOLDCUBE_DATA set.
"""

from pathlib import Path

import numpy as np

from benchmarks.speed.race import data_folder
from foldcube.datasets.images.alignment import align
from foldcube.datasets.images.cases import Case, Layout
from foldcube.datasets.images.decoding import decode
from foldcube.datasets.images.files import read_content
from foldcube.methods.segmentation import Network, find_lungs

HELD_OUT = Path(__file__).parents[1] / "training" / "held_out.txt"


def pairs(folder: str, images: str, masks: str) -> list[Case]:
    return [case for case in Layout(images, masks, data_folder() / folder).cases() if case.mask]


def score(case: Case, network: Network) -> tuple[float, float, bool]:
    """Dice, the share of our mask that lies in the reference, and whether it was flagged."""
    image = decode(read_content(case.image))
    truth = align(decode(read_content(case.mask), as_mask=True), image)[0] > 0
    mask, doubts = find_lungs(image.pixels, network)
    both = np.count_nonzero(mask & truth)
    return 2 * both / (mask.sum() + truth.sum()), both / mask.sum(), bool(doubts)


def main() -> None:
    names = HELD_OUT.read_text(encoding="utf-8").splitlines()
    held = {data_folder() / "covid_qu_ex" / name for name in names}
    every = pairs("covid_qu_ex", "{label}/images/{id}.png", "{label}/lung masks/{id}.png")
    cohorts = {"held out": [case for case in every if case.image in held]}
    for case in cohorts["held out"]:
        cohorts.setdefault(f"held out, {case.values['label']}", []).append(case)
    cohorts["cxr_fullres"] = pairs("cxr_fullres", "images", "masks")

    network = Network()
    print("| images | n | mean Dice | lowest | inside the reference | flagged |")
    print("|---|---|---|---|---|---|")
    for name, cases in cohorts.items():
        dice, inside, flagged = np.transpose([score(case, network) for case in cases])
        figures = " | ".join(f"{value:.3f}" for value in (dice.mean(), dice.min(), inside.mean()))
        print(f"| {name} | {len(cases)} | {figures} | {flagged.sum():.0f} |")


if __name__ == "__main__":
    main()
