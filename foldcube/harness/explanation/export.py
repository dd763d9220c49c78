"""The rules as a JSON document that is enough to predict from the original table."""

from typing import Any

import numpy as np

from foldcube.harness.explanation.rules import Input
from foldcube.harness.explanation.sentences import RuleText

HOW_TO_EVALUATE = [
    "An input is its column's value or, if it has a level, 1 where the column holds that level "
    "and else 0. Yes is 1 and no is 0. A missing value gives fill.",
    "z is the input after each of its curves in turn. A curve is the broken line through the "
    "points (from, to), level beyond its ends; where from repeats, the last point counts.",
    "A rule's log strength is the sum of -((z - centre) / width)^2 / 2 over its conditions. "
    "The strengths are the softmax of these over the rules.",
    "A rule's score for a label is its intercept plus the sum of slope * z over its slopes.",
    "A label's output is the sum of strength * score over the rules. The largest output is the "
    "prediction, ties going to the first label.",
]


def rules_document(text: RuleText) -> dict[str, Any]:
    rules, cell = text.rules, text.rules.cell
    used = np.asarray(rules.present.any(axis=0))
    if rules.slopes is not None:
        used |= rules.slopes.any(axis=(0, 2))
    return {
        "format_version": 1,
        "run": cell.method.results.name,
        "method": cell.method.name,
        "split": cell.split,
        "point": cell.method.points[cell.point.number],
        "tuned": cell.tuned,
        "how_to_evaluate": HOW_TO_EVALUATE,
        "labels": rules.labels,
        "inputs": [_input(rules.inputs[j]) for j in np.flatnonzero(used)],
        "rules": [_rule(text, k, used) for k in range(len(rules.centres))],
    }


def _input(one: Input) -> dict[str, Any]:
    curves = [{"from": points.tolist(), "to": heights.tolist()} for points, heights in one.curves]
    return {**one._asdict(), "curves": curves}


def _rule(text: RuleText, k: int, used: np.ndarray) -> dict[str, Any]:
    """Conditions and slopes refer to an input by its position among those that are ``used``."""
    rules, position = text.rules, (np.cumsum(used) - 1).tolist()
    conditions = [
        {
            "input": position[j],
            "text": text.clause(k, j),
            "centre": rules.centres[k, j],
            "width": rules.widths[k, j],
        }
        for j in rules.conditions(k)
    ]
    scores = {
        label: {
            "intercept": rules.intercepts[k, c],
            "slopes": [] if rules.slopes is None else rules.slopes[k, used, c].tolist(),
        }
        for c, label in enumerate(rules.labels)
    }
    return {"number": k + 1, "if": conditions, "then": scores}
