"""The best cut of one node."""

from typing import NamedTuple

import numpy as np

from foldcube.methods.forest.bits import random_below, random_fraction, step
from foldcube.methods.forest.columns import Columns
from foldcube.methods.forest.gini import Targets, best_prefix, gain_of_all
from foldcube.methods.forest.lanes import N_LANES
from foldcube.methods.forest.nodes import Node, Workspace, entry_of, find_members

# Gains that stand for a feature with no allowed cut, and one that is constant in the node.
NO_CUT, CONSTANT = -1.0, -2.0
# Just past half way, so that rounding never decides the side of a value at the midpoint.
MIDDLE = 0.5 + 1e-9


class Rules(NamedTuple):
    random_cuts: bool
    max_features: int
    max_depth: int
    min_samples_leaf: int


class Feature(NamedTuple):
    """One column's values, and how many of its entries are members of the node."""

    values: np.ndarray
    floor: float
    n_members: int


@step
def best_cut(
    columns: Columns, targets: Targets, node: Node, rules: Rules, work: Workspace
) -> tuple[np.int64, float]:
    """The best feature and threshold among ``max_features`` drawn, or feature -1.

    As in scikit-learn, drawing goes on until it meets a feature that varies in the node.
    """
    if targets.n_labels <= N_LANES:
        for label in range(targets.n_labels):
            work.shares[label] = node.totals[label] / node.mass
    best, best_column, best_threshold = CONSTANT, np.int64(-1), 0.0
    for drawn in range(len(work.features)):
        if drawn >= rules.max_features and best > CONSTANT:
            break
        column = _draw_feature(drawn, work)
        values = columns.value[columns.start[column] : columns.start[np.uint64(column + 1)]]
        if len(values) == 0:
            continue
        every_cut = not rules.random_cuts and values[0] > values[len(values) - 1]
        count = find_members(columns, column, node, work, every_cut)
        if count == 0:
            continue
        feature = Feature(values, columns.floor[column], count)
        if every_cut:
            gain, threshold = _try_every_cut(feature, targets, node, rules, work)
        else:
            gain, threshold = _try_one_cut(feature, targets, node, rules, work)
        if gain > best:
            best, best_column, best_threshold = gain, np.int64(column), threshold
    return (best_column if best > NO_CUT else np.int64(-1)), best_threshold


@step
def _draw_feature(drawn: int, work: Workspace) -> int:
    features = work.features
    pick = np.uint64(drawn + random_below(work.random, len(features) - drawn))
    features[pick], features[drawn] = features[drawn], features[pick]
    return features[drawn]


@step
def _try_every_cut(
    feature: Feature, targets: Targets, node: Node, rules: Rules, work: Workspace
) -> tuple[float, float]:
    """The best gain and its threshold, given the members in order."""
    (values, floor, count), members = feature, work.members
    gain, length = best_prefix(values, floor, count, rules.min_samples_leaf, targets, node, work)
    if length == 0:
        alike = values[entry_of(members[0])] == values[entry_of(members[count - 1])]
        return (CONSTANT if alike and count == node.end - node.start else NO_CUT), 0.0
    low = values[entry_of(members[length])] if length < count else floor
    return gain, _between(low, values[entry_of(members[length - 1])], MIDDLE)


@step
def _try_one_cut(
    feature: Feature, targets: Targets, node: Node, rules: Rules, work: Workspace
) -> tuple[float, float]:
    """The gain and threshold of a random cut, or of the only cut of a two-valued feature."""
    (values, floor, count), members, size = feature, work.members, node.end - node.start
    first = last = members[0]
    two_valued = values[0] == values[len(values) - 1]
    if not two_valued:
        for i in range(count):
            first, last = min(first, members[i]), max(last, members[i])
    low, high = (values[entry_of(last)] if count == size else floor), values[entry_of(first)]
    if low == high:
        return CONSTANT, 0.0
    threshold = _between(low, high, random_fraction(work.random) if rules.random_cuts else MIDDLE)
    if not two_valued:
        count = keep_above(values, threshold, count, members)
    if min(count, size - count) < rules.min_samples_leaf:
        return NO_CUT, 0.0
    return gain_of_all(count, targets, node, work), threshold


@step
def keep_above(values: np.ndarray, threshold: float, count: int, members: np.ndarray) -> np.int64:
    """Drop the members at or below the threshold, and count the rest."""
    kept = np.uint64(0)
    for i in range(count):
        member = members[i]
        members[kept] = member
        kept += np.uint64(values[entry_of(member)] > threshold)
    return np.int64(kept)


@step
def _between(low: float, high: float, fraction: float) -> float:
    threshold = low * (1 - fraction) + high * fraction
    return threshold if low <= threshold < high else low
