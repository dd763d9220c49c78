"""An image's outer frame: collimation, markers, padding and noise, but little anatomy."""

import numpy as np

# The frame is this many times thinner than the image: 16 pixels of 256.
THINNESS = 16


def frame_of(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The image, or a volume's middle slice, with all but its frame blank; and the frame's mask.

    Blanking keeps filters from carrying anything out of the interior.
    """
    plane = pixels[len(pixels) // 2] if pixels.ndim == 3 else pixels
    top, left = (max(side // THINNESS, 1) for side in plane.shape)
    frame = np.ones(plane.shape, bool)
    frame[top:-top, left:-left] = False
    return np.where(frame & np.isfinite(plane), plane, 0), frame
