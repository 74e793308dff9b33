"""One polynomial, affine in the unknowns, that is to be nonnegative or zero on a set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..algebra import Polynomial, monomials
from ..arrays import Array
from ..orthogonal import HIGH_DEGREE
from ..proofs import Certificate
from ..relaxation import MomentRelaxation, MomentTable, Scaler, Statement, certificate_of
from ..relaxation.series import basis_for
from ..sdp import DualPoint
from ..system import Chart, Enclosure
from .parts import Part
from .unknowns import Affine, Family

_MAX_PRUNED_DEGREE = 20


@dataclass(frozen=True, eq=False)
class Positivity:
    """The claim that `affine` is nonnegative, or zero, on the system of `statement`.

    The statement's objective is the claim at generic values of the unknowns. Whatever symmetry and
    sparsity that has, the claim has for all values. The claim of a matrix M is zᵀMz, where z is
    the `direction`.
    """

    affine: Affine
    statement: Statement
    is_equality: bool
    chart: Chart
    direction: Polynomial | None = None

    def has(self, family: Family) -> bool:
        """Whether any of these unknowns occurs."""
        numbers = self.affine.unknown
        return bool(((family.start <= numbers) & (numbers < family.span.stop)).any())

    @cached_property
    def variables(self) -> Array:
        """The numbers of the variables that occur, in the statement's space."""
        statement = self.statement
        written = [statement.cost, *(constraint.polynomial for constraint in statement.system)]
        rows = np.concatenate([p.terms_in(statement.space).rows.ravel() for p in written])
        return np.flatnonzero(np.bincount(rows, minlength=1)[1:]) + 1

    @property
    def is_dense(self) -> bool:
        """Whether each block has all monomials in its variables, so that origins may move."""
        return self.statement.blocks is None and self.statement.sparsity in (None, "correlative")

    @cached_property
    def scaler(self) -> Scaler:
        """The box around the claim's set, and the variables whose origin may move."""
        statement, space = self.statement, self.statement.space
        box = statement.system.enclosure(space)
        found = Scaler.of(statement, box, self.is_dense or self.direction is not None)
        if self.direction is not None:
            found.movable[self.direction.variable_numbers(space)] = False
        if self._vanishes_at_origin(box):
            found.movable[:] = False
        return found

    def _vanishes_at_origin(self, box: Enclosure) -> bool:
        """Whether all values make the claim vanish at the origin, as at an equilibrium.

        Pruning then removes a Gram row. In another basis the program would have no interior.
        """
        space = self.statement.space
        rows = self.statement.cost.terms_in(space).rows.copy()
        if self.direction is not None:
            rows[np.isin(rows, self.direction.variable_numbers(space))] = 0
        return bool(
            monomials.degrees(rows).all() and ((box.lower <= 0) & (box.upper >= 0))[1:].all()
        )

    @cached_property
    def posed(self) -> Statement:
        """The statement, kept to monomials where their pruning is worth more than their errors."""
        is_moderate = HIGH_DEGREE <= self.statement.degree <= _MAX_PRUNED_DEGREE
        keeps = is_moderate and self._vanishes_at_origin(self.scaler.enclosure)
        return replace(self.statement, is_orthogonal=not keeps)

    @cached_property
    def is_orthogonal(self) -> bool:
        """Whether the claim's moments and squares are in an orthogonal basis."""
        return basis_for(self.posed, self.chart) is not None

    @cached_property
    def relaxation(self) -> MomentRelaxation:
        """The relaxation in the claim's chart."""
        statement, chart = self.posed, self.chart
        if chart.centre.any() or statement.system.equalities.size or statement.group:
            # Sums may cancel, or differ by less than their rounding.
            statement = replace(statement, objective=self.affine.generic(is_exact=True))
        if self.direction is not None and chart.centre.any():
            (basis,) = statement.bases  # it has the same span about any origin
            moved = chart.push(basis.terms_in(statement.space))
            statement = replace(statement, blocks=[Polynomial(statement.space, moved, basis.shape)])
        return MomentRelaxation.of(statement, chart)

    @cached_property
    def part(self) -> Part:
        """The relaxation's cone, whose columns are its moments."""
        relaxation, sdp = self.relaxation, self.relaxation.sdp
        coefficients = relaxation.coefficients(self.affine.by_unknown.terms_in(relaxation.space))
        families = () if self.is_equality else sdp.families
        return Part(coefficients, sdp.equalities, families, np.zeros(sdp.size, dtype=int))

    def table(self, moments: Array) -> MomentTable:
        """The functional with these values on the part's columns."""
        return MomentTable(self.chart, self.relaxation.assembly.moment_map, moments)

    def certificate(self, values: Array, grams: Sequence[Array], multipliers: Array) -> Certificate:
        """The numerical identity for these values."""
        relaxation = self.relaxation
        if self.is_equality:
            grams = [np.zeros((f.count, f.side, f.side)) for f in relaxation.sdp.families]
        unit = relaxation.assembly.cost_unit
        dual = DualPoint(0, 0, np.zeros(0), tuple(g / unit for g in grams), multipliers / unit)
        objective = self.affine.at(values, is_exact=True)
        return replace(certificate_of(relaxation, dual, 0.0, objective), is_claimed=True)
