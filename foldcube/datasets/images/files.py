"""An image on disk as bytes: one file, or the files of a DICOM series in a folder."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from foldcube.errors import InputError

Content = tuple[bytes, ...]

MAX_BYTES = 4_000_000_000

# The storage classes of DICOMDIR, presentation states, segmentations, reports and radiotherapy
# objects, which lie beside a series' slices.
_NOT_A_SLICE = re.compile(rb"1\.2\.840\.10008\.(1\.3\.10|5\.1\.4\.1\.1\.(11\.|66|88\.|481\.[2-9]))")


def is_dicom(head: bytes) -> bool:
    return head[128:132] == b"DICM"


def read_content(path: Path) -> Content:
    return tuple(part.read_bytes() for part in _parts(path))


def digest_content(content: Content) -> str:
    return _combined(hashlib.sha256(part).digest() for part in content)


def digest_path(path: Path) -> tuple[str, int]:
    """The digest that its content would have, and its size in bytes. Names do not count."""
    digests, size = [], 0
    for part in _parts(path):
        with part.open("rb", buffering=0) as file:
            digest = hashlib.sha256()
            while block := file.read(1 << 18):
                digest.update(block)
            digests.append(digest.digest())
            size += file.tell()
    return _combined(digests), size


def _combined(digests: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def _parts(path: Path) -> list[Path]:
    parts = [part for part in path.iterdir() if _is_slice(part)] if path.is_dir() else [path]
    if not parts:
        raise InputError("is a folder with no DICOM slices directly inside. Name their folder.")
    if (size := sum(part.stat().st_size for part in parts)) > MAX_BYTES:
        raise InputError(f"takes {size:,} bytes; the limit is {MAX_BYTES:,}. Crop or shrink it.")
    return parts


def _is_slice(path: Path) -> bool:
    if path.name.startswith(".") or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(256)
    if is_dicom(head):
        return not _NOT_A_SLICE.search(head)
    return path.suffix.lower() == ".dcm"  # If it is damaged, the series must fail, not shrink.
