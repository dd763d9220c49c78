"""The features of many cases: from the cache where it has them, else from the workers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from foldcube.datasets.images.cases import Case
from foldcube.datasets.tables.words import some
from foldcube.harness.engine.jobs import Failure
from foldcube.harness.engine.workers import Workers
from foldcube.harness.extraction.batches import Inputs, map_cases
from foldcube.harness.extraction.cache import FeatureCache, Features
from foldcube.harness.extraction.recipes import Recipe

MOST_LINES = 20


def cached_features(recipe: Recipe, inputs: Sequence[Inputs | Failure]) -> list[Features | None]:
    """None for each case that has yet to be extracted."""
    cache = FeatureCache(recipe.key)
    return [
        Features(failures=[case.cause]) if isinstance(case, Failure) else cache.get(case.digests)
        for case in inputs
    ]


def all_features(
    recipe: Recipe, inputs: Sequence[Inputs | Failure], workers: Workers
) -> list[Features]:
    """Each result is cached as it arrives. A crash or a fault is not, so it is tried again."""
    known, cache = cached_features(recipe, inputs), FeatureCache(recipe.key)
    wanted = {
        position: case
        for position, case in enumerate(inputs)
        if isinstance(case, Inputs) and known[position] is None
    }
    distinct = list({case.digests: case for case in wanted.values()}.values())
    new = {}
    for case, outcome in map_cases(recipe, recipe.name, distinct, workers, recipe.doing):
        if isinstance(outcome, Failure):
            new[case.digests] = Features(failures=[outcome.cause])
        else:
            new[case.digests] = outcome
            cache.put(case.digests, outcome)
    return [features or new[wanted[position].digests] for position, features in enumerate(known)]


def failure_line(name: str, case: Case, causes: Iterable[str]) -> str:
    """The case, its files and what is wrong with it."""
    files = ", ".join(str(path) for path in (case.image, case.mask) if path)
    return f"{name}{f' ({files})' * bool(files)}: {' '.join(causes)}"


def first_lines(lines: Sequence[str]) -> list[str]:
    """One mistake can fail every case, and its remedy must not scroll out of sight."""
    more = len(lines) - MOST_LINES
    return [*lines[:MOST_LINES], f"... and {more:,} more cases."] if more > 1 else [*lines]


def gathered_notes(names: Sequence[str], results: Sequence[Features | None]) -> list[str]:
    """Each note once, with the cases that it concerns."""
    concerned = defaultdict(list)
    for name, features in zip(names, results, strict=True):
        for note in dict.fromkeys(features.notes if features else ()):
            concerned[note].append(name)
    return [f"{note[0].upper()}{note[1:]}: {some(cases)}." for note, cases in concerned.items()]
