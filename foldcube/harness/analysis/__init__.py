"""Scores, intervals and tests from stored predictions: cubes in, tables out."""

from foldcube.harness.analysis.choice import choose_test
from foldcube.harness.analysis.comparison import compare_methods
from foldcube.harness.analysis.headline import Headline
from foldcube.harness.analysis.paired import Pair
from foldcube.harness.analysis.printing import headline_text
from foldcube.harness.analysis.results import Results

__all__ = ["Headline", "Pair", "Results", "choose_test", "compare_methods", "headline_text"]
