"""What a solver's iterate shows about a program, judged in the user's own units."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Array
from ..sdp import Solution, Stop
from ..solve import Status
from .joint import Joint, Point
from .parts import Part

_STRICTNESS = 0.05  # of the tolerance, for an identity's errors in sum
_MARGIN_SHARE = 1e-2  # of a constraint's known part, which may be all that makes it strict
_ROUNDING = 1e-10
_LARGEST_BLUR = 100  # large data may make a small value this much less accurate, and no more


@dataclass(frozen=True, eq=False)
class Answer:
    """One judged solve. `duals` has each part's functional, with the size of one that matters."""

    status: Status
    stop: Stop
    solver: str = ""
    point: Point | None = None
    proved: bool = False
    gap: float = math.inf
    duals: dict[Part, tuple[Array, float]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Judge:
    """`first` is the program as its data scale it. Later scales never loosen a test."""

    first: Joint
    tolerance: float
    has_objective: bool

    def answer(self, joint: Joint, solution: Solution) -> Answer:
        """Whether the dual point satisfies the constraints, and the primal one shows it best."""
        answer = Answer(Status.UNDECIDED, solution.stop, solution.solver)
        dual, primal = solution.dual, solution.primal
        if solution.stop is Stop.REFUTED or not dual:
            return answer
        point = joint.point(dual)
        answer = replace(answer, point=point, proved=math.isfinite(dual.bound))
        if not (answer.proved or self._is_accurate(point)):
            return answer
        if not (self.has_objective and primal and primal.infeasibility <= self.tolerance):
            return replace(answer, status=Status.FEASIBLE)
        unlinked = abs(primal.sdp.equalities @ primal.moments) @ abs(dual.multipliers)
        gap = primal.objective - solution.estimate + float(unlinked)
        answer = replace(answer, status=Status.FEASIBLE, gap=gap * joint.scales.groups[0])
        if gap > self.allowed_gap(joint, point):
            return answer
        return replace(answer, status=Status.OPTIMAL, duals=joint.functionals(primal.moments))

    def allowed_gap(self, joint: Joint, point: Point) -> float:
        """In the units of `joint`."""
        value = abs(self.first.layout.coefficients[:, [0]].T @ point.values).item()
        floor = min(self._sizes(point)[0], self.first.scales.groups[0], _LARGEST_BLUR)
        return float(self.tolerance * max(value, floor) / joint.scales.groups[0])

    def _sizes(self, point: Point) -> Array:
        return self.first.layout.magnitudes.at(point.values, self.first.scales).groups

    def _is_accurate(self, point: Point) -> bool:
        """Each identity's errors are small in sum, and none drowns a known coefficient."""
        layout, sizes = self.first.layout, self._sizes(point)
        totals = np.bincount(layout.group, point.errors, len(sizes))
        known = abs(layout.coefficients[[0]].toarray()[0])
        terms = abs(layout.coefficients).T @ abs(point.values)
        rounding = self.tolerance * np.maximum(terms, np.minimum(sizes, 1)[layout.group])
        drowned = (known > 0) & (point.errors > np.maximum(_MARGIN_SHARE * known, rounding))
        return bool((totals <= self._allowed_errors(point))[1:].all() and not drowned.any())

    def _allowed_errors(self, point: Point) -> Array:
        """Large unknowns must leave smaller errors: an infeasible program may near 0 with them."""
        measured, expected = self._sizes(point), self.first.scales.groups
        sizes, known = np.minimum(measured, expected), self.first.layout.magnitudes.known
        growth = (measured / expected)[1:].max(initial=1)
        margins = np.maximum(_MARGIN_SHARE * np.where(known > 0, known, np.inf), _ROUNDING * sizes)
        return np.asarray(np.minimum(_STRICTNESS * self.tolerance * sizes / growth, margins))
