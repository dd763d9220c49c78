"""Seeds and fingerprints, both derived from what they stand for and from nothing else."""

import hashlib
import json
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse


def digest(*parts: Any) -> str:
    """A fingerprint of JSON values, in which arrays may stand anywhere."""
    text = json.dumps(parts, default=_as_json, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _as_json(value: Any) -> Any:
    if sparse.issparse(value):
        value = sparse.csr_array(value).sorted_indices()
        return [value.shape, value.indptr, value.indices, value.data]
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OUT":
            return value.tolist()
        wide = np.ascontiguousarray(value, dtype="<f8" if value.dtype.kind == "f" else "<i8")
        return [value.shape, hashlib.sha256(wide.data).hexdigest()]
    return str(value)


def derive_seed(study_seed: int, *labels: str | int) -> int:
    return int(digest(study_seed, *labels), 16) % 2**31


def seeded(estimator: Any, seed: int, fixed: Collection[str] = ()) -> Any:
    """Set each ``random_state`` in an estimator, unless the study has fixed it."""
    names = [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]
    return estimator.set_params(**{name: seed for name in names if name not in fixed})
