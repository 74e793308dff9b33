"""Douglas-Rachford splitting, for optima of high rank and for many small blocks.

One point Z holds both the blocks X, its positive part, and the dual point S = σ·(X - Z). A step
moves Z by the distance from X to the moment matrix that is best for the cost near X + S/σ.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ...arrays import Array
from ..checks import least_eigenvalues
from . import cones, parameters
from .anderson import Anderson
from .scaled import Estimate, ScaledProgram, Start


class _Balance:
    """Keeps the penalty σ near the ratio of the distances that S and X have lately travelled."""

    def __init__(self, blocks: Array, dual: Array) -> None:
        self._blocks, self._dual, self._step = blocks, dual, 0

    def is_due(self, step: int) -> bool:
        return step - self._step >= max(
            parameters.STEPS_PER_ROUND, parameters.BALANCE_SPACING * step
        )

    def penalty(self, step: int, penalty: float, blocks: Array, dual: Array) -> float:
        primal_way = float(np.linalg.norm(blocks - self._blocks))
        dual_way = float(np.linalg.norm(dual - self._dual))
        self._blocks, self._dual, self._step = blocks.copy(), dual, step
        if not (primal_way and dual_way):
            return penalty
        change = float(np.clip(np.sqrt(dual_way / primal_way / penalty), 0.1, 10))
        worthwhile = max(change, 1 / change) > parameters.BALANCE_CHANGE
        return float(np.clip(penalty * change, 1e-6, 1e8)) if worthwhile else penalty


def rounds(
    program: ScaledProgram, start: Start | None, stopped: Callable[[], bool]
) -> Iterator[Estimate]:
    """Run the method for ever."""
    operator, penalty = program.double, parameters.FIRST_BALANCE
    blocks, dual = np.zeros((2, len(program.least_dual)))
    if start is not None:
        blocks, dual = operator.forward @ start.moments, start.dual
        penalty = max(program.norm(dual), 1) / program.norm(blocks)
    point, cost = blocks - dual / penalty, program.least_dual / penalty
    balance, anderson = _Balance(blocks.copy(), dual), Anderson(len(point))
    for step in itertools.count(1):
        for stack in program.stacks:
            cones.project(stack, point, blocks)
        slack = blocks - point
        moments = program.nearest_moments(blocks + slack - cost, operator)
        move = operator.forward @ moments
        move -= blocks
        if step % parameters.STEPS_PER_ROUND == 0 or stopped():
            yield _estimate(program, moments, penalty * (slack - move), -move)
        if balance.is_due(step):
            dual, old = penalty * slack, penalty
            if (penalty := balance.penalty(step, penalty, blocks, dual)) != old:
                point, cost = blocks + move - dual / penalty, program.least_dual / penalty
                anderson.forget()
                continue
        point = anderson.following(point + parameters.RELAXATION * move, move)


def _estimate(program: ScaledProgram, moments: Array, dual: Array, residual: Array) -> Estimate:
    value, multipliers = program.repair(dual)
    blocks = program.double.forward @ moments
    least = [least_eigenvalues(stack.restricted(dual)).min(initial=0) for stack in program.stacks]
    distance = max(-least_eigenvalues(stack.unpack(blocks)).min() for stack in program.stacks)
    bound = value + float(program.traces @ least)
    error = program.error(moments, value, bound, float(distance))
    return Estimate(moments, dual, multipliers, residual, error)
