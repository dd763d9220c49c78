"""The best cut of one node.

With s_l the weight of label l on a side and m the side's mass, a cut scores the sum over both
sides of (Σ_l s_l²) / m. That is the drop in Gini impurity up to a constant, for classes and for
label sets alike. All sums are integers, so the order of the rows cannot change a tree.
"""

from typing import NamedTuple

import numpy as np

from foldcube.methods.forest.bits import ONE, count_bits, random_below, random_fraction, step
from foldcube.methods.forest.columns import Columns

NO_CUT, CONSTANT = -1.0, -2.0
# Just past half way, so that rounding never decides the side of a value at the midpoint.
MIDDLE = 0.5 + 1e-9


class Targets(NamedTuple):
    """Row i has the labels ``label[start[i]:start[i + 1]]`` and counts as ``copies[i]`` cases."""

    start: np.ndarray
    label: np.ndarray
    copies: np.ndarray
    n_labels: int
    one_each: bool  # Every row has one label and one copy.


class Rules(NamedTuple):
    random_cuts: bool
    max_features: int
    max_depth: int
    min_samples_leaf: int


class Node(NamedTuple):
    """The rows ``order[start:end]``, with the weight of each label and the sum of their squares."""

    start: int
    end: int
    mass: int
    totals: np.ndarray
    squares: int


class Workspace(NamedTuple):
    random: np.ndarray
    features: np.ndarray  # Shuffled as they are drawn.
    weight: np.ndarray  # How often the tree drew each row.
    order: np.ndarray  # The drawn rows, each node's together.
    place: np.ndarray  # Each row's index in `order`.
    members: np.ndarray  # The entries of one feature that are in the node.
    unsorted: np.ndarray
    side: np.ndarray  # The weight of each label on the high side.
    bits: np.ndarray
    used_words: np.ndarray
    bits_before: np.ndarray


@step
def find_members(
    columns: Columns, feature: int, node: Node, work: Workspace, in_order: bool
) -> int:
    """List the feature's entries that lie in the node, by the cheaper way, and count them."""
    first, line = columns.start[feature], columns.rank_line[feature]
    length, size = columns.start[feature + 1] - first, node.end - node.start
    count = np.uint64(0)
    if line < 0 or length <= (3 * size if in_order else size):
        for entry in range(length):
            work.members[count] = entry
            place = work.place[columns.row[np.uint64(first + entry)]]
            count += np.uint64(np.uint64(place - node.start) < np.uint64(size))
        return np.int64(count)
    found = work.unsorted if in_order else work.members
    for place in range(np.uint64(node.start), np.uint64(node.end)):
        rank = columns.rank[line, work.order[place]]
        found[count] = rank - 1
        count += np.uint64(rank > 0)
    if in_order:
        _sort_members(np.int64(count), length, work)
    return np.int64(count)


@step
def _sort_members(count: int, bound: int, work: Workspace) -> None:
    """Sort distinct numbers without comparing: set a bit for each, and count the bits before it."""
    if count <= 4:
        for i in range(count):
            smaller = np.uint64(0)
            for j in range(count):
                smaller += np.uint64(work.unsorted[j] < work.unsorted[i])
            work.members[smaller] = work.unsorted[i]
        return
    for i in range(count):
        entry = np.uint64(work.unsorted[i])
        word = entry >> np.uint64(6)
        work.bits[word] |= ONE << (entry & np.uint64(63))
        work.used_words[word >> np.uint64(6)] |= ONE << (word & np.uint64(63))
    before = 0
    for block in range((bound >> 12) + 1):
        used, work.used_words[block] = work.used_words[block], 0
        while used:
            word = np.uint64(64 * block + count_bits(~used & (used - ONE)))
            work.bits_before[word] = before
            before += count_bits(work.bits[word])
            used &= used - ONE
    for i in range(count):
        entry = np.uint64(work.unsorted[i])
        word = entry >> np.uint64(6)
        lower = work.bits[word] & ((ONE << (entry & np.uint64(63))) - ONE)
        work.members[np.uint64(work.bits_before[word] + count_bits(lower))] = entry
    for i in range(count):
        work.bits[np.uint64(work.unsorted[i]) >> np.uint64(6)] = 0


@step
def _move_high(
    row: int, targets: Targets, node: Node, work: Workspace, sums: tuple[int, int, int]
) -> tuple[int, int, int]:
    """Add a row to the high side, whose ``sums`` are its mass, Σ s_l² and Σ s_l·total_l."""
    mass, squares, products = sums
    weight = np.int64(work.weight[row])
    if targets.one_each:
        label = targets.label[row]
        held = work.side[label]
        work.side[label] = held + weight
        squares += weight * (2 * held + weight)
        return mass + weight, squares, products + weight * node.totals[label]
    for index in range(targets.start[row], targets.start[np.uint64(row + 1)]):
        label = targets.label[index]
        held = work.side[label]
        work.side[label] = held + weight
        squares += weight * (2 * held + weight)
        products += weight * node.totals[label]
    return mass + weight * targets.copies[row], squares, products


