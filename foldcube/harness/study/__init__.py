"""The study file, validated."""

from foldcube.harness.study.reading import read_study, stored_study
from foldcube.harness.study.schema import Features, Method, Study, Validation

__all__ = ["Features", "Method", "Study", "Validation", "read_study", "stored_study"]
