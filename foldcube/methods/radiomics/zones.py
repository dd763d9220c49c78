"""Kernels that find the zones of a Grid: connected pixels of one grey level."""

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import WORD, at, count_bits, differ, lowest_bit


@kernel
def list_runs(
    levels: np.ndarray, first: int, last: int, joined: bool, words: np.ndarray, runs: np.ndarray
) -> int:
    """Number the runs along x, as rows of (parent, length, level), and return how many.

    ``words[w]`` becomes (the bits where runs start, the last run before them). Unless x is a
    ``joined`` direction, each pixel is a run. Run 0 is the margin.
    """
    run, begun = 0, first
    runs[0, 0] = runs[0, 2] = 0
    for start in range(first, last, WORD):
        breaks = differ(levels, start, levels, start - 1) if joined else -1
        words[at(start >> 6), 0], words[at(start >> 6), 1] = breaks, run
        while breaks:
            place = start + lowest_bit(breaks)
            breaks &= breaks - 1
            runs[at(run), 1] = place - begun
            run, begun = run + 1, place
            runs[at(run), 0], runs[at(run), 2] = run, levels[at(place)]
    return run + 1


@kernel
def join_runs(
    levels: np.ndarray,
    first: int,
    last: int,
    offsets: np.ndarray,
    slants: np.ndarray,
    inside_bits: np.ndarray,
    words: np.ndarray,
    runs: np.ndarray,
) -> None:
    """Union-find: give runs of one level that touch a common root, the earliest of them.

    ``slants`` is each direction's step along x. Two runs are joined once: where their overlap
    begins, or else where they meet corner to corner.
    """
    for start in range(first, last, WORD):
        inside = inside_bits[at(start >> 6)]
        for index in range(len(offsets) if inside else 0):
            offset, slant = offsets[index], slants[index]
            other = start - offset
            if slant:
                meetings = differ(levels, start, levels, start - slant)
                meetings &= differ(levels, other, levels, other + slant)
            else:
                meetings = words[at(start >> 6), 0] | differ(levels, other, levels, other - 1)
            meetings &= inside & ~differ(levels, start, levels, other)
            while meetings:
                here = start + lowest_bit(meetings)
                meetings &= meetings - 1
                own, met = _run_at(words, here), _run_at(words, here - offset)
                own_root, met_root = _root(runs, own), _root(runs, met)
                root = own_root if own_root < met_root else met_root
                runs[own_root, 0] = runs[met_root, 0] = runs[own, 0] = runs[met, 0] = root


@kernel(inline="always")
def _run_at(words: np.ndarray, place: int) -> int:
    word = at(place >> 6)
    return at(words[word, 1] + count_bits(words[word, 0] << (63 - (place & 63))))


@kernel(inline="always")
def _root(runs: np.ndarray, run: int) -> int:
    root = at(runs[at(runs[run, 0]), 0])
    while at(runs[root, 0]) != root:
        runs[root, 0] = runs[at(runs[root, 0]), 0]
        root = at(runs[root, 0])
    return root


@kernel
def count_zones(
    runs: np.ndarray, width: int, row_of_size: np.ndarray, sizes: np.ndarray, table: np.ndarray
) -> int:
    """Count zones as (row, level), and return the number of rows. Row r is of size ``sizes[r]``.

    n pixels have fewer than sqrt(2 n) different sizes, so the table stays small.
    """
    listed = len(runs) - 1
    for run in range(len(runs) - 2, 0, -1):
        parent, size, level = runs[at(run), 0], runs[at(run), 1], runs[at(run), 2]
        runs[at(parent), 1] += size
        runs[at(listed), 1], runs[at(listed), 2] = size, level
        listed -= (parent == run) & (level > 0)
    rows = 1
    for zone in range(listed + 1, len(runs)):
        size = at(runs[at(zone), 1])
        if not row_of_size[size]:
            row_of_size[size], sizes[rows] = rows, size
            rows += 1
        table[at(row_of_size[size] * width + runs[at(zone), 2])] += 1
    for row in range(1, rows):
        row_of_size[sizes[row]] = 0
    return rows
