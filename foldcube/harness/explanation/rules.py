"""A cell's fuzzy rules, restated in the units of the table."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from foldcube.harness.explanation.cell import Cell

RULE_PARTS = {"centres", "variances", "consequents"}
CONSTANT_SCALE = 1e299  # A scale above this marks a feature that never varied in training.


class NoRulesError(Exception):
    """The cell has no rules that can be shown. The message, if any, says why."""


class Input(NamedTuple):
    """One column of the model. With a ``level``, it is 1 where the table's column holds that.

    ``curves`` are broken lines, applied in turn, from its value to the scale of its rules.
    """

    name: str
    column: str
    level: str | None
    fill: float
    curves: list[tuple[np.ndarray, np.ndarray]]

    def to_scale(self, values: Any) -> Any:
        for points, heights in self.curves:
            values = np.interp(values, points, heights)
        return values

    def from_scale(self, values: Any) -> Any:
        for points, heights in reversed(self.curves):
            values = np.interp(values, heights, points)
        return values


@dataclass(frozen=True, eq=False)
class Rules:
    """Rule k gives ``intercepts[k] + z @ slopes[k]``, z being the inputs after their curves.

    ``centres`` and ``widths`` (standard deviations) are (rules, inputs); an infinite width is a
    condition that the rule does not have. ``values`` holds every case's inputs, gaps filled.
    """

    cell: Cell
    labels: list[str]
    inputs: list[Input]
    centres: np.ndarray
    widths: np.ndarray
    intercepts: np.ndarray
    slopes: np.ndarray | None
    values: np.ndarray
    missing: np.ndarray

    @cached_property
    def present(self) -> np.ndarray:
        return np.isfinite(self.widths)

    @cached_property
    def scaled(self) -> np.ndarray:
        pairs = zip(self.inputs, self.values.T, strict=True)
        return np.column_stack([one.to_scale(column) for one, column in pairs])

    def log_memberships(self, rule: int, rows: Any = slice(None)) -> np.ndarray:
        """(cases, inputs)."""
        return -0.5 * np.square((self.scaled[rows] - self.centres[rule]) / self.widths[rule])

    @cached_property
    def strengths(self) -> np.ndarray:
        """(cases, rules): the normalised firing strengths."""
        logs = np.array([self.log_memberships(k).sum(axis=1) for k in range(len(self.centres))])
        firing = np.exp(logs - logs.max(axis=0))
        return (firing / firing.sum(axis=0)).T

    def contributions(self, rows: Any) -> np.ndarray:
        """(cases, rules, labels). Their sum over the rules is the model's output."""
        linear = 0 if self.slopes is None else np.tensordot(self.scaled[rows], self.slopes, (1, 1))
        return self.strengths[rows, :, None] * (self.intercepts + linear)

    @cached_property
    def central_scores(self) -> np.ndarray:
        """(rules, labels): what each rule gives a case at its centre."""
        if self.slopes is None:
            return self.intercepts
        return self.intercepts + np.einsum("kj,kjc->kc", self.centres, self.slopes)

    @cached_property
    def votes(self) -> list[str]:
        return [self.labels[best] for best in self.central_scores.argmax(axis=1)]

    @cached_property
    def importance(self) -> np.ndarray:
        """(rules, inputs): how much each condition sets its rule apart, over the training cases.

        It is the spread of its log membership about the mean of all rules, and 0 if absent.
        """
        rules, train = range(len(self.centres)), self.cell.train
        mean = sum(self.log_memberships(k, train) for k in rules) / len(rules)
        return self.present * [(self.log_memberships(k, train) - mean).std(axis=0) for k in rules]

    def answers(self, column: int) -> tuple[str, str] | None:
        """The words for 0 and 1, if an input has no other values."""
        one = self.inputs[column]
        if one.level is None:
            return ("no (0)", "yes (1)") if np.isin(self.values[:, column], (0, 1)).all() else None
        levels = json.loads(self.cell.method.results.tree.attrs["categories"])[one.column]
        others = [level for level in levels if level != one.level]
        return others[0] if len(others) == 1 else f"not {one.level}", one.level

    def conditions(self, rule: int) -> list[int]:
        """The inputs that a rule names, the most telling first."""
        order = np.argsort(-self.importance[rule], kind="stable")
        return order[self.present[rule, order]].tolist()

    def by_use(self) -> Rules:
        """The same model, with the rules that carry most of the training cases first."""
        order = np.argsort(-self.strengths[self.cell.train].sum(axis=0), kind="stable")
        parts = {
            name: getattr(self, name) for name in ("centres", "widths", "intercepts", "slopes")
        }
        return replace(self, **{name: a[order] for name, a in parts.items() if a is not None})


