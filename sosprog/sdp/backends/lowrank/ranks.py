"""Growing and shrinking the factors, by the directions in which the dual point is negative."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from ....arrays import Array
from ....numerics import parallel_map
from ...spectra import ShiftedInverse, extension, lowest_pairs, orthonormal
from . import parameters
from .cones import positive_factor
from .storage import Stack


@dataclass(frozen=True, eq=False)
class Refactored:
    """A stack's new factor."""

    factor: Array
    change: float  # of Y·Yᵀ, in the Frobenius norm
    least: float  # the least eigenvalue of S, or 0 if that is positive


class RankSteps:
    """Takes the rank step of every stack: side by side, or large ones in turn on BLAS's threads."""

    def __init__(self, stacks: list[Stack], generator: np.random.Generator, threads: int) -> None:
        self._steps = list(map(RankStep, stacks, generator.spawn(len(stacks))))
        self._is_large = max(stack.side for stack in stacks) >= parameters.THREADED_SIDE
        self._threads = threads

    def __call__(self, factors: list[Array], dual: Array, penalty: float) -> list[Refactored]:
        """The new factors, for S and σ."""
        with nullcontext(map) if self._is_large else parallel_map(self._threads) as each:
            return list(
                each(lambda at: self._steps[at](factors[at], dual, penalty), range(len(factors)))
            )


class RankStep:
    """Replaces a stack's Y·Yᵀ by the positive part of Y·Yᵀ - S/σ.

    For a large block it does so within the span of Y and S's lowest eigenvectors, which it
    follows from one call to the next.
    """

    def __init__(self, stack: Stack, generator: np.random.Generator) -> None:
        self._stack, self._generator = stack, generator
        self._vectors, self._count = np.zeros((stack.side, 0)), parameters.DIRECTIONS
        self._shift = parameters.FIRST_SHIFT

    def __call__(self, factor: Array, dual: Array, penalty: float) -> Refactored:
        """The new factor, for S and σ."""
        stack = self._stack
        matrices = stack.unpack(dual)
        if stack.face is not None:
            stack.face.restrict(matrices[0], on_kernel=float(abs(matrices[0].diagonal()).max()))
        if stack.side <= parameters.SMALL_SIDE:
            least = float(np.linalg.eigvalsh(matrices).min(initial=0))
            factor, change = _stepped(factor, matrices / penalty)
        else:
            least = self._follow_lowest(matrices[0])
            basis = orthonormal(factor[0])
            basis = np.hstack([basis, extension(basis, self._vectors)])
            coordinates, change = _stepped(basis.T @ factor, basis.T @ (matrices @ basis) / penalty)
            factor = basis @ coordinates
        return Refactored(stack.on_face(factor), change, least)

    def _follow_lowest(self, matrix: Array) -> float:
        side, known = len(matrix), self._vectors[:, : self._count]
        start = self._generator.standard_normal((side, self._count), dtype=np.float32)
        start *= parameters.DIRECTION_NOISE / np.sqrt(side)
        start[:, : known.shape[1]] += known
        inverse = ShiftedInverse.of(matrix, self._shift)
        values, self._vectors = lowest_pairs(matrix, inverse, start, parameters.KRYLOV_STEPS)
        least = min(float(values[0]), 0)
        self._shift = max(-parameters.SHIFT_MARGIN * least, inverse.shift / 16, 1e-14)
        wanted = min(2 * int((values < parameters.DEEP * least).sum()), side // parameters.SLIM)
        self._count = max(wanted, parameters.DIRECTIONS)
        return least


def _stepped(factor: Array, dual: Array) -> tuple[Array, float]:
    before = factor @ factor.mT
    factor = positive_factor(before - dual)
    return factor, float(np.linalg.norm(factor @ factor.mT - before))
