"""A problem after the reductions that need no basis: its quotient ring and its symmetry."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..algebra import Polynomial, Terms
from ..arrays import EPSILON, Array
from ..system import Chart, Enclosure
from .functionals import Reduction
from .quotient import Quotient
from .statement import Statement
from .symmetry import SignSymmetry


@dataclass(frozen=True, eq=False)
class Constraints:
    """Constraints of one kind in normal form, each divided by its largest coefficient."""

    terms: Terms
    degrees: Array  # as written: these decide which multiples fit the relaxation
    divisors: Array
    cancellation: float

    @staticmethod
    def of(written: Terms, quotient: Quotient) -> Constraints:
        """Reduce and normalise."""
        terms, cancellation = _normal_form(written.scaled(1 / written.magnitudes), quotient)
        return Constraints(terms, written.degrees.copy(), written.magnitudes, cancellation)

    @property
    def remaining(self) -> Array:
        """The constraints that did not reduce to zero."""
        return np.flatnonzero(self.terms.counts)


class MatrixInequality(NamedTuple):
    """A semidefinite matrix in normal form, row by row, divided by its largest coefficient."""

    side: int
    terms: Terms
    degree: int
    divisor: float


@dataclass(frozen=True, eq=False)
class ReducedProblem(Reduction):
    """Minimise Ẽ[objective] + Σ Ẽ[squared]², with equalities = 0 and the rest nonnegative.

    A constraint that holds only in expectation counts as having the relaxation's degree, so that
    nothing but a constant multiplies it.
    """

    objective: Terms
    squared: Terms
    equalities: Constraints
    inequalities: Constraints
    matrices: tuple[MatrixInequality, ...]
    blocks: tuple[Terms, ...]
    enclosure: Enclosure
    cancellation: float  # the most by which reducing has magnified a polynomial's rounding errors

    @staticmethod
    def of(statement: Statement, chart: Chart, enclosure: Enclosure) -> ReducedProblem:
        """Find the rules, reduce everything by them, and find the symmetry of what remains.

        The result and `enclosure` are in the variables of `chart`.
        """
        system, space, degree = statement.system, statement.space, statement.degree
        used = np.arange(space.size + 1) == 0

        def moved(polynomial: Polynomial) -> Terms:
            terms = chart.pull(polynomial.terms_in(space))
            used[terms.rows] = True
            return terms

        def normal(polynomial: Polynomial) -> Terms:
            terms, cancellation = _normal_form(moved(polynomial), quotient)
            cancellations.append(cancellation)
            return terms

        cancellations: list[float] = []
        equalities = moved(system.all_equalities)
        pointwise = equalities.keep(equalities.entry < system.equalities.size)
        quotient = Quotient.find(pointwise, space.size, degree)
        cost, squared = normal(statement.cost), normal(statement.squared)
        equal = Constraints.of(equalities, quotient)
        signed = Constraints.of(moved(statement.inequalities), quotient)
        equal.degrees[system.equalities.size :] = degree
        signed.degrees[system.inequalities.size : system.all_inequalities.size] = degree
        matrices = tuple(
            _matrix(normal(c.polynomial), degree if c.is_average else c.polynomial.degree)
            for c in system.matrices
        )
        bases = tuple(map(normal, statement.bases))
        symmetry = SignSymmetry.find(
            [cost, signed.terms, *(matrix.terms for matrix in matrices)],
            [equalities.take(quotient.sources), equal.terms, squared, *bases],
            used,
        )
        squared = squared.keep(symmetry.keeps(squared.rows))
        return ReducedProblem(
            degree,
            used,
            quotient,
            symmetry,
            cost,
            squared,
            equal,
            signed,
            matrices,
            bases,
            enclosure,
            max(*cancellations, equal.cancellation, signed.cancellation),
        )

    @property
    def is_open(self) -> bool:
        """Whether the enclosure leaves some variable of the problem unbounded."""
        return not np.isfinite(self.enclosure.radius[self.used]).all()

    def plain_bound(self) -> float:
        """The lower bound on the objective that the enclosure gives without any solve."""
        terms = self.objective
        size = float(abs(terms.coefficients.floats()).sum())
        error = self.degree * EPSILON * (self.cancellation - 1) * size
        return -float(self.enclosure.suprema(-terms)[0]) - 4 * error

    def with_objective(self, cost: Terms, squared: Terms) -> ReducedProblem | None:
        """The same reductions for another objective, if they suit it."""
        if not (self.used[cost.rows].all() and self.used[squared.rows].all()):
            return None
        (cost, first), (squared, second) = (_normal_form(t, self.quotient) for t in (cost, squared))
        if not (self.symmetry.keeps(cost.rows).all() and self.symmetry.keeps(squared.rows).all()):
            return None
        return replace(
            self,
            objective=cost,
            squared=squared,
            cancellation=max(self.cancellation, first, second),
        )


def _normal_form(written: Terms, quotient: Quotient) -> tuple[Terms, float]:
    """Also gives the largest ratio of a polynomial's summands to what is left of them."""
    summands = quotient.reduce(written)
    terms = summands.denoised()
    if len(terms) == len(summands):
        return terms, 1.0
    before, after = (
        np.bincount(t.entry, abs(t.coefficients.floats()), t.size) for t in (summands, terms)
    )
    return terms, float((before[after > 0] / after[after > 0]).max(initial=1))


def _matrix(terms: Terms, degree: int) -> MatrixInequality:
    divisor = float(abs(terms.coefficients.floats()).max(initial=0)) or 1.0
    scaled = terms.scaled(np.full(terms.size, 1 / divisor))
    return MatrixInequality(math.isqrt(terms.size), scaled, degree, divisor)
