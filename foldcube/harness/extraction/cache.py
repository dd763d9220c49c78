"""Features kept on disk, one small file for each image, mask and recipe.

A file appears by renaming and carries a checksum, so runs can share the folder without a lock,
and what a kill or a power cut leaves half written is simply computed again.
"""

import hashlib
import json
import struct
import uuid
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldcube.cache import cache_folder
from foldcube.errors import InputError

_CHECKSUM = struct.Struct("<I")
_LENGTHS = struct.Struct("<II")


class Features(NamedTuple):
    """What one image and mask gave: a row of ``values`` for each of ``regions``."""

    names: tuple[str, ...] = ()
    values: np.ndarray = np.empty((0, 0))
    regions: Sequence[int | None] = ()
    notes: Sequence[str] = ()
    failures: Sequence[str] = ()


class FeatureCache:
    def __init__(self, recipe_key: str) -> None:
        self.folder = cache_folder() / "features" / recipe_key

    def get(self, digests: Sequence[str]) -> Features | None:
        try:
            data = self._path(digests).read_bytes()
        except OSError:
            return None
        body = data[_CHECKSUM.size :]
        if not body or not data.startswith(_CHECKSUM.pack(zlib.crc32(body))):
            return None
        names_end, values_start = np.cumsum([_LENGTHS.size, *_LENGTHS.unpack_from(body)])[1:]
        names = _unpack_names(body[_LENGTHS.size : names_end])
        regions, notes, failures = json.loads(body[names_end:values_start])
        values = np.frombuffer(body[values_start:], "<f8").reshape(len(regions), len(names))
        return Features(names, values, regions, notes, failures)

    def put(self, digests: Sequence[str], features: Features) -> None:
        names = _pack_names(features.names)
        text = json.dumps([features.regions, features.notes, features.failures]).encode()
        values = features.values.astype("<f8").tobytes()
        body = _LENGTHS.pack(len(names), len(text)) + names + text + values
        path, partial = self._path(digests), self.folder / f"{uuid.uuid4().hex}.partial"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(_CHECKSUM.pack(zlib.crc32(body)) + body)
            partial.replace(path)
        except OSError as error:
            if not self.get(digests):  # Windows will not replace what another run is reading.
                raise InputError(
                    f"Cannot write to the feature cache {self.folder}: {error.strerror}. "
                    "Set FOLDCUBE_CACHE to a folder with room that you can write to."
                ) from error

    def _path(self, digests: Sequence[str]) -> Path:
        return self.folder / hashlib.sha256("".join(digests).encode()).hexdigest()[:32]


@lru_cache(maxsize=8)
def _pack_names(names: tuple[str, ...]) -> bytes:
    return zlib.compress(json.dumps(names).encode())


@lru_cache(maxsize=8)
def _unpack_names(packed: bytes) -> tuple[str, ...]:
    return tuple(json.loads(zlib.decompress(packed)))
