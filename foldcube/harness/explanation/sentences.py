"""Rules as IF-THEN text."""

from functools import cached_property

import numpy as np
import xarray as xr

from foldcube.harness.analysis.results import Results
from foldcube.harness.analysis.wording import count
from foldcube.harness.explanation.cell import choose_cell
from foldcube.harness.explanation.points import points_at
from foldcube.harness.explanation.rules import NoRulesError, Rules, read_rules
from foldcube.harness.explanation.terms import Vocabulary
from foldcube.harness.store import DONE

MOST_CONDITIONS = 10


def quantity(value: float) -> str:
    """Four significant digits, and no exponent for an everyday number."""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:z.4g}"


class RuleText:
    """Shows at most ``most`` conditions of a rule, the most telling first."""

    def __init__(self, rules: Rules, vocabulary: Vocabulary, most: int = MOST_CONDITIONS) -> None:
        self.rules, self.vocabulary, self.most = rules, vocabulary, most
        self.terms = vocabulary.table(rules)

    def about(self) -> str:
        """How to read the rules."""
        rules = self.rules
        curved = any(one.curves for one in rules.inputs)
        spans = "the values within one width of it" if curved else "its width"
        linear = " A rule's scores are linear in the features, and are given at its centre."
        return (
            f"It has {count(len(rules.centres), 'rule')}. Each fires more strongly the better a "
            "case meets all its conditions. Their class scores are averaged by that strength, "
            "and the highest wins; they are not probabilities."
            f"{linear * (rules.slopes is not None)} {self.vocabulary.legend(rules)} In brackets "
            f"are a condition's centre and {spans}, in the table's units."
        )

    def extent(self, rule: int, column: int) -> str:
        """Where a condition is met, as in "5.2 ± 1.1" or "5.2, from 3.9 up"."""
        one = self.rules.inputs[column]
        centre, width = self.rules.centres[rule, column], self.rules.widths[rule, column]
        if not one.curves:
            return f"{quantity(centre)} ± {quantity(width)}"
        middle, low, high = map(quantity, one.from_scale([centre, centre - width, centre + width]))
        heights = one.curves[-1][1]
        span = {
            (True, True): f"{low} to {high}",
            (True, False): f"from {low} up",
            (False, True): f"up to {high}",
            (False, False): "a mild preference",
        }[bool(centre - width > heights[0]), bool(centre + width < heights[-1])]
        return f"{middle}, {span}"

    def clause(self, rule: int, column: int) -> str:
        one = self.rules.inputs[column]
        words = f"{one.column} is {self.terms[rule, column]}"
        return words if self.rules.answers(column) else f"{words} ({self.extent(rule, column)})"

    def parts(self, rule: int) -> list[tuple[str, str]]:
        """The keywords IF, AND and THEN, each with its text."""
        rules, named = self.rules, self.rules.conditions(rule)
        clauses = [self.clause(rule, column) for column in named[: self.most]]
        if len(named) > self.most:
            clauses.append(count(len(named) - self.most, "lesser condition"))
        first, *others = clauses or ["no other rule fires strongly"]
        pairs = zip(rules.labels, rules.central_scores[rule], strict=True)
        scores = ", ".join(f"{label} {score:z.2f}" for label, score in pairs)
        then = ("THEN", f"{rules.votes[rule]} (scores: {scores})")
        return [("IF", first), *(("AND", clause) for clause in others), then]

    @cached_property
    def _strongest(self) -> np.ndarray:
        return self.rules.strengths.argmax(axis=1)

    def record(self, rule: int) -> str:
        """For how many cases the rule is the strongest, and how many of those have its class."""
        cell, vote = self.rules.cell, self.rules.votes[rule]
        results, shares = cell.method.results, []
        has_class = results.design.truth[:, results.labels.index(vote)]
        for noun, rows in (("training case", cell.train), ("test case", cell.test)):
            led = rows & (self._strongest == rule)
            shares.append(
                count(led.sum(), noun) + f" ({has_class[led].sum()} {vote})" * bool(led.any())
            )
        return f"The strongest rule for {' and '.join(shares)}."

    def block(self, rule: int) -> str:
        lines = [f"  {keyword:<4} {text}" for keyword, text in self.parts(rule)]
        return "\n".join([f"Rule {rule + 1}. {self.record(rule)}", *lines])

    def sentence(self, rule: int) -> str:
        text = " ".join(f"{keyword} {text}" for keyword, text in self.parts(rule))
        return f"Rule {rule + 1}: {text}. {self.record(rule)}"


def rule_sentences(tree: xr.DataTree, method: str) -> list[str]:
    """A paragraph on which model this is and how to read it, then one for each of its rules.

    The list is empty for a method that has no rules.
    """
    results = Results(tree).method(method)
    if not (results.status[:, points_at(results, ())] == DONE).any():
        return []
    cell = choose_cell(results)
    try:
        text = RuleText(read_rules(cell), Vocabulary())
    except NoRulesError:
        return []
    return [f"{cell.origin} {text.about()}", *map(text.sentence, range(len(text.terms)))]