@step
def _score(node: Node, sums: tuple[int, int, int]) -> float:
    mass, squares, products = sums
    low_mass, low_squares = float(node.mass - mass), node.squares - 2 * products + squares
    return (squares * low_mass + low_squares * float(mass)) / (mass * low_mass)


@step
def _between(low: float, high: float, fraction: float) -> float:
    threshold = low * (1 - fraction) + high * fraction
    return threshold if low <= threshold < high else low


@step
def _try_every_cut(
    rows: np.ndarray,
    values: np.ndarray,
    floor: float,
    count: int,
    targets: Targets,
    node: Node,
    least: int,
    work: Workspace,
) -> tuple[float, float]:
    """The best score and threshold, given the members in order."""
    size, members = node.end - node.start, work.members
    if count == size and values[members[0]] == values[members[count - 1]]:
        return CONSTANT, 0.0
    best, best_index, sums = NO_CUT, 0, (0, 0, 0)
    for i in range(min(count, size - least)):
        sums = _move_high(rows[members[i]], targets, node, work, sums)
        following = values[members[i + 1]] if i + 1 < count else floor
        score = _score(node, sums)
        better = (score > best) & (values[members[i]] > following) & (i + 1 >= least)
        best, best_index = (score if better else best), (i if better else best_index)
    following = values[members[best_index + 1]] if best_index + 1 < count else floor
    return best, _between(following, values[members[best_index]], MIDDLE)


@step
def _try_one_cut(
    rows: np.ndarray,
    values: np.ndarray,
    floor: float,
    count: int,
    targets: Targets,
    node: Node,
    rules: Rules,
    work: Workspace,
) -> tuple[float, float]:
    """The score and threshold of a random cut, or of the only cut of a two-valued feature."""
    size, members = node.end - node.start, work.members
    # Entries are sorted, so the extreme values belong to the extreme entries.
    top, bottom = np.uint32(0), np.uint32(0)
    two_valued = values[0] == values[len(values) - 1]
    if not two_valued:
        top = members[0]
        for i in range(count):
            top, bottom = min(top, members[i]), max(bottom, members[i])
    low, high = (values[bottom] if count == size else floor), values[top]
    if low == high:
        return CONSTANT, 0.0
    threshold = _between(low, high, random_fraction(work.random) if rules.random_cuts else MIDDLE)
    if not two_valued:
        kept = np.uint64(0)
        for i in range(count):
            entry = members[i]
            members[kept] = entry
            kept += np.uint64(values[entry] > threshold)
        count = np.int64(kept)
    if min(count, size - count) < rules.min_samples_leaf:
        return NO_CUT, 0.0
    sums = (0, 0, 0)
    for i in range(count):
        sums = _move_high(rows[members[i]], targets, node, work, sums)
    return _score(node, sums), threshold


@step
def best_cut(
    columns: Columns, targets: Targets, node: Node, rules: Rules, work: Workspace
) -> tuple[int, float]:
    """The best feature and threshold among ``max_features`` drawn, or feature -1.

    As in scikit-learn, drawing goes on until it meets a feature that varies in the node.
    """
    features, n_features = work.features, len(work.features)
    best, best_feature, best_threshold = CONSTANT, -1, 0.0
    for drawn in range(n_features):
        if drawn >= rules.max_features and best > CONSTANT:
            break
        pick = np.uint64(drawn + random_below(work.random, n_features - drawn))
        feature = features[pick]
        features[pick], features[drawn] = features[drawn], feature
        first, last = columns.start[feature], columns.start[np.uint64(feature + 1)]
        if first == last:
            continue
        rows, values = columns.row[first:last], columns.value[first:last]
        every_cut = not rules.random_cuts and values[0] > values[len(values) - 1]
        count = find_members(columns, feature, node, work, every_cut)
        if count == 0:
            continue
        for label in range(targets.n_labels):
            work.side[label] = 0
        floor = columns.floor[feature]
        if every_cut:
            score, threshold = _try_every_cut(
                rows, values, floor, count, targets, node, rules.min_samples_leaf, work
            )
        else:
            score, threshold = _try_one_cut(rows, values, floor, count, targets, node, rules, work)
        if score > best:
            best, best_feature, best_threshold = score, np.int64(feature), threshold
    return (best_feature if best > NO_CUT else -1), best_threshold
