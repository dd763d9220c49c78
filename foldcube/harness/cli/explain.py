"""``foldcube explain``: fuzzy rules, selected features, and one case's reasons."""

from pathlib import Path

import click

from foldcube.errors import InputError
from foldcube.harness.cli.options import PATH


@click.command("explain")
@click.argument("run", type=PATH)
@click.argument("method")
@click.option("--case", metavar="ID", help="Explain this case, from a split that tested it if any.")
@click.option("--split", type=int, metavar="N", help="Which split's model. By default, the first.")
@click.option(
    "--at", multiple=True, metavar="AXIS=VALUE",
    help="A point of a swept axis. By default, the one with the best inner score.",
)  # fmt: skip
@click.option("--terms", metavar="A,B,...", help="Your own words for low to high.")
@click.option(
    "--cut", type=click.Choice(["range", "quantile", "rank"]),
    help="What the terms divide evenly: a feature's range, the cases, or the rules.",
)  # fmt: skip
@click.option(
    "--conditions", type=click.IntRange(1), default=10, show_default=True, metavar="N",
    help="The most conditions to print for a rule. The files hold them all.",
)  # fmt: skip
@click.option("--feature", multiple=True, metavar="NAME", help="Draw this feature's memberships.")
@click.option(
    "--confidence", multiple=True, type=float, metavar="LEVEL",
    help="A level for a case's conformal region, such as 0.9. By default, the study's.",
)  # fmt: skip
@click.option(
    "-o", "--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR",
    help="The folder for the files. By default, RUN/explanations/METHOD.",
)  # fmt: skip
def command(
    run: Path,
    method: str,
    case: str | None,
    split: int | None,
    at: tuple[str, ...],
    terms: str | None,
    cut: str | None,
    conditions: int,
    feature: tuple[str, ...],
    confidence: tuple[float, ...],
    out: Path | None,
) -> None:
    """Show a method's fuzzy rules and selected features, or its reasons for one case.

    Nothing is refitted. Without --case, the rules also go to files, with membership plots.

    \b
    Example:
      foldcube explain runs/cohort rules
      foldcube explain runs/cohort rules --at n_features=20 --terms low,normal,high
      foldcube explain runs/cohort conformal --case P017 --confidence 0.9
    """
    from foldcube.harness.analysis import Results
    from foldcube.harness.explanation.cell import case_row, choose_cell
    from foldcube.harness.explanation.explaining import Explanation
    from foldcube.harness.explanation.points import region_levels
    from foldcube.harness.explanation.terms import Vocabulary
    from foldcube.harness.store.reading import load, store_of

    if case is not None and (feature or out):
        raise InputError(
            "--case prints its reasons and writes no file. Leave out --feature and -o."
        )
    if case is None and confidence:
        raise InputError("--confidence sets the region of one case. Add --case.")
    results = Results(load(run))
    stored = results.method(method)
    levels = region_levels(stored, confidence)
    row = None if case is None else case_row(results, case)
    cell = choose_cell(stored, at, split, row)
    explanation = Explanation(cell, Vocabulary.parse(terms, cut), conditions)
    if row is not None:
        click.echo(explanation.of_case(row, levels))
        return
    folder = out or store_of(run).parent / "explanations" / method
    text, written = explanation.of_model(folder, feature)
    click.echo(text)
    if written:
        click.echo(f"\nIn {written[0].parent}: {', '.join(p.name for p in written)}", err=True)
