"""The answer in plain words, and what qualifies it."""

import json
import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldcube.harness.analysis.headline import Headline, Standing
from foldcube.harness.analysis.results import CONFORMAL_LEVELS, Results
from foldcube.harness.analysis.scoring import LOO_BIAS, Scores, ranks_cases
from foldcube.harness.analysis.wording import (
    count,
    listing,
    metric_name,
    number,
    p_clause,
    p_value,
    span,
)
from foldcube.methods.metrics import METRICS

FEW_SPLITS = 5


def verdict(headline: Headline) -> tuple[str, str]:
    """The answer in a few words, and the evidence for it."""
    metric = metric_name(headline.metric)
    if not headline.ranked:
        return f"No method has a score for {metric}.", ""
    leader, *others = headline.ranked
    score = f"{number(leader.value)} (95% interval {span(leader.low, leader.high)})"
    among = " among those with a score" * any(not s.control for s in headline.unranked)
    if not others:
        return f"{leader.name} is the only method{' with a score' * bool(among)}.", (
            f"Its {metric} is {score}. There is no other to compare it with."
        )
    rival = (headline.level_with_leader or others)[0]
    contest = headline.against_leader(rival.name)
    gap = (
        f"by {number(contest.difference, '+')} ({span(contest.low, contest.high, '+')}; "
        f"adjusted {p_clause(contest.p_adjusted)})"
    )
    if headline.winner:
        return f"{leader.name} is the best method{among}.", (
            f"Its {metric} is {score}. It differs from the runner-up, {rival.name}, {gap}."
        )
    level = listing((standing.name for standing in headline.level_with_leader), 6, "or")
    beaten = [s.name for s in others if headline.against_leader(s.name).separated]
    alike = contest.low == contest.high and contest.p_adjusted == 1
    closest = (
        f"scores the same as {rival.name} throughout"
        if alike
        else f"differs from {rival.name} {gap}"
    )
    return "No method is clearly the best.", (
        f"{leader.name} leads on {metric} with {score}, but the test does not separate it from "
        f"{level}. It {closest}."
        + f" It is clearly better than {listing(beaten, 5)}."
        * bool(beaten)
    )


def standings_table(headline: Headline) -> pd.DataFrame:
    """Each method's score and, with several methods, its distance from the leader; as text."""
    table = pd.DataFrame(
        {
            "Method": standing.name + " (control)" * standing.control,
            headline.metric.title: number(standing.value),
            "95% interval": span(standing.low, standing.high),
            **_against_leader(headline, standing),
        }
        for standing in headline.standings
    )
    return table.fillna("")


def _against_leader(headline: Headline, standing: Standing) -> dict[str, str]:
    if not headline.ranked or standing is headline.ranked[0] or np.isnan(standing.value):
        return {}
    contest = headline.against_leader(standing.name)
    gap = f"{number(-contest.difference, '+')} ({span(-contest.high, -contest.low, '+')})"
    return {"Against the leader": gap, "Adjusted p": p_value(contest.p_adjusted)}


def bases(headline: Headline) -> list[str]:
    """How each sweep was reduced to one score."""
    methods: dict[str, list[str]] = {}
    for standing in headline.standings:
        methods.setdefault(standing.basis, []).append(standing.name)
    return [f"For {listing(names, 200)}: {basis}." for basis, names in methods.items() if basis]


def about_test(headline: Headline) -> str:
    if headline.test is None:
        return ""
    text = f"Test: {headline.test.title}, with Holm's adjustment. {headline.test.why}"
    if any(contest.stand_in for contest in headline.contests.values()):
        text += " Where a lead is the same in every split, a test over patients stands in for it."
    return text


def caveats(headline: Headline) -> list[str]:
    """What a reader must know before trusting the answer, gravest first."""
    results = headline.results
    return [
        *_unfinished_work(headline),
        *_about_controls(headline),
        *_broken_promises(headline),
        *_about_scores(headline),
        *_about_data(results),
    ]


def _unfinished_work(headline: Headline) -> Iterator[str]:
    unranked = {standing.name for standing in headline.unranked}
    for name, method in headline.results.methods.items():
        if method.unfinished:
            text = f"{name}: {method.unfinished}{', so it has no score' * (name in unranked)}."
            for cause, _ in method.causes().most_common(1):
                text += f" Commonest cause: {textwrap.shorten(cause, 300)}"
            yield text


def _about_controls(headline: Headline) -> Iterator[str]:
    for control in headline.controls:
        text = (
            f"The control {control.name} sees only the frame of each image and scores "
            f"{number(control.value)}. Whatever it gets beyond chance comes from how the images "
            "were made, not from the anatomy, and the methods may draw on that too."
        )
        if headline.ranked:
            contest = headline.against_leader(control.name)
            ahead = (contest.difference > 0) == headline.metric.greater_is_better
            text += "" if ahead and contest.separated else " The leader is not clearly better."
        yield text


def _broken_promises(headline: Headline) -> Iterator[str]:
    """A region that is too small flatters its size and its other set metrics."""
    for name, entry in headline.entries.items():
        if entry.method.score_kind != "p_value" or not entry.finished:
            continue
        for level in CONFORMAL_LEVELS:
            regions = entry.predictions.at_confidence([level])
            held = Scores(headline.results.design, regions, METRICS["containment"], average=True)
            if held.interval()[1][0] < level:
                yield (
                    f"{name} does not keep its promise: its {level:.0%} regions hold the truth in "
                    f"{held.value[0]:.0%} of cases."
                )
                break


def _about_scores(headline: Headline) -> Iterator[str]:
    results, design = headline.results, headline.results.design
    wanted = METRICS.get(results.study["validation"]["metric"])
    if wanted and design.leaves_one_out and ranks_cases(wanted):
        yield f"{wanted.title} is not shown: {LOO_BIAS}."
    methods: dict[str, list[str]] = {}
    for standing in headline.standings:
        if standing.note and headline.entries[standing.name].finished:
            methods.setdefault(standing.note, []).append(standing.name)
    for note, names in methods.items():
        yield f"{headline.metric.title} of {listing(names)}: {note}."
    yield from _about_uneven_sweeps(headline)
    if any(len(method.axes.get("feature_set", ())) > 1 for method in results.methods.values()):
        yield "These are tests of methods. For the sets: `foldcube compare --along feature_set`."
    if headline.ranked and (left_out := headline.metric.left_out(design.truth[design.tested])):
        what = ("case", "cases") if headline.metric.per_case else ("label", "labels")
        yield f"{headline.metric.title} is undefined for {count(left_out, *what)}, and omits them."
    over_splits = headline.test is not None and headline.test.name == "corrected-t"
    if over_splits and design.kind == "holdout" and design.repeats < FEW_SPLITS:
        yield f"With {design.repeats} repeats the test finds only large gaps. Ten are better."


def _about_uneven_sweeps(headline: Headline) -> Iterator[str]:
    entries = [headline.entries[standing.name] for standing in headline.ranked]
    averaged = [entry.method.name for entry in entries[1:] if len(entry.predictions.points) > 1]
    if averaged and len(entries[0].predictions.points) == 1:
        yield (
            f"The mean over a sweep may understate {listing(averaged)}. With nothing tuned there "
            "is no inner score to choose a point by; the compare command tests each."
        )


def _about_data(results: Results) -> Iterator[str]:
    attributes = results.tree.attrs
    if attributes["synthetic"]:
        yield "The data are synthetic, so these results say nothing about patients."
    if excluded := json.loads(attributes["excluded"]):
        case, cause = next(iter(excluded.items()))
        yield f"Left out of the study: {count(len(excluded), 'case')}, such as {case} ({cause})."
