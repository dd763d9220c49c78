"""Generated chest-like pictures with lung masks. They show no patient."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

# The mean strength, in grey levels, of each class's cloudy patches and fine speckle.
CLASSES = {"clear": (5.0, 5.0), "patchy": (13.0, 5.5), "speckled": (6.0, 9.0)}
# Strengths vary between cases by this much on the log scale, so that the classes overlap.
SPREAD = 0.25


def write_phantoms(folder: str | Path, per_class: int = 30, size: int = 96, seed: int = 0) -> None:
    """Write ``{label}/images/{id}.png`` and ``{label}/masks/{id}.png`` under ``folder``."""
    for class_index, (label, strengths) in enumerate(CLASSES.items()):
        for number in range(per_class):
            random = np.random.default_rng([seed, class_index, number])
            patches, speckle = strengths * random.lognormal(0, SPREAD, 2)
            image, lungs = _phantom(size, patches, speckle, random)
            for kind, pixels in (("images", image), ("masks", lungs * 255)):
                path = Path(folder, label, kind, f"{label}_{number + 1:03}.png")
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels.astype(np.uint8)).save(path)


def _phantom(
    size: int, patches: float, speckle: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    y, x = np.meshgrid(*[np.linspace(-1, 1, size)] * 2, indexing="ij")
    x = (x + random.uniform(-0.04, 0.04)) / random.uniform(0.9, 1.05)
    y = (y + random.uniform(-0.05, 0.05)) / random.uniform(0.88, 1.05)

    def ellipse(across: float, down: float, width: float, height: float) -> np.ndarray:
        return np.hypot((x - across) / width, (y - down) / height) < 1

    def texture(grain: float) -> np.ndarray:
        noise = gaussian_filter(random.normal(size=(size, size)), grain)
        return noise / noise.std()

    lungs = (ellipse(-0.4, 0.1, 0.32, 0.82) | ellipse(0.4, 0.1, 0.32, 0.82)) & ~(
        ellipse(0.12, 0.32, 0.3, 0.3)  # the heart
        | ellipse(-0.35, 0.95, 0.55, 0.5)  # the domes of the diaphragm
        | ellipse(0.35, 1.0, 0.55, 0.5)
    )
    body = ellipse(0, 0.3, 0.92, 1.4)
    ribs = np.sin(24 * (y - 0.5 * (np.abs(x) - 0.3) ** 2) + random.uniform(0, 2 * np.pi))
    anatomy = gaussian_filter(20.0 + 160 * body - 100 * lungs, size / 80)
    disease = patches * texture(size / 30) + speckle * texture(0.6)
    image = anatomy + lungs * (7 * ribs + disease) + 3 * texture(0) + random.normal(0, 6)
    return np.clip(image, 0, 255).round(), lungs
