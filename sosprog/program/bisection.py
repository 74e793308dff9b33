"""Optimizing a scalar that multiplies other unknowns, by solving one program per value."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Unpack

from .front import Options, Program
from .solution import NoSolutionError, ProgramSolution


@dataclass(frozen=True)
class Bisection:
    """The program has `solution` at `level`. None was found at `beyond`, if that is not None."""

    level: float
    solution: ProgramSolution
    beyond: float | None


def bisect(
    program_at: Callable[[float], Program],
    start: float,
    limit: float,
    *,
    precision: float = 1e-4,
    **options: Unpack[Options],
) -> Bisection:
    """The feasible level nearest to `limit`, searching from the feasible level `start`.

    The levels at which `program_at(level)` is feasible must form an interval. The search ends
    within `precision` of its end, relative to the level or, near zero, to `precision` times the
    range. A level that stays undecided counts as infeasible. `options` go to each solve.
    """
    if not (math.isfinite(start) and math.isfinite(limit) and 0 < precision < 1):
        raise ValueError("bisect needs a finite start and limit, and a precision between 0 and 1.")

    def solved(level: float) -> ProgramSolution:
        program = program_at(level)
        if not isinstance(program, Program):
            raise TypeError(f"program_at must return a Program, unsolved, not {program!r}.")
        return program.solve(**options)

    best = solved(start)
    if not best.is_feasible:
        raise NoSolutionError(
            f"bisect must start from a feasible level, not {start}. {best.message}"
        )
    if (found := solved(limit)).is_feasible:
        return Bisection(limit, found, None)
    level, beyond = start, limit
    while abs(beyond - level) > precision * max(abs(level), precision * abs(limit - start)):
        middle = (level + beyond) / 2
        if middle in (level, beyond):
            break
        if (found := solved(middle)).is_feasible:
            level, best = middle, found
        else:
            beyond = middle
    return Bisection(level, best, beyond)
