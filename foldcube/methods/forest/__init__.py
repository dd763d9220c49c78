"""The one forest that every forest method uses."""

from foldcube.methods.forest.estimator import Forest

__all__ = ["Forest"]
