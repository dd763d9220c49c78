"""Compare methods over several runs, each of which is one data set and gives one number."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldcube.errors import InputError, did_you_mean
from foldcube.harness.analysis.choice import Choice
from foldcube.harness.analysis.comparison import Comparison
from foldcube.harness.analysis.headline import Headline
from foldcube.harness.analysis.ranks import Friedman, friedman
from foldcube.harness.analysis.results import Results
from foldcube.harness.analysis.significance import holm, resampled_t, wilcoxon
from foldcube.methods.metrics import Metric

_TITLES = {
    "wilcoxon": "Wilcoxon signed-rank test",
    "friedman": "Friedman test, then z-tests of mean ranks",
    "nemenyi": "Friedman test, then Nemenyi's test",
}


class Scoreboard(NamedTuple):
    """``scores`` has a row for each run, and a column for each method that has a score in all."""

    scores: pd.DataFrame
    metric: Metric
    remarks: list[str]

    def friedman(self) -> Friedman:
        return friedman(self.scores.to_numpy() * (1 if self.metric.greater_is_better else -1))


def scoreboard(runs: Sequence[Results], metric: str | None = None) -> Scoreboard:
    """Each method's headline score in each run."""
    _refuse_shared_data(runs)
    headlines = [Headline(run, metric) for run in runs]
    if len({headline.metric.name for headline in headlines}) > 1:
        leads = ", ".join(f"{h.results.name} by {h.metric.name}" for h in headlines)
        raise InputError(f"The runs lead with different metrics: {leads}. Name one with --metric.")
    rows = [{standing.name: standing.value for standing in h.ranked} for h in headlines]
    scores = pd.DataFrame(rows, index=[run.name for run in runs]).dropna(axis=1)
    contenders = dict.fromkeys(n for run in runs for n, m in run.methods.items() if not m.control)
    remarks = [
        f"{name} is left out: it has no score in "
        f"{', '.join(run.name for run, row in zip(runs, rows, strict=True) if name not in row)}."
        for name in contenders
        if name not in scores
    ]
    if scores.shape[1] < 2:
        raise InputError(
            *remarks, "Fewer than two methods have a score in every run. Give them the same names."
        )
    remarks += [f"{run.name} has synthetic data." for run in runs if run.tree.attrs["synthetic"]]
    kept = [name for name in contenders if name in scores]
    return Scoreboard(scores[kept], headlines[0].metric, remarks)


def compare_across(
    board: Scoreboard, against: str | None = None, test: str | None = None
) -> Comparison:
    """``difference`` is the mean over the data sets, with its t interval."""
    names, scores = list(board.scores), board.scores.to_numpy()
    test = test or ("wilcoxon" if len(names) == 2 else "friedman")
    if test not in _TITLES:
        raise InputError(f"Several runs take no test {test!r}. {did_you_mean(test, _TITLES)}")
    if against is not None and against not in names:
        hint = did_you_mean(against, names)
        raise InputError(f"No method {against!r} has a score in every run. {hint}")
    pairs = list(itertools.combinations(range(len(names)), 2))
    if against is not None:
        pairs = [(a, names.index(against)) for a, name in enumerate(names) if name != against]
    first, second = np.array(pairs).T
    differences = (scores[:, first] - scores[:, second]).T
    why = f"Each of the {len(scores)} runs is one data set, and gives each method one score."
    if test == "wilcoxon":
        p = wilcoxon(differences)
        adjusted = holm(p)
        why += " With fewer than six, p cannot fall below 0.05." if len(scores) < 6 else ""
    else:
        ranks = board.friedman()
        p = ranks.z_test(first, second)
        adjusted = np.maximum(
            ranks.nemenyi(first, second) if test == "nemenyi" else holm(p), ranks.p
        )
        why += f" Friedman's p is {ranks.p:.3g}, and no adjusted p is below it."
    outcome = resampled_t(differences).outcome()._replace(p=p)._asdict()
    table = pd.DataFrame(
        {"method": np.array(names)[first], "against": np.array(names)[second]}
        | {"metric": board.metric.name, **outcome, "p_adjusted": adjusted}
    )
    table.insert(table.columns.get_loc("p"), "test", test)
    return Comparison(table, Choice(test, _TITLES[test], why), board.remarks)


def _refuse_shared_data(runs: Sequence[Results]) -> None:
    for a, b in itertools.combinations(runs, 2):
        if a.tree.attrs["data_fingerprint"] == b.tree.attrs["data_fingerprint"]:
            raise InputError(
                f"{a.name} and {b.name} are runs on the same data, so they are not two data sets. "
                "Put their methods in one study, or use `foldcube diff`."
            )
