"""Train the lung U-Net that foldcube ships, and write it as ONNX.

    pip install torch onnx numpy pillow
    python training/lungs.py COVID_QU_EX foldcube/methods/segmentation/lungs.onnx

COVID_QU_EX holds CLASS/images/NAME.png and CLASS/lung masks/NAME.png. A fifth of the pairs is
held out and named in held_out.txt. Nothing here looks at them: the number of steps is fixed and
the last weights are kept. benchmarks/lung_dice.py scores them.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

SIZE = 128
WIDTHS = (24, 32, 48, 64, 80)
BATCH = 8
HELD_OUT_SHARE = 0.2
NEAR_DUPLICATE_CORRELATION = 0.95


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class UNet(nn.Module):
    """Grey images (n, 1, SIZE, SIZE) to lung logits of the same shape.

    It works at half size and below, and gives four logits a pixel to return to full size.
    """

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.stem = nn.Sequential(
            convolution(1, WIDTHS[0], 4, 2), convolution(WIDTHS[0], WIDTHS[0])
        )
        self.down = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, 3, 2), convolution(coarse, coarse))
            for fine, coarse in steps
        )
        self.narrow = nn.ModuleList(convolution(coarse, fine) for fine, coarse in steps[::-1])
        self.up = nn.ModuleList(convolution(fine, fine) for fine, _ in steps[::-1])
        self.head = nn.Conv2d(WIDTHS[0], 4, 3, padding=1)

    def forward(self, image: Tensor) -> Tensor:
        centred = image - image.mean((2, 3), keepdim=True)
        spread = (centred * centred).mean((2, 3), keepdim=True).sqrt()
        levels = [self.stem(centred / (spread + 1e-3))]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(levels.pop() + functional.interpolate(narrow(features), scale_factor=2))
        return functional.pixel_shuffle(self.head(features), 2)


def read(paths: list[Path], size: int) -> np.ndarray:
    pictures = (Image.open(path).convert("F") for path in paths)
    return np.stack([p.resize((size, size), Image.Resampling.BILINEAR) for p in pictures]) / 255


def hold_out(paths: list[Path]) -> np.ndarray:
    """A fifth of each class. Near-duplicates all stay in training, so none straddles the split."""
    correlation = np.corrcoef(read(paths, 32).reshape(len(paths), -1))
    alone = (correlation > NEAR_DUPLICATE_CORRELATION).sum(axis=1) == 1
    classes = np.array([path.parent.parent.name for path in paths])
    held, random = np.zeros(len(paths), bool), np.random.default_rng(0)
    for name in np.unique(classes):
        count = round(HELD_OUT_SHARE * np.sum(classes == name))
        held[random.choice(np.flatnonzero(alone & (classes == name)), count, replace=False)] = True
    return held


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape or (BATCH, 1, 1, 1)).uniform_(low, high)


def sometimes(chance: float) -> Tensor:
    return (uniform(0, 1) < chance).float()


def smooth_noise(channels: int, knots: int) -> Tensor:
    noise = torch.randn(BATCH, channels, knots, knots)
    return functional.interpolate(noise, SIZE, mode="bilinear", align_corners=True)


def warp(pairs: Tensor) -> Tensor:
    """Mirror, turn, zoom, stretch, shift and bend images and masks alike."""
    angle = torch.randn(BATCH) * 0.1
    zoom = uniform(-0.2, 0.27, BATCH).exp()
    wide = zoom * uniform(-0.15, 0.15, BATCH).exp() * (1 - 2 * sometimes(0.15).flatten())
    shift = uniform(-0.15, 0.15, 2, BATCH)
    rows = [
        *(wide * angle.cos(), -zoom * angle.sin(), shift[0]),
        *(wide * angle.sin(), zoom * angle.cos(), shift[1]),
    ]
    grid = functional.affine_grid(
        torch.stack(rows, 1).view(BATCH, 2, 3), [BATCH, 2, SIZE, SIZE], align_corners=False
    )
    grid += (smooth_noise(2, 5) * uniform(0, 0.04)).permute(0, 2, 3, 1)
    padding = "border" if torch.rand(()) < 0.4 else "zeros"
    return functional.grid_sample(pairs, grid, padding_mode=padding, align_corners=False)


def degrade(images: Tensor) -> Tensor:
    """Vary gamma, sharpness, shading, saturation and noise, and paste in a marker."""
    images = images.clamp(1e-4, 1) ** uniform(-0.6, 0.6).exp()
    blurred = functional.conv2d(images, torch.full((1, 1, 3, 3), 1 / 9), padding=1)
    images = images + (blurred - images) * uniform(-1.5, 1) * sometimes(0.5)
    images = images * (1 + smooth_noise(1, 4) * uniform(0, 0.15)) * uniform(0.8, 1.2)
    images = (images + torch.randn(SIZE, SIZE) * uniform(0, 0.03) * sometimes(0.3)).clamp(0, 1)
    for image in images[: BATCH // 3]:
        top, left = torch.randint(SIZE, (2,))
        height, width = torch.randint(2, SIZE // 8, (2,))
        image[:, top : top + height, left : left + width] = torch.rand(())
    return images


def loss_of(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy plus one minus the soft Dice."""
    lung = logits.sigmoid()
    dice = 2 * (lung * masks).sum((2, 3)) / (lung + masks).sum((2, 3))
    return functional.binary_cross_entropy_with_logits(logits, masks) + 1 - dice.mean()


def train(pairs: Tensor, steps: int, checkpoint: Path) -> UNet:
    model = UNet().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.08)
    parts = {"model": model, "optimiser": optimiser, "schedule": schedule}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint).items():
            parts[name].load_state_dict(state)
    for step in range(schedule.last_epoch, steps):
        torch.manual_seed(step)
        images, masks = warp(pairs[torch.randperm(len(pairs))[:BATCH]]).split(1, dim=1)
        loss = loss_of(model(degrade(images)), masks)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if (step + 1) % 250 == 0:
            print(f"step {step + 1} of {steps}: loss {loss.item():.4f}", flush=True)
            torch.save({name: part.state_dict() for name, part in parts.items()}, checkpoint)
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the lung U-Net.")
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=15000)
    parser.add_argument("--checkpoint", type=Path, default=Path("lungs.pt"), help="resumes from it")
    options = parser.parse_args()

    paths = sorted(options.data.glob("*/images/*.png"), key=Path.as_posix)
    held = hold_out(paths)
    names = [path.relative_to(options.data).as_posix() for path in np.array(paths)[held]]
    Path(__file__).with_name("held_out.txt").write_text("\n".join(names) + "\n", encoding="utf-8")
    images = list(np.array(paths)[~held])
    masks = [path.parent.with_name("lung masks") / path.name for path in images]
    # A little larger than the network's input, so that warping blurs them less.
    pairs = np.stack([read(images, SIZE * 5 // 4), read(masks, SIZE * 5 // 4)], axis=1)

    torch.manual_seed(0)
    model = train(torch.from_numpy(pairs), options.steps, options.checkpoint)
    torch.onnx.export(
        nn.Sequential(model, nn.Sigmoid()).eval(),
        (torch.zeros(1, 1, SIZE, SIZE),),
        options.output,
        input_names=["image"],
        output_names=["lung"],
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
