"""Climbing through ever stronger relaxations until the bound meets a feasible point."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from ..algebra import Polynomial, PolynomialLike, Space, variables
from ..algebra.calculus import evaluate
from ..algebra.polynomial import point_table
from ..arrays import Array
from ..limits import TooLargeError
from ..moments import MissingMomentError, PseudoExpectation
from ..progress import Progress, ProgressOption
from ..relaxation import MomentRelaxation, Sense
from ..system import ConstraintSet, as_objective
from .attempt import Enough
from .audit import withdrawn
from .result import Interrupted, Residuals, Result, Rung, Status
from .run import solve_relaxation
from .settings import DEFAULT_TOLERANCE, Settings

Point: TypeAlias = Mapping[Polynomial, Any]

DEFAULT_GAP = 1e-4
DEFAULT_BUDGET = 60.0  # seconds

_FEASIBILITY = 1e-8  # relative violation up to which a rounded point counts
_SETTLED = 0.02  # a rung is left once its own error is this fraction of the gap that it leaves


@dataclass(eq=False, repr=False)
class Ascent:
    """The state of a climb: the best point, the best bound, and each rung's result.

    `value` is the objective at `point`, and infinitely bad while there is none.
    """

    system: ConstraintSet
    objective: Polynomial
    sense: Sense
    target_gap: float
    settings: Settings
    value: float = field(init=False)
    bound: float = field(init=False)
    proved: bool = False
    point: Point | None = None
    results: list[Result] = field(default_factory=list)
    _values: list[float] = field(default_factory=list)  # the best one after each rung

    def __post_init__(self) -> None:
        self.value, self.bound = self._sign * math.inf, -self._sign * math.inf

    @property
    def rungs(self) -> list[Rung]:
        """A line for each relaxation that was solved."""
        return [
            Rung(r.degree, r.relaxation.largest_side, r.status, r.bound, value, r.seconds)
            for r, value in zip(self.results, [*self._values, self.value], strict=False)
        ]

    @property
    def gap(self) -> float:
        """The distance from `value` to `bound`, relative to `value`."""
        distance = self._sign * (self.value - self.bound)
        if not math.isfinite(distance):
            return math.inf
        # A value that is zero but for rounding has no size of its own to compare with.
        return max(distance, 0) / (abs(self.value) if abs(self.value) > self._noise else self._unit)

    @property
    def closed(self) -> bool:
        """Whether the gap is within its target."""
        return self.gap <= self.target_gap

    @property
    def seconds_left(self) -> float:
        """What remains of the budget."""
        return self.settings.seconds_left

    @property
    def result(self) -> Result:
        """The outcome as one result.

        Once the gap is closed, the uniform distribution on the point and its sign flips is
        optimal for every stronger relaxation too, and is the result's expectation.
        """
        informative = [r for r in self.results if r.status is Status.INFEASIBLE] or self.results
        best = max(informative, key=lambda r: (self._sign * r.bound, r.moments is not None))
        best = replace(best, seconds=self.settings.elapsed, rungs=self.rungs)
        if self.point is None:
            return best
        best = replace(best, bound=self.bound, proved=self.proved)
        if not self.closed:
            note = f"The gap to the best point found, {self.value:.8g}, is open at {self.gap:.1e}."
            return replace(best, message=f"{note} {best.message}")
        column = point_table(list(self.point.items()), best.relaxation.space)[0][:, 0]
        return replace(
            best,
            status=Status.OPTIMAL,
            message=f"A feasible point meets the bound to {self.gap:.1e}.",
            value=self.value,
            residuals=Residuals(0.0, self.gap),
            moments=best.relaxation.orbit_expectation(column),
            complete_moments=None,
        )

    def run(
        self, rungs: Iterable[MomentRelaxation], progress: Progress, enough: Enough | None = None
    ) -> None:
        """Solve the rungs in turn, until the gap closes or they, the time or the memory run out."""
        try:
            for relaxation in rungs:
                self._values += [self.value] * (len(self.results) - len(self._values))
                self._record(solve_relaxation(relaxation, self.settings, progress, enough))
                refuted = self.results[-1].status is Status.INFEASIBLE
                if self.closed or refuted or self.seconds_left <= 0:
                    break
        except TooLargeError:
            if not self.results:
                raise
        except KeyboardInterrupt as interrupt:
            if isinstance(interrupt, Interrupted):
                self._record(interrupt.partial)
            if not self.results:
                raise
            raise Interrupted(self) from None
        if not self.results:
            raise ValueError("rungs gave no relaxation to solve.")

    def offer_point(self, point: Point | None) -> None:
        """Keep a point if it is feasible and better than the best so far."""
        if point is None:
            return
        space = Space.union([self.system.space, self.objective.space, *(k.space for k in point)])
        column = point_table(list(point.items()), space)[0][:, :1]
        if self.system.violation(space, column)[0] <= _FEASIBILITY:
            value = float(evaluate(self.objective.terms_in(space), column)[0, 0])
            if self._sign * value < self._sign * self.value:
                self.value, self.point = value, point
                self._drop_beaten()

    def offer_column(self, column: Array | None, space: Space) -> None:
        """`offer_point` for a point laid out by its variables' numbers in `space`."""
        if column is not None:
            keys = [variables(name, shape) for name, shape in space.families]
            self.offer_point({k: column[k.variable_numbers(space)].reshape(k.shape) for k in keys})

    def offer_bound(self, bound: float, proved: bool = True) -> None:
        """Keep a bound if it is tighter than the best so far."""
        if self._sign * bound > self._sign * self.bound:
            self.bound, self.proved = bound, proved

    def _record(self, result: Result) -> None:
        self.results.append(result)
        self.offer_bound(result.bound, result.proved)
        self._drop_beaten()

    def _drop_beaten(self) -> None:
        """Withdraw the unproved bounds that the best point has passed."""

        def is_beaten(bound: float, proved: bool) -> bool:
            return not proved and self._sign * (bound - self.value) > self._noise

        if is_beaten(self.bound, self.proved):
            reason = f"A feasible point of value {self.value:.8g} beats the solver's bound."
            self.results = [
                withdrawn(r, reason) if is_beaten(r.bound, r.proved) else r for r in self.results
            ]
            best = max(self.results, key=lambda result: self._sign * result.bound)
            self.bound, self.proved = best.bound, best.proved

    @property
    def _sign(self) -> int:
        return 1 if self.sense == "minimize" else -1

    @property
    def _unit(self) -> float:
        return float(self.objective.terms.magnitudes[0])

    @property
    def _noise(self) -> float:
        return 1e-9 * self._unit

    def __repr__(self) -> str:
        lines = [f"Ascent: value {self.value:.8g}, bound {self.bound:.8g}, gap {self.gap:.1e}"]
        return "\n  ".join([*lines, *map(str, self.rungs)])


