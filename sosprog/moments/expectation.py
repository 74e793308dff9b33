"""The pseudo-expectation operator."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..algebra import (
    PolynomialLike,
    Space,
    array,
    flattened,
    outer,
    real_entries,
    variable_list,
)
from ..algebra.polynomial import Polynomial, point_table
from ..arrays import Array
from ..limits import require_memory
from ..system import ConstraintSet
from . import discrete
from .atoms import NotFlatError, flat_atoms, merged
from .factor import gram_vectors
from .flatness import Level, rank_profile
from .functionals import Atoms, by_exponents, by_factors, gaussian_moments, reweighted
from .matrices import SOLVED_TOLERANCE, sorted_indices, tolerance_for
from .operator import MomentOperator
from .summary import Summary, summarize
from .violations import Violation, find_violations

if TYPE_CHECKING:
    from pandas import DataFrame


class PseudoExpectation(MomentOperator):
    """A linear functional Ẽ with Ẽ[1] = 1 and Ẽ[p²] >= 0, on polynomials up to `degree`.

    Call it on polynomials. Where a method takes a `tolerance`, that is the relative size below
    which an error counts as zero: by default 1e-4, and 1e-9 for a true distribution.

    Attributes:
        space: The numbering of the variables.
        degree: The largest degree of a moment; None for a true distribution, which has them all.
        functional: The function that gives the values of a list of polynomials over `space`.
        system: The constraints that the operator is meant to satisfy, if they are known.

    Examples:
        >>> x = sos.variables("x")
        >>> E = sos.System(x**2 == 4).solve(degree=2).expectation
        >>> E([1, x, x**2]).round(6)
        array([1., 0., 4.])
    """

    # Making one without a solver

    @staticmethod
    def from_points(points: Mapping[Polynomial, Any], weights: Any = None) -> PseudoExpectation:
        """The distribution on some points or samples.

        Args:
            points: Each array of variables with its values, one point along the first axis.
            weights: A nonnegative mass for each point; by default equal ones. They are normalised.

        Returns:
            A true distribution.

        Raises:
            ValueError: The shapes do not fit, a value is not finite, or a weight is negative.

        Examples:
            >>> x = sos.variables("x")
            >>> sos.PseudoExpectation.from_points({x: [0, 2]}, weights=[3, 1])(x**2)
            1.0
        """
        space = Space.union(key.real.space for key in points)
        table, known, _ = point_table(list(points.items()), space)
        mass = np.ones(table.shape[1]) if weights is None else np.asarray(weights, dtype=float)
        if mass.shape != table.shape[1:] or not ((mass >= 0).all() and 0 < mass.sum() < np.inf):
            raise ValueError(f"Give {table.shape[1]} nonnegative weights, with a positive sum.")
        if not np.isfinite(table).all():
            raise ValueError("A point has a NaN or infinite coordinate; remove or fill it.")
        whole = PseudoExpectation(space, None, Atoms(table, mass / mass.sum()))
        return whole if known.all() else whole.marginal(list(points))

    @staticmethod
    def from_moments(
        variables: PolynomialLike,
        moment: Callable[[Any], Any],
        degree: int,
        *,
        vectorized: bool = False,
    ) -> PseudoExpectation:
        """The functional with Ẽ[x^α] = moment(α).

        Args:
            variables: An array of distinct variables, or a list of such arrays.
            moment: A function of the tuple α of exponents. It gives NaN for a missing moment.
            degree: The largest degree that it may be asked for.
            vectorized: Whether `moment` gives many moments at once. It then receives an integer
                array with a row per monomial. A row lists the factors by position among the
                variables, ascending, after a padding of -1: x₀²x₃ is [-1, 0, 0, 3] at degree 4.

        Returns:
            The functional, unchecked. `summary` tells whether Ẽ[1] = 1 and squares are nonnegative.

        Raises:
            ValueError: The variables are not distinct variables.
        """
        x = variable_list(variables)
        batched = moment if vectorized else by_exponents(moment, x.size)
        functional = by_factors(batched, x.variable_numbers(x.space), degree)
        return PseudoExpectation(x.space, degree, functional).marginal(x)

    @staticmethod
    def gaussian(
        variables: PolynomialLike, mean: Any = 0.0, covariance: Any = None
    ) -> PseudoExpectation:
        """A normal distribution, with its exact moments.

        Args:
            variables: An array of distinct variables, or a list of such arrays.
            mean: A number, or one for each variable.
            covariance: A positive semidefinite matrix; by default the identity.

        Returns:
            A true distribution.

        Raises:
            ValueError: A number is not finite, or the covariance is none.
        """
        x = variable_list(variables)
        centre = np.broadcast_to(np.asarray(mean, dtype=float).ravel(), x.size)
        spread = np.eye(x.size) if covariance is None else np.atleast_2d(covariance).astype(float)
        finite = np.isfinite(centre).all() and np.isfinite(spread).all()
        if not finite or spread.shape != (x.size, x.size) or not np.allclose(spread, spread.T):
            raise ValueError(f"Give a finite mean, and a symmetric covariance of side {x.size}.")
        if np.linalg.eigvalsh(spread)[0] < -SOLVED_TOLERANCE * np.abs(spread).max():
            raise ValueError("The covariance has a negative eigenvalue, so no Gaussian has it.")
        functional = gaussian_moments(centre, spread, x.variable_numbers(x.space))
        return PseudoExpectation(x.space, None, functional).marginal(x)

    # Reading moments

    def mean(self, polynomial: PolynomialLike) -> Any:
        """Ẽ of each entry, exactly as calling the operator gives it.

        Args:
            polynomial: A polynomial, or an array or list of them.
        """
        return self(polynomial)

    def covariance(self, left: PolynomialLike, right: PolynomialLike = None) -> Array:
        """The matrix Ẽ[(a - Ẽa)(b - Ẽb)ᵀ], with b conjugated if it is complex.

        Args:
            left: The array a, or a list of arrays. It is flattened.
            right: The array b; by default a.

        Returns:
            A matrix of shape (a.size, b.size).

        Raises:
            MissingMomentError: A product needs a moment that the operator lacks.
        """
        a = flattened(left)
        b = (a if right is None else flattened(right)).conj()
        if (rows := gram_vectors(self, flattened([a, b]))) is not None:
            return np.asarray(rows[: a.size, 1:] @ rows[a.size :, 1:].T)
        return np.asarray(self(outer(a, b)) - np.outer(self(a), self(b)))

    def moment_tensor(self, vector: PolynomialLike, order: int, central: bool = False) -> Array:
        """The tensor Ẽ[v ⊗ ... ⊗ v].

        Args:
            vector: The array v, or a list of arrays. It is flattened.
            order: The number of factors.
            central: Whether to take v - Ẽv for v.

        Returns:
            A symmetric array with `order` axes.

        Raises:
            ValueError: The order is negative.
            MissingMomentError: A product needs a moment that the operator lacks.
            TooLargeError: The tensor cannot fit in memory.
        """
        v = flattened(vector)
        if order < 0:
            raise ValueError(f"The order must be a whole number from 0 up, not {order}.")
        self.require_degree(order * v.degree)
        what = f"A tensor of order {order} and side {v.size:,}"
        distinct = math.comb(max(v.size + order - 1, 0), order)
        needed = 16 * v.size**order + 100 * order * distinct
        require_memory(float(min(needed, 10**100)), what, "Pass fewer entries.")
        v = v - self(v) if central else v
        # The tensor is symmetric, so only sorted indices are multiplied out.
        indices, places = sorted_indices(v.size, order)
        return np.asarray(np.asarray(self(v[indices].prod(axis=1)))[places])

    def atoms(
        self, polynomials: PolynomialLike, tolerance: float | None = None
    ) -> tuple[Array, Array]:
        """The points and weights of the distribution that a flat operator stands for.

        It is enough that a truncation of the moment matrix is flat, in all variables or in those
        that are asked for. The atoms are as accurate as the moments. `Result.points` gives points
        that were polished and checked.

        Args:
            polynomials: What to evaluate at each atom: variables, or any array of polynomials.
            tolerance: For the rank.

        Returns:
            The distinct points in ascending order, of shape (count, *polynomials.shape), and their
            weights, which sum to 1.

        Raises:
            NotFlatError: The moments do not determine finitely many points.
            ValueError: A variable is not one of the operator's.

        Examples:
            >>> x = sos.variables("x")
            >>> moments = lambda powers: 0.75 * (-1) ** powers[0] + 0.25 * 2 ** powers[0]
            >>> points, weights = sos.PseudoExpectation.from_moments(x, moments, 4).atoms(x)
            >>> points.round(6), weights.round(6)
            (array([-1.,  2.]), array([0.75, 0.25]))
        """
        p, tolerance = array(polynomials), tolerance_for(self.degree, tolerance)
        x, asked = flattened(self.variables), p.variables()
        self(asked)  # names a variable that is not ours
        try:
            points, weights = flat_atoms(self, tolerance)
        except NotFlatError:
            marginal = self.marginal(asked)
            x = flattened(marginal.variables)
            if (found := discrete.tabled_atoms(self, x, tolerance)) is None and marginal is self:
                raise
            points, weights = found or flat_atoms(marginal, tolerance)
        return merged(p.evaluate({x: points}), weights, 10 * tolerance)

    def values(self, variable: PolynomialLike, tolerance: float | None = None) -> Array:
        """The finitely many values that a variable can take, ascending.

        They are the real roots of an equality of the system in that variable alone. Without one,
        they are 0 and 1 or -1 and 1 if Ẽ treats it so, and else the atoms of its moments.

        Args:
            variable: One variable, or one polynomial.
            tolerance: For what the moments show.

        Returns:
            The values, in the order of `probabilities`.

        Raises:
            ValueError: It is an array, or is not known to have finitely many values.
        """
        if (x := flattened(variable)).size != 1:
            raise ValueError(f"values takes one variable, not {x.size:,}; call it for each.")
        return discrete.values_of(self, x, tolerance_for(self.degree, tolerance))[0]

    def probabilities(self, variables: PolynomialLike, tolerance: float | None = None) -> Array:
        """The joint pseudo-probabilities of variables that have finitely many values.

        A variable with k values takes k - 1 degrees. From twice the total, no entry is negative.

        Args:
            variables: An array of variables or polynomials, or a list of them.
            tolerance: As for `values`.

        Returns:
            A table with an axis for each variable, along which its `values` ascend. For a Boolean
            variable, index 1 is the value 1.

        Raises:
            ValueError: A variable's values are not known, or the table has over 1,024 entries.
            MissingMomentError: The degree is too low.

        Examples:
            >>> x = sos.variables("x")
            >>> E = sos.System(x * (x - 1) * (x - 5) == 0).maximize(x, degree=4).expectation
            >>> E.values(x), abs(E.probabilities(x)).round(4)
            (array([0., 1., 5.]), array([0., 0., 1.]))
        """
        x = flattened(variables)
        values = discrete.values_of(self, x, tolerance_for(self.degree, tolerance))
        self.require_degree(discrete.event_degree(x, values))
        return np.asarray(self(discrete.joint_indicators(x, values)))

    # Judging

    def ranks(self, degree: int | None = None, tolerance: float | None = None) -> DataFrame:
        """The moment matrix's side, rank, flatness and least eigenvalue at each degree.

        Args:
            degree: The last degree; by default the highest whose moments exist, with a side of at
                most 2,000.
            tolerance: For the rank. The variables are centred and scaled first.

        Returns:
            A pandas table with a row for each even degree.

        Raises:
            MissingMomentError: The given degree is too high.
        """
        import pandas

        levels = rank_profile(self, degree, tolerance).levels
        return pandas.DataFrame(levels, columns=Level._fields).set_index("degree")

    def violations(self, system: ConstraintSet | None = None) -> DataFrame:
        """Each constraint's worst entry, and its violation relative to the size of its terms.

        For h == 0 that is the largest |Ẽ[h·m]| over monomials m. For g >= 0 it is the most negative
        eigenvalue of the localizing matrix. A constraint in expectation takes m = 1 alone.

        Args:
            system: The constraints; by default the operator's own.

        Returns:
            A pandas table with a row for each constraint. It says to which degree each was checked.

        Raises:
            ValueError: There is no system, or it has a variable that the operator lacks.
        """
        import pandas

        judged = self._with(system)
        if judged.system is None:
            raise ValueError("This pseudo-expectation came with no system; pass one.")
        return pandas.DataFrame(find_violations(judged, judged.system), columns=Violation._fields)

    def summary(
        self, system: ConstraintSet | None = None, tolerance: float | None = None
    ) -> Summary:
        """Test whether a real distribution on the system's solutions has these moments.

        Args:
            system: The constraints; by default the operator's own, if it has any.
            tolerance: For ranks and violations.

        Returns:
            The answer, with its reason.

        Raises:
            ValueError: The system has a variable that the operator lacks.

        Examples:
            >>> x = sos.variables("x", 3)
            >>> triangle = sos.System(x**2 == 1).minimize(x @ np.roll(x, 1), degree=2)
            >>> triangle.expectation.summary().answer
            'no'
        """
        return summarize(self._with(system), tolerance_for(self.degree, tolerance))

    # Deriving others

    def reweight(self, roots: PolynomialLike, tolerance: float | None = None) -> PseudoExpectation:
        """The operator p ↦ Ẽ[w·p] / Ẽ[w], for a sum of squares w.

        Args:
            roots: The polynomials whose squared moduli add up to w.
            tolerance: The least Ẽ[w] that is accepted, relative to w's largest coefficient.

        Returns:
            An operator for the same system, whose degree is lower by that of w.

        Raises:
            MissingMomentError: Less than degree 2 would be left.
            ValueError: Ẽ[w] is zero to the tolerance.
        """
        q = real_entries(roots)
        weight = q @ q
        self._require_spare(weight.degree)
        mass = self(weight)
        if mass <= tolerance_for(self.degree, tolerance) * weight.terms.magnitudes[0]:
            raise ValueError(
                f"E[{weight}] is {mass:.2g}, which is zero to the tolerance, so dividing by it "
                "would only magnify errors. If it is truly that small, pass a lower tolerance."
            )
        return self._weighted(weight / mass)

    def condition(
        self, variable: PolynomialLike, value: Any = 1, tolerance: float | None = None
    ) -> PseudoExpectation:
        """The operator given that a variable with finitely many values has one of them.

        Args:
            variable: A variable or polynomial, or an array of them.
            value: One of its `values`, or an array of such.
            tolerance: As for `values`. It is also the least probability that is accepted.

        Returns:
            An operator for the same system. Each variable with k values costs 2(k - 1) degrees.

        Raises:
            MissingMomentError: Less than degree 2 would be left.
            ValueError: The variable does not take this value, or its values are not known.

        Examples:
            >>> x = sos.variables("x", 2)
            >>> E = sos.System(x**2 == 1, x[0] == -x[1]).solve(degree=4).expectation
            >>> E.condition(x[0], 1)(x).round(6)
            array([ 1., -1.])
        """
        x, tolerance = array(variable), tolerance_for(self.degree, tolerance)
        wanted, x = np.broadcast_to(value, x.shape).ravel(), x.ravel()
        values, event = discrete.values_of(self, x, tolerance), array(1)
        chosen = [discrete.position(*one, tolerance) for one in zip(x, values, wanted, strict=True)]
        self._require_spare(2 * discrete.event_degree(x, values))
        for entry, own, at in zip(x, values, chosen, strict=True):
            event *= discrete.indicators(entry, own)[at]
        weight = event * event
        if (mass := self(weight)) <= tolerance:
            raise ValueError(
                f"This event has the probability {mass:.2g}, which is zero to the tolerance, so "
                "dividing by it would only magnify errors. If it is truly that small, pass a lower "
                "tolerance."
            )
        return self._weighted(weight / mass)

    def _require_spare(self, cost: int) -> None:
        self.require_degree(cost + 2, f"this step costs {cost} degrees and must leave 2")

    def _weighted(self, weight: Polynomial) -> PseudoExpectation:
        degree = None if self.degree is None else self.degree - weight.degree
        functional = reweighted(self.functional, weight.terms_in(self.space))
        return replace(self, degree=degree, functional=functional)

    def _with(self, system: ConstraintSet | None) -> PseudoExpectation:
        if system is None:
            return self
        system = ConstraintSet(system)
        for constraint in system:
            constraint.polynomial.terms_in(self.space)  # names a variable that is not ours
        return replace(self, system=system)

    def __repr__(self) -> str:
        kind = "a true distribution" if self.degree is None else f"degree {self.degree}"
        names = [x.space.families[0][0] for x in self.variables]
        listed = ", ".join(names[:8] + ["..."] * (len(names) > 8))
        return f"PseudoExpectation ({kind}; variables: {listed})"
