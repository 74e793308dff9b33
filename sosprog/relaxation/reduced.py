"""A problem after the reductions that need no basis: its quotient ring and its symmetry."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..algebra import Polynomial, Terms
from ..arrays import Array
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

    @staticmethod
    def of(written: Terms, quotient: Quotient) -> Constraints:
        """Reduce and normalise."""
        terms = quotient.reduce(written.scaled(1 / written.magnitudes)).denoised()
        return Constraints(terms, written.degrees.copy(), written.magnitudes)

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
            return quotient.reduce(moved(polynomial)).denoised()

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
        )

    def with_objective(self, cost: Terms, squared: Terms) -> ReducedProblem | None:
        """The same reductions for another objective, if they suit it."""
        if not (self.used[cost.rows].all() and self.used[squared.rows].all()):
            return None
        cost, squared = (self.quotient.reduce(terms).denoised() for terms in (cost, squared))
        if not (self.symmetry.keeps(cost.rows).all() and self.symmetry.keeps(squared.rows).all()):
            return None
        return replace(self, objective=cost, squared=squared)


def _matrix(terms: Terms, degree: int) -> MatrixInequality:
    divisor = float(abs(terms.coefficients.floats()).max(initial=0)) or 1.0
    scaled = terms.scaled(np.full(terms.size, 1 / divisor))
    return MatrixInequality(math.isqrt(terms.size), scaled, degree, divisor)
