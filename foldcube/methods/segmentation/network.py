"""An ONNX segmentation network: the shipped one, or the user's own."""

from pathlib import Path

import numpy as np
from PIL import Image

from foldcube.errors import InputError

SHIPPED_MODEL = Path(__file__).with_name("lungs.onnx")
# The side of the input, for a model that leaves it open.
DEFAULT_SIDE = 256

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}


class Network:
    """Gives the probability of lung for each pixel.

    Parameters
    ----------
    model : the bytes of an ONNX file, by default the shipped U-Net
        Its one input takes values from 0 to 1 in one or three channels, first or last. Its first
        output holds probabilities or logits: one channel, or several with background first.
    """

    def __init__(self, model: bytes | None = None) -> None:
        try:
            import onnxruntime
        except ImportError as error:
            raise InputError(
                "Finding lungs needs onnxruntime. On Python 3.14: pip install '.[segment]'"
            ) from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        model = SHIPPED_MODEL.read_bytes() if model is None else model
        try:
            self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            self._read_layout()
            self.probability(np.zeros((2, 2), np.float32))
        except InputError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(
                f"The model cannot be run ({str(error).strip()}). Export it as one ONNX file."
            ) from error

    def _read_layout(self) -> None:
        inputs = self.session.get_inputs()
        shape = inputs[0].shape if len(inputs) == 1 else []
        if len(shape) != 4 or not {shape[1], shape[3]} & {1, 3} or inputs[0].type not in _TYPES:
            found = "; ".join(f"{given.type} {given.shape}" for given in inputs)
            raise InputError(
                f"The model takes {found}. Export it with one float input of shape "
                "(batch, 1 or 3, height, width) or (batch, height, width, 1 or 3)."
            )
        self.input = inputs[0]
        self.channel_axis = 1 if shape[1] in (1, 3) else 3
        sides = shape[2:] if self.channel_axis == 1 else shape[1:3]
        self.shape = tuple(side if isinstance(side, int) else DEFAULT_SIDE for side in sides)

    def probability(self, picture: np.ndarray) -> np.ndarray:
        """At the model's own resolution, for a 2D picture with values from 0 to 1."""
        batch = np.expand_dims(resize(picture, self.shape)[None], self.channel_axis)
        batch = batch.repeat(self.input.shape[self.channel_axis], self.channel_axis)
        feed = {self.input.name: batch.astype(_TYPES[self.input.type])}
        output = np.squeeze(self.session.run(None, feed)[0]).astype(np.float32)
        if output.ndim not in (2, 3):
            raise InputError(f"The model gives the shape {output.shape}, not a value a pixel.")
        is_probability = output.min() >= -1e-4 and output.max() <= 1 + 1e-4
        if output.ndim == 3:
            background, *regions = np.moveaxis(output, np.argmin(output.shape), 0)
            output = np.max(regions, axis=0) - background
            if is_probability:
                return (1 + output) / 2
        return output if is_probability else (1 + np.tanh(output / 2)) / 2


def resize(picture: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Bilinear, and averaging when it shrinks, as in training. Bytes stay bytes, for speed."""
    kind = np.uint8 if picture.dtype == np.uint8 else np.float32
    source = Image.fromarray(picture.astype(kind, copy=False))
    return np.asarray(source.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))
