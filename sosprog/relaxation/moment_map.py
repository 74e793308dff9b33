"""How polynomials become linear forms in the SDP's unknowns, and the way back.

A `MomentMap` holds every reduction that merges moments or sets them to zero. No other code reads
the symmetry or numbers the moments, so a new reduction of this kind is a change to this class.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..algebra import Coefficients, Polynomial, Space, Terms, monomials
from ..arrays import Array, Sparse, find, groups, number_keys
from ..moments import MissingMomentError
from ..permutations import Group
from .quotient import Quotient
from .symmetry import SignSymmetry


@dataclass(frozen=True, eq=False)
class MomentMap:
    """The linear map from polynomials to the unknowns of a relaxation.

    All polynomials and points are in the variables of the relaxation's chart. Monomials are rows,
    as `algebra.monomials` describes them.

    Attributes:
        space: All the variables.
        degree: The largest degree of a moment.
        used: By variable number, whether the problem mentions the variable. Ẽ puts the others at 0.
        quotient: The equalities that serve as rewrite rules.
        symmetry: The sign flips that keep the problem.
        unknowns: The ascending `keys` of the moments that the SDP solves for. It is empty until
            assembly calls `numbered`.
        units: What each unknown is multiplied by to give its moment, if not 1.
    """

    space: Space
    degree: int
    used: Array
    quotient: Quotient
    symmetry: SignSymmetry
    unknowns: Array = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    units: Array | None = None

    @staticmethod
    def find(
        space: Space,
        degree: int,
        used: Array,
        quotient: Quotient,
        invariant: Sequence[Terms],
        up_to_sign: Sequence[Terms],
    ) -> MomentMap:
        """The map whose symmetry keeps some polynomials as they are, and others up to sign."""
        symmetry = SignSymmetry.find(invariant, up_to_sign, used)
        return MomentMap(space, degree, used, quotient, symmetry)

    # Numbering the moments

    def keys(self, rows: Array) -> Array:
        """A key for each monomial in normal form."""
        return monomials.keys(monomials.resize(rows, self.degree), self.space.size)

    def monomials_of(self, keys: Array) -> Array:
        """A monomial for each key."""
        return monomials.from_keys(keys, self.degree, self.space.size)

    def numbered(self, parts: Sequence[Array]) -> tuple[MomentMap, list[Array]]:
        """The map with an unknown for each key in `parts`, and each part's unknowns."""
        unknowns, columns = number_keys(parts)
        return replace(self, unknowns=unknowns), columns

    @property
    def size(self) -> int:
        """The number of unknowns."""
        return len(self.unknowns)

    @cached_property
    def moments(self) -> Array:
        """The monomial whose moment each unknown is."""
        return self.monomials_of(self.unknowns)

    def columns(self, rows: Array) -> Array:
        """The unknown of each monomial in normal form, or -1 where it has none."""
        return find(self.unknowns, self.keys(rows))

    def moment_terms(self, terms: Terms) -> Terms:
        """What Ẽ sees of some polynomials: the invariant part of their normal forms."""
        if not self.used.all():
            terms = terms.keep(np.all(self.used[terms.rows], axis=1))
        terms = self.quotient.converted(terms)
        return self.quotient.normal_form(terms.keep(self.is_invariant(terms.rows)))

    def coordinates(self, terms: Terms, values: Array | None = None) -> Sparse:
        """The matrix that takes the unknowns to Ẽ of some polynomials.

        Args:
            terms: The polynomials.
            values: The unknowns' values, if a NaN among them is to count as missing.

        Returns:
            A sparse matrix, with a row for each polynomial and a column for each unknown.

        Raises:
            MissingMomentError: A polynomial needs a moment that is missing.
        """
        seen = self.moment_terms(terms)
        columns = self.columns(seen.rows)
        missing = columns < 0 if values is None else (columns < 0) | np.isnan(values[columns])
        if missing.any():
            first = Polynomial(self.space, Terms.of_monomials(seen.rows[missing][:1]), ())
            raise MissingMomentError(
                f"The moment of {first} was never computed, because no block touches it, or no "
                "finite value of it is optimal. Add a block that has it, or bound the variables."
            )
        if self.units is not None:
            seen = replace(seen, coefficients=seen.coefficients * Coefficients(self.units[columns]))
        return seen.matrix(columns, self.size)

    def unscaled(self, values: Array) -> Array:
        """The moments that these values of the unknowns stand for."""
        return values if self.units is None else values * self.units

    # Symmetry

    @property
    def permutations(self) -> Group | None:
        """The group whose orbits of monomials have one moment each, if there is one."""
        return self.quotient.permutations

    def modulo(self, group: Group) -> MomentMap:
        """The map that also merges the orbits of a group, which must keep the rules."""
        return replace(self, quotient=replace(self.quotient, permutations=group))

    def is_invariant(self, rows: Array) -> Array:
        """Whether the sign flips leave each monomial as it is."""
        return self.symmetry.keeps(rows)

    def classes(self, rows: Array) -> Array:
        """A label for each monomial. Ẽ of a product of two with different labels is zero."""
        return self.symmetry.classes(rows)

    def split(self, basis: Array) -> list[Array]:
        """The blocks that a matrix on these monomials falls into, as positions in `basis`."""
        return groups(self.classes(basis))

    @property
    def is_moved(self) -> Array:
        """By variable number, whether a sign flip moves the variable."""
        return np.asarray(self.symmetry.flips.any(axis=1))

    def summary(self) -> list[str]:
        """Lines that describe the reductions."""
        return [
            f"variables: {int(self.used.sum()) - 1:,}",
            *["basis: Chebyshev and Fourier"] * (self.quotient.basis is not None),
            f"rewrite rules: {len(self.quotient):,}",
            f"independent sign flips: {self.symmetry.flips.shape[1]:,}",
            *([self.permutations.description] if self.permutations else []),
        ]

    # The way back

    def multipliers(self, remainder: Terms, equalities: Terms) -> Terms:
        """The multipliers that complete an identity which holds between normal forms.

        Args:
            remainder: One polynomial: what the identity leaves over.
            equalities: The system's equalities, exactly.

        Returns:
            A polynomial q for each equality h, such that the remainder less Σ q·h is in normal
            form. They are exact if the remainder is.
        """
        return self.quotient.multipliers(remainder, equalities)

    def orbit(self, points: Array, numbers: Array, limit: int) -> Array:
        """The distinct images of some points under the symmetry.

        Args:
            points: One point in each row.
            numbers: The variable of each column.
            limit: The search ends once it has found more points than this.
        """
        if self.permutations is not None:
            points = self.permutations.point_orbits(points, numbers, limit)
        return self.symmetry.orbit(points, numbers, limit)
