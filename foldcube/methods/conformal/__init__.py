"""Conformal predictors: a p-value for each label, and regions that hold the true labels."""

from foldcube.methods.conformal.estimators import ConformalForest, ConformalKNN, ConformalNB
from foldcube.methods.conformal.wrapper import ConformalClassifier

__all__ = ["ConformalClassifier", "ConformalForest", "ConformalKNN", "ConformalNB"]
