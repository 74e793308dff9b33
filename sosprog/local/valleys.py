"""Following a narrow, curved valley, along which a descent only creeps.

Under a penalty such as 10⁸·(x·y - 1)², the low points lie along a curve. One variable is moved in
growing steps, and Newton's method returns the others to the valley's floor after each. That also
crosses plateaus and low ridges. Every length comes from the point and the curvature there, so the
chart's units do not matter.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arrays import EPSILON, Array
from .points import Candidate
from .problem import LocalProblem

_MOVED_VARIABLES = 3
_STRIDES = 18  # in each direction
_FIRST_STRIDE = 1 / 16  # of the variable's value
_LEVEL = 1e-7  # of the cost's size: a smaller change is none
_RIDGE = 1e-3  # of the cost's terms: the valley ends where its floor has risen by this
_CORRECTIONS = 6
_REFINEMENTS = 20


def valley_points(problem: LocalProblem, start: Candidate) -> Iterator[Array]:
    """The local minima along the valley through a point, as vectors z. Some may be infeasible."""
    z, unit = problem.coordinates(start.point), problem.units[0]
    level = max(_LEVEL * problem.check.size_at(start), 16 * EPSILON * start.terms) / unit
    ridge = max(_RIDGE * start.terms / unit, level)
    values = abs(start.point / problem.check.chart.scale)[problem.numbers]
    curvatures = _curvatures(problem, z)
    widths = np.where(curvatures != 0, np.sqrt(level / abs(curvatures)), 1)
    strides = np.maximum(_FIRST_STRIDE * values, widths)
    # In a narrow valley, a variable's value is many times the valley's width.
    for moved in np.argsort(-strides / widths, kind="stable")[:_MOVED_VARIABLES]:
        for stride in (strides[moved], -strides[moved]):
            path = _path(problem, z, moved, stride, level, ridge)
            changes = np.diff([cost for cost, _ in path], append=np.inf)
            for at in np.flatnonzero((changes[:-1] < -level) & (changes[1:] >= -level)):
                dip = path[at + 1][1]
                yield from (dip, _floor(problem, dip, None, level, _REFINEMENTS))


def _path(
    problem: LocalProblem, z: Array, moved: int, stride: float, level: float, ridge: float
) -> list[tuple[float, Array]]:
    """Points on the floor, with their costs, as one variable moves away from z."""
    path, was_high = [(first := problem.highest_cost(z), z)], False
    for _ in range(_STRIDES):
        z = np.where(np.arange(len(z)) == moved, z + stride, path[-1][1])
        z = _floor(problem, _after_best_single_step(problem, z, moved), moved, level, _CORRECTIONS)
        cost = problem.highest_cost(z)
        if cost < first + ridge:
            path.append((cost, z))
        elif was_high:  # one high point may be a pole, as x = 0 is for x·y = 1
            break
        was_high = not cost < first + ridge
        stride *= 4 if abs(cost - first) <= level else 2
    return path


def _after_best_single_step(problem: LocalProblem, z: Array, held: int) -> Array:
    """The lowest point that Newton's step in one variable reaches.

    On the valley's side, the Hessian has little to say of the floor. A step in all variables
    would spread the correction evenly, and so also move those that were where they should be.
    """
    slopes = problem.jacobian(z)[0] * (np.arange(len(z)) != held)
    steps = -slopes * _inverse(_curvatures(problem, z))
    likely = np.argsort(slopes * steps, kind="stable")[:_MOVED_VARIABLES]
    return min([z, *(z + np.diag(steps)[likely])], key=problem.highest_cost)


def _floor(problem: LocalProblem, z: Array, held: int | None, level: float, steps: int) -> Array:
    """The most nearly stationary point that Newton's method meets, with one variable held."""
    count = problem.terms.size
    is_free, weights = np.arange(len(z)) != held, np.eye(1, count)[0]
    is_equality = (np.arange(count) > 0) & (np.arange(count) <= problem.equalities)
    active, best, least = is_equality.copy(), z, np.inf
    for _ in range(steps):
        values, jacobian = problem.values(z), problem.jacobian(z)[:, is_free]
        active[1:] |= values[1:] < 0
        hessian, rows = problem.hessian(z, weights)[np.ix_(is_free, is_free)], jacobian[active]
        # A unit diagonal and unit rows, so that the solve drops no variable for its units.
        scales = _inverse(np.sqrt(abs(hessian.diagonal())))
        scales = np.append(scales, _inverse(np.linalg.norm(rows * scales, axis=1)))
        matrix = np.zeros((len(scales), len(scales)))
        matrix[: len(hessian)] = np.hstack([hessian, rows.T])
        matrix[len(hessian) :, : len(hessian)] = rows
        matrix *= np.outer(scales, scales)
        target = -scales * np.append(weights @ jacobian, values[active])
        if not (np.isfinite(matrix).all() and np.isfinite(error := target @ target)):
            break
        best, least = (z, error) if error < least else (best, least)
        if not active.any():  # Newton's method would be drawn to a saddle as well
            curvatures, axes = np.linalg.eigh(matrix)
            matrix = axes * abs(curvatures) @ axes.T
        step = np.linalg.lstsq(matrix, target)[0]
        z, change = z.copy(), scales * step
        z[is_free] += change[: len(hessian)]
        weights[active] += change[len(hessian) :]
        is_released = active & ~is_equality & (weights > 0)
        if abs(step) @ abs(target) <= level and not is_released.any():
            return z
        active[is_released], weights[is_released] = False, 0
    return best


def _curvatures(problem: LocalProblem, z: Array) -> Array:
    return np.asarray(problem.hessian(z, np.eye(1, problem.terms.size)[0]).diagonal())


def _inverse(sizes: Array) -> Array:
    return np.asarray(1 / np.where(sizes > 0, sizes, 1))
