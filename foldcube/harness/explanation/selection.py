"""How often a method's selector kept each feature, and with what weight."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldcube.harness.analysis.wording import count
from foldcube.harness.explanation.layout import paragraph, table
from foldcube.harness.explanation.points import ChosenPoint
from foldcube.harness.store import DONE

MOST_FEATURES_SHOWN = 20


def selection_table(point: ChosenPoint) -> pd.DataFrame:
    """A row for each feature that any finished split kept, the most often kept first.

    Ranks start at 1, and means are over the splits that kept the feature.
    """
    done = point.method.status[:, point.number] == DONE
    texts = point.method.node.dataset["details"][:, *point.place].to_numpy()[done]
    selections = [found for text in texts if text and (found := json.loads(text).get("selection"))]
    if not selections:
        return pd.DataFrame()
    kept = pd.DataFrame(
        (feature, rank, np.nan if weight is None else weight)
        for one in selections
        for rank, (feature, weight) in enumerate(zip(one["feature"], one["weight"], strict=True), 1)
    ).set_axis(["feature", "rank", "weight"], axis=1)
    summary = kept.groupby("feature", sort=False).agg(
        times_kept=("rank", "size"), mean_rank=("rank", "mean"), mean_weight=("weight", "mean")
    )
    summary.insert(1, "splits", len(selections))
    return summary.sort_values(["times_kept", "mean_rank"], ascending=[False, True]).reset_index()


def selection_text(selection: pd.DataFrame) -> Iterator[str]:
    splits, top = selection["splits"][0], selection.head(MOST_FEATURES_SHOWN)
    always = (selection["times_kept"] == splits).sum()
    shown = f" These are the {len(top)} kept most often." * (len(top) < len(selection))
    yield paragraph(
        f"Over {count(splits, 'split')} its selector kept {count(len(selection), 'feature')}, "
        f"{always} of them every time.{shown} A weight is the selector's own score."
    )
    rows = [
        (
            feature,
            f"{times} of {splits}",
            f"{rank:.1f}",
            "" if np.isnan(weight) else f"{weight:.3g}",
        )
        for feature, times, _, rank, weight in top.itertuples(index=False)
    ]
    yield table(["feature", "kept", "mean rank", "mean weight"], rows)
