"""The software that a cell's value depends on."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

import foldcube

LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba")
# Features enter a fingerprint by their values, so the code that extracts them is not counted.
NOT_PART_OF_A_CELL = {"radiomics", "segmentation"}


def source_digest(files: Iterable[Path]) -> str:
    """A digest of source files that does not depend on their line endings."""
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


@cache
def software() -> dict[str, str]:
    """The versions of foldcube and the numerical libraries, and a digest of foldcube's code."""
    package = Path(foldcube.__file__).parent
    files = [
        file
        for folder in ("methods", "harness/engine")
        for file in sorted((package / folder).rglob("*.py"), key=Path.as_posix)
        if NOT_PART_OF_A_CELL.isdisjoint(file.relative_to(package).parts)
    ]
    libraries = {name: version(name) for name in LIBRARIES}
    return {"foldcube": foldcube.__version__, "foldcube source": source_digest(files), **libraries}


def describe_mismatch(who: str, expected: Mapping[str, str], found: Mapping[str, str]) -> str:
    """What differs between this machine's software and another's; empty if nothing does."""
    differences = [
        f"{name} {found.get(name) or 'missing'} (here: {wanted})"
        for name, wanted in expected.items()
        if found.get(name) != wanted
    ]
    if not differences:
        return ""
    return f"{who} has {', '.join(differences)}. Install the same versions there, then run again."
