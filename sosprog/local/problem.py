"""The polynomial problem itself, for local steps: values, derivatives and Newton's method."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse

from .. import clock
from ..algebra import Polynomial, Space, Terms, flattened, monomials
from ..algebra.calculus import differentiate, evaluate_monomials
from ..arrays import EPSILON, Array, Sparse
from ..orthogonal import HIGH_DEGREE
from ..orthogonal.evaluation import SeriesList
from ..relaxation import MomentRelaxation
from ..system import Chart, ConstraintSet
from ..system.domains import basis_of
from .points import FEASIBILITY, Candidate, PointCheck
from .quadratics import Quadratics

_MAX_MINOR_SIDE = 5  # a larger semidefinite constraint is checked, but guides no step
_MAX_MINOR_TERMS = 100_000  # and so is one whose determinant may have more terms
_MAX_DENSE = 400  # unknowns of a linear system
_MANY_TERMS = 5_000  # of quadratics, which are then evaluated by sparse matrices
_OVERDETERMINED = 2  # active constraints for each variable
_ITERATIVE_STEPS = 100
_PROGRESS = 0.9  # to this much, a step must shrink the residual of such constraints
_NEWTON_STEPS = 60  # a degenerate optimum converges only linearly
_CONVERGED = 1e-11
_SETTLED = 1e-5  # rounding errors can keep a step of this size from shrinking
_DIVERGED = 1e3
_DROWNING = 1e5  # times the cost's size at a point
_WHOLE = 10 * _CONVERGED
_NEARLY_ACTIVE = 1e-3


@dataclass(frozen=True, eq=False)
class LocalProblem:
    """Minimise polynomial 0, with the next `equalities` zero and the rest nonnegative.

    Points are vectors z of the variables `numbers`, in the chart of `check`. Polynomial i has been
    divided by `units[i]`. With `series`, the terms are those of an orthogonal basis.
    """

    check: PointCheck
    numbers: Array
    terms: Terms
    units: Array
    equalities: int
    series: SeriesList | None = None

    @staticmethod
    def of(system: ConstraintSet, cost: Polynomial, chart: Chart, space: Space) -> LocalProblem:
        """Minimise a cost on a system. `chart` numbers the variables as `space` does."""
        small = [c.polynomial for c in system.matrices if _has_short_minors(c.polynomial)]
        parts = [cost, system.all_equalities, system.all_inequalities, *map(_minor_sums, small)]
        terms = written = flattened(parts).terms_in(space)
        basis = basis_of(system, space, chart) if terms.rows.shape[1] >= HIGH_DEGREE else None
        series = SeriesList.of(basis, chart.pull_exactly(terms)) if basis else None
        terms = series.terms if series else chart.pull(terms)
        units = terms.keep(monomials.degrees(terms.rows) > 0).magnitudes
        rows = [written.rows, *(c.polynomial.terms_in(space).rows for c in system.matrices)]
        occurrences = sum(np.bincount(part.ravel(), minlength=space.size + 1) for part in rows)
        numbers = np.flatnonzero(np.asarray(occurrences)[1:]) + 1
        check = PointCheck(system, cost, space, chart)
        return LocalProblem(
            check, numbers, terms.scaled(1 / units), units, system.all_equalities.size, series
        )

    @staticmethod
    def behind(relaxation: MomentRelaxation) -> LocalProblem:
        """The problem that a relaxation relaxes, in its chart."""
        statement = relaxation.statement
        cost = statement.cost + statement.squared @ statement.squared
        return LocalProblem.of(statement.system, cost, relaxation.chart, relaxation.space)

    def suited_to(self, point: Candidate) -> LocalProblem:
        """The problem about a point, if this chart's large terms drown the cost near that point."""
        if self.units[0] <= _DROWNING * self.check.size_at(point):
            return self
        check = self.check
        return LocalProblem.of(check.system, check.cost, check.chart_about(point), check.space)

    def columns(self, points: Array) -> Array:
        """Rows z as columns by variable number, with 0 for the variables that occur nowhere."""
        table = np.zeros((self.check.space.size + 1, len(points)))
        table[0], table[self.numbers] = 1, points.T
        return table

    def coordinates(self, point: Array) -> Array:
        """The z of a column in the user's variables."""
        return np.asarray(self.check.chart.from_user(point[:, None])[self.numbers, 0])

    def candidate(self, z: Array, tolerance: float = FEASIBILITY) -> Candidate | None:
        """The point in the user's variables with its cost, if it satisfies the system there."""
        if self.series and not self.values(z)[1:].min(initial=0) >= -FEASIBILITY:
            return None  # the check's allowance for rounding rests on monomials
        return self.check.candidate(self.user_points(z[None])[:, 0], tolerance)

    def user_points(self, points: Array) -> Array:
        """Rows z as columns in the user's variables.

        A coordinate that is whole but for rounding is made whole, since a penalty magnifies 1e-16.
        """
        chart = self.check.chart
        table = chart.to_user(self.columns(points))
        whole = np.rint(table) + 0.0
        return np.where(
            abs(table - whole) <= _WHOLE * chart.scale[:, None].clip(max=1), whole, table
        )

    def values(self, z: Array) -> Array:
        """Every polynomial at z."""
        clock.checkpoint()
        if self._quadratics:
            return self._quadratics.values(z)
        return np.bincount(self.terms.entry, self._summands(self.terms, z), self.terms.size)

    def highest_cost(self, z: Array) -> float:
        """Polynomial 0 at z, plus what rounding may have taken off it."""
        clock.checkpoint()
        summands = self._summands(self.terms, z)[: self.terms.counts[0]]
        return float(summands.sum() + 4 * EPSILON * abs(summands).sum())

    @property
    def work(self) -> int:
        """The multiplications that one gradient takes."""
        if self.series:
            return 10 * self.terms.rows.size
        return int(self.terms.rows.size * max(self.terms.rows.shape[1], 1))

    def along(self, z: Array, direction: Array) -> Array:
        """The coefficients of polynomial 0 at z + t · direction, from the constant up."""
        if self.series:  # floats cannot hold them
            return np.zeros(1)
        base, slope = self.columns(np.array([z, direction])).T
        slope[0], count = 0, self.terms.counts[0]
        powers = np.zeros((count, self.terms.rows.shape[1] + 1))
        powers[:, 0] = self.terms.coefficients.floats()[:count]
        for factor in self.terms.rows[:count].T:
            powers = powers * base[factor, None] + np.roll(powers, 1, axis=1) * slope[factor, None]
        return np.asarray(powers.sum(axis=0))

    def jacobian(self, z: Array) -> Array | Sparse:
        """Every polynomial's gradient, as rows."""
        if self._quadratics:
            return self._matrix(
                self._quadratics.places, self._quadratics.slopes(z), self.terms.size
            )
        return self._matrix(self._first.entry, self._summands(self._first, z), self.terms.size)

    def polished(self, z: Array) -> Array | None:
        """The stationary point that Newton's method reaches from z, if it converges."""
        previous = np.inf
        for reached in self.newton_points(z):
            z, size = reached, abs(reached - z).max(initial=0)
            if not size < _DIVERGED:
                return None
            if size <= _CONVERGED or previous <= size <= _SETTLED:
                return z
            previous = size
        return z if previous <= _SETTLED else None

    def newton_points(self, z: Array) -> Iterator[Array]:
        """Full Newton steps on the optimality conditions. A violated constraint becomes active."""
        active = self.values(z) <= _NEARLY_ACTIVE
        active[0], active[1 : 1 + self.equalities] = False, True
        weights = np.eye(1, self.terms.size)[0]
        jacobian = self.jacobian(z)
        rows = jacobian[active]
        weights[active] = _solve(rows.T, -(weights @ jacobian), rows)
        for _ in range(_NEWTON_STEPS):
            values, jacobian = self.values(z), self.jacobian(z)
            active[1:] |= values[1:] < -FEASIBILITY
            rows, hessian = jacobian[active], self.hessian(z, weights)
            target = -np.append(weights @ jacobian, values[active])
            step = _solve(_bordered(hessian, rows), target, rows)
            z, weights[active] = z + step[: len(z)], weights[active] + step[len(z) :]
            yield z

    def projected(self, z: Array) -> Array:
        """A point near z at which the violated constraints hold, by Gauss-Newton steps."""
        active = (np.arange(self.terms.size) <= self.equalities) & (np.arange(self.terms.size) > 0)
        previous = np.inf
        for _ in range(_NEWTON_STEPS):
            values = self.values(z)
            active[1:] |= values[1:] < 0
            rows, residual = self.jacobian(z)[active], float(np.linalg.norm(values[active]))
            if _is_overdetermined(rows) and not residual < _PROGRESS * previous:
                break  # at a least-squares point that is not feasible
            previous = residual
            step = _solve(rows, -values[active], rows)
            if not _CONVERGED * 1e-4 < abs(step).max(initial=0) < 1e30:
                break
            z = z + step
        return z

    @cached_property
    def _first(self) -> Terms:
        return self._differentiated(self.terms)

    @cached_property
    def _quadratics(self) -> Quadratics | None:
        is_suited = self.terms.rows.shape[1] == 2 and len(self.terms) >= _MANY_TERMS
        return Quadratics.of(self.terms, self._first, self.numbers) if is_suited else None

    @cached_property
    def _second(self) -> Terms:
        return self._differentiated(self._first)

    def _differentiated(self, terms: Terms) -> Terms:
        slot = np.full(self.check.space.size + 1, -1)
        slot[self.numbers] = np.arange(len(self.numbers))
        if self.series:
            return self.series.differentiate(terms, slot, len(self.numbers))
        return differentiate(terms, slot, len(self.numbers))

    def hessian(self, z: Array, weights: Array) -> Array | Sparse:
        """The second derivatives of a weighted sum of the polynomials."""
        owner, place = np.divmod(self._second.entry, max(len(z) ** 2, 1))
        return self._matrix(place, weights[owner] * self._summands(self._second, z), len(z))

    def _summands(self, terms: Terms, z: Array) -> Array:
        point = np.ones(self.check.space.size + 1)
        point[self.numbers] = z
        if self.series:
            return self.series.summands(terms, point)
        return np.asarray(terms.coefficients.floats() * evaluate_monomials(terms.rows, point))

    def _matrix(self, place: Array, values: Array, height: int) -> Array | Sparse:
        width = len(self.numbers)
        if width <= _MAX_DENSE and self.terms.size <= 10 * _MAX_DENSE:
            return np.bincount(place, values, height * width).reshape(height, width).astype(float)
        return scipy.sparse.csr_array((values, np.divmod(place, width)), shape=(height, width))


