"""The first coordinates: those in which the constraints' ellipsoids are balls."""

from __future__ import annotations

import numpy as np

from ...algebra import Terms, monomials
from ...arrays import Array
from ..reduced import ReducedProblem

_FLAT = 1e-12  # of the largest curvature; a direction with less is not bounded by the quadric


def ellipsoid_metric(problem: ReducedProblem) -> Array | None:
    """A definite matrix R for which (1, x)ᵀ·R·(1, x) is near 1 where x meets the constraints.

    It has a row for 1 and for each variable in use. It is None if no constraint is an ellipsoid
    with cross terms; the chart has taken care of the others.
    """
    slots = np.cumsum(problem.used) - 1
    metric = np.zeros((slots[-1] + 1,) * 2)
    for constraints in problem.equalities, problem.inequalities:
        terms = constraints.exact
        for entry in _crossed_quadrics(terms):
            quadric = terms.take(np.array([entry]))
            numbers = np.union1d(quadric.rows, [0])
            form = np.zeros((len(numbers),) * 2)
            places = np.searchsorted(numbers, monomials.resize(quadric.rows, 2).T)
            form[tuple(places)] = quadric.coefficients.floats() / quadric.magnitudes[0]
            form += form.T
            is_convex = constraints is problem.equalities and form[1:, 1:].trace() > 0
            if (ball := _squared_distance(-form if is_convex else form)) is not None:
                metric[np.ix_(slots[numbers], slots[numbers])] += ball
    if not metric.any():
        return None
    is_free = metric.diagonal() == 0
    is_free[0] = True
    return np.asarray(metric + np.diag(is_free))


def condition_number(metric: Array) -> float:
    """That of the variables' part, with each variable in its best unit."""
    units = np.sqrt(metric.diagonal()[1:])
    return float(np.linalg.cond(metric[1:, 1:] / np.outer(units, units)))


def _crossed_quadrics(terms: Terms) -> Array:
    """The polynomials of degree 2 with a cross term, and with at least two squares."""
    first, second = monomials.resize(terms.rows, max(terms.rows.shape[1], 2))[:, -2:].T
    crosses, squares = (
        np.bincount(terms.entry[(first > 0) & mask], minlength=terms.size)
        for mask in (first != second, first == second)
    )
    return np.flatnonzero((terms.degrees == 2) & (crosses > 0) & (squares > 1))


def _squared_distance(form: Array) -> Array | None:
    """For {x: (1, x)ᵀ·form·(1, x) >= 0}, the form that is 0 at its centre and 1 on its boundary."""
    curvature = -form[1:, 1:]
    least, *_, most = np.linalg.eigvalsh(curvature)
    if not least > _FLAT * abs(most):
        return None
    centre = np.linalg.solve(curvature, form[0, 1:])
    height = form[0, 0] + form[0, 1:] @ centre
    offset = np.column_stack([-centre, np.eye(len(centre))])
    return offset.T @ curvature @ offset / height if height > 0 else None
