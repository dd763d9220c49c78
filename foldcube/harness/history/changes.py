"""All that differs between two runs: quality, time, data, study and versions."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foldcube.harness.analysis import Results
from foldcube.harness.analysis.printing import aligned, json_rows, wrapped
from foldcube.harness.analysis.results import MethodResults
from foldcube.harness.analysis.wording import count, listing, metric_name, number, p_value, span
from foldcube.harness.history.quality import Quality, compare_quality
from foldcube.harness.store import DONE

TIME_COLUMNS = ["method", "old", "new"]


class Changes(NamedTuple):
    """``time`` is CPU seconds a cell. The other three are sentences."""

    quality: Quality
    time: pd.DataFrame
    data: list[str]
    study: list[str]
    versions: list[str]

    @property
    def conclusion(self) -> str:
        if regressions := self.quality.regressions:
            return f"Regression in {listing(regressions)}."
        return (
            "No regression."
            if self.quality.table["difference"].notna().any()
            else "No score could be compared."
        )

    def as_json(self) -> str:
        quality = self.quality
        facts = {
            "regressions": quality.regressions,
            "metric": quality.metric.name,
            "test": quality.test,
            "paired": quality.paired,
            "quality": json.loads(json_rows(quality.table)),
            "remarks": quality.remarks,
            "time": json.loads(json_rows(self.time)),
        }
        others = {"data": self.data, "study": self.study, "versions": self.versions}
        return json.dumps(facts | others, indent=2)

    def as_text(self) -> str:
        lists = {"Data": self.data, "Study": self.study, "Versions": self.versions}
        others = [
            "\n  ".join([f"{title}:", *lines]) if lines else f"{title}: unchanged."
            for title, lines in lists.items()
        ]
        blocks = [
            self.conclusion,
            quality_text(self.quality),
            wrapped(*self.quality.remarks),
            time_text(self.time),
            "\n".join(others),
        ]
        return "\n\n".join(filter(None, blocks))


def find_changes(old: Results, new: Results, metric: str | None = None) -> Changes:
    shared = [name for name in new.methods if name in old.methods]
    time = [(name, *(seconds_a_cell(run.methods[name]) for run in (old, new))) for name in shared]
    return Changes(
        compare_quality(old, new, metric),
        pd.DataFrame(time, columns=TIME_COLUMNS).dropna(),
        data_changes(old, new),
        differing(old.study, new.study),
        differing(versions(old), versions(new)),
    )


def seconds_a_cell(method: MethodResults) -> float:
    done = method.read("cpu_seconds")[method.status == DONE]
    return float(done.mean()) if done.size else np.nan


def versions(run: Results) -> dict[str, str]:
    provenance = json.loads(run.tree.attrs["provenance"])
    return provenance["versions"] | {key: provenance[key] for key in ("python", "platform")}


def differing(old: Mapping[str, Any], new: Mapping[str, Any], path: str = "") -> list[str]:
    """A line for each key, at any depth, whose value differs."""
    lines = []
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            lines += differing(before, after, f"{path}{key}.")
        elif (key in old) != (key in new):
            lines.append(f"{path}{key} was {'added' if key in new else 'removed'}")
        elif before != after:
            lines.append(f"{path}{key}: {before} -> {after}")
    return lines


def data_changes(old_run: Results, new_run: Results) -> list[str]:
    before, after = old_run.tree.attrs, new_run.tree.attrs
    if before["data_fingerprint"] == after["data_fingerprint"]:
        same_splits = before["split_fingerprint"] == after["split_fingerprint"]
        return [] if same_splits else ["the same cases, in other splits"]
    lines = []
    for dimension in ("case", "feature", "label"):
        old, new = (run.tree.indexes[dimension] for run in (old_run, new_run))
        for names, what in ((new.difference(old), "added"), (old.difference(new), "removed")):
            if len(names):
                lines.append(f"{count(len(names), dimension)} {what}: {listing(names, 5)}")
    for variable, what in (("truth", "labels"), ("features", "feature values")):
        if len(cases := edited_cases(old_run, new_run, variable)):
            lines.append(f"{count(len(cases), 'case')} with other {what}: {listing(cases, 5)}")
    return lines or ["the order of cases or columns, the groups or the categories differ"]


def edited_cases(old_run: Results, new_run: Results, variable: str) -> pd.Index:
    old, new = (run.tree[variable].to_pandas() for run in (old_run, new_run))
    old, new = old.align(new, join="inner")
    return old.index[((old != new) & (old.notna() | new.notna())).any(axis=1)]


def quality_text(quality: Quality) -> str:
    if quality.table.empty:
        return ""
    table = pd.DataFrame(
        {
            "Method": f"{row.method} ({row.point})" if row.point else row.method,
            "Old": number(row.old),
            "New": number(row.new),
            "Change": number(row.difference, "+"),
            "95% interval": span(row.low, row.high, "+"),
            "Adjusted p": p_value(row.p_adjusted),
            "": row.verdict,
        }
        for row in quality.table.itertuples()
    )
    return f"Change in {metric_name(quality.metric)} ({quality.test}):\n{aligned(table)}"


def time_text(time: pd.DataFrame) -> str:
    if time.empty:
        return ""
    table = pd.DataFrame(
        {
            "Method": name,
            "Old": f"{old:.3g}",
            "New": f"{new:.3g}",
            "": f"{new / old:.2f}x" if old > 0 else "",
        }
        for name, old, new in time.itertuples(index=False)
    )
    return f"CPU seconds a cell (never a regression):\n{aligned(table)}"
