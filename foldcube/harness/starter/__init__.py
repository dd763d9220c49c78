"""A first study file for a table or an image folder, with the reason for each guess."""

from foldcube.harness.starter.writing import Choices, Starter, write_starter

__all__ = ["Choices", "Starter", "write_starter"]
