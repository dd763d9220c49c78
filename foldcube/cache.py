"""Where foldcube keeps what it can fetch or compute again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """``FOLDCUBE_CACHE``, or else the user's cache folder."""
    return Path(os.environ.get("FOLDCUBE_CACHE") or user_cache_path("foldcube"))
