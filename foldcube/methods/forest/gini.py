"""How much a cut lowers Gini impurity.

Let the node have mass M and label totals t_l, and the cut's high side mass m and totals s_l. The
drop in size-weighted impurity is proportional to

    gain = Σ_l (s_l - m · t_l / M)² / (m · (M - m)),

for classes and for label sets alike. The totals are integers, so the order of rows cannot change
a tree. Few labels are added in lanes, and many through each row's short list.
"""

from typing import Any, NamedTuple

import numpy as np

from foldcube.methods.forest.bits import step
from foldcube.methods.forest.lanes import N_LANES, add_line, no_lanes, squared_excess
from foldcube.methods.forest.nodes import Node, Workspace, entry_of, row_of


class Targets(NamedTuple):
    """Row i has the labels ``label[start[i]:start[i + 1]]`` and counts as ``copies[i]`` cases."""

    start: np.ndarray
    label: np.ndarray
    copies: np.ndarray
    n_labels: int

    @classmethod
    def of_classes(cls, classes: np.ndarray, n_classes: int) -> Targets:
        """From each row's class number."""
        start = np.arange(len(classes) + 1, dtype=np.uint64)
        return cls(start, classes.astype(np.uint32), np.ones(len(classes), np.uint32), n_classes)

    @classmethod
    def of_labels(cls, labels: np.ndarray, copy_per_label: bool = False) -> Targets:
        """From a boolean matrix; with ``copy_per_label``, as single-label copies (PT5)."""
        sizes = labels.sum(axis=1)
        start = np.concatenate([[0], np.cumsum(sizes)]).astype(np.uint64)
        copies = (sizes if copy_per_label else np.ones_like(sizes)).astype(np.uint32)
        return cls(start, np.nonzero(labels)[1].astype(np.uint32), copies, labels.shape[1])


@step
def gain_of_all(count: int, targets: Targets, node: Node, work: Workspace) -> np.float32:
    """The gain of sending the first ``count`` members high."""
    if targets.n_labels <= N_LANES:
        lanes, mass = no_lanes(), 0
        for i in range(count):
            row = row_of(work.members[i])
            lanes, mass = add_line(lanes, work.lanes, row), mass + work.mass[row]
        return _gain(squared_excess(lanes, work.shares, mass), mass, node)
    sums = _empty_side(work)
    for i in range(count):
        sums = _move_high(row_of(work.members[i]), targets, node, work, sums)
    return _gain(_listed_excess(node, sums), sums[0], node)


@step
def best_prefix(
    values: np.ndarray,
    floor: float,
    count: int,
    least: int,
    targets: Targets,
    node: Node,
    work: Workspace,
) -> tuple[np.float32, int]:
    """The gain and length of the best prefix of the sorted members, or length 0.

    A prefix must end between two values, and leave ``least`` rows on each side.
    """
    members, in_lanes = work.members, targets.n_labels <= N_LANES
    lanes, mass = no_lanes(), 0
    sums = (0, 0, 0) if in_lanes else _empty_side(work)
    # The bits of a gain above those of a length: one integer maximum, and no branch to mispredict.
    best, value = 0, values[entry_of(members[0])]
    for i in range(min(count, node.end - node.start - least)):
        row = row_of(members[i])
        mass += work.mass[row]
        if in_lanes:
            lanes = add_line(lanes, work.lanes, row)
            excess = squared_excess(lanes, work.shares, mass)
        else:
            sums = _move_high(row, targets, node, work, sums)
            excess = _listed_excess(node, sums)
        gain = np.float32(_gain(excess, mass, node))
        following = values[entry_of(members[i + 1])] if i + 1 < count else floor
        allowed = (value > following) & (i + 1 >= least)
        packed: Any = (np.int64(gain.view(np.int32)) << 32) + i + 1
        best = max(best, packed & -np.int64(allowed))
        value = following
    return np.int32(best >> 32).view(np.float32), best & 0xFFFFFFFF


@step
def _gain(excess: np.float32, mass: int, node: Node) -> np.float32:
    return excess / np.float32(mass * (node.mass - mass))


@step
def _empty_side(work: Workspace) -> tuple[int, int, int]:
    for label in range(len(work.side)):
        work.side[label] = 0
    return 0, 0, 0


@step
def _move_high(
    row: int, targets: Targets, node: Node, work: Workspace, sums: tuple[int, int, int]
) -> tuple[int, int, int]:
    """Add a row to the high side, whose ``sums`` are m, Σ s_l² and Σ s_l · t_l."""
    mass, squares, products = sums
    weight = np.int64(work.weight[row])
    for index in range(targets.start[row], targets.start[np.uint64(row + 1)]):
        label = targets.label[index]
        held = work.side[label]
        work.side[label] = held + weight
        squares += weight * (2 * held + weight)
        products += weight * node.totals[label]
    return mass + work.mass[row], squares, products


@step
def _listed_excess(node: Node, sums: tuple[int, int, int]) -> np.float32:
    mass, squares, products = sums
    share = mass * (1 / node.mass)
    return np.float32(max(squares - 2 * share * products + share * share * node.squares, 0.0))
