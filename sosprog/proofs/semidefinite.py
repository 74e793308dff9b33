"""Testing and factoring semidefinite matrices, in floats or in exact rationals."""

from fractions import Fraction
from typing import Any

import numpy as np

from ..arrays import EPSILON, Array

_NEGLIGIBLE = 1e-9  # a square this much smaller than the largest is not listed


def is_semidefinite(grams: Array) -> bool:
    """Whether a stack of matrices is symmetric and positive semidefinite."""
    if grams.dtype == object:
        return all(np.array_equal(gram, gram.T) and _has_no_negative_root(gram) for gram in grams)
    if not np.isfinite(grams).all():
        return False
    # Scaling to a unit diagonal keeps a large entry from hiding a negative one.
    diagonal = np.einsum("nii->ni", grams)
    if (diagonal < 0).any() or grams[diagonal == 0].any():
        return False
    units = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    scaled = grams / units[:, :, None] / units[:, None, :]
    noise = 16 * EPSILON * grams.shape[1] ** 2
    symmetric = np.abs(scaled - scaled.transpose(0, 2, 1)).max(initial=0) <= noise
    return bool(symmetric and np.linalg.eigvalsh(scaled).min(initial=0) >= -noise)


def square_roots(gram: Array) -> tuple[Array, Array]:
    """Positive weights and rows with gram = Σ weight · row · rowᵀ; each row's largest entry is 1.

    This is LDLᵀ with the largest pivot first, which works for Fractions as for floats.
    """
    rest, weights, rows = gram.copy(), [], []
    floor = 0 if gram.dtype == object else _NEGLIGIBLE * np.diag(gram).max(initial=0)
    while len(rest) and rest[(pivot := int(np.diag(rest).argmax())), pivot] > floor:
        weights.append(rest[pivot, pivot])
        rows.append(rest[pivot] / weights[-1])
        rest -= np.outer(rest[pivot], rows[-1])
        rest[pivot] = rest[:, pivot] = 0 * weights[-1]
    return np.array(weights, dtype=gram.dtype), np.array(rows, gram.dtype).reshape(-1, len(gram))


def to_flint(value: Any) -> Any:
    """A rational number in FLINT's much faster type."""
    import flint

    return flint.fmpq(value.numerator, value.denominator)


def from_flint(value: Any) -> Fraction:
    """The inverse of `to_flint`."""
    return Fraction(int(value.p), int(value.q))


def _has_no_negative_root(gram: Array) -> bool:
    """A symmetric matrix is semidefinite when det(t·I + matrix) has no negative coefficient."""
    import flint

    if not all(isinstance(value, Fraction | int) for value in gram.flat):
        return False
    negated = flint.fmpq_mat(*gram.shape, [-to_flint(value) for value in gram.flat])
    return all(coefficient >= 0 for coefficient in negated.charpoly().coeffs())
