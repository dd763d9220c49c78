"""Images to features: on the workers, and never twice."""

from importlib import import_module
from typing import Any

__all__ = ["ImageSurvey", "image_dataset", "new_image_cases", "survey_images"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that workers and ``foldcube extract`` skip the table readers."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.studies"), name)
