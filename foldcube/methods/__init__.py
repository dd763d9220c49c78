"""scikit-learn estimators and their kernels: arrays in, arrays out."""

from importlib import import_module
from typing import Any

# Imported on first use, so that a study loads only the methods it names.
_HOMES = {
    "ZeroTSK": "fuzzy.zero_order",
    "SoftLabelTSK": "fuzzy.soft_label",
    "L2TSK": "fuzzy.first_order",
    "FuzzySVM": "fuzzy.fuzzy_svm",
    "DistilledTSK": "fuzzy.distilled",
    "LinearSVM": "baselines.svm",
    "RBFSVM": "baselines.svm",
    "Logistic": "baselines.logistic",
    "Prior": "baselines.prior",
    "Forest": "forest",
    "ConformalClassifier": "conformal",
    "ConformalForest": "conformal",
    "ConformalKNN": "conformal",
    "ConformalNB": "conformal",
    "MLKNN": "multilabel.mlknn",
    "MultiLabelDeepForest": "multilabel.deep_forest",
    "MLPRDF": "multilabel.mlprdf",
    "LabelPowerset": "multilabel.label_powerset",
    "BinaryRelevance": "multilabel.per_label",
    "ClassifierChain": "multilabel.per_label",
    "BPMLL": "multilabel.bpmll",
    "MRMR": "selection.mrmr",
    "PCCMLRF": "selection.relief",
    "MLReliefF": "selection.relief",
    "TopVariance": "selection.unsupervised",
    "PrincipalComponents": "selection.unsupervised",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foldcube.methods' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
