"""``foldcube compare``: differences between methods, with intervals and tests."""

from pathlib import Path

import click

from foldcube.errors import InputError


@click.command("compare")
@click.argument("runs", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--against", metavar="METHOD", help="Compare each method with this one only.")
@click.option("--along", metavar="AXIS", help="Compare the values of an axis, such as feature_set.")
@click.option("--metric", help="A name, or module:function. By default, the study's.")
@click.option("--test", help="By default, the one that suits the validation.")
@click.option(
    "--rope", type=float, default=0.01, show_default=True,
    help="For --test bayes: differences up to this count as none.",
)  # fmt: skip
@click.option(
    "--figure", type=click.Path(dir_okay=False, path_type=Path),
    help="For several runs: write the critical-difference diagram to a .pdf, .svg or .png file.",
)  # fmt: skip
@click.option("--json", "as_json", is_flag=True, help="Print the rows as JSON.")
def command(
    runs: tuple[Path, ...],
    against: str | None,
    along: str | None,
    metric: str | None,
    test: str | None,
    rope: float,
    figure: Path | None,
    as_json: bool,
) -> None:
    """Test the differences between methods. Several runs count as several data sets.

    \b
    Tests for one run:
      corrected-t, widened-t, mcnemar, delong, delong-t, permutation, bootstrap,
      bayes, 5x2cv-f, 5x2cv-t and, to reproduce papers, paired-t, welch, wilcoxon
    For several runs:
      wilcoxon, friedman, nemenyi

    \b
    Example:
      foldcube compare runs/cohort --against logistic --metric auc
      foldcube compare runs/cohort --along feature_set
      foldcube compare runs/site-a runs/site-b runs/site-c --figure ranks.pdf
    """
    from foldcube.harness.analysis import Headline, Results, across, compare_methods, printing
    from foldcube.harness.analysis.comparison import compare_along
    from foldcube.harness.store import load

    if figure and len(runs) == 1:
        raise InputError("--figure needs several runs. For one run, use `foldcube report`.")
    if along and (against or len(runs) > 1):
        raise InputError(
            "--along compares within each method of one run. Give nothing to set against."
        )
    if not 0 <= rope < float("inf"):
        raise InputError(f"--rope is {rope}. Give a number of 0 or more, such as 0.01.")
    results = [Results(load(run)) for run in runs]
    if len({each.name for each in results}) < len(results):
        for each, run in zip(results, runs, strict=True):
            each.name = str(run)
    if along:
        comparison, opening = compare_along(results[0], along, metric, test, rope), ""
    elif len(results) == 1:
        comparison = compare_methods(results[0], against, metric, test, rope)
        opening = "" if as_json or test else printing.headline_text(Headline(results[0], metric))
    else:
        board = across.scoreboard(results, metric)
        comparison = across.compare_across(board, against, test)
        opening = printing.scoreboard_text(board)
        if figure:
            from foldcube.harness.report import write_critical_difference

            write_critical_difference(board, figure)
    if as_json:
        click.echo(printing.about_comparison(comparison), err=True)
        click.echo(printing.json_rows(comparison.table))
    else:
        click.echo("\n\n".join(filter(None, [opening, printing.comparison_text(comparison)])))
