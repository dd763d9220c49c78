"""Metrics on indicator matrices, for whole stacks of predictions and bootstrap weights at once.

``truth`` is boolean, (n_cases, n_labels), and one-hot for single-label data. ``score`` and the
boolean ``predicted`` are (..., n_cases, n_labels).
"""

from foldcube.methods.metrics.auc import label_auc
from foldcube.methods.metrics.metric import Metric
from foldcube.methods.metrics.registry import METRICS, get_metric
from foldcube.methods.metrics.sets import region

__all__ = ["METRICS", "Metric", "get_metric", "label_auc", "region"]
