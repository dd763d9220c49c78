"""Which test suits a validation design, and why."""

from collections.abc import Sequence
from typing import NamedTuple

from foldcube.errors import InputError, did_you_mean
from foldcube.harness.analysis.paired import TESTS, Pair, widening
from foldcube.harness.analysis.scoring import ranks_cases
from foldcube.harness.analysis.significance import Outcome

FEW_EXTRA_ROWS = 1.1  # Rows a patient. A stray duplicate should not change the test.
LARGE_CLASS = 30  # With fewer test cases, the normal law makes DeLong's p too small.

_OVERCONFIDENT = (
    "It takes the splits for independent samples although they share cases, so its p-values are "
    "far too small. Use it only to reproduce a paper."
)
_FITTED_MODELS = "It speaks of these fitted models, not of how the methods train on other cases."
_OVERLAP = "Training sets overlap and it ignores that, so its p-values are somewhat too small."


class Choice(NamedTuple):
    """A test's name and title, and the sentences that say why it is used."""

    name: str
    title: str
    why: str

    def run(self, pair: Pair) -> Outcome:
        return TESTS[self.name].run(pair)


def choose_test(pairs: Sequence[Pair], name: str | None = None) -> Choice:
    """One test for all these pairs: the design's default, or the named one if it applies."""
    default, why = _default(pairs)
    if name in (None, default):
        return Choice(default, TESTS[default].title, why)
    if name not in TESTS:
        raise InputError(f"There is no test {name!r} for one run. {did_you_mean(name, TESTS)}")
    if lack := _lacks(name, pairs):
        raise InputError(f"The test {name} needs {lack}. Leave out --test to get {default}.")
    why = f"It was asked for; the default here is {default}. {_caution(name, pairs[0])}"
    return Choice(name, TESTS[name].title, why.strip())


def _lacks(name: str, pairs: Sequence[Pair]) -> str:
    return next(filter(None, map(TESTS[name].lacks, pairs)), "")


def _default(pairs: Sequence[Pair]) -> tuple[str, str]:
    design = pairs[0].design
    if design.single_holdout:
        name, why = _on_one_test_set(pairs)
        return name, f"There is one test set, {why}. {_FITTED_MODELS}"
    # With several rows a patient, and on AUC, the corrected t is too bold in simulations.
    single_rows = design.tested.sum() < FEW_EXTRA_ROWS * design.patients
    if design.kind == "holdout" and single_rows and not ranks_cases(pairs[0].first.metric):
        return "corrected-t", "Repeated hold-outs share cases, and this test allows for that."
    if design.kind == "site":
        return "corrected-t", (
            "The sites are the sample, and their training sets overlap. It is approximate, and "
            "finds little with few sites."
        )
    return "widened-t", (
        "Patients who are tested in one split are trained on in others, so the variance over "
        f"patients is multiplied by {widening(design):g}. It is approximate: no test of this "
        "design is exact."
    )


def _on_one_test_set(pairs: Sequence[Pair]) -> tuple[str, str]:
    if not _lacks("mcnemar", pairs):
        return "mcnemar", "with one row a patient, each right or wrong"
    if not _lacks("delong", pairs):
        design = pairs[0].design
        if design.truth[design.tested].sum(0).min() < LARGE_CLASS:
            return "delong-t", f"with one row a patient and under {LARGE_CLASS} cases of a class"
        return "delong", "with one row a patient and two classes"
    if pairs[0].first.metric.per_case:
        return "permutation", "and the metric is a mean over cases, so whole patients are swapped"
    return "bootstrap", "and the metric is no mean over cases, so whole patients are resampled"


def _caution(name: str, pair: Pair) -> str:
    if name in ("paired-t", "wilcoxon"):
        return _OVERCONFIDENT
    if name == "welch":
        return f"It ignores the pairing. {_OVERCONFIDENT}"
    if name in ("mcnemar", "permutation", "bootstrap") and not pair.design.single_holdout:
        return _OVERLAP
    return "" if pair.design.single_holdout else "It is approximate."
