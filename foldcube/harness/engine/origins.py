"""Which code stands behind an estimator, so that a change to it makes its results stale."""

import inspect
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from foldcube.harness.engine.seeds import digest
from foldcube.harness.engine.versions import source_digest
from foldcube.harness.study.registry import modules_beside

# These are in every fingerprint already.
COVERED = {"foldcube", "sklearn", "scipy", "numpy", "builtins", "abc", "typing"}


@cache
def _distributions() -> Any:
    return packages_distributions()


def origin(folder: Path, *things: Any) -> str:
    """A digest of the source or version of objects, and of all that they hold as parameters."""
    facts = set()
    for thing in things:
        held = thing.get_params().values() if hasattr(thing, "get_params") else ()
        for part in (thing, *held):
            owners = [part] if inspect.isroutine(part) else type(part).__mro__
            facts |= {_origin_of(owner, folder) for owner in owners}
    return digest(sorted(facts - {""}))


def _origin_of(owner: Any, folder: Path) -> str:
    name = getattr(owner, "__module__", None) or "builtins"
    package, module = name.partition(".")[0], sys.modules.get(name)
    if package in COVERED or package in sys.stdlib_module_names - {"__main__"}:
        return ""
    beside = modules_beside(folder)
    if module in beside:
        return source_digest(Path(str(each.__file__)) for each in _used_by(module, beside))
    versions = [version(each) for each in _distributions().get(package, [])]
    with suppress(OSError, TypeError):
        return digest(versions, inspect.getsource(module or owner))
    # Code that was typed into a notebook has no source file.
    code = [getattr(member, "__code__", None) for member in (owner, *vars(owner).values())]
    return digest(
        versions, [(each.co_code, each.co_consts, each.co_names) for each in code if each]
    )


def _used_by(module: Any, beside: list[Any]) -> list[Any]:
    """The module, and the files beside the study that it names, directly or through another."""
    used = [module]
    for current in used:
        source = Path(current.__file__).read_bytes()
        used += [
            other
            for other in beside
            if other not in used and other.__name__.partition(".")[0].encode() in source
        ]
    return used
