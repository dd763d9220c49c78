"""Evening out a random deal by swapping units between its parts."""

import numpy as np

from foldcube.methods.splits.units import Units

_ROUNDS = 60
_PROPOSALS = 256
_SWAPS_A_ROUND = 48


class _Tally:
    """How many rows of each label each part holds, against how many it should."""

    def __init__(self, counts: np.ndarray, part: np.ndarray, shares: np.ndarray) -> None:
        self.held = np.array([counts[part == p].sum(axis=0) for p in range(len(shares))], float)
        total = self.held.sum(axis=0)
        # Within half an average unit is close enough. Asking for more would steer every seed to
        # the same few splits, and always keep a label with one case out of a small test part.
        slack = np.maximum(total / np.maximum(np.count_nonzero(counts, axis=0), 1) - 1, 0) / 2
        target = np.round(shares[:, None] * total, 9)
        low, high = np.floor(target - slack), np.ceil(target + slack)
        self.held -= (low + high) / 2
        self.empty = -(low + high)[:, -1] / 2
        self.tolerance = (high - low) / 2
        self.weight = 1 / np.maximum(total, 1)
        self.weight[-1] *= len(total)  # The parts' sizes count as much as all labels together.
        self.cost = self.cost_with(np.arange(len(shares)), np.zeros(1))

    def cost_with(self, part: np.ndarray, added: np.ndarray) -> np.ndarray:
        """The chi-square distance of parts from their tolerated counts, after adding rows."""
        held = self.held[part] + added
        excess = np.maximum(np.abs(held) - self.tolerance[part], 0)
        return np.where(held[..., -1] > self.empty[part], (excess * excess) @ self.weight, np.inf)


def balance(
    units: Units, part: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Swap random pairs of units while that brings the parts nearer their ``shares`` of each label.

    No part is emptied. If the units are of one size, each part keeps its number of rows.
    """
    if not (units.grouped or units.multilabel):
        return part  # Dealing class by class is already exact.
    counts = units.counts
    if np.ptp(units.sizes):  # A swap with an empty unit is a move.
        counts = np.vstack([counts, np.zeros_like(counts)])
        part = np.concatenate([part, rng.permutation(part)])
    tally = _Tally(counts, part, shares)
    idle_rounds = 0
    for _ in range(_ROUNDS):
        if idle_rounds == 2 or not tally.cost.any():
            break
        pairs = rng.integers(len(part), size=(_PROPOSALS, 2))
        idle_rounds = 0 if _make_good_swaps(pairs, counts, part, tally) else idle_rounds + 1
    return part[: len(units)]


def _make_good_swaps(
    pairs: np.ndarray, counts: np.ndarray, part: np.ndarray, tally: _Tally
) -> bool:
    """Change ``part`` and ``tally`` in place, and say whether anything changed."""
    pairs = pairs[part[pairs[:, 0]] != part[pairs[:, 1]]]
    added = counts[pairs[:, ::-1]].astype(float) - counts[pairs]
    gain = (tally.cost[part[pairs]] - tally.cost_with(part[pairs], added)).sum(axis=1)
    promising = np.flatnonzero(gain > 1e-12)
    for proposal in promising[np.argsort(-gain[promising], kind="stable")[:_SWAPS_A_ROUND]]:
        parts = part[pairs[proposal]]
        cost = tally.cost_with(parts, added[proposal])  # Earlier swaps may have spoilt this one.
        if parts[0] != parts[1] and cost.sum() < tally.cost[parts].sum() - 1e-12:
            tally.held[parts] += added[proposal]
            tally.cost[parts] = cost
            part[pairs[proposal]] = parts[::-1]
    return len(promising) > 0
