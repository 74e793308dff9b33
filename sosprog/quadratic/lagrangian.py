"""Burer and Monteiro's augmented Lagrangian method, for any sparse constraints.

Rows of V are scaled onto the problem's spheres, so that only the other constraints have penalties.
The inner problems are solved by L-BFGS with a diagonal preconditioner.
"""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse

from .. import clock
from ..arrays import EPSILON, Array
from ..moments.factor import inner_products
from .dual import Iterate
from .history import History
from .problem import QuadraticProblem

_ROUND = 40  # steps between two checks, at least
_MAX_INNER = 100  # steps between two updates of the multipliers
_INNER = 0.15  # an inner problem is solved once its gradient is this much of the next update
_PROGRESS = 0.6  # the penalty grows unless an update shrinks the violation to this much
_MAX_PENALTY = 1e8
_HALVINGS = 30
_CHECKS = 5  # steps of a projection between two checks


class _Point(NamedTuple):
    rows: Array  # before they are scaled onto the spheres
    vectors: Array
    value: float
    gradient: Array
    multipliers: Array
    forces: Array


class Lagrangian:
    """The method's state. The cost and each constraint are scaled to a size near 1.

    Attributes:
        steps: The evaluations of the Lagrangian so far.
        work: Their cost, in about the time of one entry of a sparse product.
        is_primal_found: Set this while a feasible factor is known that meets the dual value.
    """

    def __init__(self, problem: QuadraticProblem, vectors: Array) -> None:
        self.steps, self.work, self._problem = 0, 0.0, problem
        self._unit = float(problem.row_sizes[1:].mean() / 2)
        self._cost = problem.cost_matrix * (2 / self._unit)
        forms = problem.varying.take(problem.others)
        self._norms = np.sqrt(forms.coefficients.power(2).sum(axis=1))
        scaled = scipy.sparse.diags_array(1 / self._norms) @ forms.coefficients
        self._forms = replace(forms, coefficients=scaled)
        self._constants = problem.forms.constants[problem.others] / self._norms
        self._highest = np.where(problem.is_inequality[problem.others], 0, np.inf)
        self._lengths = np.sqrt(problem.linear_rows[:, 1:].power(2).sum(axis=1))[:, None]
        self._linear = scipy.sparse.diags_array(1 / self._lengths[:, 0]) @ problem.linear_rows
        self._members = (problem.sphere_rows != 0).astype(float)
        self._multipliers = np.zeros(len(self._norms))
        self._forces = np.zeros((len(self._lengths), 0))
        self._penalty = self._least_penalty = 1 / max(1, len(self._norms) / forms.side)
        self._last_change, self.is_primal_found = np.inf, False
        self.restart(vectors)

    def restart(self, vectors: Array) -> None:
        """Go on from another factor, which may have more columns."""
        self._forces = np.pad(self._forces, ((0, 0), (0, vectors.shape[1] - self._forces.shape[1])))
        self._history = History()
        self._vectors = vectors

    def advance(self) -> Iterate:
        """Solve inner problems and update the multipliers, for a round of steps."""
        began = self.steps
        # The multipliers of h·V = 0 suit only the current V, so they must be updated as it moves.
        is_dual_only = self.is_primal_found and not len(self._forces)
        while self.steps < began + max(_ROUND, began // 10):
            self._turn_to_principal_axes()
            point = self._refine_dual() if is_dual_only else self._update_multipliers()
            self._vectors = point.vectors
        side, rank = self._vectors.shape
        each = rank * (self._cost.nnz + 10 * len(self._forms.first) + 60 * side) + 5e5
        self.work += (self.steps - began) * each
        weights = np.eye(1, self._problem.forms.count)[0]
        weights[self._problem.others] = self._unit * point.multipliers / self._norms
        return Iterate(self._vectors, weights, self._unit * self._forces / self._lengths)

    def projected(self, vectors: Array, tolerance: float, steps: int) -> Array:
        """A factor near this one, moved towards the constraints until it meets the tolerance."""
        bare, problem = copy.copy(self), self._problem
        bare._cost, bare._multipliers = self._cost[:0].T @ self._cost[:0], 0 * self._multipliers
        bare._forces, bare._penalty = np.zeros((len(self._forces), vectors.shape[1])), 1.0
        bare.restart(vectors)
        point = bare._at(vectors)
        inverse = bare._preconditioner(point)
        for step in range(steps):
            if step % _CHECKS == 0 and problem.violation(point.vectors) <= tolerance:
                break
            if (following := bare._step(point, inverse)) is None:
                break
            point = following
        return point.vectors

    def _update_multipliers(self) -> _Point:
        """One outer iteration."""
        point, is_solved = self._minimized(_INNER)
        change = self._change(point) / self._penalty
        if is_solved and change > _PROGRESS * self._last_change:
            self._penalty = min(2 * self._penalty, _MAX_PENALTY)
            self._history.clear()
        elif not is_solved and self._inexactness(point) > 1:
            self._penalty = max(self._penalty / 2, self._least_penalty)
        self._multipliers, self._forces, self._last_change = point.multipliers, point.forces, change
        return point

    def _refine_dual(self) -> _Point:
        """Go on with one inner problem, whose minimum gives a feasible dual at any penalty.

        A small penalty makes that problem well conditioned.
        """
        if self._penalty > self._least_penalty:
            self._penalty = max(self._penalty / 4, self._least_penalty)
            self._history.clear()
        self._last_change = np.inf
        return self._minimized(0)[0]

    def _turn_to_principal_axes(self) -> None:
        """With orthogonal columns, the Hessian's diagonal tells weak columns from strong ones."""
        axes = np.linalg.eigh(self._vectors.T @ self._vectors)[1]
        self._vectors, self._forces = self._vectors @ axes, self._forces @ axes
        self._history.turn(axes)

    def _minimized(self, inexactness: float) -> tuple[_Point, bool]:
        """The end of an inner problem, and whether it was solved."""
        point = self._at(self._vectors)
        inverse = self._preconditioner(point)
        for _ in range(_MAX_INNER):
            if (following := self._step(point, inverse)) is None:
                self._history.clear()
                break
            point = following
            if self._inexactness(point) <= inexactness:
                return point, True
        return point, False

    def _inexactness(self, point: _Point) -> float:
        """The gradient over the multipliers' next update. A larger penalty asks for more."""
        growth = self._penalty / self._least_penalty
        return float(np.linalg.norm(point.gradient) * growth**0.5 / (self._change(point) or 1e-30))

    def _change(self, point: _Point) -> float:
        """The length of the multipliers' next update."""
        parts = point.multipliers - self._multipliers, point.forces - self._forces
        return float(np.linalg.norm([np.linalg.norm(part) for part in parts]))

    def _at(self, rows: Array) -> _Point:
        clock.checkpoint()
        self.steps += 1
        forms, spheres, penalty = self._forms, self._problem.sphere_rows, self._penalty
        factors = 1 + self._members.T @ ((spheres @ np.einsum("ij,ij->i", rows, rows)) ** -0.5 - 1)
        vectors = rows * factors[:, None]
        gradient = self._cost @ vectors
        value, multipliers, forces = np.vdot(gradient, vectors) / 2, self._multipliers, self._forces
        if len(multipliers):
            values = forms.coefficients @ inner_products(vectors, forms.first, forms.second)
            change = np.minimum(penalty * (values + self._constants), self._highest - multipliers)
            value += change @ (multipliers + change / 2) / penalty
            multipliers = np.minimum(multipliers + change, self._highest)
            gradient += forms.combination(2 * multipliers) @ vectors
        if len(forces):
            values = self._linear @ vectors
            value += np.vdot(values, forces + penalty * values / 2)
            forces = forces + penalty * values
            gradient += self._linear.T @ forces
        if len(self._problem.spheres):
            radial = (self._members @ np.einsum("ij,ij->i", gradient, vectors)) @ spheres
            gradient -= radial[:, None] * vectors
            gradient *= factors[:, None]
        gradient[0] = 0  # a rotation can always put the constant back, and its row is stiff
        return _Point(rows, vectors, float(value), gradient, multipliers, forces)

    def _preconditioner(self, point: _Point) -> Array:
        """About the inverse of the Hessian's diagonal."""
        forms, is_active = self._forms, point.multipliers < self._highest
        squares = forms.matrix(is_active @ forms.coefficients.power(2))
        slack = abs(self._cost + forms.combination(2 * point.multipliers)).sum(axis=1)
        own = slack + 0.1 * (slack.mean() or self._penalty)
        own += self._penalty * self._linear.power(2).sum(axis=0)
        diagonal = own[:, None] + 2 * self._penalty * (squares @ point.vectors**2)
        return np.asarray(1 / diagonal, dtype=np.float32)

    def _step(self, point: _Point, inverse: Array) -> _Point | None:
        """One step of L-BFGS, or None if it finds no descent."""
        step = self._history.direction(point.gradient, inverse)
        # Near a minimum the values differ by rounding alone, and the slopes must decide.
        noise = 100 * EPSILON * (abs(point.value) + len(step))
        for _ in range(_HALVINGS):
            if not (slope := float(np.vdot(step, point.gradient))) < 0:
                return None
            trial = self._at(point.rows + step)
            rise, last_slope = trial.value - point.value, float(np.vdot(step, trial.gradient))
            if rise <= 1e-4 * slope or (rise <= noise and last_slope < -slope):
                if last_slope > slope:
                    self._history.append(step, trial.gradient, point.gradient, last_slope - slope)
                return trial
            step = step * np.clip(np.nan_to_num(slope / (2 * (slope - rise) or -1)), 0.1, 0.5)
        return None
