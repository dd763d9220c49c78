"""A cohort as clinics have them: units, skew, categories, gaps and a constant column."""

import numpy as np
import pandas as pd


def clinic(cases=120, classes=("mild", "severe", "well"), seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(cases) % len(classes)
    smokes = random.random(cases) < 0.15 + 0.7 * (y == 1)
    stage = np.where(random.random(cases) < 0.7, y, random.integers(3, size=cases))
    table = pd.DataFrame(
        {
            "id": [f"P{i:03}" for i in range(cases)],
            "age": random.normal(45 + 14 * y, 7).round(),
            "CRP (mg/L)": random.lognormal(1 + 1.5 * (y == 1), 0.6).round(2),
            "体温": random.normal(37 + 0.3 * y, 0.5).round(1),
            "grade": random.integers(1, 4, size=cases),
            "smoker": np.where(smokes, "yes", "no"),
            "stage": np.take(["early", "late", "middle"], stage),
            "scanner": 3.0,
            "outcome": np.take(classes, y),
        }
    )
    for column in ("age", "stage"):
        table.loc[random.random(cases) < 0.08, column] = np.nan
    return table
