"""One round's objective, ⟨S, X⟩/σ + ‖R‖²/2, as a function of the factors Y of X = Y·Yᵀ.

R = X - A(y) is the distance from the nearest moment matrix. After each step, S already moves a
small part of the way to S + σ·R. That saves rounds, and keeps the rank from overshooting.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....arrays import Array
from ....numerics import Map
from . import parameters
from .descent import descend
from .operators import Operator
from .parts import Part
from .scaled import ScaledProgram


@dataclass(frozen=True, eq=False)
class Descent:
    """Where a round's descent ended."""

    factors: list[Array]
    moments: Array
    change: Array  # of S, with a last step of σ·R; in single precision
    residual: Array  # R
    distance: float  # ‖R‖
    remainder: float  # about how far X would yet move, if the descent went on


class Lagrangian:
    """The factors are handled as one vector."""

    def __init__(
        self,
        program: ScaledProgram,
        operator: Operator,
        dual: Array,
        penalty: float,
        factors: list[Array],
        each: Map = map,
    ) -> None:
        self._program, self._operator, self._each = program, operator, each
        self._first, self._penalty, self._dual = dual, penalty, dual / penalty
        self._point = _joined(factors).astype(dual.dtype, copy=False)
        self._shapes = [factor.shape for factor in factors]
        self._ends = np.cumsum([factor.size for factor in factors]).tolist()
        self._updated = np.empty_like(dual)
        self._dual_step = 0.0  # the share of the last R that is yet to be added to S/σ
        self._scaling = self._inverse_curvature()

    def lower(self, limit: int, dual_step: float, stopped: Callable[[], bool]) -> Descent | None:
        """Descend for at most `limit` steps; None if there seems to be no minimum.

        After each step S gains up to `dual_step`·σ·R, and the less the further X is from the
        minimum. If S ran ahead of X, the two would oscillate.
        """

        def finished(steps: int, gradient: Array) -> bool:
            if stopped() or steps >= limit:
                return True
            share = self._remainder(gradient) / max(self._distance, 1e-30)
            self._dual_step = dual_step * max(1 - share / parameters.DUAL_REMAINDER, 0)
            return steps >= parameters.LEAST_STEPS and share < parameters.REMAINDER

        program = self._program
        # Reading the history should cost little beside a gradient.
        affordable = parameters.MEMORY_SHARE * len(self._dual) / len(self._point)
        memory = int(np.clip(affordable, *parameters.MEMORIES))
        with np.errstate(over="ignore", invalid="ignore"):
            point, gradient = descend(
                self.gradient, self._point, self._scaling, self._project, finished, memory
            )
            if not float(point @ point) < parameters.DIVERGED:
                return None
        factors, remainder = self._split(point), self._remainder(gradient)
        if program.has_few_ties:  # the other moments were left at 0
            blocks = np.empty_like(self._dual)
            for stack, factor in zip(program.stacks, factors, strict=True):
                stack.square(factor, blocks)
            self._moments, _ = program.nearest_moments(program.double.adjoint(blocks, self._each))
        residual = np.subtract(self._updated, self._dual, out=self._dual)
        change = np.multiply(self._updated, self._penalty, out=self._updated)
        change -= self._first
        change = change.astype(np.float32, copy=False)
        return Descent(factors, self._moments, change, residual, self._distance, remainder)

    def gradient(self, point: Array) -> Array:
        """(S/σ + R)·Y, within the faces."""
        program, operator, factors = self._program, self._operator, self._split(point)
        step, self._dual_step = self._dual_step, 0.0

        def square(part: Part) -> None:
            if step:
                part.advance(self._updated, self._dual, step)
            for at, panel in part.panels:
                panel.square(factors[at], self._updated)

        sums = operator.adjoint(self._updated, self._each, square)
        self._moments, miss = program.nearest_moments(sums)
        multiply = functools.partial(self._multiply, point, miss)
        (squares, gradient), *others = self._each(multiply, operator.shares)
        for more, product in others:
            squares += more
            gradient += product
        squares = program.mean_multiplicity * squares + program.pull[2] * miss**2
        self._distance = float(np.sqrt(squares))
        return self._project(gradient)

    def _multiply(self, point: Array, miss: float, share: tuple[Part, ...]) -> tuple[float, Array]:
        """Turn a share of X into S/σ + R. Returns its sum of R's squares, and it times Y."""
        flat, squares, product = self._updated, 0.0, np.zeros_like(point)
        factors, products = self._split(point), self._split(product)
        places, pull, _ = self._program.pull
        for part in share:
            squares += part.update(self._moments, flat, self._dual)
            if len(places):
                own = slice(*np.searchsorted(places, [part.span.start, part.span.stop]))
                flat[places[own]] -= miss * pull[own]
            for at, panel in part.panels:
                products[at][:, panel.a :] += panel.times(flat, factors[at])
        return squares, product

    def _remainder(self, gradient: Array) -> float:
        return float(np.sqrt(gradient @ (self._scaling * gradient)))

    def _split(self, point: Array) -> list[Array]:
        parts = zip([0, *self._ends], self._ends, self._shapes, strict=False)
        return [point[start:stop].reshape(shape) for start, stop, shape in parts]

    def _project(self, point: Array) -> Array:
        """Move the point, in place, to the nearest one within the faces."""
        for stack, factor in zip(self._program.stacks, self._split(point), strict=True):
            if stack.face is not None:
                factor[...] = stack.face.project(factor)
        return point

    def _inverse_curvature(self) -> Array:
        """An estimate of the Hessian's diagonal: R curves along columns, and S along rows."""
        parts = []
        for stack, factor in zip(self._program.stacks, self._split(self._point), strict=True):
            rows = abs(stack.diagonal(self._dual))
            rows += parameters.ROW_FLOOR * rows.mean() + 1e-8
            columns = np.einsum("bij,bij->bj", factor, factor) / self._program.penalty_unit
            parts.append(1 / (columns[:, None] + parameters.ROW_CURVATURE * rows[:, :, None]))
        return _joined(parts)


def _joined(factors: list[Array]) -> Array:
    return np.concatenate([factor.ravel() for factor in factors])
