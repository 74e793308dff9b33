"""Local search for low points, near the origin and far from it. Its limits count work."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..arrays import Array
from .points import Candidate
from .problem import LocalProblem
from .valleys import valley_points

_SCALES = (1, 0.1, 4, 30, 300, 1e4, 1e6, 1e-4)  # of the chart's unit
_MAX_DENSE = 60  # variables and constraints, for sequential quadratic programming
_STEPS = 100
_WORK = 1e8  # multiplications for all descents from random points; about a second
_LEAST_DESCENTS = 2
_LINES = 40
_VALLEYS = 6
_NEWTON_STEPS = 12
_RECENTRINGS = 8
_NEGLIGIBLE = 1e-7  # a relative gain that ends the search
_PENALTY = 1e4
_STRICT = 1e-13  # the violation allowed to a point that is to disprove a bound


def lowest_point(problem: LocalProblem, starts: Iterable[Array] = ()) -> Candidate | None:
    """The best of `low_points`, if there is any."""
    return min(low_points(problem, starts), key=_cost, default=None)


def low_points(problem: LocalProblem, starts: Iterable[Array] = ()) -> list[Candidate]:
    """Feasible points of low cost. The same call always gives the same points.

    The search descends from `starts`, which are vectors z, and from random points at many scales.
    From the best point it then tries the minima along lines, and full Newton steps, which cross
    a curved valley that a descent would creep along. In a small problem it also follows that
    valley, to its other minima. Where large terms cancel, these steps are taken about the point
    itself.
    """
    descents = max(int(_WORK / (_STEPS * (problem.work + 1))), _LEAST_DESCENTS)

    with np.errstate(all="ignore"):
        starts = itertools.chain(starts, _random_starts(len(problem.numbers)))
        found = _descents(problem, itertools.islice(starts, descents))
        if not found or descents == _LEAST_DESCENTS:
            return found
        valleys = _valleys(problem, problem.coordinates(min(found, key=_cost).point))
        found += _descents(problem, valleys[:descents])
        for _ in range(_RECENTRINGS):
            best = min(found, key=_cost)
            near = problem.suited_to(best)
            z = near.coordinates(best.point)
            found += _feasible(near, itertools.islice(near.newton_points(z), _NEWTON_STEPS))
            found += _descents(near, [z] * (near is not problem))
            if _is_small(problem):
                found += _feasible(near, valley_points(near, min(found, key=_cost)))
            gain = best.cost - min(map(_cost, found))
            if gain <= _NEGLIGIBLE * problem.check.size_at(best):
                break
    return found


def _is_small(problem: LocalProblem) -> bool:
    return max(len(problem.numbers), problem.terms.size / 4) <= _MAX_DENSE


def _descents(problem: LocalProblem, starts: Iterable[Array]) -> list[Candidate]:
    return _feasible(problem, (descended(problem, z) for z in starts))


def _feasible(problem: LocalProblem, points: Iterable[Array]) -> list[Candidate]:
    checked = (problem.candidate(problem.projected(z), _STRICT) for z in points)
    return [found for found in checked if found is not None]


def descended(problem: LocalProblem, start: Array) -> Array:
    """Where a local method gets from `start`; not always a feasible point."""
    import scipy.optimize

    if not len(start):
        return start
    scale = max(float(abs(start).max()), 1)
    units = np.maximum(abs(problem.values(start)), 1) if scale > 10 else np.ones(problem.terms.size)
    split = 1 + problem.equalities

    def values(u: Array) -> Array:
        return np.asarray(problem.values(scale * u) / units)

    def slopes(u: Array) -> Any:
        return problem.jacobian(scale * u) * (scale / units)[:, None]

    def penalised(u: Array) -> tuple[float, Array]:
        found = values(u)
        excess = np.concatenate([[0], found[1:split], np.minimum(found[split:], 0)])
        weights = np.append(1, _PENALTY * excess[1:])
        return found[0] + _PENALTY / 2 * excess @ excess, weights @ slopes(u)

    if len(units) > 1 and _is_small(problem) and split <= len(start):
        constraints = [
            {
                "type": kind,
                "fun": lambda u, s=part: values(u)[s],
                "jac": lambda u, s=part: slopes(u)[s],
            }
            for kind, part in (("eq", slice(1, split)), ("ineq", slice(split, None)))
        ]
        method = {"method": "SLSQP", "constraints": constraints, "jac": lambda u: slopes(u)[0]}
        found = scipy.optimize.minimize(
            lambda u: values(u)[0], start / scale, **method, tol=1e-14, options={"maxiter": _STEPS}
        )
    else:
        found = scipy.optimize.minimize(
            penalised,
            start / scale,
            jac=True,
            method="L-BFGS-B",
            tol=1e-30,
            options={"maxiter": _STEPS},
        )
    return np.asarray(scale * found.x)


def _valleys(problem: LocalProblem, z: Array) -> list[Array]:
    """The lowest other minima on some lines through z. Roots find them at any distance."""
    generator = np.random.default_rng(0)
    axes = [np.eye(1, len(z), at)[0] for at in generator.permutation(len(z))[: _LINES // 2]]
    found = []
    for direction in [*axes, *generator.standard_normal((_LINES // 2 * (len(z) > 1), len(z)))]:
        line = np.polynomial.Polynomial(problem.along(z, direction)).trim()
        if np.isfinite(line.coef).all():
            steps = np.unique(line.deriv().roots().real)
            steps = steps[
                (line.deriv(2)(steps) > 0) & ((abs(steps) > 1e-3) | (line(steps) < line(0)))
            ]
            found += [(line(step), z + step * direction) for step in steps]
    return [point for _, point in sorted(found, key=lambda pair: pair[0])[:_VALLEYS]]


def _random_starts(size: int) -> Iterator[Array]:
    generator = np.random.default_rng(0)
    for scale in _SCALES:
        direction = scale * generator.standard_normal(size)
        yield from (direction, -direction)


def _cost(candidate: Candidate) -> float:
    return candidate.cost
