"""Lung masks for frontal chest X-rays, from a U-Net."""

from foldcube.methods.segmentation.lungs import Lungs, find_lungs
from foldcube.methods.segmentation.network import SHIPPED_MODEL, Network

__all__ = ["SHIPPED_MODEL", "Lungs", "Network", "find_lungs"]
