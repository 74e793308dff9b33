"""The low end of a large symmetric matrix's spectrum, at the price of Cholesky factorisations.

Large products are NumPy's, and SciPy's LAPACK stays on one thread. Each brings a pool of threads,
and the idle ones of one pool slow the other down.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import clock
from ..arrays import EPSILON, Array
from ..numerics import blas_threads

_LEAST_PANEL = 64  # rows; up to here LAPACK factorises and inverts a diagonal block quickly
_PANELS = 16  # to a large matrix, so that its products are wide enough to run at full speed
_SHIFT_GROWTH = 4.0
_DEPENDENT = 300  # roundings; a unit vector with a smaller squared distance from others is dropped
_FIRST_SHIFT = 1e-6  # of the largest diagonal entry: about what a solver's last iterate needs
_VECTORS, _STEPS = 8, 6  # of block Krylov, enough for a shift that is one growth too large


@dataclass(frozen=True, eq=False)
class ShiftedInverse:
    """The inverse of matrix + shift·I = UᵀU, in the matrix's own precision."""

    shift: float
    upper: Array
    pivots: list[Array]  # the inverses of U's diagonal blocks

    @staticmethod
    def of(matrix: Array, shift: float) -> ShiftedInverse:
        """Raise the positive `shift` until the shifted matrix is definite."""
        upper = np.empty_like(matrix)
        while True:
            try:
                return ShiftedInverse(shift, upper, _factorise(matrix, shift, upper))
            except np.linalg.LinAlgError:
                if not np.isfinite(shift := shift * _SHIFT_GROWTH):
                    raise

    def __matmul__(self, vectors: Array) -> Array:
        found, upper = vectors.astype(self.upper.dtype), self.upper
        width = len(self.pivots[0])
        panels = [(at * width, (at + 1) * width, pivot) for at, pivot in enumerate(self.pivots)]
        for a, b, pivot in panels:
            found[a:b] = pivot.T @ (found[a:b] - upper[:a, a:b].T @ found[:a])
        for a, b, pivot in reversed(panels):
            found[a:b] = pivot @ (found[a:b] - upper[a:b, b:] @ found[b:])
        return found


def _factorise(matrix: Array, shift: float, upper: Array) -> list[Array]:
    pivots, side = [], len(matrix)
    width = _LEAST_PANEL * max(side // (_PANELS * _LEAST_PANEL), 1)
    for a in range(0, side, width):
        clock.checkpoint()
        b = min(a + width, side)
        rows = upper[:a, a:b].T @ upper[:a, a:]
        np.subtract(matrix[a:b, a:], rows, out=rows)
        np.einsum("ii->i", rows[:, : b - a])[:] += shift
        pivots.append(_inverse_factor(rows[:, : b - a]))
        np.matmul(pivots[-1].T, rows, out=upper[a:b, a:])
    return pivots


def _inverse_factor(matrix: Array) -> Array:
    """The inverse of U, where matrix = UᵀU."""
    from scipy.linalg import get_lapack_funcs

    cholesky, invert = get_lapack_funcs(("potrf", "trtri"), dtype=matrix.dtype)
    with blas_threads(1):
        upper, failure = cholesky(matrix)
        if failure:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        return np.asarray(invert(upper, overwrite_c=True)[0])


def negative_part(matrix: Array) -> float:
    """The least eigenvalue to about 1% if it is negative by more than rounding, and else 0.

    Each factorisation bounds it from below, and block Krylov on that inverse from above.
    """
    size = float(abs(matrix.diagonal()).max()) or float(abs(matrix).max())
    noise = 16 * EPSILON * size
    vectors = np.random.default_rng(0).standard_normal((len(matrix), _VECTORS))
    shift, least = _FIRST_SHIFT * size, 0.0
    while shift > noise:
        inverse = ShiftedInverse.of(matrix, shift)
        values, vectors = lowest_pairs(matrix, inverse, vectors, _STEPS)
        least = min(float(values[0]), 0.0)
        if inverse.shift > shift:  # the last shift that failed is a bound too
            return min(least, -inverse.shift / _SHIFT_GROWTH)
        if shift <= -_SHIFT_GROWTH * least:
            break
        del inverse
        # A matrix that looks definite needs only one more factorisation to show it.
        shift = min(2 * noise, shift / 2) if values[0] > 0 else max(-2 * least, shift / 100)
    return least


def lowest_pairs(
    matrix: Array, inverse: ShiftedInverse, start: Array, steps: int
) -> tuple[Array, Array]:
    """As many of the lowest eigenvalues and vectors as `start` has columns, by block Krylov.

    The values are upper estimates. Without the inverse, the crowd of eigenvalues near zero that
    an almost optimal matrix has would hide its negative ones.
    """
    basis = latest = orthonormal(inverse @ start)
    for _ in range(steps - 1):
        latest = extension(basis, inverse @ latest)
        basis = np.hstack([basis, latest])
    values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
    return values[: start.shape[1]], basis @ rotation[:, : start.shape[1]]


def orthonormal(vectors: Array) -> Array:
    """An orthonormal basis of the span, without directions that rounding could have made."""
    from scipy.linalg.lapack import dpstrf, dtrtri

    precision, gram = np.finfo(vectors.dtype), (vectors.T @ vectors).astype(float)
    scale = 1 / np.sqrt(np.maximum(gram.diagonal(), precision.tiny))
    with blas_threads(1):
        upper, order, rank, _ = dpstrf(scale[:, None] * gram * scale, _DEPENDENT * precision.eps)
        mixing, kept = np.zeros((len(gram), rank), vectors.dtype), order[:rank] - 1
        if rank:
            mixing[kept] = scale[kept, None] * np.triu(dtrtri(upper[:rank, :rank])[0])
    return np.asarray(vectors @ mixing)


def extension(basis: Array, vectors: Array) -> Array:
    """Orthonormal columns that extend an orthonormal basis to span `vectors` too."""
    vectors = orthonormal(vectors - basis @ (basis.T @ vectors))
    vectors -= basis @ (basis.T @ vectors)  # again, for what cancellation left behind
    return orthonormal(vectors[:, np.einsum("ij,ij->j", vectors, vectors) > 0.5])
