"""A metric that a user wrote, found again beside the study that a run came from."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from foldcube.errors import InputError
from foldcube.methods.metrics import METRICS, Metric, get_metric


def find_metric(name: str, study_file: Path) -> Metric:
    """Any metric by name. For ``module:function``, the module may be a file beside the study."""
    if name in METRICS:
        return METRICS[name]
    from foldcube.harness.study.registry import importing_from  # Slow, and seldom needed.

    module, colon, _ = name.partition(":")
    package = module.partition(".")[0]
    with importing_from(study_file.parent):
        if colon and package.isidentifier() and find_spec(package) is None:
            raise InputError(
                f"The metric {name!r} needs the file {study_file.with_name(f'{package}.py')}, "
                "which is not there. If it was moved or deleted, put it back beside the study, or "
                "put its folder on PYTHONPATH."
            )
        return _with_plain_errors(get_metric(name))


def _with_plain_errors(metric: Metric) -> Metric:
    def function(*arrays: Any) -> np.ndarray:
        try:
            return metric.function(*arrays)
        except Exception as error:  # The user's code may raise anything.
            raise InputError(
                f"The metric {metric.name!r} failed ({type(error).__name__}: {error}). It is also "
                "called on resamples, which may lack a class: return NaN where it is undefined."
            ) from error

    return replace(metric, function=function)
