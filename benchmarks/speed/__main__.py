"""Time foldcube beside its peers: ``python -m benchmarks.speed [AREA...]``.

Each area runs in a process of its own, on one native thread, and prints a Markdown table.
"""

import argparse
import os
import subprocess
import sys
import time
from importlib import import_module

from benchmarks.speed.race import Clock, Race, measure

AREAS = (
    "radiomics", "images", "fuzzy", "distilled", "forest", "conformal", "multilabel",
    "metrics", "readers", "statistics_races", "commands", "engine",
)  # fmt: skip
LIBRARIES = ("OMP", "OPENBLAS", "MKL", "NUMBA")
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in LIBRARIES} | {
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
}
HEADER = ("job", "input", "foldcube", "peers", "ratio", "target", "peak MB", "10x the input")


def shown(seconds: float) -> str:
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def times(ratio: float) -> str:
    decimals = 0 if ratio >= 10 else 1 if ratio >= 2.1 else 2
    return f"{ratio:,.{decimals}f}x"


def row(race: Race, clock: Clock) -> list[str]:
    """The ratio is that to the fastest peer."""
    ours = measure(race.ours, clock)
    peers = {name: measure(job, clock).seconds for name, job in race.peers.items()}
    ratio = target = growth = ""
    if peers:
        lead = min(peers.values()) / ours.seconds
        ratio = times(lead)
        target = f"{race.target:g}x{' **missed**' * (lead < race.target)}" if race.target else ""
    if race.limit:
        target = f"{race.limit:g} s{' **missed**' * (ours.seconds > race.limit)}"
    if race.tenfold:
        growth = f"{times(measure(race.tenfold, clock).seconds / ours.seconds)} the time"
    others = "; ".join(f"{name} {shown(seconds)}" for name, seconds in peers.items())
    memory = f"{ours.peak_megabytes:,.0f}"
    return [race.name, race.size, shown(ours.seconds), others, ratio, target, memory, growth]


def run_area(area: str, match: str, clock: Clock) -> None:
    module = import_module(f"{__package__}.{area}")
    title = area.removesuffix("_races").capitalize()
    print(f"\n### {title}\n\n| {' | '.join(HEADER)} |\n{'|---' * len(HEADER)}|", flush=True)
    for race in module.races():
        if match.casefold() in f"{race.name} {race.size}".casefold():
            print(f"| {' | '.join(row(race, clock))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("--match", default="", help="only the jobs whose name or input has this")
    parser.add_argument("--cpu", action="store_true", help="process time, for a busy machine")
    options = parser.parse_args()
    areas = options.areas or AREAS
    if len(areas) == 1 and ONE_THREAD.items() <= os.environ.items():
        run_area(areas[0], options.match, time.process_time if options.cpu else time.perf_counter)
        return
    flags = ["--match", options.match, *["--cpu"] * options.cpu]
    commands = [[sys.executable, "-m", "benchmarks.speed", area, *flags] for area in areas]
    sys.exit(max(subprocess.call(command, env=os.environ | ONE_THREAD) for command in commands))


if __name__ == "__main__":
    main()
