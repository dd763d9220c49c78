"""The exported rules, evaluated on the user's file with the standard library alone."""

import csv
import json
import math
from bisect import bisect_right

import numpy as np
import pytest

from foldcube.harness.explanation import memberships
from tests.harness.cohorts import command, run
from tests.harness.explanation.clinic import clinic

FUZZY = ["zero-tsk", "lr-zero-tsk", "l2-tsk", "fs-fcsvm", "distilled-tsk"]
SETTINGS = [
    (("mild", "severe", "well"), 'scale = "minmax"'),
    (("well", "severe"), 'scale = "quantile"'),
    (("severe", "well"), 'scale = "standard"\nselect = "mrmr"\ncount = 5'),
    pytest.param((("mild", "severe", "well"), 'scale = "none"'), marks=pytest.mark.slow),
]


def along(curve, x):
    points, heights = curve["from"], curve["to"]
    right = bisect_right(points, x)
    if right in (0, len(points)):
        return heights[-1 if right else 0]
    share = (x - points[right - 1]) / (points[right] - points[right - 1])
    return heights[right - 1] + share * (heights[right] - heights[right - 1])


def input_value(described, row):
    text = row[described["column"]]
    if not text:
        value = described["fill"]
    elif described["level"] is not None:
        value = float(text == described["level"])
    else:
        value = float({"yes": 1, "no": 0}.get(text, text))
    for curve in described["curves"]:
        value = along(curve, value)
    return value


def outputs(document, row):
    z = [input_value(described, row) for described in document["inputs"]]
    logs = [
        sum(-(((z[c["input"]] - c["centre"]) / c["width"]) ** 2) / 2 for c in rule["if"])
        for rule in document["rules"]
    ]
    firing = [math.exp(log - max(logs)) for log in logs]
    totals = dict.fromkeys(document["labels"], 0.0)
    for strength, rule in zip(firing, document["rules"], strict=True):
        for label, then in rule["then"].items():
            linear = sum(slope * value for slope, value in zip(then["slopes"], z, strict=False))
            totals[label] += strength / sum(firing) * (then["intercept"] + linear)
    return totals


@pytest.fixture(scope="module", params=SETTINGS, ids=lambda setting: setting[1].split('"')[1])
def fitted(request, tmp_path_factory):
    classes, features = request.param
    folder = tmp_path_factory.mktemp("export")
    study = f'[validation]\nouter = {{ kind = "holdout" }}\n[features]\n{features}\n' + "".join(
        f'[methods.{name}]\nestimator = "{name}"\nparams = {{ n_rules = 4 }}\n' for name in FUZZY
    )
    return folder, run(folder, study, clinic(classes=classes))


@pytest.mark.parametrize("method", FUZZY)
def test_exported_rules_give_every_prediction_and_score(fitted, method, monkeypatch):
    monkeypatch.setattr(memberships, "write_memberships", lambda *_: None)
    folder, tree = fitted
    assert command("explain", folder / "run", method).exit_code == 0
    document = json.loads((folder / f"run/explanations/{method}/rules.json").read_bytes())
    with (folder / "cohort.csv").open(encoding="utf-8") as file:
        found = [outputs(document, row) for row in csv.DictReader(file)]

    labels, node = tree["label"].values.tolist(), tree[method]
    tested = node["tested"].values[0, :, None].astype(bool)
    predicted = np.where(tested, node["predicted"][0], node["train_predicted"][0])
    assert [max(each, key=each.get) for each in found] == [labels[c] for c in predicted.argmax(1)]
    scores = np.array([[each[label] for label in labels] for each in found])
    if len(labels) == 2:
        scores = (scores - scores[:, ::-1]) / 2
    stored = np.where(tested, node["score"][0], node["train_score"][0])
    np.testing.assert_allclose(scores, stored, atol=1e-5)
