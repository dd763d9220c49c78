"""A node's rows, and finding a feature's entries among them."""

from typing import NamedTuple

import numpy as np

from foldcube.methods.forest.bits import ONE, count_bits, step
from foldcube.methods.forest.columns import Columns
from foldcube.methods.forest.lanes import N_LANES


class Node(NamedTuple):
    """The rows ``order[start:end]``, with the weight of each label and the sum of their squares."""

    start: int
    end: int
    mass: int
    totals: np.ndarray
    squares: int


class Workspace(NamedTuple):
    """Scratch arrays, which all trees of a forest use in turn."""

    random: np.ndarray
    features: np.ndarray  # Shuffled as they are drawn.
    weight: np.ndarray  # How often the tree drew each row.
    mass: np.ndarray  # Weight times copies.
    lanes: np.ndarray  # Weight times label, if the labels fit in lanes.
    order: np.ndarray  # The drawn rows, each node's together.
    place: np.ndarray  # Each row's index in `order`.
    members: np.ndarray  # One feature's entries in the node, each as entry · 2³² + row.
    unsorted: np.ndarray
    bits: np.ndarray
    used_words: np.ndarray
    bits_before: np.ndarray
    side: np.ndarray  # The weight of each label on a cut's high side.
    shares: np.ndarray  # The node's label totals over its mass, as lanes.

    @classmethod
    def allocate(cls, n_rows: int, n_features: int, n_labels: int) -> Workspace:
        return cls(
            random=np.empty(1, np.uint64),
            features=np.empty(n_features, np.uint32),
            weight=np.empty(n_rows, np.uint8),
            mass=np.empty(n_rows, np.uint32),
            lanes=np.zeros((n_rows, N_LANES), np.uint8),
            order=np.empty(n_rows, np.uint32),
            place=np.empty(n_rows, np.uint32),
            members=np.empty(n_rows + 1, np.uint64),
            unsorted=np.empty(n_rows + 4, np.uint64),
            bits=np.zeros(n_rows // 64 + 1, np.uint64),
            used_words=np.zeros(n_rows // 4096 + 1, np.uint64),
            bits_before=np.empty(n_rows // 64 + 1, np.uint32),
            side=np.empty(n_labels, np.int32),
            shares=np.zeros(N_LANES, np.float32),
        )


@step
def entry_of(member: np.uint64) -> np.uint64:
    return member >> np.uint64(32)


@step
def row_of(member: np.uint64) -> np.uint32:
    return np.uint32(member)


@step
def find_members(
    columns: Columns, feature: int, node: Node, work: Workspace, in_order: bool
) -> np.int64:
    """List the feature's entries that lie in the node, by the cheaper way, and count them."""
    first, line = columns.start[feature], columns.rank_line[feature]
    length, size = columns.start[feature + 1] - first, node.end - node.start
    count = np.uint64(0)
    if line < 0 or length <= (3 * size if in_order else size):
        for entry in range(length):
            row = columns.row[np.uint64(first + entry)]
            work.members[count] = (entry << 32) + row
            count += np.uint64(np.uint64(work.place[row] - node.start) < np.uint64(size))
        return np.int64(count)
    found = work.unsorted if in_order else work.members
    for place in range(np.uint64(node.start), np.uint64(node.end)):
        row = work.order[place]
        listed = np.int64(columns.rank[row, np.uint64(line)]) - 1
        found[count] = (listed << 32) + row
        count += np.uint64(listed >= 0)
    if in_order:
        _sort_members(np.int64(count), length, work)
    return np.int64(count)


@step
def _sort_members(count: int, n_entries: int, work: Workspace) -> None:
    """Sort without comparing: set each entry's bit, and count the bits before it."""
    if count <= 4:
        for i in range(count):
            smaller = np.uint64(0)
            for j in range(4):
                smaller += np.uint64((j < count) & (work.unsorted[j] < work.unsorted[i]))
            work.members[smaller] = work.unsorted[i]
        return
    for i in range(count):
        word, bit = _word_and_bit(entry_of(work.unsorted[i]))
        work.bits[word] |= bit
    _count_bits_before(count, (n_entries >> 6) + 1, work)
    for i in range(count):
        member = work.unsorted[i]
        word, bit = _word_and_bit(entry_of(member))
        before = work.bits_before[word] + count_bits(work.bits[word] & (bit - ONE))
        work.members[np.uint64(before)] = member
    for i in range(count):
        work.bits[entry_of(work.unsorted[i]) >> np.uint64(6)] = 0


@step
def _count_bits_before(count: int, n_words: int, work: Workspace) -> None:
    """For each word in use. Where few are, a second level of bits says which."""
    before = 0
    if n_words <= 4 * count:
        for word in range(n_words):
            work.bits_before[word] = before
            before += count_bits(work.bits[word])
        return
    for i in range(count):
        block, bit = _word_and_bit(entry_of(work.unsorted[i]) >> np.uint64(6))
        work.used_words[block] |= bit
    for block in range((n_words + 63) >> 6):
        used, work.used_words[block] = work.used_words[block], 0
        while used:
            lowest = np.uint64(64 * block + count_bits(~used & (used - ONE)))
            work.bits_before[lowest] = before
            before += count_bits(work.bits[lowest])
            used &= used - ONE


@step
def _word_and_bit(index: np.uint64) -> tuple[np.uint64, np.uint64]:
    return index >> np.uint64(6), ONE << (index & np.uint64(63))
