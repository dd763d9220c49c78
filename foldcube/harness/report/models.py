"""Inside the models: selected features, rules, tuned values and CPU time."""

import json
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldcube.harness.analysis.headline import Entry
from foldcube.harness.analysis.results import MethodResults, axis_values
from foldcube.harness.report import charts
from foldcube.harness.report.content import Block, Chart, Prose, Subject, Table
from foldcube.harness.report.sweeps import Sweep
from foldcube.harness.store import DONE

MOST_FEATURES_DRAWN = 40
MOST_SPLITS_READ = 100


def feature_weights(subject: Subject) -> Iterator[Block]:
    """One figure for each distinct selection, however many methods share it."""
    seen = set()
    for name in subject.drawn:
        method = subject.results.methods[name]
        steps = subject.results.study["methods"][name]["features"]
        for selector in method.axes.get("selector", [steps["select"]]):
            key = json.dumps([selector, steps["params"], steps["set"], method.control])
            if selector == "none" or key in seen:
                continue
            if selections := _selections(method, selector):
                seen.add(key)
                yield from _weights(selector, name, selections)


def _selections(method: MethodResults, selector: str) -> list[dict[str, list]]:
    """What each split kept, at the most features and training cases."""
    point = {axis: values[0] for axis, values in method.axes.items()}
    point |= {a: max(method.axes[a]) for a in ("n_features", "train_fraction") if a in point}
    point |= {"selector": selector} if "selector" in point else {}
    done = np.flatnonzero(method.status[:, method.points.index(point)] == DONE)[:MOST_SPLITS_READ]
    place = (method.axes[axis].index(value) for axis, value in point.items())
    texts = method.node["details"][(slice(MOST_SPLITS_READ), *place)].values[
        done[done < MOST_SPLITS_READ]
    ]
    return [found for text in texts if text and (found := json.loads(text).get("selection"))]


def _weights(selector: str, method: str, selections: list[dict[str, list]]) -> Iterator[Block]:
    kept = pd.concat([pd.DataFrame(selection) for selection in selections]).astype(
        {"weight": float}
    )
    data = (
        kept.groupby("feature", sort=False)["weight"]
        .agg(splits="size", weight="mean")
        .reset_index()
    )
    data = data.sort_values(["splits", "weight"], ascending=False)
    top = data.head(MOST_FEATURES_DRAWN).dropna().sort_values("weight", ascending=False)
    source = f"{selector} kept for {method}, in {len(selections)} splits"
    if len(top):
        figure = charts.bars(top["feature"].tolist(), top["weight"].to_numpy(), "Mean weight")
        caption = f"The {len(top)} features that {selector} kept most often, by their mean weight."
        yield Chart(f"weights-{selector}", caption, figure)
    yield Table(f"weights-{selector}", f"The features that {source}.", data, folded=True)


def rule_sentences(tree, name):  # TEMP
    return []


def rules(subject: Subject) -> Iterator[Block]:
    for name in subject.drawn_entries():
        if sentences := rule_sentences(subject.results.tree, name):
            yield Prose(sentences, heading=f"The rules of {name}")


def tuned_values(subject: Subject) -> Iterator[Block]:
    rows = []
    for name, entry in subject.finished.items():
        for parameter in entry.method.node.attrs["tuned"]:
            counts = Counter(entry.read(f"chosen_{parameter}").ravel().tolist())
            value, times = counts.most_common(1)[0]
            rows.append((name, parameter, *axis_values(np.array([value])), times / counts.total()))
    if rows:
        data = pd.DataFrame(
            rows,
            columns=["Method", "Parameter", "Commonest value", "Share of splits"],
            dtype=object,
        )
        yield Table("tuned", "What inner validation chose.", data, labels=3, folded=True)


def cpu_time(subject: Subject, sweeps: list[Sweep]) -> Iterator[Block]:
    counted = "tuning, fitting and predicting on one thread"
    for sweep in sweeps:
        if sweep.axis == "n_features":
            caption = f"CPU seconds for one split: {counted}. Scaling and ranking are not counted."
            yield from sweep.chart("cpu", "CPU seconds", caption, _seconds_a_split, yscale="log")
    rows = []
    for name, method in subject.results.methods.items():
        if (done := method.status == DONE).any():
            own, shared = (method.read(f"{kind}_seconds")[done] for kind in ("cpu", "shared"))
            rows.append((name, int(done.sum()), own.mean(), own.sum(), shared.mean()))
    columns = ["Method", "Cells", "Seconds a cell", "Seconds in all", "Shared seconds a split"]
    caption = (
        f"CPU time: {counted}. A cell is one split at one point. Imputing, scaling and ranking "
        "are shared between cells, and counted apart."
    )
    if rows:
        yield Table("cpu", caption, pd.DataFrame(rows, columns=columns))


def _seconds_a_split(entry: Entry) -> float:
    return max(entry.read("cpu_seconds").mean(), 1e-4) if entry.finished else np.nan