def _has_short_minors(matrix: Polynomial) -> bool:
    side, longest = len(matrix), int(matrix.terms.counts.max())
    return side <= _MAX_MINOR_SIDE and longest**side <= _MAX_MINOR_TERMS


def _minor_sums(matrix: Polynomial) -> Polynomial:
    """The sums of principal minors of each size, which tell whether a matrix is semidefinite."""
    sums, product, identity = [], matrix, np.eye(len(matrix), dtype=int)
    for size in range(1, len(matrix) + 1):
        sums.append(product.trace() / size)
        if size < len(matrix):
            product = matrix @ (sums[-1] * identity - product)
    return flattened(sums)


def _bordered(hessian: Array | Sparse, rows: Array | Sparse) -> Array | Sparse:
    if scipy.sparse.issparse(hessian):
        return scipy.sparse.block_array([[hessian, rows.T], [rows, None]])
    return np.block([[hessian, rows.T], [rows, np.zeros((len(rows), len(rows)))]])


def _is_overdetermined(active: Array | Sparse) -> bool:
    """Whether a large problem's Jacobian has several active constraints for each variable."""
    return bool(
        scipy.sparse.issparse(active) and active.shape[0] > _OVERDETERMINED * active.shape[1]
    )


def _solve(matrix: Array | Sparse, target: Array, active: Array | Sparse) -> Array:
    """The least-squares solution of least norm, since constraints may be redundant.

    `active` is the Jacobian of the constraints from which the matrix was made.
    """
    entries = matrix.data if scipy.sparse.issparse(matrix) else matrix
    if not (np.isfinite(entries).all() and np.isfinite(target).all()):
        return np.full(matrix.shape[1], np.nan)
    if not scipy.sparse.issparse(matrix):
        return np.asarray(np.linalg.lstsq(matrix, target, rcond=1e-13)[0])
    from scipy.sparse.linalg import lsmr, spsolve

    # With several constraints for each variable, a factorisation fills in and can take minutes.
    if _is_overdetermined(active):
        options = {"atol": 1e-10, "btol": 1e-10, "conlim": 1e13, "maxiter": _ITERATIVE_STEPS}
        return np.asarray(lsmr(matrix, target, **options)[0])
    upper, lower = (1e-10 * scipy.sparse.eye_array(side) for side in matrix.shape)
    augmented = scipy.sparse.block_array([[upper, matrix], [matrix.T, -lower]], format="csc")
    return np.asarray(spsolve(augmented, np.pad(target, (0, matrix.shape[1])))[len(target) :])
