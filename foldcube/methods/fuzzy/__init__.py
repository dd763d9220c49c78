"""Takagi-Sugeno-Kang (TSK) fuzzy classifiers."""
