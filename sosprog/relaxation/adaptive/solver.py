"""The loop: which points to hand to the checks, when to change the frame, and when to stop."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...numerics import blas_threads
from ...sdp import SDP, Claim, Iterate, Request
from ...sdp.backends.lowrank import Schedule
from ...sdp.backends.lowrank.parameters import THREADED_SIDE
from ...sdp.backends.work import StallDetector
from ...sdp.checks import infeasibility
from ..assembly import Assembly
from ..reduced import ReducedProblem
from . import parameters
from .balance import first_frame, next_frame, penalty_change
from .frame import Frame, Storage
from .homogeneous import HomogeneousRelaxation
from .repair import GramRepair
from .splitting import Step, first_penalty, steps

logger = logging.getLogger("sosprog")


@dataclass(frozen=True, eq=False)
class _Estimate:
    """A step as the checks will see it. The errors are relative to `size`, the cost's."""

    moments: Array
    grams: list[Array]
    size: float
    error: float
    primal_error: float
    dual_error: float


def iterates(
    problem: ReducedProblem,
    assembly: Assembly,
    metric: Array | None,
    step_work: float,
    sdp: SDP,
    request: Request,
    rival: float = math.inf,
) -> Iterator[Iterate]:
    """Yield the points that are likely to meet the tolerance, and now and then one for its bound.

    The error lingers until the coordinates suit the solution, so no rate is measured. The method
    gives up when it stalls, or has spent the work `rival` that the next back end needs.
    """
    found = _iterates(problem, assembly, metric, step_work, request, rival)
    threads = None if max(side for _, side in sdp.sizes) > THREADED_SIDE else 1
    while True:
        with blas_threads(threads):
            iterate = next(found, None)
        if iterate is None:
            return
        yield iterate


def _iterates(
    problem: ReducedProblem,
    assembly: Assembly,
    metric: Array | None,
    step_work: float,
    request: Request,
    rival: float,
) -> Iterator[Iterate]:
    sdp = assembly.sdp
    schedule, stall = Schedule(sdp.sizes), StallDetector(parameters.PATIENCE)
    with schedule.checking():
        relaxation = HomogeneousRelaxation(problem, assembly)
        frame = first_frame(Storage(relaxation), metric)
    repair, identity = GramRepair(frame), frame.storage.identity
    if sdp.cost.any() and not repair.is_possible:
        return
    point, penalty = np.zeros(len(identity)), first_penalty(frame, frame.cost)
    wanted, margin, count, best = request.tolerance, 0.0, 0, None
    while True:
        # The Gram matrices are margin·I more than semidefinite, so that they soon need no repair.
        rounds = steps(frame, point, frame.cost - margin * frame.cost_of(identity), penalty)
        first = previous = next(rounds)
        residuals = [first.residual]
        for step in rounds:
            count += 1
            found = _estimate(assembly, frame, repair, step, margin)
            request.note(count, found.error)
            logger.debug(
                "adaptive: round %d, error %.1e, penalty %.1e", count, found.error, penalty
            )
            best = found if best is None or found.error < best.error else best
            schedule.spend(parameters.STEPS_PER_ROUND * step_work)
            is_last = stall.has_stalled(found.error) or found.error < parameters.FINEST
            is_last |= schedule.spent > rival and best.error > parameters.NEAR * request.tolerance
            if found.error <= wanted or is_last or schedule.is_check_due():
                with schedule.checking():
                    shown = found if found.error <= wanted else best
                    yield relaxation.iterate(shown.moments, shown.grams)
                wanted = min(wanted, parameters.RETRY * found.error)
            if _may_be_infeasible(previous, step, penalty):
                if not repair.is_possible:  # the other methods can refute without it
                    return
                growth = (step.grams - previous.grams) / (step.value - previous.value)
                grams, charge = repair(frame.first_grams(growth))
                if charge < 1:
                    yield relaxation.iterate(found.moments, grams, Claim.INFEASIBLE)
            if is_last:
                return
            previous, span = step, max(parameters.LEAST_ROUNDS, int(parameters.SPACING * count))
            residuals.append(step.residual)
            if len(residuals) > span and step.residual > parameters.FAST * residuals[-span]:
                break
        change = penalty_change(frame, first, step)
        if sdp.cost.any() and found.dual_error < min(found.primal_error, wanted):
            change = max(change, parameters.PENALTY_RISE)
        penalty *= change
        frame, point, trace = next_frame(frame, step.blocks, step.slack / change)
        margin = parameters.MARGIN * wanted * found.size / trace * bool(sdp.cost.any())


def _estimate(
    assembly: Assembly, frame: Frame, repair: GramRepair, step: Step, margin: float
) -> _Estimate:
    sdp, moments = assembly.sdp, frame.moments(step.numbers)
    distance = infeasibility(sdp, moments)
    if not sdp.cost.any():  # the best dual point is then 0
        return _Estimate(moments, frame.first_grams(0 * step.grams), 1, distance, distance, 0)
    grams, charge = repair(frame.first_grams(step.grams + margin * frame.storage.identity))
    cost, floor = float(sdp.cost[1:] @ moments[1:]), min(1, 1 / assembly.cost_unit)
    size = max(min(abs(cost), abs(cost + sdp.cost[0])), floor)
    error = max(distance, max(abs(cost - step.value + charge), charge) / size)
    primal_error = max(distance, abs(float(step.grams @ step.move)) / size)
    return _Estimate(moments, grams, size, error, primal_error, charge / size)


def _may_be_infeasible(previous: Step, step: Step, penalty: float) -> bool:
    """Without a feasible point, the Gram matrices grow at a steady rate along a refutation."""
    is_steady = abs(step.residual - previous.residual) < parameters.STEADY * step.residual
    gain = step.value - previous.value
    return is_steady and gain > parameters.STEPS_PER_ROUND * penalty * step.residual**2 / 2
