"""Finding good supports: from pseudo-moments, greedily, and by swapping coordinates."""

from collections.abc import Iterable

import numpy as np

from .data import Array

_GREEDY_WORK = 2e7  # starts × k × d
_STARTS_IMPROVED = 8
_SWAPS_CHECKED = 16
_MAX_SWAPS = 200


def largest(scores: Array, k: int) -> Array:
    """The positions of the k largest scores."""
    return np.argsort(-scores, kind="stable")[:k]


def best_on_support(covariance: Array, support: Array) -> tuple[float, Array]:
    """The most variance on these coordinates, and its unit vector with largest entry positive."""
    values, vectors = np.linalg.eigh(covariance[np.ix_(support, support)])
    top, vector = vectors[:, -1], np.zeros(len(covariance))
    vector[support] = top * np.sign(top[np.abs(top).argmax()])
    return float(values[-1]), vector


def supports_from_moments(second_moments: Array, k: int) -> list[Array]:
    """Supports that Ẽ[vvᵀ] suggests: by its diagonal, and by its heaviest coordinates' rows.

    The rows tell apart the supports in a mixture, which the diagonal would blend.
    """
    mass = np.diag(second_moments)
    rows = second_moments[largest(mass, _STARTS_IMPROVED)]
    return [largest(np.abs(scores), k) for scores in (mass, *rows)]


def greedy_supports(covariance: Array, k: int) -> list[Array]:
    """The best supports grown one coordinate at a time, from many coordinates at once."""
    variances = np.diag(covariance)
    count = max(int(_GREEDY_WORK / (k * len(covariance))), 1)
    starts = largest(variances + np.linalg.norm(covariance, axis=1), count)
    each, supports = np.arange(len(starts)), starts[:, None]
    values, images = variances[starts], covariance[starts]  # xᵀΣx and Σx for each start's x
    for _ in range(k - 1):
        gains = _mixed_value(values[:, None], variances, images)
        gains[each[:, None], supports] = -np.inf
        added = gains.argmax(axis=1)
        angle = np.arctan2(2 * images[each, added], values - variances[added])[:, None] / 2
        values, images = (
            gains[each, added],
            np.cos(angle) * images + np.sin(angle) * covariance[added],
        )
        supports = np.column_stack([supports, added])
    distinct, first = np.unique(np.sort(supports, axis=1), axis=0, return_index=True)
    return list(distinct[largest(values[first], _STARTS_IMPROVED)])


def local_search(covariance: Array, supports: Iterable[Array]) -> Array:
    """The best support reached from any of these by swapping one coordinate at a time."""
    distinct = np.unique(np.sort(list(supports), axis=1), axis=0)
    return max((_swap(covariance, support) for support in distinct), key=lambda found: found[0])[1]


def _swap(covariance: Array, support: Array) -> tuple[float, Array]:
    value, vector = best_on_support(covariance, support)
    for _ in range(_MAX_SWAPS if len(support) < len(covariance) else 0):
        trials = _promising_swaps(covariance, support, vector)
        values = np.linalg.eigvalsh(covariance[trials[:, :, None], trials[:, None, :]])[:, -1]
        if values.max() <= value + 1e-13 * abs(value):
            break
        support = trials[values.argmax()]
        value, vector = best_on_support(covariance, support)
    return value, support


def _promising_swaps(covariance: Array, support: Array, vector: Array) -> Array:
    """Rank swaps by the best mix of the vector without one coordinate, and a new coordinate."""
    k = len(support)
    rest = vector[support] * (1 - np.eye(k))
    rest /= np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-100)
    images = rest @ covariance[support]
    values = np.einsum("ij,ij->i", images[:, support], rest)
    outside = np.setdiff1d(np.arange(len(covariance)), support)
    gains = _mixed_value(values[:, None], np.diag(covariance)[outside], images[:, outside])
    removed, added = np.unravel_index(largest(gains.ravel(), _SWAPS_CHECKED), gains.shape)
    trials = np.tile(support, (len(removed), 1))
    trials[np.arange(len(removed)), removed] = outside[added]
    return trials


def _mixed_value(first: Array, second: Array, cross: Array) -> Array:
    """The top eigenvalue of [[first, cross], [cross, second]]."""
    return np.asarray((first + second) / 2 + np.hypot((first - second) / 2, cross))
