"""Douglas-Rachford splitting, for optima of high rank and for many small blocks.

One point Z holds both the blocks X, its positive part, and the dual point S = σ·(X - Z). A step
moves Z by the distance from X to the moment matrix that is best for the cost near X + S/σ. Each
stack has a penalty σ of its own.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....arrays import Array
from ....numerics import Anderson, blas_threads
from ...checks import infeasibility
from ...problem import BlockFamily
from ...semidefinite import least_eigenvalues
from . import cones, parameters
from .normal import NormalEquations
from .scaled import RoundResult, ScaledProgram, Start
from .schedule import Schedule, splitting_work


class _Metric:
    """The stacks' penalties, and the least-squares problem that they weight."""

    penalties: Array
    _normal: NormalEquations
    _factor: float  # by which all penalties have grown since the normal equations were factorised

    def __init__(
        self, program: ScaledProgram, penalties: Array, earlier: _Metric | None = None
    ) -> None:
        changes = penalties / earlier.penalties if earlier else np.ones(1)
        if earlier and changes.max() < parameters.BALANCE_SPREAD * changes.min():
            change = float(np.exp(np.log(changes).mean()))
            penalties = change * earlier.penalties
            self._normal, self._factor = earlier._normal, change * earlier._factor
        else:
            self._normal, self._factor = program.weighted(penalties), 1.0
        self._program, self.penalties = program, penalties
        self.lengths = [stack.end - stack.offset for stack in program.stacks]
        self.flat = np.repeat(penalties, self.lengths)
        self.root = np.sqrt(self.flat)

    def best_moments(self, target: Array) -> Array:
        """The y that minimises cost·y + σ/2·‖A(y) - target‖²."""
        program = self._program
        pull = program.double.adjoint(self.flat * target) - program.cost
        moments, _ = self._normal.solve(pull / self._factor)
        self._normal.move_first(moments, 1 - moments[0])
        return moments


