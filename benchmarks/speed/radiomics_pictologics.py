"""Times pictologics in its own environment, for the races in radiomics.py.

Each line of standard input names an .npz file of images, a mask and a bin width. The answer is
one line with the best CPU time, in seconds, for the features that pictologics shares with foldcube.
"""

import os
import sys
import time

os.environ.update(PICTOLOGICS_DISABLE_WARMUP="1", NUMBA_NUM_THREADS="1")

import numpy as np
from pictologics.features.intensity import calculate_intensity_features
from pictologics.features.texture import calculate_all_texture_features
from pictologics.preprocessing import discretise_image

FAMILIES = ("glcm", "glrlm", "glszm", "ngtdm", "ngldm")


def measure(image: np.ndarray, mask: np.ndarray, bin_width: float) -> None:
    values = image[mask]
    origin = values.min() // bin_width * bin_width
    levels = discretise_image(image, "FBS", bin_width=bin_width, min_val=origin)
    count = int((values.max() - origin) // bin_width) + 1
    calculate_intensity_features(values)
    calculate_all_texture_features(levels, mask, count, families=FAMILIES)


def seconds(cases: list[tuple[np.ndarray, np.ndarray]], bin_width: float) -> float:
    start = time.process_time()
    for images, mask in cases:
        for image in images:
            measure(image, mask, bin_width)
    return time.process_time() - start


if __name__ == "__main__":
    for line in sys.stdin:
        with np.load(line.strip()) as job:
            # It takes volumes, and is twice as fast with the short axis first.
            cases = [
                (job[f"images{k}"][:, None], job[f"mask{k}"][None]) for k in range(job["count"])
            ]
            width = float(job["bin_width"])
        print(min(seconds(cases, width) for _ in range(3)), flush=True)
