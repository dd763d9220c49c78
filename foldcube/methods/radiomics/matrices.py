"""Kernels that count the texture matrices in a Grid's levels.

Each counts into a flat table whose rows hold ``width`` grey levels, 0 included, and leaves
that table zero again. It hands back the matrix as *cells*: rows of (row, level, count).
"""

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import (
    EQUAL,
    SUM_BITS,
    WORD,
    add_neighbours,
    at,
    differ,
    lowest_bit,
)

_EMPTY = np.zeros(WORD, np.int32)


@kernel
def collect_cells(table: np.ndarray, rows: int, width: int, cells: np.ndarray) -> int:
    """Move the counts of the first rows into ``cells``, except level 0. Return how many."""
    used = 0
    for start in range(0, rows * width, WORD):
        filled = differ(table, start, _EMPTY, 0)
        while filled:
            place = at(start + lowest_bit(filled))
            filled &= filled - 1
            row = place // at(width)
            level = place - row * at(width)
            cells[at(used), 0], cells[at(used), 1], cells[at(used), 2] = row, level, table[place]
            used += level != 0
            table[place] = 0
    return used


@kernel
def count_runs(
    levels: np.ndarray,
    first: int,
    last: int,
    offset: int,
    width: int,
    line_starts: np.ndarray,
    run_table: np.ndarray,
    pair_table: np.ndarray,
) -> int:
    """Count runs as (length, level), and the unequal pairs at their ends as (higher, lower).

    Return the longest run. Equal pairs follow from the runs, so only changes are visited.
    All ``offset`` lines advance together, a step at a time; along x there is only one line.
    """
    along_x, longest = offset == 1, 0
    stride = last - first if along_x else offset
    for step in range((last - first + stride - 1) // stride):
        front = first + step * stride
        for chunk in range(0, stride, WORD):
            start = front + chunk
            changes = differ(levels, start, levels, start - offset)
            if stride - chunk < WORD:
                changes &= (1 << (stride - chunk)) - 1
            while changes:
                across = chunk + lowest_bit(changes)
                changes &= changes - 1
                ended = np.int64(levels[at(front - offset + across)])
                begun = np.int64(levels[at(front + across)])
                line, now = (0, across) if along_x else (across, step)
                length = (now - line_starts[at(line)]) * (ended > 0)
                line_starts[at(line)] = now
                longest = length if length > longest else longest
                run_table[at(length * width + ended)] += 1
                higher = ended if ended > begun else begun
                pair_table[at(higher * width + ended + begun - higher)] += 1
    return longest


@kernel
def add_equal_pairs(
    runs: np.ndarray, width: int, pair_table: np.ndarray, histogram: np.ndarray
) -> None:
    """A run of n pixels holds n - 1 equal pairs. Also count each level's pixels."""
    for level in range(width):
        histogram[level] = 0
    for cell in range(len(runs)):
        length, level, count = int(runs[cell, 0]), int(runs[cell, 1]), int(runs[cell, 2])
        pair_table[at(level * width + level)] += (length - 1) * count
        histogram[at(level)] += length * count


@kernel
def count_neighbourhoods(
    levels: np.ndarray,
    first: int,
    last: int,
    offsets: np.ndarray,
    inside_bits: np.ndarray,
    neighbours: np.ndarray,
    histogram: np.ndarray,
    sums: np.ndarray,
    table: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """Count dependences as (1 + equal neighbours, level), and sum the NGTDM's differences.

    ``gaps[n, level]`` sums |n level - the neighbours' sum| over pixels with n neighbours.
    A pixel that equals all its neighbours adds nothing there, and is counted by subtraction.
    """
    width, everyone = len(histogram), 2 * len(offsets)
    for start in range(first, last, WORD):
        inside, varied = inside_bits[at(start >> 6)], 0
        for index in range(len(offsets) if inside else 0):
            varied |= differ(levels, start, levels, start - offsets[index])
            varied |= differ(levels, start, levels, start + offsets[index])
        varied &= inside
        if not varied:
            continue
        for lane in range(WORD):
            sums[lane] = EQUAL
        for index in range(len(offsets)):
            add_neighbours(sums, levels, start, offsets[index])
        while varied:
            lane = lowest_bit(varied)
            varied &= varied - 1
            level, count = (
                np.int64(levels[at(start + lane)]),
                np.int64(neighbours[at(start + lane)]),
            )
            packed = sums[at(lane)]
            table[at((packed >> SUM_BITS) * width + level)] += 1
            gaps[at(count), at(level)] += abs(count * level - (packed & (EQUAL - 1)))
    for column in range(1, width):
        rest = histogram[column]
        for row in range(1, everyone + 1):
            rest -= table[at(row * width + column)]
        table[at((everyone + 1) * width + column)] = rest
