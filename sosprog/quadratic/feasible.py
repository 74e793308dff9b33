"""Looking for a feasible factor near an iterate, long before the iterates are feasible.

Without strict complementarity, the augmented Lagrangian's violation falls slowly. But its value
settles early, and a projection onto the constraints then costs little of the gap.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .lagrangian import Lagrangian
from .problem import QuadraticProblem

_STEPS = 40  # of one projection
_NEAR = 0.5  # of the gap that is wanted: how far a kept factor's cost may be from the dual value
_PAUSE = 1.25  # the steps grow by this factor between two early attempts
_FAINT = 1e-2  # a column's mean square, over that of the next stronger one


@dataclass(eq=False)
class FeasibleSearch:
    """The projections of one solve.

    Attributes:
        problem: The problem.
        tolerance: On the violation.
    """

    problem: QuadraticProblem
    tolerance: float
    _kept: Array | None = None
    _kept_cost: float = math.inf
    _last_value: float = math.inf
    _next_attempt: float = 0.0

    def factor(
        self, method: Lagrangian, vectors: Array, value: float, gap: float, is_due: bool
    ) -> Array | None:
        """A feasible factor whose cost is within the gap of the dual value, if one is found.

        Args:
            method: What made the iterate. It is told whether only the dual is left to find.
            vectors: Its factor.
            value: Its dual value.
            gap: The gap that is wanted.
            is_due: Whether only feasibility is lacking, so that a projection must be tried.
        """
        is_steady, self._last_value = abs(value - self._last_value) <= gap, value
        is_lacking = abs(self._kept_cost - value) > _NEAR * gap
        if is_due or (is_lacking and is_steady and method.steps >= self._next_attempt):
            self._next_attempt = _PAUSE * method.steps
            for start in _starts(vectors):
                self._offer(method.projected(start, self.tolerance, _STEPS), value)
                if abs(self._kept_cost - value) <= _NEAR * gap:
                    break
        method.is_primal_found = abs(self._kept_cost - value) <= _NEAR * gap
        return self._kept if abs(self._kept_cost - value) <= gap else None

    def _offer(self, vectors: Array, value: float) -> None:
        cost = self.problem.cost(vectors)
        is_nearer = abs(cost - value) < abs(self._kept_cost - value)
        if is_nearer and self.problem.violation(vectors) <= self.tolerance:
            self._kept, self._kept_cost = vectors, cost


def _starts(vectors: Array) -> Iterator[Array]:
    """The factor; and without its faint columns, which make the constraints' Jacobian singular."""
    yield vectors
    sizes, axes = np.linalg.eigh(vectors.T @ vectors)
    if len(drops := np.flatnonzero(sizes[:-1] < _FAINT * sizes[1:])):
        yield vectors @ axes[:, drops[-1] + 1 :]
