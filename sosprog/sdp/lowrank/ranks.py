"""Growing and shrinking the factors, by the directions in which the dual point is negative."""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from . import parameters
from .cones import positive_factor
from .spectra import ShiftedInverse, extension, lowest_pairs, orthonormal
from .storage import Stack


class RankStep:
    """Replaces a stack's Y·Yᵀ by the positive part of Y·Yᵀ - S/σ.

    For a large block it does so within the span of Y and S's lowest eigenvectors, which it
    follows from one call to the next.
    """

    def __init__(self, stack: Stack, generator: np.random.Generator) -> None:
        self._stack, self._generator = stack, generator
        self._vectors = np.zeros((stack.side, 0))
        self._shift = parameters.FIRST_SHIFT

    def __call__(self, factor: Array, dual: Array) -> tuple[Array, float]:
        """The new factor, and the least eigenvalue of `dual`, which is S/σ, or 0 if positive."""
        stack = self._stack
        matrices = stack.unpack(dual)
        if stack.face is not None:
            stack.face.restrict(matrices[0], on_kernel=float(abs(matrices[0].diagonal()).max()))
        if stack.side <= parameters.SMALL_SIDE:
            least = float(np.linalg.eigvalsh(matrices).min(initial=0))
            return stack.on_face(positive_factor(factor @ factor.mT - matrices)), least
        least = self._follow_lowest(matrices[0])
        basis = orthonormal(factor[0])
        basis = np.hstack([basis, extension(basis, self._vectors)])
        known = basis.T @ factor[0]
        small = known @ known.T - basis.T @ (matrices[0] @ basis)
        return stack.on_face(basis @ positive_factor(small[None])), least

    def _follow_lowest(self, matrix: Array) -> float:
        start = self._generator.standard_normal((len(matrix), parameters.DIRECTIONS))
        start *= parameters.DIRECTION_NOISE / np.sqrt(len(matrix))
        start[:, : self._vectors.shape[1]] += self._vectors
        inverse = ShiftedInverse.of(matrix, self._shift)
        values, self._vectors = lowest_pairs(matrix, inverse, start, parameters.KRYLOV_STEPS)
        least = min(float(values[0]), 0)
        self._shift = max(-parameters.SHIFT_MARGIN * least, inverse.shift / 16, 1e-14)
        return least
