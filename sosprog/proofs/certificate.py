"""Sum-of-squares identities, and their check against the system as it was written."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..algebra import Constraint, Polynomial, Space, Terms, array, flattened, monomials
from ..algebra.calculus import evaluate_monomials
from ..arrays import EPSILON, Array
from ..system import Chart, ConstraintSet, exactly
from .semidefinite import is_semidefinite, square_roots
from .squares import MatrixSquares, Squares

ConstraintKey: TypeAlias = Constraint | str | int

_ROUNDING = 1e-9  # relative to the claim: what expanding in floating point may leave over


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """The identity  claim = Σ squares · inequalities + Σ multipliers · equalities + remainder.

    It shows that claim >= 0 on the system. The claim is objective - bound for a lower bound
    (`sign` 1), bound - objective for an upper bound (`sign` -1), and -1 for a refutation. The
    remainder is what the solver left over, and is zero in an exact certificate. With constraints
    in expectation, whose multipliers are constants, it shows that Ẽ[claim] >= 0.

    `squares` and `multipliers` are stored in the centred and scaled variables of `chart`, where
    floating point can hold them. The methods answer in the user's variables.
    """

    system: ConstraintSet
    objective: Polynomial
    sign: int
    bound: float | Fraction
    space: Space
    chart: Chart
    squares: tuple[Squares, ...]
    multipliers: Polynomial
    matrix_squares: tuple[MatrixSquares, ...] = ()
    is_claimed: bool = False  # whether the bound was asked for, so that `exact` must keep it
    # Finds a certificate of a slightly weaker bound whose Gram matrices have room for rounding.
    with_room: Callable[[], Certificate | None] = lambda: None

    @property
    def is_exact(self) -> bool:
        """Whether all numbers are rational, so that `verify` is a proof."""
        return isinstance(self.bound, Fraction)

    @property
    def claim(self) -> Polynomial:
        """The polynomial that is shown to be nonnegative on the system."""
        return self.sign * (self._as_used(self.objective) - self.bound)

    @cached_property
    def claim_in_chart(self) -> Polynomial:
        """The claim in the chart's variables, where a large constant term has cancelled."""
        return self.sign * (self.to_chart(self.objective) - self.bound)

    @property
    def remainder(self) -> Polynomial:
        """The claim, less the right side of the identity."""
        return self.to_user(Polynomial(self.space, self.remainder_terms(), ()))

    def multiplier(self, constraint: ConstraintKey | None = None) -> Polynomial:
        """What multiplies a constraint, given by itself, its name or its position.

        The result has the constraint's shape, and for inequalities is a sum of squares. Without
        a constraint, it is the sum of squares that stands alone.
        """
        if constraint is None:
            return self._square_sums(np.array([-1]))[0]
        found, entries = self.system.locate(constraint)
        if found.is_matrix:
            forms = (part.form() for part in self.matrix_squares if part.matrix == entries[0])
            return self.to_user(sum(forms, start=0 * found.polynomial))
        if found.is_equality:
            return self.to_user(self.multipliers[entries]).reshape(found.polynomial.shape)
        return self._square_sums(entries).reshape(found.polynomial.shape)

    __getitem__ = multiplier

    def terms(self) -> list[tuple[Polynomial, Array, Polynomial]]:
        """Triples (g, weights, p), each standing for g · Σ weights[i] · p[i]², weights positive."""
        found = []
        for family in self.squares:
            for block, weight in enumerate(self._factors(family, self._inequalities(moved=False))):
                weights, rows = square_roots(family.grams[block])
                if len(weights):
                    basis = self.to_user(family.basis[block])
                    last = basis.terms.starts + basis.terms.counts - 1
                    leading = np.array(basis.terms.coefficients[last].items(), dtype=rows.dtype)
                    units = leading[(rows == 1).argmax(axis=1)]  # so that each pivot reads as 1
                    found.append((weight, weights * units**2, array(rows / units[:, None]) @ basis))
        return found

    def verify(self, tolerance: float = 1e-5) -> bool:
        """Expand the identity again from the system, and check that the Gram matrices are squares.

        An exact certificate must leave no remainder. Otherwise the remainder must be nonnegative
        on the box and budgets that the constraints state. Where those do not bound it, its
        coefficients must be within `tolerance` of zero, relative to the claim's: that is strong
        evidence, and `exact()` gives the proof.
        """
        grams = [f.grams for f in self.squares] + [m.gram[None] for m in self.matrix_squares]
        if not (all(map(is_semidefinite, grams)) and self._averages_have_constant_multipliers()):
            return False
        remainder = self.remainder_terms()
        if self.is_exact:
            return remainder.coefficients.is_exact and len(remainder) == 0
        claim = self.claim_in_chart
        size = float(claim.terms.magnitudes[0])
        enclosure = self.system.enclosure(self.space, self.chart)
        varying = claim.terms.keep(monomials.degrees(claim.terms.rows) > 0)
        scale = float(varying.magnitudes[0]) if len(varying) else size
        slack = _ROUNDING * scale + 8 * EPSILON * (size + abs(float(self.bound)))
        if enclosure.suprema(-remainder)[0] <= slack:
            return True
        values, constant = remainder.coefficients.floats(), monomials.degrees(remainder.rows) == 0
        bounded = (enclosure.magnitudes(remainder.rows) <= 1e4).all()
        near_zero = abs(values[~constant]).sum() <= tolerance * scale
        return bool(not bounded and near_zero and values[constant].sum() >= -slack)

    def exact(self) -> Certificate:
        """A certificate in rational numbers, checked in exact arithmetic.

        Its `bound` is the simple fraction next to this one where that can be proved, and slightly
        weaker otherwise. Raises `RoundingError`, with the reason, where rounding fails.
        """
        from .rounding import rounded

        return self if self.is_exact else rounded(self, may_move=not self.is_claimed)

    def sensitivity(self) -> float:
        """About how much the constraints' terms change if each float in them is off by one part."""
        reach = abs(self.chart.centre) + self.chart.scale

        def sizes(polynomials: Polynomial) -> Array:
            terms = polynomials.terms_in(self.space)
            summands = abs(terms.coefficients.floats()) * evaluate_monomials(terms.rows, reach)
            return np.bincount(terms.entry, summands, terms.size) * (
                not terms.coefficients.is_exact
            )

        terms, signed = self.multipliers.terms, np.append(sizes(self.system.all_inequalities), 0)
        total = abs(terms.coefficients.floats()) @ sizes(self.system.all_equalities)[terms.entry]
        for family in self.numerical().squares:
            total += abs(family.grams).sum(axis=(1, 2)) @ signed[family.factors].sum(axis=1)
        return float(total)

    def numerical(self) -> Certificate:
        """The certificate in floating point."""
        squares = tuple(replace(f, grams=f.grams.astype(float)) for f in self.squares)
        matrices = tuple(replace(m, gram=m.gram.astype(float)) for m in self.matrix_squares)
        return replace(self, bound=float(self.bound), squares=squares, matrix_squares=matrices)

    def remainder_terms(self) -> Terms:
        """The remainder in the chart's variables."""
        equalities, claim = self.to_chart(self.system.all_equalities), self.claim_in_chart
        inequalities = self._inequalities(moved=True)
        parts = [claim, -(self.multipliers @ equalities)]
        parts += [-(self._factors(f, inequalities) @ f.forms()) for f in self.squares]
        for part in self.matrix_squares:
            parts.append(-part.form() * self.to_chart(self.system.matrices[part.matrix].polynomial))
        return flattened(parts).sum().terms_in(self.space)

    def to_chart(self, polynomial: Polynomial) -> Polynomial:
        """A polynomial in the user's variables, in those of the chart."""
        terms = self.chart.pull(self._as_used(polynomial).terms_in(self.space))
        return Polynomial(self.space, terms, polynomial.shape)

    def to_user(self, polynomial: Polynomial) -> Polynomial:
        """The inverse of `to_chart`."""
        terms = self.chart.push(polynomial.terms_in(self.space))
        return Polynomial(self.space, terms, polynomial.shape)

    def weights_of(self, family: Squares) -> Polynomial:
        """Each block's product of inequalities, in the chart's variables."""
        return self._factors(family, self._inequalities(moved=True))

    def to_sympy(self) -> Any:
        """The identity as an unexpanded SymPy equation."""
        from .display import as_sympy

        return as_sympy(self)

    def latex(self) -> str:
        """LaTeX source, without dollar signs; long identities are cut."""
        from .display import as_latex

        return as_latex(self)

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"

    def __repr__(self) -> str:
        from .display import as_text

        return as_text(self)

    def _averages_have_constant_multipliers(self) -> bool:
        system = self.system
        bases = [m.basis for m in self.matrix_squares if system.matrices[m.matrix].is_average]
        for family in self.squares:
            averaged = (family.factors >= system.inequalities.size).any(axis=1)
            if ((family.factors[averaged] >= 0).sum(axis=1) > 1).any():
                return False
            bases.append(family.basis[averaged])
        return not any(p.degree for p in [*bases, self.multipliers[system.equalities.size :]])

    def _as_used(self, polynomial: Polynomial) -> Polynomial:
        return replace(polynomial, terms=exactly(polynomial.terms)) if self.is_exact else polynomial

    def _inequalities(self, moved: bool) -> Polynomial:
        return self._moved_inequalities if moved else self._as_used(self.system.all_inequalities)

    @cached_property
    def _moved_inequalities(self) -> Polynomial:
        return self.to_chart(self.system.all_inequalities)

    @staticmethod
    def _factors(family: Squares, inequalities: Polynomial) -> Polynomial:
        return flattened([inequalities, 1])[family.factors].prod(axis=1)

    def _square_sums(self, entries: Array) -> Polynomial:
        """The sums of squares that multiply each of these inequalities alone; -1 stands for 1."""
        total = array(np.zeros(len(entries), dtype=int))
        for family in self.squares:
            alone = (family.factors >= 0).sum(axis=1) <= 1
            owner = family.factors.max(axis=1, initial=-1)
            blocks = np.flatnonzero(alone & np.isin(owner, entries))
            forms = Squares(family.basis[blocks], family.grams[blocks], family.factors).forms()
            terms = forms.terms.added_into(owner[blocks] - entries[:1].sum(), len(entries))
            total += Polynomial(forms.space, terms, total.shape)
        return self.to_user(total)
