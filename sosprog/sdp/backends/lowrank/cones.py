"""The nearest semidefinite matrices."""

import numpy as np

from ....arrays import EPSILON, Array
from . import parameters
from .storage import Stack


def positive_factor(matrices: Array, cutoff: float = 0.0) -> Array:
    """Y with Y·Yᵀ the positive part of each matrix, and orthogonal columns, some perhaps zero.

    Eigenvalues below `cutoff` times the largest are left out, as are those lost in rounding.
    """
    values, vectors = np.linalg.eigh(matrices)
    values[values <= max(cutoff, np.finfo(values.dtype).eps) * values.max(initial=0)] = 0
    rank = max(int(np.count_nonzero(values, axis=1).max()), 2)  # NumPy multiplies one column slowly
    return np.asarray(vectors[:, :, -rank:] * np.sqrt(values[:, None, -rank:]))


class Projection:
    """Finds a stack's nearest semidefinite matrices, step after step.

    Where a large block had few eigenvalues of one sign at the last step, only those are computed.
    """

    def __init__(self, stack: Stack) -> None:
        self._stack, self._rare_sign = stack, 0

    def __call__(self, flat: Array, nearest: Array) -> None:
        """Store in `nearest` the semidefinite matrices of the face that are nearest to `flat`'s."""
        stack = self._stack
        own = slice(stack.offset, stack.end)
        if stack.face is None and stack.side == 1:
            np.maximum(flat[own], 0, out=nearest[own])
        elif stack.face is None and stack.side == 2:
            _project_pairs(flat[own].reshape(-1, 4), nearest[own].reshape(-1, 4))
        elif stack.count > 1 or stack.side < parameters.PARTIAL_SIDE:
            stack.square(positive_factor(stack.restricted(flat)), nearest)
        else:
            self._project_large(stack.restricted(flat), nearest)

    def _project_large(self, matrices: Array, nearest: Array) -> None:
        stack, sign = self._stack, self._rare_sign
        factor = _thin_positive_factor(sign * matrices[0]) if sign else positive_factor(matrices)
        if sign < 0:
            stack.pack(matrices + factor @ factor.mT.copy(), nearest)
        else:
            stack.square(factor, nearest)
        found, few = factor.shape[2], parameters.FEW_EIGENVALUES * stack.side
        rank = stack.side - (0 if stack.face is None else stack.face.basis.shape[1])
        self._rare_sign = (sign or 1) if found <= few else -(not sign and rank - found <= few)


def _thin_positive_factor(matrix: Array) -> Array:
    """`positive_factor` of one matrix, without the other eigenvectors."""
    from scipy.linalg import eigh

    noise = EPSILON * float(np.linalg.norm(matrix))
    try:
        values, vectors = eigh(matrix.T, check_finite=False, subset_by_value=(noise, np.inf))
    except np.linalg.LinAlgError:  # inverse iteration can fail on a cluster of eigenvalues
        return positive_factor(matrix[None])
    factor = np.zeros((1, len(matrix), max(len(values), 2)))
    factor[0, :, : len(values)] = vectors * np.sqrt(values)
    return factor


def _project_pairs(matrices: Array, nearest: Array) -> None:
    """A 2×2 matrix is mean·I plus a traceless part, whose eigenvalues are ±radius."""
    a, b, _, c = matrices.T
    mean, half = (a + c) / 2, (a - c) / 2
    radius = np.sqrt(half * half + b * b)
    high, low = np.maximum(mean + radius, 0), np.maximum(mean - radius, 0)
    mean, shrink = (high + low) / 2, (high - low) / (2 * radius + 1e-300)
    half *= shrink
    nearest[:, 0], nearest[:, 3] = mean + half, mean - half
    nearest[:, 1] = nearest[:, 2] = b * shrink
