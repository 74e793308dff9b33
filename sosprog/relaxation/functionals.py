"""The way back from a solution: what Ẽ gives any polynomial in the user's variables."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..algebra import Polynomial, Space, Terms, monomials
from ..algebra.calculus import evaluate
from ..arrays import Array, Sparse, find
from ..moments import MissingMomentError
from ..system import Chart
from .quotient import Quotient
from .symmetry import SignSymmetry


@dataclass(frozen=True, eq=False)
class Reduction:
    """How monomials become moments. `used` marks, by number, the variables that occur at all."""

    degree: int
    used: Array
    quotient: Quotient
    symmetry: SignSymmetry

    @property
    def variable_count(self) -> int:
        """The number of variables, used or not."""
        return len(self.used) - 1

    def keys(self, rows: Array) -> Array:
        """Keys by which moments are sorted and found."""
        return monomials.keys(monomials.resize(rows, self.degree), self.variable_count)

    def moment_terms(self, terms: Terms) -> Terms:
        """What a pseudo-expectation sees of some polynomials: their invariant normal forms.

        A variable that the problem never mentions may take any value, and is given 0.
        """
        if not self.used.all():
            terms = terms.keep(np.all(self.used[terms.rows], axis=1))
        return self.quotient.reduce(terms.keep(self.symmetry.keeps(terms.rows)))


@dataclass(frozen=True, eq=False)
class MomentTable:
    """The moments with these `keys`, in the variables of `chart`. A NaN was not computed."""

    space: Space
    chart: Chart
    reduction: Reduction
    keys: Array
    values: Array

    def __call__(self, terms: Terms) -> Array:
        return self.in_chart(self.chart.pull(terms))

    def in_chart(self, terms: Terms) -> Array:
        """Ẽ of polynomials in the chart's variables."""
        return np.asarray(self.coefficients(terms) @ self.values)

    def known(self, rows: Array) -> Array:
        """Ẽ of monomials in the chart's variables, with NaN for those that were not computed."""
        seen = self.reduction.moment_terms(Terms.of_monomials(rows))
        columns = self._columns(seen)
        values = np.where(columns < 0, np.nan, self.values[columns]) * seen.coefficients.floats()
        return np.bincount(seen.entry, values, len(rows)).astype(float)

    def coefficients(self, terms: Terms) -> Sparse:
        """The matrix that takes `values` to Ẽ of polynomials in the chart's variables."""
        seen = self.reduction.moment_terms(terms)
        if ((columns := self._columns(seen)) < 0).any():  # it may yet cancel
            seen = seen.denoised()
            columns = self._columns(seen)
        if (columns < 0).any():
            missing = Polynomial(self.space, Terms.of_monomials(seen.rows[columns < 0][:1]), ())
            raise MissingMomentError(
                f"The moment of {missing} was never computed, because no block touches it, or no "
                "finite value of it is optimal. Add a block that has it, or bound the variables."
            )
        return seen.matrix(columns, len(self.keys))

    def _columns(self, terms: Terms) -> Array:
        columns = find(self.keys, self.reduction.keys(terms.rows))
        return np.where(np.isnan(self.values[columns]), -1, columns)


@dataclass(frozen=True, eq=False)
class Orbit:
    """The uniform distribution on a point (by variable number, in `chart`) and its sign flips."""

    chart: Chart
    symmetry: SignSymmetry
    point: Array

    def __call__(self, terms: Terms) -> Array:
        moved = self.chart.pull(terms)
        return evaluate(moved.keep(self.symmetry.keeps(moved.rows)), self.point)
