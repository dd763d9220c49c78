"""Which code stands behind an estimator, so that a change to it makes its results stale."""

import ast
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from foldcube.harness.engine.seeds import digest
from foldcube.harness.engine.versions import source_digest
from foldcube.harness.study.registry import modules_beside

# These are in every fingerprint already.
COVERED = {"foldcube", "sklearn", "scipy", "numpy", *sys.stdlib_module_names} - {"__main__"}


@cache
def _distributions() -> Any:
    return packages_distributions()


def origin(folder: Path, *things: Any) -> str:
    """A digest of the source or version of objects, and of all that they hold as parameters."""
    return digest(sorted({_origin_of(owner, folder) for owner in foreign_code(*things)}))


def foreign_code(*things: Any) -> list[Any]:
    """Their classes and functions that are not foldcube's, its libraries' or Python's own."""
    owners: list[Any] = []
    for thing in things:
        held = thing.get_params().values() if hasattr(thing, "get_params") else ()
        for part in (thing, *held):
            owners += [part] if inspect.isroutine(part) else type(part).__mro__
    return [owner for owner in owners if _module_name(owner).partition(".")[0] not in COVERED]


def _module_name(owner: Any) -> str:
    return getattr(owner, "__module__", None) or "builtins"


def _origin_of(owner: Any, folder: Path) -> str:
    name = _module_name(owner)
    package, module = name.partition(".")[0], sys.modules.get(name)
    if module in modules_beside(folder):
        return source_digest(_files_used_by(package, folder))
    versions = [version(each) for each in _distributions().get(package, [])]
    with suppress(OSError, TypeError):
        return digest(versions, inspect.getsource(module or owner))
    # Code that was typed into a notebook has no source file.
    code = [getattr(member, "__code__", None) for member in (owner, *vars(owner).values())]
    return digest(
        versions, [(each.co_code, each.co_consts, each.co_names) for each in code if each]
    )


def _files_used_by(name: str, folder: Path) -> list[Path]:
    """The module or whole package beside the study, and all others there that it imports."""
    names, files = [name], []
    for current in names:
        own = [*folder.glob(f"{current}.py"), *sorted(folder.glob(f"{current}/**/*.py"))]
        files += own
        names += sorted({each for file in own for each in _imports_of(file)} - set(names))
    return files


def _imports_of(file: Path) -> Iterator[str]:
    """Also those inside functions, which have not happened yet."""
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
