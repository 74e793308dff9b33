"""Proving in floating point that matrices are semidefinite.

If Cholesky's method runs to its end on a matrix A of side n, its factor L has |L·Lᵀ - A| <=
γ·d·dᵀ entry by entry, where d holds the roots of A's diagonal and γ is about n + 1 unit roundoffs
(Demmel 1989; Rump 2006). So A + γ·diag(d)·Σd is semidefinite. Eigenvalues only guide the search.
"""

import numpy as np

from ..arrays import EPSILON, Array
from .spectra import negative_part

_EXTRA_ROUNDINGS = 7  # the 1 above; dividing by an inverse; changing the diagonal; a certificate
_LARGEST_STACKED = 16  # side; up to this, many matrices are factorised together
_PANEL = 4096  # rows factorised at once; some OpenBLAS builds crash on a side of 20,000
_LEAST_ITERATED = 800  # side; from here on, a few factorisations beat an eigendecomposition
_ITERATED_ERROR = 0.02  # relative, of the eigenvalue that they give
_UNDERFLOW = 1e-150  # added to d, so that its margin exceeds any error of underflow


def least_eigenvalues(matrices: Array) -> Array:
    """The least eigenvalue of each symmetric matrix in a stack, to rounding.

    For a large matrix it is right to about 1%, and 0 stands for any positive value.
    """
    if matrices.shape[1] >= _LEAST_ITERATED:
        return np.array([negative_part(matrix) for matrix in matrices])
    if matrices.shape[1] == 1:
        return matrices[:, 0, 0].copy()
    if matrices.shape[1] == 2:
        a, b, c = matrices[:, 0, 0], matrices[:, 1, 0], matrices[:, 1, 1]
        return np.asarray((a + c) / 2 - np.hypot((a - c) / 2, b))
    return np.linalg.eigvalsh(matrices)[:, 0]


def semidefinite_shifts(matrices: Array, margins: Array, safety: float) -> Array:
    """For each matrix A, a small s >= 0 such that A + s·I - diag(margins) is proved semidefinite.

    Args:
        matrices: Symmetric, of shape (count, side, side).
        margins: Nonnegative, of shape (count, side).
        safety: A factor on the allowance for rounding, at least 1.
    """
    count, side = margins.shape
    shifts, pending = np.zeros(count), np.arange(count)
    lowered = _lowered(matrices, margins, shifts, safety)
    deficit = -least_eigenvalues(lowered)
    noise = EPSILON * abs(np.einsum("bii->bi", lowered)).max(axis=1)
    doubt = _ITERATED_ERROR if side >= _LEAST_ITERATED else 2**-20
    # A graded matrix can be definite although its computed least eigenvalue is not positive.
    trial, step = np.where(deficit > side * noise, deficit * (1 + doubt) + noise, 0), noise
    step = np.maximum(step, np.maximum(abs(deficit) * doubt, _UNDERFLOW**2))
    while len(pending):
        chosen = matrices if len(pending) == count else matrices[pending]
        shifts[pending] = trial[pending]
        del lowered
        lowered = _lowered(chosen, margins[pending], shifts[pending], safety)
        pending = pending[~_has_cholesky_factor(lowered) & np.isfinite(shifts[pending])]
        trial, step = np.maximum(trial, deficit) + step, 4 * step
    return shifts


def _lowered(matrices: Array, margins: Array, shifts: Array, safety: float) -> Array:
    """A + s·I less both margins, with a positive diagonal in rows that are exactly zero."""
    lowered = matrices.copy()
    diagonal = np.einsum("bii->bi", lowered)
    diagonal += shifts[:, None]
    is_zero = (diagonal == 0) & (margins == 0)
    if is_zero.any():
        is_zero &= ~lowered.any(axis=2)
    roots = np.sqrt(abs(diagonal)) + _UNDERFLOW
    gamma = 1.001 * safety * (margins.shape[1] + _EXTRA_ROUNDINGS) * EPSILON / 2
    diagonal -= margins + gamma * roots * roots.sum(axis=1, keepdims=True)
    largest = np.maximum(diagonal.max(axis=1, keepdims=True), _UNDERFLOW)
    diagonal[...] = np.where(is_zero, largest, diagonal)
    return lowered


def _has_cholesky_factor(matrices: Array) -> Array:
    """Whether Cholesky's method runs to its end on each matrix, which it may overwrite."""
    count, side = matrices.shape[:2]
    if side > _LARGEST_STACKED or count <= side:
        return np.array([_factorises(matrix) for matrix in matrices], dtype=bool)
    passed = np.ones(count, dtype=bool)
    with np.errstate(all="ignore"):
        for at in range(side):
            passed &= matrices[:, at, at] > 0
            column = matrices[:, at + 1 :, at] / np.sqrt(matrices[:, at, at, None])
            matrices[:, at + 1 :, at + 1 :] -= column[:, :, None] * column[:, None, :]
    return passed


def _factorises(matrix: Array) -> bool:
    try:
        while len(matrix) > _PANEL:
            from scipy.linalg import solve_triangular

            corner = np.linalg.cholesky(matrix[:_PANEL, :_PANEL])
            rows = solve_triangular(
                corner, matrix[:_PANEL, _PANEL:], lower=True, check_finite=False
            )
            matrix = matrix[_PANEL:, _PANEL:]
            matrix -= rows.T.copy() @ rows
        return bool(np.isfinite(np.linalg.cholesky(matrix)[-1, -1]))
    except np.linalg.LinAlgError:
        return False