class _Balance:
    """Chooses penalties that balance the changes of X and S, and the primal and dual errors."""

    def __init__(self, program: ScaledProgram, blocks: Array, dual: Array) -> None:
        self._program, self._blocks, self._dual = program, blocks.copy(), dual
        self._rounds, self._imbalances = 0, list[float]()

    def is_due(self, imbalance: float) -> bool:
        """Note a round's ratio of primal to dual error."""
        self._rounds += 1
        self._imbalances.append(imbalance)
        return len(self._imbalances) >= parameters.BALANCE_SPACING * self._rounds

    def changes(self, metric: _Metric, blocks: Array, dual: Array) -> Array:
        """A factor for each stack's penalty."""
        primal_ways = self._lengths((blocks - self._blocks) * metric.root)
        dual_ways = self._lengths((dual - self._dual) / metric.root)
        primal_way, dual_way = np.linalg.norm(primal_ways), np.linalg.norm(dual_ways)
        imbalance = np.exp(np.log(self._imbalances[len(self._imbalances) // 2 :]).mean())
        self._blocks, self._dual, self._imbalances = blocks.copy(), dual, []
        ratios = np.array([dual_way / primal_way, imbalance]) * parameters.BALANCE_BIAS
        common = np.clip(ratios, 1 / parameters.BALANCE_LIMIT, parameters.BALANCE_LIMIT).prod()
        floor = parameters.BALANCE_FLOOR
        own = (dual_ways / dual_way + floor) / (primal_ways / primal_way + floor)
        return np.asarray(np.sqrt(np.sqrt(common) * own))

    def _lengths(self, flat: Array) -> Array:
        starts = [stack.offset for stack in self._program.stacks]
        return np.asarray(np.sqrt(np.add.reduceat(flat * flat, starts) + 1e-100))


def rounds(
    program: ScaledProgram, start: Start | None, schedule: Schedule
) -> Iterator[RoundResult]:
    """Run the method until the caller stops it."""
    blocks, dual = np.zeros((2, program.double.length))
    penalty = _first_penalty(program)
    if start is not None:
        blocks, dual = program.double.forward(start.moments), start.dual
        penalty = max(program.norm(dual), 1) / program.norm(blocks)
    units = _penalty_units(program)
    metric = _Metric(program, penalty * units)
    point = blocks - dual / metric.flat
    balance, anderson = _Balance(program, blocks, dual), Anderson(len(point))
    work = splitting_work(program.sdp.sizes)
    # Light scalars keep their nonnegative prices, and the blocks make up what the cost then lacks.
    is_matched = np.repeat(units <= parameters.LIGHT_SCALAR, metric.lengths)
    projections = [cones.Projection(stack) for stack in program.stacks]
    is_small = max(stack.side for stack in program.stacks) <= parameters.THREADED_SIDE
    while True:
        for stack in program.stacks:
            stack.symmetrise(point)  # no step removes a skew part, and it would bias S
        with blas_threads(1 if is_small else None):
            for _ in range(parameters.STEPS_PER_ROUND):
                for project in projections:
                    project(point, blocks)
                slack = blocks - point
                moments = metric.best_moments(blocks + slack)
                move = program.double.forward(moments)
                move -= blocks
                point = anderson.following(point + parameters.RELAXATION * move, metric.root * move)
                if schedule.spend(work):
                    break
            dual = metric.flat * (slack - move * is_matched)
            result, imbalance = _round_result(program, moments, dual, -move)
        yield result
        if balance.is_due(imbalance):
            dual = metric.flat * slack
            changes = balance.changes(metric, blocks, dual)
            if max(changes.max(), 1 / changes.min()) > parameters.BALANCE_CHANGE:
                ratios = np.clip(metric.penalties * changes / units, *parameters.PENALTY_RANGE)
                metric = _Metric(program, ratios * units, metric)
                point = blocks + move - dual / metric.flat
                anderson.forget()


def _first_penalty(program: ScaledProgram) -> float:
    """A guess of ‖S‖ / ‖X‖. Without a bound on the traces, X may be far smaller than 1."""
    if program.sdp.is_bounded or not program.cost.any():
        return parameters.FIRST_BALANCE
    anchor = program.normal.anchor
    least = program.norm(program.double.forward(anchor / anchor[0]))
    return max(parameters.FIRST_BALANCE, parameters.LEAST_BALANCE / least)


def _penalty_units(program: ScaledProgram) -> Array:
    """A factor for each stack, with which a scalar weighs as much as an entry of the largest block.

    Scalars are scaled so that their sum is bounded, which makes each one tiny if they are many.
    """
    stacks = program.stacks
    means = np.array([_mean_square(program.sdp.families[stack.family]) for stack in stacks])
    sides = np.array([stack.side for stack in stacks])
    is_scalar = (sides == 1) & (means > 0)
    wanted = parameters.SCALAR_WEIGHT * means[sides.argmax()]
    return np.asarray(np.maximum(np.divide(wanted, means, np.ones(len(means)), where=is_scalar), 1))


def _mean_square(family: BlockFamily) -> float:
    """The mean, over the entries that are not zero, of the sum of their squared coefficients."""
    entries = family.entries
    return float(entries.data @ entries.data) / max(int((np.diff(entries.indptr) > 0).sum()), 1)


def _round_result(
    program: ScaledProgram, moments: Array, dual: Array, residual: Array
) -> tuple[RoundResult, float]:
    """The point, and the ratio of its primal to its dual error."""
    value, multipliers = program.repair(dual)
    lacking = (np.maximum(-least_eigenvalues(s.restricted(dual)), 0) for s in program.stacks)
    # A proof pays for a stack's worst block. Without one, each block's error counts by itself.
    typical = np.max if program.sdp.is_bounded else np.mean
    charge = float(program.traces @ [typical(errors) for errors in lacking])
    distance = infeasibility(program.sdp, moments) / program.block_unit
    primal_error = program.error(moments, abs(program.inner(dual, residual)), distance)
    imbalance = (primal_error + 1e-14) / (program.error(moments, charge, 0) + 1e-14)
    expected = charge if program.sdp.is_bounded else parameters.USUAL_TRACE * charge
    error = program.error(moments, program.gap(moments, value, expected), distance)
    return RoundResult(moments, dual, multipliers, residual, value - charge, error), imbalance