def climb(
    system: ConstraintSet,
    objective: PolynomialLike,
    sense: Sense,
    rungs: Callable[[Ascent], Iterable[MomentRelaxation]],
    rounding: Callable[[PseudoExpectation], Point | None],
    *,
    gap: float = DEFAULT_GAP,
    thorough: bool = False,
    solver: str = "auto",
    tolerance: float = DEFAULT_TOLERANCE,
    time_limit: float | None = DEFAULT_BUDGET,
    progress: ProgressOption = None,
) -> Ascent:
    """Solve relaxations in turn, rounding as they converge, until the relative gap is `gap`.

    `rungs(ascent)` yields relaxations of the problem. As a generator it can look at the ascent
    between rungs, and offer it points and bounds of its own. `rounding` turns a possibly
    approximate pseudo-expectation into a point `{variables: values}`, which is checked here.
    A rung is left once it has closed the gap or clearly will not, unless `thorough`.
    The climb also ends with the rungs, the time limit, or a rung too large for memory.
    """
    if not gap >= 0:
        raise ValueError(f"gap must be a nonnegative number, not {gap!r}.")
    settings = Settings(solver, tolerance, time_limit)
    ascent = Ascent(system, as_objective(objective), sense, gap, settings)

    def enough(result: Result) -> bool:
        if result.proved:
            ascent.offer_bound(result.bound)
        if result.moments is not None:
            # Only an unbounded problem's rungs are pruned, and so may lack a moment.
            lacking = () if result.relaxation.sdp.is_bounded else (MissingMomentError,)
            with contextlib.suppress(*lacking):
                ascent.offer_point(rounding(result.moments))
        error = max(result.residuals.gap, result.residuals.infeasibility)
        return not thorough and (ascent.closed or error < _SETTLED * ascent.gap < math.inf)

    with Progress(progress) as display:
        ascent.run(rungs(ascent), display, enough)
    return ascent
