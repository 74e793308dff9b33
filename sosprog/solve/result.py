"""What a solve returns."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass, field
from typing import Any

from ..moments import PseudoExpectation
from ..relaxation import MomentRelaxation


class Status(enum.StrEnum):
    """What was established about a relaxation. Each member equals its name as a string."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"  # a pseudo-expectation exists; a real solution may not
    INFEASIBLE = "infeasible"  # refuted: the system has no real solution
    UNBOUNDED = "unbounded"  # no certificate of any bound at this degree
    UNDECIDED = "undecided"


class NoExpectationError(ValueError):
    """The solve gave no pseudo-expectation."""


@dataclass(frozen=True)
class Residuals:
    """Our own measures of a solution, on the scaled program.

    `infeasibility` is the worst equality residual or negative eigenvalue of the moments. `gap`
    is the distance between Ẽ[objective] and the bound, relative to the larger of that value and
    the objective's largest coefficient.
    """

    infeasibility: float = math.inf
    gap: float = math.inf


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The outcome of a solve.

    `bound` is a lower bound when minimizing and an upper bound when maximizing, infinite where
    there is none. With `proved` it holds whatever the solver's error was. `value` is
    Ẽ[objective], NaN without a pseudo-expectation.
    """

    status: Status
    message: str
    bound: float
    proved: bool
    value: float
    relaxation: MomentRelaxation
    solver: str
    seconds: float
    residuals: Residuals = field(default_factory=Residuals)
    moments: PseudoExpectation | None = None

    @property
    def degree(self) -> int:
        """The degree of the relaxation."""
        return self.relaxation.degree

    @property
    def expectation(self) -> PseudoExpectation:
        """The pseudo-expectation. Under `undecided` it is approximate: see `residuals`."""
        if self.moments is None:
            raise NoExpectationError(f"There is no pseudo-expectation. {self.message}")
        return self.moments

    def __repr__(self) -> str:
        lines = [f"Result: {self.status} at degree {self.degree}"]
        if self.relaxation.objective is not None and math.isfinite(self.bound):
            side = "lower" if self.relaxation.sense == "minimize" else "upper"
            lines.append(f"{side} bound: {self.bound:.8g} ({'' if self.proved else 'not '}proved)")
        if self.solver:
            lines.append(f"solver: {self.solver}, {self.seconds:.2f} s")
        return "\n  ".join([*lines, self.message])


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a solve. `partial` holds what the call would have returned by then."""

    def __init__(self, partial: Any) -> None:
        super().__init__("The solve was interrupted.")
        self.partial = partial
