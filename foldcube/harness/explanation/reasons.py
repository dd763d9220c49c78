"""Why one case got its prediction: its scores, its conformal regions, and each rule's part."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldcube.harness.analysis.wording import listing, number
from foldcube.harness.explanation.cell import Cell
from foldcube.harness.explanation.layout import paragraph, table
from foldcube.harness.explanation.rules import Rules
from foldcube.harness.explanation.sentences import RuleText, quantity
from foldcube.methods.metrics import region

SCORE_NAMES = {"probability": "probability", "decision": "score", "p_value": "p-value"}
MOST_LABELS = 12  # Besides those that are true or predicted.
NOTABLE = 0.1  # A smaller loss of log strength is not worth naming.


def _names(labels: Sequence[str], mask: np.ndarray) -> str:
    return listing(np.compress(mask, labels), most=20) or "no label"


def verdict(cell: Cell, row: int) -> Iterator[str]:
    """The truth, the prediction and the stored scores, best first."""
    results = cell.method.results
    score, predicted = cell.of_case("score", row), cell.of_case("predicted", row) == 1
    truth, labels = results.design.truth[row], results.labels
    role = "not trained on" if cell.test[row] else "trained on, which flatters its scores"
    yield paragraph(
        f"Case {cell.case_name(row)} was {role}. Truth: "
        f"{_names(labels, truth)}. Prediction: {_names(labels, predicted)}."
    )
    order = np.argsort(-score, kind="stable")
    shown = [c for place, c in enumerate(order) if place < MOST_LABELS or truth[c] or predicted[c]]
    rows = [
        (labels[c], _score_text(score[c]), "yes" * bool(truth[c]), "yes" * bool(predicted[c]))
        for c in shown
    ]
    rest = f"\n{len(order) - len(shown)} more labels score no higher." * (len(order) > len(shown))
    yield table(["label", SCORE_NAMES[cell.method.score_kind], "true", "predicted"], rows) + rest


def _score_text(score: float) -> str:
    return "not in training" if score < -1e38 else number(score)


def regions(cell: Cell, row: int, levels: Sequence[float]) -> Iterator[str]:
    results, p_values = cell.method.results, cell.of_case("score", row)
    rows = []
    for level in levels:
        inside = region(p_values, "p_value", level)
        holds = "no" if (results.design.truth[row] & ~inside).any() else "yes"
        rows.append((f"{level:g}", holds, inside.sum(), _names(results.labels, inside)))
    yield paragraph(
        "A region holds the labels whose p-value exceeds 1 - confidence. A small p-value says that "
        "the label would be strange for this case. It is not the label's probability."
    )
    yield table(["confidence", "holds the truth", "size", "region"], rows)


def rule_by_rule(text: RuleText, row: int) -> Iterator[str]:
    rules = text.rules
    strengths, contributions = rules.strengths[row], rules.contributions([row])[0]
    order = np.argsort(-strengths, kind="stable")
    against = {k: _held_back_by(rules, row, k, order[0]) for k in order}
    rows = [
        [k + 1, number(strengths[k]), rules.votes[k], *map(number, contributions[k]), against[k]]
        for k in order
    ]
    total = ["sum", number(1), "", *map(number, contributions.sum(axis=0)), ""]
    two = " Each score above is half that class's lead in the sums." * (len(rules.labels) == 2)
    yield paragraph(
        f"Each rule adds its strength times its class scores.{two} The last column names the "
        "features that most weaken a rule, beside the strongest."
    )
    yield table(["rule", "strength", "vote", *rules.labels, "held back by"], [*rows, total])
    yield from _strongest_rule(text, row, order[0])


def _held_back_by(rules: Rules, row: int, rule: int, strongest: int) -> str:
    loss = rules.log_memberships(strongest, row) - rules.log_memberships(rule, row)
    worst = np.argsort(-loss, kind="stable")[:2]
    return ", ".join(rules.inputs[j].name for j in worst if loss[j] > NOTABLE)


def _strongest_rule(text: RuleText, row: int, rule: int) -> Iterator[str]:
    rules = text.rules
    named, memberships = rules.conditions(rule), np.exp(rules.log_memberships(rule, row))
    if not named:
        yield f"Rule {rule + 1} has no conditions: it leads because no other fires strongly."
        return
    rows = [
        (text.clause(rule, j), _value_text(rules, row, j), f"{memberships[j]:.2f}")
        for j in named[: text.most]
    ]
    some = f", in the {text.most} most telling of its {len(named)} conditions"
    yield f"How the case meets rule {rule + 1}{some * (len(named) > text.most)} (1 is fully):"
    yield table(["condition", "this case", "met"], rows)


def _value_text(rules: Rules, row: int, column: int) -> str:
    value, answers = rules.values[row, column], rules.answers(column)
    shown = answers[int(value)] if answers else quantity(value)
    return f"missing, taken as {shown}" if rules.missing[row, column] else shown
