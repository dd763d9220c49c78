"""Evening out a random deal by swapping units between its parts."""

import numpy as np

from foldcube.methods.splits.units import Units

_MOST_ROUNDS = 60
_PROPOSALS = 256
_SWAPS_A_ROUND = 32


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
        held = self.held.take(part, axis=0)
        held += added
        filled = held[..., -1] > self.empty.take(part)
        excess = np.abs(held, out=held)
        excess -= self.tolerance.take(part, axis=0)
        excess *= excess + np.abs(excess)  # Twice the square of what is above 0.
        cost = excess.reshape(-1, len(self.weight)).dot(self.weight) / 2
        return np.where(filled, cost.reshape(part.shape), np.inf)

    def gain_from(self, parts: np.ndarray, added: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each swap between two parts would save, and what those parts would then cost.

        Savings are in whole ten-billionths, so that no processor's rounding breaks a tie.
        """
        cost = self.cost_with(parts, added)
        saved = self.cost.take(parts) - cost
        return np.rint(1e10 * (saved[:, 0] + saved[:, 1])), cost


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
    for _ in range(_MOST_ROUNDS if units.grouped else min(8 + len(units) // 100, _MOST_ROUNDS)):
        if idle_rounds == 2 or not tally.cost.any():
            break
        pairs = rng.integers(len(part), size=(_PROPOSALS, 2))
        idle_rounds = 0 if _make_good_swaps(pairs, counts, part, tally) else idle_rounds + 1
    return part[: len(units)]


def _make_good_swaps(
    pairs: np.ndarray, counts: np.ndarray, part: np.ndarray, tally: _Tally
) -> bool:
    """Change ``part`` and ``tally`` in place, and say whether anything changed."""
    parts = part.take(pairs)
    apart = parts[:, 0] != parts[:, 1]
    pairs, parts = pairs[apart], parts[apart]
    added = counts.take(pairs, axis=0).astype(float)
    added = added[:, ::-1] - added
    gain, cost = tally.gain_from(parts, added)
    best = np.argsort(-gain, kind="stable")[:_SWAPS_A_ROUND]
    best = best[gain[best] > 0]
    if not len(best):
        return False
    pairs, parts, added, gain, cost = (a[best] for a in (pairs, parts, added, gain, cost))
    worthwhile = gain[0] / 4  # A fresh round would find better than what is below this.
    while gain[swap := gain.argmax()] > worthwhile:
        tally.held[parts[swap]] += added[swap]
        tally.cost[parts[swap]] = cost[swap]
        part[pairs[swap]] = parts[swap, ::-1]
        parts = part.take(pairs)
        gain, cost = tally.gain_from(parts, added)
        gain[parts[:, 0] == parts[:, 1]] = 0
    return True
