"""Turning pseudo-moments into vectors."""

from typing import TypeAlias

import numpy as np

from ..algebra import PolynomialLike, array, flattened, outer
from ..arrays import Array
from .expectation import PseudoExpectation
from .factor import gram_vectors

Seed: TypeAlias = int | np.random.Generator | None


def top_eigenvector(expectation: PseudoExpectation, vector: PolynomialLike) -> Array:
    """A unit top eigenvector of Ẽ[v vᵀ], or of Ẽ[v v*] for a complex v.

    Args:
        expectation: The operator Ẽ.
        vector: The array v, of variables or polynomials.

    Returns:
        The eigenvector in the shape of v, with its largest entry positive.

    Raises:
        ValueError: The vector is empty.
        MissingMomentError: The operator lacks a second moment of v.

    Examples:
        >>> v = sos.variables("v", 2)
        >>> E = sos.System(v @ v == 1).maximize((3 * v[0] + 4 * v[1]) ** 2).expectation
        >>> sos.top_eigenvector(E, v).round(4)
        array([0.6, 0.8])
    """
    v = array(vector)
    if v.size == 0:
        raise ValueError("top_eigenvector needs a vector with at least one entry.")
    if (rows := gram_vectors(expectation, v)) is None:
        top = np.linalg.eigh(expectation(outer(v, v.conj())))[1][:, -1]
    else:
        top = np.linalg.svd(rows, full_matrices=False)[0][:, 0]
    return np.asarray(top / np.sign(top[np.abs(top).argmax()])).reshape(v.shape)


def sample_gaussian(
    expectation: PseudoExpectation, vector: PolynomialLike, count: int, seed: Seed = None
) -> Array:
    """Gaussian samples with Ẽ's mean and covariance of a vector.

    In expectation they agree with Ẽ on every polynomial of degree 2 in the vector.

    Args:
        expectation: The operator Ẽ.
        vector: An array of variables or polynomials.
        count: The number of samples.
        seed: An integer or a NumPy generator; by default the samples differ on each call.

    Returns:
        An array of shape `(count, *vector.shape)`.

    Raises:
        MissingMomentError: The operator lacks a second moment of the vector.
    """
    v = array(vector)
    if v.is_complex:
        parts = sample_gaussian(expectation, [v.real, v.imag], count, seed)
        return np.asarray(parts[:, 0] + 1j * parts[:, 1])
    rows = gram_vectors(expectation, v)
    root = _root(expectation.covariance(v)) if rows is None else rows[:, 1:]
    noise = _centred_samples(root, count, seed)
    noise += np.ravel(expectation(v))
    return noise.reshape(count, *v.shape)


def sample_hyperplane(
    expectation: PseudoExpectation, vector: PolynomialLike, count: int, seed: Seed = None
) -> Array:
    """Signs ±1 by random hyperplanes (Goemans and Williamson).

    The hyperplanes cut the Gram vectors of (1, vector). The side that holds 1 counts as +1, so
    first moments are respected too.

    Args:
        expectation: The operator Ẽ.
        vector: An array of variables or polynomials. For s in {0, 1}, pass `2 * s - 1`.
        count: The number of samples.
        seed: An integer or a NumPy generator; by default the samples differ on each call.

    Returns:
        An array of shape `(count, *vector.shape)`.

    Raises:
        MissingMomentError: The operator lacks a second moment of the vector.

    Examples:
        >>> x = sos.variables("x", 2)
        >>> E = sos.System(x**2 == 1).maximize(x[0] - x[1]).expectation
        >>> sos.sample_hyperplane(E, x, 1, seed=0)
        array([[ 1, -1]])
    """
    v = array(vector).require_real("A vector that is rounded to signs")
    extended = flattened([1, v])
    rows = gram_vectors(expectation, extended)
    root = _root(expectation(outer(extended, extended))) if rows is None else rows
    samples = _centred_samples(root, count, seed)
    samples *= np.sign(samples[:, :1])
    is_negative = samples[:, 1:] < 0
    del samples  # the signs take as much memory again
    return (1 - 2 * is_negative.view(np.int8)).astype(int).reshape(count, *v.shape)


def _root(covariance: Array) -> Array:
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))  # some are slightly negative


def _centred_samples(root: Array, count: int, seed: Seed) -> Array:
    return np.asarray(np.random.default_rng(seed).standard_normal((count, root.shape[1])) @ root.T)
