"""Build and join the tables that have a column for each axis."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldcube.harness.analysis.predictions import Point


def frame_of(points: Sequence[Point], **columns: object) -> pd.DataFrame:
    """One row a point. Axes are held as objects, so that a gap does not turn 5 into 5.0."""
    axes = {
        axis: pd.Series([point.get(axis) for point in points], dtype=object)
        for axis in (points[0] if points else ())
    }
    return pd.DataFrame(axes | columns, index=range(len(points)))


def join(frames: Sequence[pd.DataFrame], before: list[str], after: list[str]) -> pd.DataFrame:
    """Stack tables, with all their axes between the columns ``before`` and ``after``.

    The column ``note`` comes last, and only if some row has one.
    """
    if not frames:
        return pd.DataFrame(columns=[*before, *after])
    table = pd.concat(frames, ignore_index=True)
    axes = [name for name in table if name not in (*before, *after, "note")]
    noted = "note" in table and np.any(table["note"].fillna("") != "")
    axes.sort(key=lambda name: name == "confidence")
    return table[[*before, *axes, *after, *["note"] * bool(noted)]]
