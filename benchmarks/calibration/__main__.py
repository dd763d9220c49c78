"""How often the tests are wrong: ``python -m benchmarks.calibration``. Prints Markdown tables."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from benchmarks.calibration.cohorts import Scenario, simulate
from benchmarks.calibration.learners import LEARNERS
from benchmarks.calibration.rates import Rates, measure

PATIENTS = 100
POWER_CASES = 600
# Class separations at which each learner's accuracy is about 0.85 and 0.70.
FIFTEEN_POINTS = {"logistic": (2.1, 1.08), "5-NN": (2.3, 1.35)}
COLUMNS = [(learner, rows) for learner in LEARNERS for rows in (1, 4)]


def print_table(title: str, columns: list[Mapping]) -> None:
    """In per cent. A row's key is a design, or a design and a test."""
    keys = {key: key if isinstance(key, tuple) else (key,) for key in columns[0]}
    header = ["design", "test"][: len(next(iter(keys.values())))]
    header += [f"{learner}, {rows} row{'s' * (rows > 1)}" for learner, rows in COLUMNS]
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for key, names in keys.items():
        cells = [*names, *(f"{100 * column[key]:.1f}" for column in columns)]
        print(f"| {' | '.join(cells)} |", flush=True)


def print_null(title: str, columns: list[dict[str, Rates]]) -> None:
    for metric in columns[0]:
        rates = [column[metric] for column in columns]
        print_table(f"False positives: {title}, {metric}", [each.rejected for each in rates])
        print_table(f"Coverage: {title}, {metric}", [each.covered for each in rates])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("--cohorts", type=int, default=2_000, help="half as many for power")
    parser.add_argument("--seed", type=int, default=3, help="1 and 2 chose the defaults")
    parser.add_argument("--store", type=Path, help="a folder that keeps the predictions (3 GB)")
    options = parser.parse_args()

    def rates(scenario: Scenario, cohorts: int, *metrics: str) -> dict[str, Rates]:
        batches = simulate(scenario, cohorts, options.seed, options.store)
        return measure(batches, ["accuracy", *metrics])

    for title, separation, metrics in [
        ("equally informative features", 1.0, ["auc", "macro_f1"]),
        ("pure noise", 0.0, []),
    ]:
        nulls = [Scenario(name, PATIENTS, rows, (separation,) * 2) for name, rows in COLUMNS]
        print_null(title, [rates(null, options.cohorts, *metrics) for null in nulls])
    gaps = [
        Scenario(name, POWER_CASES // rows, rows, FIFTEEN_POINTS[name]) for name, rows in COLUMNS
    ]
    found = [rates(gap, -(-options.cohorts // 2))["accuracy"] for gap in gaps]
    print_table(f"Power on {POWER_CASES} cases", [each.rejected for each in found])
    print_table("The mean gap in accuracy, in points", [each.gap for each in found])


if __name__ == "__main__":
    main()
