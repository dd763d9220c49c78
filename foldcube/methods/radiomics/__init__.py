"""Radiomic features of a region of a 2D or 3D image, with pyradiomics' names and values."""

from foldcube.methods.radiomics.extraction import extract, extract_with
from foldcube.methods.radiomics.settings import Settings

__all__ = ["Settings", "extract", "extract_with"]
