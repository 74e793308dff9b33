"""A problem after the reductions that need no basis: its quotient ring and its symmetry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..algebra import Terms, monomials
from ..arrays import Array
from ..system import Enclosure
from .quotient import Quotient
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
        return Constraints(terms, written.degrees, written.magnitudes)

    @property
    def remaining(self) -> Array:
        """The constraints that did not reduce to zero."""
        return np.flatnonzero(self.terms.counts)


@dataclass(frozen=True, eq=False)
class ReducedProblem:
    """Minimise `objective` with equalities = 0 and inequalities >= 0, at `degree`."""

    degree: int
    objective: Terms
    equalities: Constraints
    inequalities: Constraints
    blocks: tuple[Terms, ...]
    used: Array  # by variable number: whether the problem mentions it
    quotient: Quotient
    symmetry: SignSymmetry
    enclosure: Enclosure

    @staticmethod
    def of(
        objective: Terms,
        equalities: Terms,
        inequalities: Terms,
        blocks: Sequence[Terms],
        variable_count: int,
        degree: int,
    ) -> ReducedProblem:
        """Find the rules, reduce everything by them, and find the symmetry of what remains."""
        used = np.zeros(variable_count + 1, dtype=bool)
        for terms in (objective, equalities, inequalities, *blocks):
            used[terms.rows] = True
        used[0] = True
        quotient = Quotient.find(equalities, variable_count, degree)
        cost = quotient.reduce(objective).denoised()
        equal, signed = Constraints.of(equalities, quotient), Constraints.of(inequalities, quotient)
        bases = tuple(quotient.reduce(block).denoised() for block in blocks)
        rules = equalities.take(quotient.sources)
        symmetry = SignSymmetry.find([cost, signed.terms], [rules, equal.terms, *bases], used)
        enclosure = Enclosure.of(equalities, inequalities, variable_count)
        return ReducedProblem(
            degree, cost, equal, signed, bases, used, quotient, symmetry, enclosure
        )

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