def read_rules(cell: Cell) -> Rules:
    """The rules, once they are seen to give the stored scores of the split's test cases."""
    model, inputs = cell.details.get("model", {}), cell.details.get("inputs")
    if not model.keys() >= RULE_PARTS:
        raise NoRulesError
    if cell.method.control:
        raise NoRulesError("It is a control: its rules are not about the run's features.")
    if inputs is None:
        raise NoRulesError("Its rules are about new columns that its selector made, not features.")
    try:
        rules = _in_table_units(cell, model, inputs).by_use()
        faithful = _gives_stored_scores(rules)
    except ValueError, IndexError:  # Another package's estimator may mean other things.
        faithful = False
    if not faithful:
        raise NoRulesError("Read as Gaussian rules, its description does not give its scores.")
    return rules


def _in_table_units(cell: Cell, model: dict[str, Any], stored: dict[str, Any]) -> Rules:
    """Linear scaling is folded into centres, widths, slopes and the first curve."""
    tree = cell.method.results.tree
    columns, categories = tree["feature"].to_numpy().tolist(), json.loads(tree.attrs["categories"])
    values = tree["features"].isel(feature=stored["source"]).to_numpy().astype(float)
    missing, inputs = np.isnan(values), []
    for j, (source, code) in enumerate(zip(stored["source"], stored["level"], strict=True)):
        level = None if code is None else categories[columns[source]][code]
        values[:, j] = values[:, j] if code is None else values[:, j] == code
        curves = _curves(model, stored, j)
        inputs.append(
            Input(stored["feature"][j], columns[source], level, stored["fill"][j], curves)
        )

    varied = np.less(stored["scale"], CONSTANT_SCALE)
    straight = np.array([not one.curves for one in inputs]) & varied
    offset, scale = np.where(straight, stored["offset"], 0), np.where(straight, stored["scale"], 1)
    named = np.array(model.get("conditions", True), dtype=bool) & varied
    intercepts, slopes = np.array(model["consequents"], dtype=float), None
    if intercepts.ndim == 3:
        slopes = intercepts[:, 1:] * (varied / scale)[:, None]
        intercepts = intercepts[:, 0] - offset @ slopes
    return Rules(
        cell,
        model["labels"],
        inputs,
        np.array(model["centres"], dtype=float) * scale + offset,
        np.where(named, np.sqrt(np.array(model["variances"], dtype=float)) * scale, np.inf),
        intercepts,
        slopes,
        np.where(missing, stored["fill"], values),
        missing,
    )


def _curves(model: dict[str, Any], stored: dict[str, Any], j: int) -> list[tuple[Any, Any]]:
    curves = []
    if "quantiles" in stored and (quantiles := stored["quantiles"][j]):
        curves.append((np.array(quantiles), np.linspace(0, 1, len(quantiles))))
    if "knots" in model and (knots := model["knots"][j]):
        curves.append((np.array(knots), np.array(model["normal_scores"][j])))
    if curves:
        points, heights = curves[0]
        curves[0] = (points * stored["scale"][j] + stored["offset"][j], heights)
    return curves


def _gives_stored_scores(rules: Rules) -> bool:
    cell = rules.cell
    outputs = rules.contributions(cell.test).sum(axis=1)
    if len(rules.labels) == 2:  # Stored as half of each class's lead over the other.
        outputs = (outputs - outputs[:, ::-1]) / 2
    columns = [cell.method.results.labels.index(label) for label in rules.labels]
    return np.allclose(outputs, cell.read("score")[cell.test][:, columns], rtol=1e-4, atol=1e-5)
