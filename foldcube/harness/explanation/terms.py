"""Words for a rule's centre: low, a little low, medium, a little high, high."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldcube.errors import InputError
from foldcube.harness.explanation.rules import Rules

TERMS = ("low", "a little low", "medium", "a little high", "high")


class Vocabulary(NamedTuple):
    """``cut`` is "range", "quantile" or "rank"; None takes the one that suits the model."""

    terms: Sequence[str] = TERMS
    cut: str | None = None

    @classmethod
    def parse(cls, terms: str | None, cut: str | None) -> Vocabulary:
        words = TERMS if terms is None else [word.strip() for word in re.split("[,，、]", terms)]
        if len(words) < 2 or not all(words):
            raise InputError(
                f"--terms {terms!r}: give two or more words from low to high, with commas between "
                "them, as in --terms low,normal,high."
            )
        return cls(words, cut)

    def cut_for(self, rules: Rules) -> str:
        return self.cut or ("quantile" if any(one.curves for one in rules.inputs) else "range")

    def legend(self, rules: Rules) -> str:
        divided = {
            "range": "each feature's range in the training cases",
            "quantile": "the training cases, ordered by the feature,",
            "rank": "the rules, ordered by their centres on the feature,",
        }[self.cut_for(rules)]
        return f"The terms ({', '.join(self.terms)}) divide {divided} into equal parts."

    def table(self, rules: Rules) -> np.ndarray:
        """The term of each (rule, input)."""
        cut, used = self.cut_for(rules), rules.present.any(axis=0)
        if cut == "rank" and not rules.present[:, used].all():
            raise InputError(
                "--cut rank compares all rules on each feature, but these rules name different "
                "features. Use --cut quantile, which also suits skewed features."
            )
        table = np.full(rules.centres.shape, "", dtype=object)
        for j in np.flatnonzero(used).tolist():
            one, seen = rules.inputs[j], rules.values[rules.cell.train, j]
            centres, words = one.from_scale(rules.centres[:, j]), self.terms
            if answers := rules.answers(j):
                no, yes = answers
                words = no, f"mostly {no}", f"{yes} or {no}", f"mostly {yes}", yes
                shares = centres
            elif cut == "range":
                shares = (centres - seen.min()) / (np.ptp(seen) or 1)
            else:
                shares = mid_rank_shares(centres, centres if cut == "rank" else seen)
            table[:, j] = np.take(words, (shares * len(words)).astype(int), mode="clip")
        return table


def mid_rank_shares(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of ``among`` below each value, equal ones counting half."""
    ordered = np.sort(among)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (2 * len(among))
