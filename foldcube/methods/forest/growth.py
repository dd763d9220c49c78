"""Drawing patients, and growing a tree on each draw."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from foldcube.methods.compiled import kernel
from foldcube.methods.forest.bits import random_below, scramble, step
from foldcube.methods.forest.columns import Columns, sort_columns
from foldcube.methods.forest.cuts import Rules, best_cut, keep_above
from foldcube.methods.forest.gini import Targets
from foldcube.methods.forest.lanes import N_LANES
from foldcube.methods.forest.nodes import Node, Workspace, find_members, row_of
from foldcube.methods.forest.trees import Trees

UNLIMITED_DEPTH = 2**62
MOST_LEAVES = 2**31 - 3


class Pending(NamedTuple):
    """A stack of the nodes still to be cut."""

    start: np.ndarray
    end: np.ndarray
    depth: np.ndarray
    mass: np.ndarray
    node: np.ndarray  # Its index in `Trees`.
    totals: np.ndarray


def tree_seeds(random_state: Any, n_trees: int) -> np.ndarray:
    """One seed a tree. A smaller forest is the beginning of a larger one."""
    first = check_random_state(random_state).randint(2**62, dtype=np.int64)
    return np.uint64(first) + np.arange(n_trees, dtype=np.uint64)


def draw_patients(seeds: np.ndarray, patient: np.ndarray, n_draws: int) -> np.ndarray:
    """How often each tree draws each row's patient, of shape (n_trees, n_rows)."""
    counts = np.zeros((len(seeds), patient.max() + 1), np.uint8)
    _count_draws(seeds, n_draws, counts, np.empty(1, np.uint64))
    return counts.take(patient, axis=1)


@kernel
def _count_draws(seeds: np.ndarray, n_draws: int, counts: np.ndarray, state: np.ndarray) -> None:
    for tree in range(len(seeds)):
        state[0] = scramble(~seeds[tree])
        for _ in range(n_draws):
            counts[tree, random_below(state, counts.shape[1])] += 1


def grow(X: Any, targets: Targets, draws: np.ndarray, seeds: np.ndarray, rules: Rules) -> Trees:
    """One tree for each seed, on the rows weighted by its line of ``draws``."""
    (n_rows, n_features), n_trees = X.shape, len(seeds)
    n_drawn = int(np.count_nonzero(draws))
    most_leaves = min(n_trees + n_drawn, n_trees * 2 ** min(rules.max_depth, 40))
    if most_leaves > MOST_LEAVES:
        raise ValueError(
            f"{n_trees:,} trees on {n_rows:,} rows may have {most_leaves:,} leaves, and the limit "
            f"is {MOST_LEAVES:,}. Lower n_estimators."
        )
    most_shares = min(n_trees * len(targets.label), most_leaves * targets.n_labels)
    trees = Trees.allocate(n_trees, most_leaves, most_shares)
    height = n_rows.bit_length() + 2  # The smaller child is cut first.
    start, end, depth, mass, index = np.empty((5, height), np.int64)
    totals = np.empty((height, targets.n_labels), np.int32)
    pending = Pending(start, end, depth, mass, index, totals)
    work = Workspace.allocate(n_rows, n_features, targets.n_labels)
    _grow_trees(sort_columns(X), targets, draws, seeds, rules, work, pending, trees)
    return trees.trimmed()


@kernel(_nrt=False)
def _grow_trees(
    columns: Columns,
    targets: Targets,
    draws: np.ndarray,
    seeds: np.ndarray,
    rules: Rules,
    work: Workspace,
    pending: Pending,
    trees: Trees,
) -> None:
    n_nodes = n_leaves = 0
    for tree in range(len(seeds)):
        work.random[0] = scramble(seeds[tree])
        _plant(draws[tree], targets, work, pending)
        trees.root[tree] = pending.node[0] = n_nodes
        top, n_nodes = 0, n_nodes + 1
        while top >= 0:
            node, index = _node_at(top, pending), pending.node[top]
            feature, threshold = -1, 0.0
            if pending.depth[top] < rules.max_depth and _can_cut(columns, node, rules, work):
                feature, threshold = best_cut(columns, targets, node, rules, work)
            if feature < 0:
                trees.feature[index], trees.threshold[index] = 0, np.inf
                trees.low[index], trees.leaf[index] = index, n_leaves
                _store_shares(node, n_leaves, trees)
                n_leaves, top = n_leaves + 1, top - 1
            else:
                trees.feature[index], trees.threshold[index] = feature, threshold
                trees.low[index], trees.leaf[index] = n_nodes, -1
                middle = _partition(columns, feature, threshold, node, work)
                _push_children(top, middle, n_nodes, targets, work, pending)
                n_nodes, top = n_nodes + 2, top + 1
        trees.first_leaf[tree + 1] = n_leaves


