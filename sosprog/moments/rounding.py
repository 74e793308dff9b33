"""Turning pseudo-moments into vectors."""

from typing import TypeAlias

import numpy as np

from ..algebra import PolynomialLike, array, flattened, outer
from ..arrays import Array
from .expectation import PseudoExpectation

Seed: TypeAlias = int | np.random.Generator | None


def top_eigenvector(expectation: PseudoExpectation, vector: PolynomialLike) -> Array:
    """A unit top eigenvector of Ẽ[v vᵀ], in the shape of v, with its largest entry positive."""
    v = array(vector)
    if v.size == 0:
        raise ValueError("top_eigenvector needs a vector with at least one entry.")
    top = np.linalg.eigh(expectation(outer(v, v)))[1][:, -1]
    return np.asarray(top * np.sign(top[np.abs(top).argmax()])).reshape(v.shape)


def sample_gaussian(
    expectation: PseudoExpectation, vector: PolynomialLike, count: int, seed: Seed = None
) -> Array:
    """Samples with Ẽ's mean and covariance of a vector, of shape `(count, *vector.shape)`.

    In expectation they agree with Ẽ on every polynomial of degree 2 in the vector.
    """
    v = array(vector)
    noise = _centred_samples(expectation.covariance(v), count, seed)
    return np.asarray(expectation(v) + noise.reshape(count, *v.shape))


def sample_hyperplane(
    expectation: PseudoExpectation, vector: PolynomialLike, count: int, seed: Seed = None
) -> Array:
    """Signs ±1 by random hyperplanes (Goemans and Williamson), of shape `(count, *vector.shape)`.

    The hyperplanes cut the Gram vectors of (1, vector), and the side that holds 1 counts as +1,
    so first moments are respected too. For variables in {0, 1}, pass `2 * s - 1`.
    """
    v = array(vector)
    extended = flattened([1, v])
    samples = _centred_samples(expectation(outer(extended, extended)), count, seed)
    return np.where(samples[:, 1:] * samples[:, :1] >= 0, 1, -1).reshape(count, *v.shape)


def _centred_samples(covariance: Array, count: int, seed: Seed) -> Array:
    values, vectors = np.linalg.eigh(covariance)
    factor = vectors * np.sqrt(np.maximum(values, 0))  # a solver leaves slightly negative ones
    return np.asarray(np.random.default_rng(seed).standard_normal((count, len(values))) @ factor.T)
