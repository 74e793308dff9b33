"""The augmented Lagrangian method on factors: the blocks are X = Y·Yᵀ, with few columns in Y.

With R = X - A(y) the distance from the nearest moment matrix, each round lowers
⟨S, X⟩ + σ/2·‖R‖² over Y, moves the dual point S along R, and lets S choose the next rank.
"""

from __future__ import annotations

import functools
import itertools
import logging
from collections.abc import Iterator

import numpy as np

from ....arrays import Array
from ....numerics import parallel_map
from . import parameters
from .cones import positive_factor
from .lagrangian import Lagrangian
from .ranks import RankSteps
from .scaled import RoundResult, ScaledProgram, Start
from .schedule import Schedule, gradient_work

logger = logging.getLogger("sosprog")


class _PenaltyRule:
    """The penalty σ, the momentum of the dual point, and the length of its steps within a round.

    Changes of S that point the same way in successive rounds show that S is far from optimal, and
    raise σ. A subproblem that was solved only roughly lowers it. Changes that reverse show that S
    overshoots, and shorten its steps.
    """

    def __init__(self, unit: float) -> None:
        self.penalty = self._usual = parameters.USUAL_PENALTY * unit
        self.dual_step = parameters.DUAL_STEPS[1]
        self._change: Array | None = None
        self._push: Array | float = 0.0

    def advance(self, dual: Array, change: Array, inexactness: float) -> None:
        """Extrapolate S, in place, and choose the next penalty."""
        last, self._change = self._change, change
        agreement = 0.0 if last is None else _cosine(last, change)
        if last is not None:
            fall, rise = parameters.DUAL_STEP_CHANGES
            self.dual_step *= rise if agreement > 0 else fall
            self.dual_step = float(np.clip(self.dual_step, *parameters.DUAL_STEPS))
        if agreement > parameters.AGREEMENT:
            self._push *= parameters.MOMENTUM
            self._push += parameters.EXTRAPOLATION * change
            dual += self._push
        else:
            self._push = 0.0
        factor = (
            (parameters.INEXACTNESS / max(inexactness, 1e-9)) ** parameters.INEXACTNESS_GAIN
            * np.exp(parameters.AGREEMENT_GAIN * (agreement - parameters.AGREEMENT))
            * (self._usual / self.penalty) ** parameters.RETURN_GAIN
        )
        ratio = self.penalty / self._usual * np.clip(factor, *parameters.PENALTY_CHANGES)
        self.penalty = self._usual * float(np.clip(ratio, *parameters.PENALTY_RATIOS))


def rounds(
    program: ScaledProgram, start: Start | None, schedule: Schedule
) -> Iterator[RoundResult]:
    """Run the method for as long as the factors keep a low rank and stay bounded."""
    generator = np.random.default_rng(0)
    refactor = RankSteps(program.stacks, generator, len(program.double.shares))
    factors = _random_factors(program, generator) if start is None else _factors_of(program, start)
    dual = (program.least_dual() if start is None else start.dual).astype(np.float32)
    precise = program.tied_part()
    operator, rule = precise.mapped(lambda part: part.single()), _PenaltyRule(program.penalty_unit)
    if start is not None:
        rule.penalty *= parameters.WARM_PENALTY
    full_size = sum(stack.count * stack.side**2 for stack in program.stacks)
    for count in itertools.count():
        limit = min(parameters.MOST_STEPS, parameters.FIRST_STEPS + parameters.MORE_STEPS * count)
        penalty = rule.penalty
        work = gradient_work([factor.shape for factor in factors])
        schedule.spend(parameters.LEAST_STEPS * work)
        stopped = functools.partial(schedule.spend, work)
        with parallel_map(len(operator.shares)) as each:
            found = Lagrangian(program, operator, dual, penalty, factors, each).lower(
                limit, rule.dual_step, stopped
            )
            if found is None:
                return
            dual += found.change
            value, multipliers = program.repair(dual, each=each)
        steps = refactor(found.factors, dual, penalty)
        factors = [step.factor for step in steps]
        charge = -float(program.traces @ [step.least for step in steps])
        # R lowers the moments' cost by about ⟨S, R⟩, which can hide as much of the gap.
        hidden = parameters.BIAS_SHARE * program.inner(dual, found.residual)
        gap = max(program.gap(found.moments, value - bias, charge) for bias in (0, hidden))
        error = program.error(found.moments, gap, parameters.SPECTRAL_SHARE * found.distance)
        ranks = [factor.shape[2] for factor in factors]
        logger.debug("lowrank: penalty %.3g, charge %.1e, ranks %s", penalty, charge, ranks)
        yield RoundResult(found.moments, dual, multipliers, found.residual, value - charge, error)
        if sum(factor.size for factor in factors) > parameters.THIN * full_size:
            return
        unfinished = np.linalg.norm([found.remainder, *(step.change for step in steps)])
        rule.advance(dual, found.change, float(unfinished) / max(found.distance, 1e-30))
        if gap < parameters.SINGLE_LIMIT * penalty and found.distance < parameters.SINGLE_RESIDUAL:
            operator, dual = precise, dual.astype(float, copy=False)


def _random_factors(program: ScaledProgram, generator: np.random.Generator) -> list[Array]:
    factors = []
    for stack, trace in zip(program.stacks, program.traces, strict=True):
        shape = stack.count, stack.side, min(stack.side, parameters.FIRST_RANK)
        factor = stack.on_face(generator.standard_normal(shape))
        factors.append(factor * np.sqrt(trace / max((factor**2).sum(), 1e-9)))
    return factors


def _factors_of(program: ScaledProgram, start: Start) -> list[Array]:
    blocks = program.double.forward(start.moments)
    return [
        stack.on_face(positive_factor(stack.unpack(blocks), parameters.WARM_CUTOFF))
        for stack in program.stacks
    ]


def _cosine(first: Array, second: Array) -> float:
    lengths = float(np.linalg.norm(first)) * float(np.linalg.norm(second))
    return float(first @ second) / lengths if lengths else 0.0
