"""From the names in a study file to estimators, selectors and metrics."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.metadata import entry_points
from pathlib import Path
from pickle import PicklingError
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

import cloudpickle

from foldcube import methods
from foldcube.errors import InputError, did_you_mean

ESTIMATORS = {
    "zero-tsk": "ZeroTSK",
    "lr-zero-tsk": "SoftLabelTSK",
    "l2-tsk": "L2TSK",
    "fs-fcsvm": "FuzzySVM",
    "distilled-tsk": "DistilledTSK",
    "linear-svm": "LinearSVM",
    "rbf-svm": "RBFSVM",
    "logistic": "Logistic",
    "forest": "Forest",
    "prior": "Prior",
    "conformal": "ConformalClassifier",
    "cp-rf": "ConformalForest",
    "cp-nbc": "ConformalNB",
    "cp-knn": "ConformalKNN",
    "ml-knn": "MLKNN",
    "mldf": "MultiLabelDeepForest",
    "ml-prdf": "MLPRDF",
    "label-powerset": "LabelPowerset",
    "binary-relevance": "BinaryRelevance",
    "classifier-chain": "ClassifierChain",
    "bp-mll": "BPMLL",
}
SELECTORS = {
    "mrmr": "MRMR",
    "pcc-mlrf": "PCCMLRF",
    "ml-relieff": "MLReliefF",
    "variance": "TopVariance",
    "pca": "PrincipalComponents",
}
BUILT_IN = {"estimator": ESTIMATORS, "selector": SELECTORS}


def find(kind: str, name: str) -> Any:
    """The class called ``name``: built in, from an entry point, or as ``module:Class``."""
    if name in BUILT_IN[kind]:
        return getattr(methods, BUILT_IN[kind][name])
    if ":" in name:
        return imported(name)
    offered = entry_points(group=f"foldcube.{kind}s")
    if name in offered.names:
        return imported(offered[name].value)
    hint = did_you_mean(name, [*BUILT_IN[kind], *offered.names])
    raise InputError(f"there is no {kind} {name!r}. {hint} Any other is written 'module:Class'.")


def imported(reference: str) -> Any:
    try:
        return resolve_name(reference)
    except Exception as error:  # The user's own module may raise anything.
        raise InputError(
            f"cannot import {reference!r} ({type(error).__name__}: {error}). Install its package, "
            "or put its file beside the study."
        ) from error


def parameter_value(name: str, value: Any) -> Any:
    """What a value in a study stands for: None, an estimator, a function, or itself."""
    if value == "none":
        return None
    if name.endswith("estimator") and isinstance(value, str):
        return build("estimator", value, {})
    if name.endswith("_func") and isinstance(value, str):
        return imported(value)
    return value


def build(kind: str, name: str, params: Mapping[str, Any]) -> Any:
    """An unfitted estimator or selector with the study's parameters."""
    factory = find(kind, name)
    values = {key: parameter_value(key, value) for key, value in params.items()}
    # A wrapper cannot be made without what it wraps.
    wrapped = {key: value for key, value in values.items() if key == "estimator"}
    try:
        made = factory(**wrapped)
        made.get_params()
    except Exception as error:
        raise InputError(
            f"cannot make a scikit-learn {kind} from {name!r} ({type(error).__name__}: {error}). "
            "It must be a class whose parameters have defaults, with get_params."
        ) from error
    require_parameters(made, name, list(values))
    return made.set_params(**values)


def require_parameters(estimator: Any, name: str, parameters: list[str]) -> None:
    known = estimator.get_params()
    if unknown := [parameter for parameter in parameters if parameter not in known]:
        raise InputError(
            *(f"{name} takes no parameter {key!r}. {did_you_mean(key, known)}" for key in unknown)
        )


def modules_beside(folder: Path) -> list[ModuleType]:
    """The imported modules that come from files or packages in ``folder``."""
    beside = {path.stem for path in folder.glob("*")} - {"foldcube", "__main__"}
    return [
        module
        for name, module in sorted(sys.modules.items())
        if name.partition(".")[0] in beside
        and name == getattr(module, "__name__", None)
        and Path(getattr(module, "__file__", None) or "").is_relative_to(folder)
        and "site-packages" not in Path(str(module.__file__)).relative_to(folder).parts
    ]


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Let names refer to files in ``folder``, read afresh and forgotten afterwards."""
    earlier = {
        module.__name__: sys.modules.pop(module.__name__) for module in modules_beside(folder)
    }
    caching, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.append(str(folder))
    invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = caching
        for module in modules_beside(folder):
            del sys.modules[module.__name__]
        sys.modules.update(earlier)


def pack(value: Any, folder: Path) -> bytes:
    """Serialise for the workers, with the code of any file beside the study included."""
    modules = modules_beside(folder)
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(value)
    except (TypeError, PicklingError) as error:
        raise InputError(
            f"The study's code cannot be sent to a worker: {error}. Create that object inside "
            "`fit`, or install the code as a package."
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