@step
def _plant(draws: np.ndarray, targets: Targets, work: Workspace, pending: Pending) -> None:
    """Put the drawn rows into a root."""
    for feature in range(len(work.features)):
        work.features[feature] = feature
    size = 0
    for row in range(len(draws)):
        drawn = (draws[row] > 0) & (targets.copies[row] > 0)
        work.weight[row], work.mass[row] = draws[row], draws[row] * targets.copies[row]
        if targets.n_labels <= N_LANES:
            for index in range(targets.start[row], targets.start[row + 1]):
                work.lanes[row, targets.label[index]] = draws[row]
        work.order[size] = row
        work.place[row] = size if drawn else len(draws)
        size += drawn
    pending.start[0], pending.end[0], pending.depth[0] = 0, size, 0
    _add_up(np.int64(0), targets, work, pending)


@step
def _add_up(top: int, targets: Targets, work: Workspace, pending: Pending) -> None:
    """Set a pending node's mass and label totals from its rows."""
    totals, mass = pending.totals[top], 0
    for label in range(len(totals)):
        totals[label] = 0
    for place in range(np.uint64(pending.start[top]), np.uint64(pending.end[top])):
        row = work.order[place]
        weight = np.int64(work.weight[row])
        mass += work.mass[row]
        for index in range(targets.start[row], targets.start[np.uint64(row + 1)]):
            totals[targets.label[index]] += weight
    pending.mass[top] = mass


@step
def _node_at(top: int, pending: Pending) -> Node:
    totals, squares = pending.totals[top], 0
    for label in range(len(totals)):
        squares += np.int64(totals[label]) * totals[label]
    return Node(pending.start[top], pending.end[top], pending.mass[top], totals, squares)


@step
def _can_cut(columns: Columns, node: Node, rules: Rules, work: Workspace) -> bool:
    """Whether the node is large enough, and its rows differ both in labels and in features."""
    if node.end - node.start < 2 * rules.min_samples_leaf:
        return False
    labelled = 0
    for label in range(len(node.totals)):
        labelled += node.totals[label]
    if node.squares == node.mass * labelled:
        return False
    first = columns.fingerprint[work.order[node.start]]
    for place in range(node.start + 1, node.end):
        if columns.fingerprint[work.order[place]] != first:
            return True
    return False


@step
def _store_shares(node: Node, leaf: int, trees: Trees) -> None:
    index = np.int64(trees.share_start[leaf])
    for label in range(len(node.totals)):
        if node.totals[label]:
            trees.share_label[index], trees.share[index] = label, node.totals[label] / node.mass
            index += 1
    trees.share_start[leaf + 1] = index


@step
def _partition(
    columns: Columns, feature: int, threshold: float, node: Node, work: Workspace
) -> np.int64:
    """Swap the rows above the threshold to the node's end, and return where they begin."""
    count = find_members(columns, feature, node, work, False)
    count = keep_above(columns.value[columns.start[feature] :], threshold, count, work.members)
    middle = np.uint64(node.end)
    for i in range(count):
        middle -= np.uint64(1)
        row, displaced = row_of(work.members[i]), work.order[middle]
        place = work.place[row]
        work.order[place], work.place[displaced] = displaced, place
        work.order[middle], work.place[row] = row, middle
    return np.int64(middle)


@step
def _push_children(
    top: int, middle: int, index: int, targets: Targets, work: Workspace, pending: Pending
) -> None:
    """Replace the top node by its children. Only the smaller one's rows are added up."""
    start, end, above = pending.start[top], pending.end[top], top + 1
    high_is_smaller = end - middle <= middle - start
    low, high = (top, above) if high_is_smaller else (above, top)
    pending.start[low], pending.end[low], pending.node[low] = start, middle, index
    pending.start[high], pending.end[high], pending.node[high] = middle, end, index + 1
    pending.depth[top] = pending.depth[above] = pending.depth[top] + 1
    _add_up(above, targets, work, pending)
    pending.mass[top] -= pending.mass[above]
    for label in range(targets.n_labels):
        pending.totals[top, label] -= pending.totals[above, label]
