"""Running back ends: checking each iterate, keeping the best, and knowing when to stop."""

from __future__ import annotations

import enum
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..arrays import Array
from ..progress import Progress
from .backends import Backend
from .checks import DualPoint, check_dual, infeasibility
from .problem import SDP, Claim, Iterate, Request

logger = logging.getLogger("sosprog")

_GRACE_SECONDS = 0.5  # for a solver to notice the deadline and hand in what it has
_LARGEST_VALUE = 1e100  # an iterate beyond this has diverged, and its squares would overflow
_REFUTATION_RESIDUAL = 1e-7


class Stop(enum.Enum):
    """Why a solve ended."""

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
    """The latest moments, and the best dual point so far; either may be missing."""

    stop: Stop = Stop.STALLED
    solver: str = ""
    primal: PrimalPoint | None = None
    dual: DualPoint | None = None
    iterate: Iterate | None = None  # the latest, as the back end gave it

    @property
    def gap(self) -> float:
        """How far the moments' cost may be from the optimum, relative to it or to 1."""
        if self.primal is None or self.dual is None:
            return np.inf
        objective, dual = self.primal.objective, self.dual
        size = max(min(abs(objective), abs(objective - self.primal.sdp.cost[0])), 1)
        return abs(objective - (dual.bound if self.is_bounded else self.estimate)) / size

    @property
    def estimate(self) -> float:
        """A lower bound that would hold if the optimal moments were no larger than these."""
        if self.primal is None or self.dual is None:
            return -np.inf
        objective, dual = self.primal.objective, self.dual
        worth = float(abs(dual.residual) @ np.maximum(abs(self.primal.moments), 1))
        return objective - abs(objective - dual.value) - worth

    @property
    def is_bounded(self) -> bool:
        """Whether the constraints bound every moment, so that any dual point proves something."""
        return self.primal is not None and self.primal.sdp.is_bounded

    def error(self) -> float:
        """The larger of the gap and the moments' infeasibility."""
        return max(self.gap, self.primal.infeasibility) if self.primal else np.inf


def with_grace(deadline: float) -> float:
    """When to stop waiting for a step that was under way at the deadline."""
    return deadline + max(_GRACE_SECONDS, 0.05 * (deadline - time.monotonic()))


def solve_sdp(
    sdp: SDP,
    backends: Sequence[Backend],
    tolerance: float,
    deadline: float = np.inf,
    progress: Progress | None = None,
    enough: Callable[[Solution], bool] = lambda _: False,
    start: Iterate | None = None,
) -> Solution:
    """Try the back ends in turn until an iterate passes our own checks.

    `enough` sees each intermediate solution and may end the solve. Ctrl-C ends it too, with
    `Stop.INTERRUPTED`; passing the interrupt on is the caller's job.
    """
    progress = progress or Progress(False)
    cancelled = threading.Event()
    patience = with_grace(deadline)
    best = Solution()
    try:
        for backend in (b for first in backends for b in (first, first.relief) if b):
            earlier, best = best, replace(best, solver=backend.name)
            until = min(deadline, time.monotonic() + backend.seconds)
            warm = best.iterate or start
            request = Request(tolerance, until, cancelled.is_set, warm, progress.annotate)
            iterates = backend.iterates(sdp, request)
            while time.monotonic() < until:
                found = progress.wait_for(partial(_advance, sdp, iterates, best, request), patience)
                if found is None:
                    break
                best = found
                logger.debug("%s: gap %.2e", backend.name, best.gap)
                sufficient = enough(best)
                if best.stop is not Stop.STALLED:
                    return best
                if sufficient:
                    return replace(best, stop=Stop.ENOUGH)
            if earlier.primal and earlier.error() < best.error():
                best = replace(earlier, dual=_better(best.dual, earlier.dual))
            if time.monotonic() >= deadline:
                raise TimeoutError
        return best
    except TimeoutError:
        return replace(best, stop=Stop.TIME_LIMIT)
    except KeyboardInterrupt:
        return replace(best, stop=Stop.INTERRUPTED)
    finally:
        cancelled.set()


def _advance(
    sdp: SDP, iterates: Iterator[Iterate], best: Solution, request: Request
) -> Solution | None:
    """Take the back end's next iterate, if it has one, and check it."""
    iterate = next(iterates, None)
    if iterate is None:
        return None
    dual_usable = all(_is_tame(part) for part in (*iterate.grams, iterate.multipliers))
    if iterate.claim is Claim.INFEASIBLE:
        refutation = _refutation(sdp, iterate) if dual_usable else None
        return Solution(Stop.REFUTED, best.solver, None, refutation) if refutation else best
    if not _is_tame(iterate.moments):
        return best
    if iterate.claim is Claim.UNBOUNDED:
        return Solution(Stop.UNBOUNDED, best.solver) if _is_ray(sdp, iterate.moments) else best
    if iterate.moments[0] > 1 / _LARGEST_VALUE:
        primal = PrimalPoint(sdp, iterate.moments / iterate.moments[0])
        best = replace(best, primal=primal, iterate=iterate)
    if dual_usable:
        dual = check_dual(sdp, sdp.cost, iterate.grams, iterate.multipliers)
        best = replace(best, dual=_better(best.dual, dual) if best.is_bounded else dual)
    solved = best.gap <= request.tolerance and best.error() <= request.tolerance
    return replace(best, stop=Stop.SOLVED) if solved else best


def _is_tame(values: Array) -> bool:
    return bool(np.abs(values).max(initial=0) < _LARGEST_VALUE)


def _better(old: DualPoint | None, new: DualPoint | None) -> DualPoint | None:
    return old if new is None or (old is not None and old.bound > new.bound) else new


def _refutation(sdp: SDP, iterate: Iterate) -> DualPoint | None:
    """The dual point as a proof that 0 is positive, if it is one."""
    dual = check_dual(sdp, np.zeros(sdp.size), iterate.grams, iterate.multipliers)
    nearly_exact = float(abs(dual.residual).sum()) < _REFUTATION_RESIDUAL * dual.value
    return dual if dual.bound > 0 or (nearly_exact and not sdp.is_bounded) else None


def _is_ray(sdp: SDP, direction: Array) -> bool:
    """Whether the cost falls along a direction that keeps the constraints."""
    direction = np.append(0.0, direction[1:])
    return infeasibility(sdp, direction) < -_REFUTATION_RESIDUAL * float(sdp.cost @ direction)
