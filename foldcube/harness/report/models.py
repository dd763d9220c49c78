"""Inside the models: selected features, rules, tuned values and CPU time."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from foldcube.harness.analysis.headline import Entry
from foldcube.harness.analysis.results import MethodResults, axis_values
from foldcube.harness.analysis.wording import count
from foldcube.harness.explanation import rule_sentences
from foldcube.harness.report import charts
from foldcube.harness.report.content import MOST_SERIES, Block, Chart, Prose, Subject, Table
from foldcube.harness.report.sweeps import Sweep
from foldcube.harness.store import DONE

MOST_FEATURES_DRAWN = 40
MOST_SPLITS_READ = 100


def feature_weights(subject: Subject) -> Iterator[Block]:
    """One figure for each distinct selection, however many methods share it; then the tables."""
    found: dict[str, list[Block]] = {}
    for name, method in subject.results.methods.items():
        settings = subject.results.study["methods"][name]
        steps, inside = settings["features"], settings["estimator"] == "ml-prdf"
        for selector in method.axes.get("selector", [steps["select"]]):
            key = json.dumps([selector, steps["params"], steps["set"]])
            wanted = (selector != "none" or inside) and key not in found and not method.control
            if wanted and len(found) < MOST_SERIES and (kept := _selections(method, selector)):
                found[key] = list(_weights(name if selector == "none" else selector, name, kept))
    blocks = [block for pair in found.values() for block in pair]
    yield from sorted(blocks, key=lambda block: isinstance(block, Table))


def _selections(method: MethodResults, selector: str) -> list[dict[str, list]]:
    """What each split kept, at the most features and training cases."""
    point = {axis: values[0] for axis, values in method.axes.items()}
    point |= {a: max(method.axes[a]) for a in ("n_features", "train_fraction") if a in point}
    point |= {"selector": selector} if "selector" in point else {}
    done = np.flatnonzero(method.status[:, method.points.index(point)] == DONE)[:MOST_SPLITS_READ]
    place = (method.axes[axis].index(value) for axis, value in point.items())
    texts = method.node.dataset["details"][(done, *place)].to_numpy() if done.size else []
    return [kept for text in texts if text and (kept := _selection(json.loads(text)))]


def _selection(details: dict[str, Any]) -> dict[str, list] | None:
    """What the study's selector kept, or else what the model itself did."""
    model = details.get("model", {})
    if "selection" in details or "inputs" not in details or "feature_weights" not in model:
        return details.get("selection")
    names, weights = details["inputs"]["feature"], model["feature_weights"]
    kept = model["kept"]
    return {"feature": [names[j] for j in kept], "weight": [weights[j] for j in kept]}


def _weights(selector: str, method: str, selections: list[dict[str, list]]) -> Iterator[Block]:
    kept = pd.concat(map(pd.DataFrame, selections)).astype({"weight": float})
    data = kept.groupby("feature", sort=False)["weight"].agg(splits="size", weight="mean")
    data = data.reset_index().sort_values(["splits", "weight"], ascending=False)
    whose = f" for {method}" * (method != selector)
    top = data.head(MOST_FEATURES_DRAWN).dropna().sort_values("weight", ascending=False)
    if len(top):
        figure = charts.bars(top["feature"].tolist(), top["weight"].to_numpy(), "Mean weight")
        caption = f"The {len(top)} features that {selector} kept most often{whose}, by mean weight."
        yield Chart(f"weights-{selector}", caption, figure)
    caption = f"The features that {selector} kept{whose}, in {count(len(selections), 'split')}."
    yield Table(f"weights-{selector}", caption, data, folded=True)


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
        data = pd.DataFrame(rows, columns=columns)
        shown = data.assign(**{name: data[name].map(_two_digits) for name in columns[2:]})
        yield Table("cpu", caption, data, shown)


def _two_digits(seconds: float) -> str:
    if seconds < 1e-4:
        return "<0.0001"
    return f"{seconds:,.0f}" if seconds >= 9.95 else f"{seconds:.2g}"


def _seconds_a_split(entry: Entry) -> float:
    return max(entry.read("cpu_seconds").mean(), 1e-4) if entry.finished else np.nan
