"""Running a back end, and checking each of its iterates against the program."""

from __future__ import annotations

import enum
import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import clock
from ..arrays import Array
from .backends import Backend
from .checks import DualPoint, check_dual, infeasibility
from .problem import SDP, Claim, Iterate, Request
from .rays import separating_functional

logger = logging.getLogger("sosprog")

_LARGEST_VALUE = 1e100  # an iterate beyond this has diverged, and its squares would overflow
_MAX_CHECKS = 20
_REFUTATION_RESIDUAL = 1e-7  # relative to the refutation's constant


class Stop(enum.Enum):
    """Why a solve ended. A solve that is still running counts as `STALLED`."""

    SOLVED = "the residuals met the tolerance"
    REFUTED = "the program was refuted"
    UNBOUNDED = "the cost falls without limit"
    ENOUGH = "the bound was good enough for its purpose"
    STALLED = "the solver could not reach the tolerance"
    TIME_LIMIT = "the time limit was reached"
    INTERRUPTED = "it was interrupted"


@dataclass(frozen=True, eq=False)
class PrimalPoint:
    """Moments with y₀ = 1, and how good they are."""

    sdp: SDP
    moments: Array

    @property
    def objective(self) -> float:
        """The cost of these moments."""
        return float(self.sdp.cost @ self.moments)

    @cached_property
    def infeasibility(self) -> float:
        """The worst equality residual or negative eigenvalue."""
        return infeasibility(self.sdp, self.moments)


@dataclass(frozen=True, eq=False)
class Solution:
    """One checked iterate, in the program's own units.

    Attributes:
        stop: `REFUTED` if `dual` is close to a refutation, which `dual.bound > 0` proves.
            `UNBOUNDED` if `ray` is set. Otherwise `STALLED`, until a caller accepts the iterate.
        backend: the back end that gave it; None where inspection did.
        primal: the moments, if the iterate has any.
        dual: the dual point, if the iterate has one.
        iterate: the back end's output, for a warm start.
        ray: a direction of the moments that lowers the cost, and keeps the constraints to rounding.
    """

    stop: Stop = Stop.STALLED
    backend: Backend | None = None
    primal: PrimalPoint | None = None
    dual: DualPoint | None = None
    iterate: Iterate | None = None
    ray: Array | None = None

    @property
    def solver(self) -> str:
        """The back end's name."""
        return self.backend.name if self.backend else ""

    @property
    def is_interior(self) -> bool:
        """Whether it came from an interior-point method, whose further steps are few."""
        return self.backend is not None and self.backend.is_interior

    @property
    def gap(self) -> float:
        """How far the moments' cost may be from the optimum, relative to it or to 1."""
        if self.primal is None or self.dual is None:
            return np.inf
        objective, sdp = self.primal.objective, self.primal.sdp
        size = max(min(abs(objective), abs(objective - sdp.cost[0])), 1)
        return abs(objective - (self.dual.bound if sdp.is_bounded else self.estimate)) / size

    @property
    def estimate(self) -> float:
        """A lower bound that would hold if the optimal moments were no larger than these."""
        if self.primal is None or self.dual is None:
            return -np.inf
        objective, dual = self.primal.objective, self.dual
        worth = float(abs(dual.residual) @ np.maximum(abs(self.primal.moments), 1))
        return objective - abs(objective - dual.value) - worth

    def error(self) -> float:
        """The larger of the gap and the moments' infeasibility."""
        return max(self.gap, self.primal.infeasibility) if self.primal else np.inf


def checked_solutions(sdp: SDP, backend: Backend, request: Request) -> Iterator[Solution]:
    """The back end's iterates, checked, until it stalls or fails.

    Iterates that have diverged, and claims that do not hold, are left out.
    """
    clock.checkpoint()
    try:
        for iterate in backend.iterates(sdp, request):
            if solution := _checked(sdp, Solution(backend=backend, iterate=iterate), iterate):
                yield solution
            clock.checkpoint()
    except np.linalg.LinAlgError as error:
        logger.info("%s failed: %s", backend.name, error)
    clock.checkpoint()


def solve_sdp(
    sdp: SDP, backends: Sequence[Backend], tolerance: float, start: Iterate | None = None
) -> Solution:
    """A solve that serves another: until the tolerance is met in the program's own units.

    Each back end gets a limited number of checks. If none passes, the best iterate is returned.
    """
    best = Solution()
    for backend in backends:
        solutions = checked_solutions(sdp, backend, Request(tolerance, best.iterate or start))
        for solution in itertools.islice(solutions, _MAX_CHECKS):
            if solution.stop is not Stop.STALLED:
                return solution
            if solution.gap <= tolerance and solution.error() <= tolerance:
                return replace(solution, stop=Stop.SOLVED)
            best = min(solution, best, key=Solution.error)
    return best


def _checked(sdp: SDP, solution: Solution, iterate: Iterate) -> Solution | None:
    has_dual = all(map(_is_tame, (*iterate.grams, iterate.multipliers)))
    if iterate.claim is Claim.INFEASIBLE:
        refutation = _refutation(sdp, iterate) if has_dual else None
        return None if refutation is None else replace(solution, stop=Stop.REFUTED, dual=refutation)
    if not _is_tame(iterate.moments):
        return None
    if iterate.claim is Claim.UNBOUNDED:
        ray = separating_functional(sdp, iterate)
        return None if ray is None else replace(solution, stop=Stop.UNBOUNDED, ray=ray)
    if iterate.moments[0] > 1 / _LARGEST_VALUE:
        solution = replace(solution, primal=PrimalPoint(sdp, iterate.moments / iterate.moments[0]))
    if has_dual:
        dual = check_dual(sdp, sdp.cost, iterate.grams, iterate.multipliers)
        solution = replace(solution, dual=dual)
    return solution


def _is_tame(values: Array) -> bool:
    return (
        -_LARGEST_VALUE < float(values.min(initial=0))
        and float(values.max(initial=0)) < _LARGEST_VALUE
    )


def _refutation(sdp: SDP, iterate: Iterate) -> DualPoint | None:
    """The dual point as a proof that 0 is positive, or one that rounding may turn into a proof."""
    dual = check_dual(sdp, np.zeros(sdp.size), iterate.grams, iterate.multipliers)
    nearly_exact = float(abs(dual.residual).sum()) < _REFUTATION_RESIDUAL * dual.value
    return dual if dual.bound > 0 or (nearly_exact and not sdp.is_bounded) else None
