"""A run as one HTML page, with figures and tables for a paper."""

from foldcube.harness.report.writing import write_critical_difference, write_report

__all__ = ["write_critical_difference", "write_report"]
