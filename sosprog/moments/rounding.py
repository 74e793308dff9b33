"""Turning pseudo-moments into vectors."""

import numpy as np

from ..algebra import PolynomialLike, array, outer
from ..arrays import Array
from .expectation import PseudoExpectation


def top_eigenvector(expectation: PseudoExpectation, vector: PolynomialLike) -> Array:
    """A unit top eigenvector of Ẽ[v vᵀ], in the shape of v, with its largest entry positive."""
    v = array(vector)
    if v.size == 0:
        raise ValueError("top_eigenvector needs a vector with at least one entry.")
    top = np.linalg.eigh(expectation(outer(v, v)))[1][:, -1]
    return np.asarray(top * np.sign(top[np.abs(top).argmax()])).reshape(v.shape)
