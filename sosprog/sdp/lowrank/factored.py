"""The augmented Lagrangian method on factors: the blocks are X = Y·Yᵀ, with few columns in Y.

With R = X - A(y) the distance from the nearest moment matrix, each round lowers
⟨S, X⟩ + σ/2·‖R‖² over Y, adds σ·R to the dual point S, and lets S choose the next rank.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ...arrays import Array
from . import parameters
from .cones import positive_factor
from .descent import descend
from .ranks import RankStep
from .scaled import Estimate, Operator, ScaledProgram, Start


class Lagrangian:
    """One round's objective, over σ, as a function of all the factors in one vector."""

    def __init__(
        self, program: ScaledProgram, operator: Operator, dual: Array, factors: list[Array]
    ) -> None:
        precision = operator.forward.dtype
        self._program, self._operator = program, operator
        self._dual = dual.astype(precision, copy=False)
        self._factors = [factor.astype(precision, copy=False) for factor in factors]
        self._shapes = [factor.shape for factor in factors]
        self._ends = np.cumsum([factor.size for factor in factors]).tolist()
        self._pull = max(1.0, parameters.PULL / program.anchor_weight)
        self.updated = np.empty_like(self._dual)  # S/σ + R at the latest point

    def lower(self, budget: int, stopped: Callable[[], bool]) -> tuple[list[Array], Array, bool]:
        """Descend. Returns the factors, R there, and whether little gradient is left."""

        def is_within(gradient: Array, share: float) -> bool:
            residual = self._program.norm(self.updated - self._dual)
            return float(np.linalg.norm(gradient)) < share * residual

        def finished(steps: int, gradient: Array) -> bool:
            looking = steps >= parameters.EARLY_FROM and steps % 5 == 0
            return (
                steps >= budget or stopped() or (looking and is_within(gradient, parameters.EARLY))
            )

        first, scaling = _joined(self._factors), self.scaling(self._factors)
        point, gradient = descend(self.gradient, first, scaling, self.project, finished)
        well_solved = is_within(gradient, parameters.WELL_SOLVED)
        return self.split(point), self.updated - self._dual, well_solved

    def split(self, point: Array) -> list[Array]:
        """The factors, as views."""
        parts = zip([0, *self._ends], self._ends, self._shapes, strict=False)
        return [point[start:stop].reshape(shape) for start, stop, shape in parts]

    def gradient(self, point: Array) -> Array:
        """(S/σ + R)·Y, within the faces."""
        pairs = list(zip(self._program.stacks, self.split(point), strict=True))
        for stack, factor in pairs:
            stack.square(factor, self.updated)
        self.moments = self._program.nearest_moments(self.updated, self._operator, self._pull)
        self.updated -= self._operator.forward @ self.moments
        self.updated += self._dual
        return _joined([stack.on_face(stack.times(self.updated, y)) for stack, y in pairs])

    def project(self, point: Array) -> Array:
        """The nearest point within the faces."""
        for stack, factor in zip(self._program.stacks, self.split(point), strict=True):
            if stack.face is not None:
                factor[...] = stack.face.project(factor)
        return point

    def scaling(self, factors: list[Array]) -> Array:
        """The inverse of an estimate of the Hessian's diagonal."""
        parts = []
        for stack, factor in zip(self._program.stacks, factors, strict=True):
            rows = abs(stack.diagonal(self._dual))
            rows += parameters.ROW_FLOOR * rows.mean() + 1e-8
            columns = np.einsum("bij,bij->bj", factor, factor) * self._program.tied
            parts.append(1 / (columns[:, None] + parameters.ROW_CURVATURE * rows[:, :, None]))
        return _joined(parts)


def _joined(factors: list[Array]) -> Array:
    return np.concatenate([factor.ravel() for factor in factors])


def _first_factors(
    program: ScaledProgram, start: Start | None, generator: np.random.Generator
) -> list[Array]:
    if start is not None:
        blocks = (program.double.forward @ start.moments).astype(np.float32)
        return [
            stack.on_face(positive_factor(stack.unpack(blocks), parameters.WARM_CUTOFF))
            for stack in program.stacks
        ]
    factors = []
    for stack, trace in zip(program.stacks, program.traces, strict=True):
        shape = stack.count, stack.side, min(stack.side, parameters.FIRST_RANK)
        factor = stack.on_face(generator.standard_normal(shape))
        factors.append(factor * np.sqrt(trace / max((factor**2).sum(), 1e-9)))
    return factors


def rounds(
    program: ScaledProgram, start: Start | None, stopped: Callable[[], bool]
) -> Iterator[Estimate]:
    """Run the method for ever."""
    generator = np.random.default_rng(0)
    rank_steps = [RankStep(stack, generator) for stack in program.stacks]
    factors = _first_factors(program, start, generator)
    dual = (program.least_dual if start is None else start.dual).copy()
    operator = program.double.single()
    unit = program.tied**-parameters.TIED_POWER
    lowest, highest = parameters.LEAST_PENALTY * unit, parameters.MOST_PENALTY * unit
    penalty = lowest
    for count in itertools.count():
        budget = min(parameters.MOST_STEPS, parameters.FIRST_STEPS + parameters.MORE_STEPS * count)
        lagrangian = Lagrangian(program, operator, dual / penalty, factors)
        factors, residual, well_solved = lagrangian.lower(budget, stopped)
        dual += penalty * residual
        value, multipliers = program.repair(dual)
        stepped = [step(y, lagrangian.updated) for step, y in zip(rank_steps, factors, strict=True)]
        factors = [factor for factor, _ in stepped]
        bound = value + penalty * float(program.traces @ [least for _, least in stepped])
        moments = program.normalised(lagrangian.moments)
        error = program.error(moments, value, bound, program.norm(residual))
        yield Estimate(moments, dual, multipliers, residual, error)
        if well_solved:
            dual += parameters.EXTRAPOLATION * penalty * residual
            penalty = min(highest, penalty * parameters.PENALTY_GROWTH)
        else:
            penalty = max(lowest, penalty / parameters.PENALTY_GROWTH)
        gap = max(abs(float(program.cost @ moments) - bound), value - bound)
        if gap < parameters.SINGLE_LIMIT * penalty:
            operator = program.double
