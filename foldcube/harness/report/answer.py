"""The methods side by side: standings, every metric, ablations and subgroups."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from foldcube.errors import InputError
from foldcube.harness.analysis import curves, summary
from foldcube.harness.analysis.comparison import POSTERIOR, ROPE, posterior
from foldcube.harness.analysis.exports import score_columns, subgroups_table
from foldcube.harness.analysis.frames import frame_of, join
from foldcube.harness.analysis.paired import Pair
from foldcube.harness.analysis.printing import differences_table
from foldcube.harness.analysis.ranks import rank_methods
from foldcube.harness.analysis.wording import listing, metric_name, number
from foldcube.harness.report import charts
from foldcube.harness.report.content import Block, Chart, Prose, Subject, Table, crossed

MOST_ROWS_DRAWN = 20


def standings(subject: Subject) -> Iterator[Block]:
    headline = subject.headline
    data = pd.DataFrame(headline.standings).rename(columns={"name": "method"})
    data.insert(2, "metric", subject.metric.name)
    adjusted = ["The p-values allow for the number of pairs; intervals do not."] * bool(
        headline.test
    )
    caption = " ".join(["One score a method.", *adjusted, *summary.bases(headline)])
    yield Table("standings", caption, data, summary.standings_table(headline))
    if scored := [*headline.ranked[:MOST_ROWS_DRAWN], *headline.controls]:
        better = "Higher" if subject.metric.greater_is_better else "Lower"
        caption = (
            f"{subject.metric.title} on test cases, with 95% intervals. {better} is better. "
            "Intervals may overlap where the paired test still separates two methods."
        )
        yield Chart("standings", caption, charts.intervals(scored, subject.metric.title))
    yield from _ranks(subject)
    if headline.test:
        yield Prose([summary.about_test(headline)])
        yield _all_pairs(subject)


def _ranks(subject: Subject) -> Iterator[Block]:
    headline = subject.headline
    names = [standing.name for standing in headline.ranked[:MOST_ROWS_DRAWN]]
    if len(names) < 3:
        return
    scores = np.concatenate([headline.scores[name].by_part for name in names]).T
    scores = scores[~np.isnan(scores).any(1)] * (1 if subject.metric.greater_is_better else -1)
    if len(scores) < 2:
        return
    apart = np.zeros((len(names),) * 2, bool)
    for (a, first), (b, second) in itertools.combinations(enumerate(names), 2):
        apart[a, b] = apart[b, a] = headline.contests[first, second].separated
    ranks = dict(zip(names, rank_methods(scores).mean(0), strict=True))
    caption = (
        f"Critical-difference diagram: mean rank over {len(scores)} splits. Splits are not data "
        "sets, so the bars join methods that the adjusted paired test does not separate."
    )
    yield Chart("ranks", caption, charts.rank_diagram(ranks, apart))


def _all_pairs(subject: Subject) -> Table:
    headline, rows = subject.headline, []
    assert headline.test is not None
    for (first, second), contest in headline.contests.items():
        test = "widened-t" if contest.stand_in else headline.test.name
        row = {"method": first, "against": second, "metric": subject.metric.name, "test": test}
        if test in ("corrected-t", "widened-t"):
            chances = posterior(Pair(headline.scores[first], headline.scores[second]), test)
            row |= {name: chance[0] for name, chance in chances.items()}
        rows.append(row | contest._asdict())
    data = pd.DataFrame(rows).drop(columns="stand_in")
    caption = "Every pair of methods. * marks an adjusted p below 0.05."
    if POSTERIOR[0] in data:
        caption += (
            " The last columns are the Bayesian reading of the same test: the chance that the "
            f"method is worse by more than {ROPE}, within that, or better."
        )
    return Table("pairs", caption, data, differences_table(data), labels=2, folded=True)


def every_metric(subject: Subject) -> Iterator[Block]:
    frames, metrics = [], {}
    for name, entry in subject.finished.items():
        for metric in entry.method.metrics():
            if metric.needs != "region":
                metrics[metric.name] = metric
                frames.append(frame_of([{}], method=name, **score_columns(entry.scores(metric))))
    if not frames:
        return
    data = join(frames, ["method"], ["metric", "value", "low", "high"])
    caption = "Every metric on test cases, with its 95% interval."
    labels = subject.results.labels
    if not subject.design.multilabel:
        caption += (
            f" The positive class is {labels[1]}."
            if len(labels) == 2
            else " AUC, sensitivity and specificity are means over each class against the rest."
        )
    kinds = {entry.method.score_kind for entry in subject.finished.values()}
    if "brier" in metrics and len(kinds) > 1:
        caption += " A blank means that the method gives no probabilities."
    if "p_value" in kinds and subject.design.multilabel:
        caption += " A conformal method's labels are its region at its own confidence setting."
    titles = pd.Series([metrics[name].title for name in data["metric"]])
    arrows = ["" if metrics[name].greater_is_better else " ↓" for name in data["metric"]]
    caption += " ↓ means that lower is better." * any(arrows) + _footnotes(data, titles)
    yield Table("metrics", caption, data, crossed(data, titles + arrows, "Metric"))


def _footnotes(data: pd.DataFrame, rows: pd.Series) -> str:
    """Why values are missing, to follow a caption."""
    if "note" not in data:
        return ""
    noted = data.assign(row=rows)[data["note"] != ""].groupby("note", sort=False)
    return "".join(
        f" {listing(cells['row'].unique())}, for {listing(cells['method'].unique())}: {note}."
        for note, cells in noted
    )


def subgroups(subject: Subject) -> Iterator[Block]:
    if not subject.results.subgroups or not subject.finished:
        return
    try:
        everything = subgroups_table(subject.results)
    except InputError as error:
        yield Prose([str(error)])
        return
    for column, data in everything.groupby("column", sort=False):
        levels = data["subgroup"].replace("", "(blank)")
        rows = levels + " (" + data["patients"].astype(str) + ")"
        caption = (
            f"{subject.metric.title} by {column}, with 95% intervals and, in brackets, the number "
            "of patients tested. Differences between subgroups are not tested."
        )
        caption += _footnotes(data, levels)
        yield Table(f"by-{column}", caption, data, crossed(data, rows, str(column)))


def ablation(subject: Subject) -> Iterator[Block]:
    """Pairs of methods whose settings differ in one thing."""
    headline, rows = subject.headline, []
    study = subject.results.study["methods"]
    settings = {standing.name: _settings(study[standing.name]) for standing in headline.ranked}
    for first, second in itertools.combinations(settings, 2):
        one, other = settings[first], settings[second]
        changed = [key for key in one | other if one.get(key) != other.get(key)]
        if len(changed) != 1 or changed == ["estimator"]:
            continue
        contest = headline.contests[first, second]
        row = {"method": first, "against": second, "differs in": changed[0]}
        row |= {"metric": subject.metric.name, **contest._asdict()}
        rows.append(row | _other_differences(subject, first, second))
    if rows:
        data = pd.DataFrame(rows).drop(columns="stand_in")
        others = data.iloc[:, list(data).index("p_adjusted") + 1 :].dropna(axis=1, how="all")
        shown = pd.concat([differences_table(data), others.map(number, sign="+")], axis=1)
        caption = (
            "Methods that differ in one setting. Each difference is method minus against, and "
            f"only {metric_name(subject.metric)} is tested."
        )
        yield Table("ablation", caption, data, shown, labels=3, folded=len(rows) > MOST_ROWS_DRAWN)


def _settings(method: dict[str, Any]) -> dict[str, str]:
    """ML-PRDF is the deep forest behind a selector, so the two count as one estimator."""
    selects = method["estimator"] == "ml-prdf"
    settings = {
        "estimator": "mldf" if selects else method["estimator"],
        "features": [method["features"], selects],
        **method["params"],
        **method["tune"],
        **method["sweep"],
    }
    return {key: json.dumps(value, sort_keys=True) for key, value in settings.items()}


def _other_differences(subject: Subject, first: str, second: str) -> dict[str, float]:
    a, b = subject.finished[first], subject.finished[second]
    lead = subject.metric
    gaps = [curves.training_score(entry, lead) - entry.scores(lead).value[0] for entry in (a, b)]
    return {"Training minus test": gaps[0] - gaps[1]} | {
        metric.title: a.scores(metric).value[0] - b.scores(metric).value[0]
        for metric in a.method.metrics()[1:]
        if metric.needs != "region" and b.method.offers(metric)
    }
