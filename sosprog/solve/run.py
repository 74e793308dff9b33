"""Solving one relaxation, and saying what the outcome means."""

from __future__ import annotations

import math
import numbers
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..limits import fits_in_memory
from ..progress import Progress
from ..relaxation import REMEDY, MomentRelaxation
from ..sdp import Solution, Stop, choose_backends, solve_sdp, with_grace
from .result import Interrupted, Residuals, Result, Status

DEFAULT_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Settings:
    """A solve's options, checked, with its clock running."""

    solver: str = "auto"
    tolerance: float = DEFAULT_TOLERANCE
    time_limit: float | None = None
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        choose_backends(self.solver, [])
        if not isinstance(self.tolerance, numbers.Real) or not 0 < self.tolerance < 1:
            raise ValueError(f"tolerance must lie between 0 and 1, not {self.tolerance!r}.")
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, numbers.Real) and limit >= 0):
            raise ValueError(f"time_limit must be a number of seconds or None, not {limit!r}.")

    @property
    def deadline(self) -> float:
        """When the time is up, on the `time.monotonic` clock."""
        return math.inf if self.time_limit is None else self.started + self.time_limit


def solve_relaxation(
    relaxation: MomentRelaxation,
    settings: Settings,
    progress: Progress,
    enough: Callable[[Result], bool] | None = None,
) -> Result:
    """Solve and check. `enough` sees each intermediate result, and may end the solve."""
    started = time.monotonic()
    if enough and enough(unsolved := _interpret(relaxation, Solution(Stop.ENOUGH), started)):
        return unsolved
    sizes = relaxation.sizes
    backends = choose_backends(settings.solver, sizes)
    lighter = "" if backends[0].name == "scs" else "Try solver='auto'. "
    relaxation.require_memory(relaxation.memory(settings.solver), lighter + REMEDY)
    backends = [backend for backend in backends if fits_in_memory(backend.memory(sizes))]
    title = f"degree {relaxation.degree}, blocks up to {max((s for _, s in sizes), default=0):,}"

    def watch(solution: Solution) -> bool:
        bound = _bound(relaxation, solution)[0]
        progress.report(f"{title}: {solution.solver}, bound {bound:.7g}, gap {solution.gap:.1e}")
        return enough is not None and enough(_interpret(relaxation, solution, started))

    try:
        progress.report(f"{title}: building")
        sdp = progress.wait_for(lambda: relaxation.sdp, with_grace(settings.deadline))
    except TimeoutError:
        solution = Solution(Stop.TIME_LIMIT)
    except KeyboardInterrupt:
        solution = Solution(Stop.INTERRUPTED)
    else:
        progress.report(f"{title}: {backends[0].name}")
        solution = solve_sdp(sdp, backends, settings.tolerance, settings.deadline, progress, watch)
    result = _interpret(relaxation, solution, started)
    if solution.stop is Stop.INTERRUPTED:
        raise Interrupted(result)
    return result


def _bound(relaxation: MomentRelaxation, solution: Solution) -> tuple[float, bool]:
    """The best bound on the user's objective, and whether it is proved."""
    problem, dual = relaxation.problem, solution.dual
    if solution.stop is Stop.REFUTED:
        return relaxation.sign * math.inf, dual is not None and dual.bound > 0
    if solution.stop is Stop.UNBOUNDED:
        return -relaxation.sign * math.inf, False
    lower = dual.bound * relaxation.assembly.cost_unit if dual else -math.inf
    if solution.stop is not Stop.SOLVED:  # the constraints alone may say more
        lower = max(lower, -float(problem.enclosure.suprema(-problem.objective)[0]))
    elif dual and not solution.is_bounded:
        estimate = solution.estimate * relaxation.assembly.cost_unit
        if lower < estimate:
            return relaxation.sign * estimate, False
    return relaxation.sign * lower, math.isfinite(lower)


def _interpret(relaxation: MomentRelaxation, solution: Solution, started: float) -> Result:
    bound, proved = _bound(relaxation, solution)
    status, message = _verdict(relaxation, solution)
    seconds = time.monotonic() - started
    result = Result(status, message, bound, proved, math.nan, relaxation, solution.solver, seconds)
    if (primal := solution.primal) is None:
        return result
    return replace(
        result,
        value=relaxation.sign * relaxation.assembly.cost_unit * primal.objective,
        residuals=Residuals(primal.infeasibility, solution.gap),
        moments=relaxation.expectation(primal.moments),
    )


def _verdict(relaxation: MomentRelaxation, solution: Solution) -> tuple[Status, str]:
    degree = relaxation.degree
    match solution.stop:
        case Stop.SOLVED if relaxation.objective is None:
            return Status.FEASIBLE, (
                f"A pseudo-expectation of degree {degree} satisfies the system. That does not "
                "show a real solution: a higher degree may still refute it."
            )
        case Stop.SOLVED:
            return Status.OPTIMAL, "The relaxation is solved to the tolerance."
        case Stop.REFUTED:
            return (
                Status.INFEASIBLE,
                f"The system has no real solution: degree {degree} refutes it.",
            )
        case Stop.UNBOUNDED:
            return Status.UNBOUNDED, (
                f"No bound has a certificate of degree {degree}. Try a higher degree, or add a "
                "constraint that bounds the variables, such as x @ x <= R."
            )
    advice = {
        Stop.TIME_LIMIT: " Raise time_limit or the tolerance.",
        Stop.STALLED: " Try another solver, a looser tolerance, or variables of size near 1.",
    }
    return (
        Status.UNDECIDED,
        f"The solve ended because {solution.stop.value}.{advice.get(solution.stop, '')}",
    )
