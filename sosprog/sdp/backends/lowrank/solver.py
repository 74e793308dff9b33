"""Choosing between the two methods, and which of their points to hand to the driver."""

from __future__ import annotations

import itertools
import logging
import math
from collections.abc import Iterator

from ....limits import fits_in_memory
from ...problem import SDP, Iterate, Request, Sizes, entry_count
from ..work import Convergence, StallDetector
from . import factored, parameters, splitting
from .scaled import RoundResult, ScaledProgram, Start
from .schedule import Schedule, gradient_work, splitting_work

logger = logging.getLogger("sosprog")

_FACTORED_BYTES = 110  # for each distinct entry, with the checks, beyond what assembly took
_SPLITTING_BYTES = 600


def memory(sizes: Sizes, moments: float | None = None) -> float:
    """An estimate of the bytes that a solve takes."""
    return (_FACTORED_BYTES if suits_factors(sizes) else _SPLITTING_BYTES) * entry_count(sizes)


def work(sizes: Sizes) -> float:
    """An estimate of a solve's operations, on a program that suits the solver."""
    if not suits_factors(sizes):
        return parameters.USUAL_SPLITTING_STEPS * splitting_work(sizes)
    shapes = [(count, side, min(side, parameters.USUAL_RANK)) for count, side in sizes]
    return parameters.USUAL_GRADIENTS * gradient_work(shapes)


def suits_factors(sizes: Sizes) -> bool:
    """Whether eigendecompositions of large blocks would be most of the splitting method's work."""
    return _is_mostly_large(sizes) and not has_many_inequalities(sizes)


def has_many_inequalities(sizes: Sizes) -> bool:
    """Whether large blocks come with about as many scalars as entries, as if nonnegative."""
    matrices = [(count, side) for count, side in sizes if side > 1]
    return _is_mostly_large(matrices) and 3 * entry_count(matrices) < 2 * entry_count(sizes)


def _is_mostly_large(sizes: Sizes) -> bool:
    large = [(count, side) for count, side in sizes if side > parameters.FACTORED_SIDE]
    return 2 * entry_count(large) > entry_count(sizes)


def iterates(
    sdp: SDP, request: Request, rival: float = math.inf, splitting_rival: float = math.inf
) -> Iterator[Iterate]:
    """Yield the points that are likely to meet the tolerance, and now and then one for its bound.

    It gives up once another back end, which needs the work `rival`, is likely to be quicker.
    `splitting_rival` is the same for a method that competes with the splitting method alone.
    """
    # With many inequalities the error lingers, and then drops once the active ones are found.
    trial = work(sdp.sizes) if has_many_inequalities(sdp.sizes) else 0.0
    schedule, convergence = Schedule(sdp.sizes), Convergence(rival, trial)
    with schedule.checking():
        program = ScaledProgram(sdp)
    if program.contradiction is not None:
        yield program.contradiction
        return
    start = None if request.start is None else program.start(request.start)
    wanted, milestone = request.tolerance, parameters.FIRST_MILESTONE
    length, next_ray = 0.0, 0.0
    for count, (result, last) in enumerate(_rounds(program, start, schedule, splitting_rival)):
        request.note(count + 1, result.error)
        logger.debug("lowrank: round %d, error %.1e", count + 1, result.error)
        is_slow = convergence.is_too_slow(schedule.spent, result.error, wanted)
        last |= is_slow and count >= parameters.WARM_UP and result.error > wanted
        if result.error <= max(wanted, milestone) or last or schedule.is_check_due():
            with schedule.checking():
                yield program.answer(result)
            wanted = min(wanted, parameters.RETRY * result.error)
            milestone = min(milestone, parameters.MILESTONE_STEP * result.error)
        before, length = length, program.norm(result.residual)
        is_steady = abs(length - before) < parameters.STEADY * length
        is_refuted = result.bound > program.largest_cost and result.error > wanted
        if last or (count >= next_ray and (is_steady or is_refuted)):
            if is_refuted:
                yield program.refutation(result.dual)
            yield from program.rays(result.residual)
            next_ray = (count + 1) * parameters.RAY_SPACING
        if last:
            return


def _rounds(
    program: ScaledProgram, start: Start | None, schedule: Schedule, splitting_rival: float
) -> Iterator[tuple[RoundResult, bool]]:
    """Each method's rounds until it stalls, with whether the round is the last of all."""
    sizes = program.sdp.sizes
    if suits_factors(sizes):
        side = max(side for _, side in sizes)
        # With neither a cost nor a bound on the trace, nothing presses the rank down. The factors
        # then find a good start quickly, and splitting the last digits.
        is_free = not (program.cost.any() or program.sdp.is_bounded)
        rough = StallDetector(parameters.FREE_PATIENCE)
        limit = max(side // parameters.ROWS_PER_ROUND, parameters.LEAST_ROUNDS)
        progress = StallDetector(min(limit // 2, parameters.FACTORED_PATIENCE))
        for result in itertools.islice(factored.rounds(program, start, schedule), limit):
            yield result, False
            if result.error < parameters.WORTH_KEEPING:
                start = Start(result.moments, result.dual)
                if is_free and rough.has_stalled(result.error):
                    break
            if progress.has_stalled(result.error):
                break
        if not fits_in_memory(_SPLITTING_BYTES * entry_count(sizes)):
            return
    progress = StallDetector(parameters.SPLITTING_PATIENCE)
    convergence, earlier = Convergence(splitting_rival), schedule.spent
    # After factors that left no start, the first rounds would be judged by the factors' rate.
    unseen = parameters.RESTART_ROUNDS if start is None and suits_factors(sizes) else 0
    for result in itertools.islice(splitting.rounds(program, start, schedule), unseen, None):
        spent, target = schedule.spent - earlier, parameters.FIRST_MILESTONE
        is_slow = splitting_rival < math.inf and convergence.is_too_slow(
            spent, result.error, target
        )
        yield result, (stalled := progress.has_stalled(result.error) or is_slow)
        if stalled:
            return
