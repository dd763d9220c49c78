"""A history: a folder of dated runs of one study, each compared with the one before."""

import json
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from foldcube.harness.analysis import Headline, Results
from foldcube.harness.history.changes import Changes, find_changes, seconds_a_cell
from foldcube.harness.history.page import write_history_page
from foldcube.harness.store import load, run_status
from foldcube.harness.store.durable import rename
from foldcube.harness.store.folder import RunFolder

STAMP = "%Y-%m-%dT%H%M%SZ"
STAMP_PATTERN = "????-??-??T??????Z"
SUMMARY = "summary.json"


def dated_runs(history: Path) -> list[Path]:
    """Oldest first."""
    return sorted(summary.parent for summary in history.glob(f"{STAMP_PATTERN}/{SUMMARY}"))


def tick(history: Path, run: Callable[[Path, list[Path]], None]) -> tuple[Path, Changes | None]:
    """Add a run to a history. ``run`` fills a folder, reusing the cells of the runs it is given.

    A run gets its date only when it is over, so one that was cut short is resumed by the next tick.
    It is compared with the last run that had no failed cell, since a failure would hide a loss.
    """
    with RunFolder(history).locked():
        kept = [path for path in dated_runs(history) if RunFolder(path).find_store()]
        baseline = ([path for path in kept if not read_summary(path)["failed"]] or kept)[-1:]
        current = history / "current"
        run(current, sorted({*baseline, *kept[-1:]}))
        results, status = Results(load(current)), run_status(current)
        changes = find_changes(Results(load(baseline[0])), results) if baseline else None
        summary = json.dumps(summarise(results, status, changes), ensure_ascii=False)
        (current / SUMMARY).write_text(summary, encoding="utf-8")
        while (dated := history / datetime.now(UTC).strftime(STAMP)).exists():
            time.sleep(0.1)
        rename(current, dated)
        write_history_page(history, list(map(read_summary, dated_runs(history))))
    return dated, changes


def summarise(results: Results, status: dict[str, Any], changes: Changes | None) -> dict[str, Any]:
    """What the history page needs, so that it opens no store."""
    headline = Headline(results)
    return {
        "name": results.name,
        "metric": headline.metric.title,
        "scores": {each.name: each.value for each in (*headline.ranked, *headline.controls)},
        "seconds": {
            name: seconds_a_cell(method)
            for name, method in results.methods.items()
            if status["methods"][name]["done"]
        },
        "computed": status["computed"],
        "failed": status["failed"],
        "regression": bool(changes and changes.quality.regressions),
        "conclusion": changes.conclusion if changes else "The first run.",
        "changes": [*changes.data, *changes.study, *changes.versions] if changes else [],
    }


def read_summary(run: Path) -> dict[str, Any]:
    return json.loads((run / SUMMARY).read_text(encoding="utf-8")) | {
        "folder": run.name,
        "date": datetime.strptime(run.name, STAMP),
        "has_report": RunFolder(run).report.exists(),
    }
