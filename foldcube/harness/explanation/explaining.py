"""Puts an explanation together, and writes its files."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from foldcube.errors import InputError
from foldcube.harness.explanation import reasons
from foldcube.harness.explanation.cell import Cell
from foldcube.harness.explanation.export import rules_document
from foldcube.harness.explanation.layout import page, paragraph
from foldcube.harness.explanation.rules import NoRulesError, read_rules
from foldcube.harness.explanation.selection import selection_table, selection_text
from foldcube.harness.explanation.sentences import RuleText
from foldcube.harness.explanation.terms import Vocabulary
from foldcube.harness.tables import write_table

RULES, TEXT, FEATURES = "rules.json", "rules.txt", "features.csv"
FIGURES = ("memberships.png", "memberships.pdf")


class Explanation:
    """One cell's explanation. ``text`` is None if it has no rules, and ``lack`` may say why."""

    def __init__(self, cell: Cell, vocabulary: Vocabulary, most_conditions: int) -> None:
        self.cell, self.lack = cell, ""
        self.text: RuleText | None = None
        try:
            self.text = RuleText(read_rules(cell), vocabulary, most_conditions)
        except NoRulesError as reason:
            self.lack = str(reason)

    def of_case(self, row: int, levels: Sequence[float]) -> str:
        cell = self.cell
        blocks = [self._opening(), *reasons.verdict(cell, row)]
        if levels:
            blocks += reasons.regions(cell, row, levels)
        if self.text:
            blocks += reasons.rule_by_rule(self.text, row)
        return page(blocks)

    def of_model(self, folder: Path, features: Sequence[str] = ()) -> tuple[str, list[Path]]:
        """The text, and the files that were written to ``folder``."""
        blocks, written = [self._opening()], []
        if self.text:
            blocks += rule_blocks(self.text)
            written += self._write_rules(self.text, folder, features)
        elif features:
            raise InputError(f"{self.cell.method.name} has no rules to draw. Leave out --feature.")
        selection = selection_table(self.cell.point)
        if len(selection):
            blocks += selection_text(selection)
            write_table(selection, folder / FEATURES)
            written.append(folder / FEATURES)
        if not written:
            example = self.cell.case_name(int(self.cell.test.argmax()))
            score = reasons.SCORE_NAMES[self.cell.method.score_kind]
            advice = f"For one case's {score} of each label, add its name: --case {example}."
            blocks.append(paragraph(f"It has no rules or selected features to show. {advice}"))
        return page(blocks), written

    def _opening(self) -> str:
        parts = self.cell.origin, self.cell.point.alternatives, self.lack
        return paragraph(" ".join(filter(None, parts)))

    def _write_rules(self, text: RuleText, folder: Path, features: Sequence[str]) -> list[Path]:
        from foldcube.harness.explanation import memberships  # Only this needs matplotlib.

        columns = memberships.features_to_draw(text.rules, features)
        folder.mkdir(parents=True, exist_ok=True)
        document = json.dumps(rules_document(text), indent=1, ensure_ascii=False, allow_nan=False)
        (folder / RULES).write_text(f"{document}\n", encoding="utf-8")
        in_full = RuleText(text.rules, text.vocabulary, len(text.rules.inputs))
        plain = page([self._opening(), *rule_blocks(in_full)])
        (folder / TEXT).write_text(f"{plain}\n", encoding="utf-8")
        figures = [folder / name for name in FIGURES if columns]
        if figures:
            memberships.write_memberships(text, columns, figures)
        return [folder / TEXT, folder / RULES, *figures]


def rule_blocks(text: RuleText) -> Iterator[str]:
    yield paragraph(text.about())
    yield from map(text.block, range(len(text.terms)))
