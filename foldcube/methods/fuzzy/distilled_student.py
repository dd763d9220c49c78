"""Fits a few Gaussian rules to a teacher's outputs by Adam, pruning conditions on the way."""

from typing import NamedTuple

import numpy as np

STEPS = 600
BATCH = 256
RATE = 0.06  # Falls to 0 over the second half. Precisions move at half this rate.
CONSEQUENT_DECAY = 1e-4
PRUNING_STEPS = range(95, 365, 5)
LAST_PENALISED_STEP = 420  # Afterwards the remaining conditions are fitted without shrinkage.
FARTHEST_CENTRE = 2.0


class Rules(NamedTuple):
    """Rule k fires with exp(-sum_j precisions_kj (z_j - centres_kj)^2 / 2), normalised over k.

    A precision of 0 is a condition that the rule does not have.
    """

    centres: np.ndarray
    precisions: np.ndarray
    consequents: np.ndarray


class Lesson(NamedTuple):
    """Batches of points with the teacher's outputs, and where a centre may lie."""

    powers: np.ndarray  # (n_batches, BATCH, 2 n_features + 1): z, z^2 and 1
    outputs: np.ndarray  # (n_batches, n_classes, BATCH)
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, outputs: np.ndarray, Z: np.ndarray) -> Lesson:
        """Centres stay within the training cases ``Z``, so each has a value in original units."""
        powers = np.hstack([points, np.square(points), np.ones_like(points[:, :1])])
        ends = np.array([Z.min(axis=0), Z.max(axis=0)], dtype=points.dtype)
        return cls(
            powers.reshape(-1, BATCH, powers.shape[1]),
            np.ascontiguousarray(outputs.reshape(-1, BATCH, outputs.shape[1]).mT),
            *ends.clip(-FARTHEST_CENTRE, FARTHEST_CENTRE),
        )


def gradient(rules: Rules, powers: np.ndarray, wanted: np.ndarray) -> Rules:
    """The gradient of half the mean squared distance of the rules' outputs from ``wanted``.

    A log firing strength is linear in (z, z^2, 1), so each direction is one matrix product.
    """
    centres, precisions, consequents = rules
    slopes = precisions * centres
    constants = (slopes * centres).sum(axis=1, keepdims=True)
    firing = np.concatenate([slopes, -0.5 * precisions, -0.5 * constants], axis=1) @ powers.T
    firing -= firing.max(axis=0)
    np.exp(np.maximum(firing, -30, out=firing), out=firing)  # Subnormal numbers are slow.
    firing /= firing.sum(axis=0)

    outputs = consequents.T @ firing
    errors = (outputs - wanted) / len(powers)
    by_log_firing = firing * (consequents @ errors - (outputs * errors).sum(axis=0))
    moments = by_log_firing @ powers
    n_features = centres.shape[1]
    first, second, total = moments[:, :n_features], moments[:, n_features:-1], moments[:, -1:]
    pull = first - centres * total
    return Rules(precisions * pull, 0.5 * (centres * (first + pull) - second), firing @ errors.T)


def strongest_conditions(rules: Rules, count: int) -> np.ndarray:
    """A mask of each rule's ``count`` conditions whose log membership varies the most.

    Over standard normal z, that variance is precision^2 (centre^2 + 1/2).
    """
    variance = np.square(rules.precisions) * (np.square(rules.centres) + 0.5)
    mask = np.zeros_like(variance)
    np.put_along_axis(mask, np.argsort(-variance, axis=1, kind="stable")[:, :count], 1, axis=1)
    return mask


def train(start: Rules, lesson: Lesson, max_conditions: int, alpha: float) -> Rules:
    """Minimise the squared error plus ``alpha`` times the sum of the precisions.

    The penalty drives needless precisions to exactly 0. Meanwhile the number of conditions
    that a rule may have falls geometrically to ``max_conditions``.
    """
    n_features = start.centres.shape[1]
    values = np.concatenate([part.ravel() for part in start], dtype=np.float32)
    parts = np.split(values, [start.centres.size, 2 * start.centres.size])
    rules = Rules(*(part.reshape(len(start.centres), -1) for part in parts))  # Views of `values`.
    rates = np.repeat(np.array([RATE, RATE / 2, RATE], np.float32), [part.size for part in start])
    mean, mean_square = np.zeros_like(values), np.zeros_like(values)
    counts = np.geomspace(n_features, max_conditions, len(PRUNING_STEPS)).round().astype(int)
    allowed = np.ones_like(rules.precisions) * (lesson.lowest < lesson.highest)

    for step in range(1, STEPS + 1):
        batch = step % len(lesson.powers)
        slope = gradient(rules, lesson.powers[batch], lesson.outputs[batch])
        slope.precisions[:] += alpha if step <= LAST_PENALISED_STEP else 0
        slope.consequents[:] += CONSEQUENT_DECAY * rules.consequents
        flat = np.concatenate(slope, axis=None)
        mean += 0.1 * (flat - mean)
        mean_square += 0.01 * (flat * flat - mean_square)
        pace = min(1, 2 - 2 * step / STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        values -= pace * rates * mean / (np.sqrt(mean_square) + 1e-8)

        np.minimum(np.maximum(rules.centres, lesson.lowest), lesson.highest, out=rules.centres)
        np.multiply(np.maximum(rules.precisions, 0), allowed, out=rules.precisions)
        if step in PRUNING_STEPS:
            allowed *= strongest_conditions(rules, counts[PRUNING_STEPS.index(step)])
        if step == PRUNING_STEPS[-1]:
            allowed *= rules.precisions > 0
    return Rules(*(part.astype(np.float64) for part in rules))
