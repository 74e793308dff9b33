"""What is done about a bound or refutation that the solve itself did not prove."""

from __future__ import annotations

import contextlib
import math
import time
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..proofs import Certificate, RoundingError, rounded
from ..relaxation import MomentTable
from .atoms import rough_points
from .local import LocalProblem
from .result import Result, Status, scale_of
from .search import lowest_point

_MAX_EXACT_ENTRIES = 1000  # of Gram matrices that are rounded to rationals unasked
_SEARCH_SECONDS = 1.0  # or as long as the solve took, if more


def audited(result: Result) -> tuple[Result, Array | None]:
    """Prove the claim exactly if that is quick, and otherwise try to disprove it.

    Also returns the point, in the chart by variable number, that disproved it.
    """
    if result.proved or result.status not in (Status.OPTIMAL, Status.INFEASIBLE):
        return result, None
    return (proved, None) if (proved := _proved_exactly(result)) else _attacked(result)


def lowest_cost(result: Result) -> tuple[float, Array | None]:
    """The least cost that local search finds, and its point in the chart by variable number."""
    problem = LocalProblem.of(result.relaxation)
    table = result.moments and result.moments.functional
    starts = (
        rough_points(table, problem.numbers)[:3] if isinstance(table, MomentTable) else np.zeros(0)
    )
    cost, z = lowest_point(problem, starts, time.monotonic() + max(_SEARCH_SECONDS, result.seconds))
    return cost, None if z is None else problem.columns(z[None])[:, 0]


def withdrawn(result: Result, reason: str) -> Result:
    """The result without its claim."""
    return replace(
        result,
        status=Status.UNDECIDED,
        message=f"{reason} Try a constraint that bounds the variables, such as x @ x <= R.",
        bound=-result.relaxation.sign * math.inf,
        proved=False,
        find_certificate=None,
        complete_moments=None,
    )


def _proved_exactly(result: Result) -> Result | None:
    relaxation = result.relaxation
    if sum(count * side**2 for count, side in relaxation.sizes) > 20 * _MAX_EXACT_ENTRIES:
        return None
    found = result.certificate
    assert found is not None
    sides = (np.count_nonzero(np.einsum("nii->ni", f.grams), axis=1) for f in found.squares)
    if sum(int(side @ side) for side in sides) > _MAX_EXACT_ENTRIES:
        return None
    refutes = result.status is Status.INFEASIBLE
    with contextlib.suppress(RoundingError):
        exact = rounded(replace(found, with_room=lambda: None), may_move=not refutes)
        if refutes:
            return replace(result, proved=True, find_certificate=lambda: exact)
        lower, claimed = _float_below(exact), relaxation.sign * result.bound
        if lower >= claimed - result.tolerance * scale_of(relaxation, claimed):
            bound = relaxation.sign * lower + 0.0
            return replace(result, bound=bound, proved=True, find_certificate=lambda: exact)
    return None


def _float_below(certificate: Certificate) -> float:
    lower = certificate.sign * certificate.bound
    return float(lower) if float(lower) <= lower else math.nextafter(float(lower), -math.inf)


def _attacked(result: Result) -> tuple[Result, Array | None]:
    sign = result.relaxation.sign
    claimed = sign * result.bound
    cost, point = lowest_cost(result)
    if result.status is Status.INFEASIBLE:
        assert result.certificate is not None
        if point is None and result.certificate.verify():
            return result, None
        return withdrawn(result, "The solver's refutation did not pass the checks."), point
    if cost < claimed - result.tolerance * scale_of(result.relaxation, claimed):
        reason = (
            f"A feasible point of value {sign * cost:.8g} beats the solver's {result.bound:.8g}."
        )
        return withdrawn(result, reason), point
    message = f"{result.message} The bound is not proved, but local search could not beat it."
    bound = sign * min(claimed, cost - (claimed - cost))
    return replace(result, message=message, bound=bound), None
