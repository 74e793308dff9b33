"""Values and gradients of long quadratic polynomials, by one sparse product each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from ..algebra import Terms, monomials
from ..arrays import Array, Sparse, factorize


@dataclass(frozen=True, eq=False)
class Quadratics:
    """Polynomials of degree at most 2, kept as their derivatives, which are affine.

    Attributes:
        constants: Each polynomial at 0.
        places: For each derivative that is not zero, its position in the flattened Jacobian.
        offsets: Each of those derivatives at 0.
        matrix: Their coefficients, with a column for each variable.
    """

    constants: Array
    places: Array
    offsets: Array
    matrix: Sparse

    @staticmethod
    def of(terms: Terms, derivatives: Terms, numbers: Array) -> Quadratics:
        """From the polynomials, and their flattened Jacobian in the variables `numbers`."""
        is_constant = monomials.degrees(terms.rows) == 0
        constants = np.bincount(terms.entry, terms.coefficients.floats() * is_constant, terms.size)
        member, row = factorize(derivatives.entry)
        column = np.searchsorted(np.append(0, numbers), monomials.resize(derivatives.rows, 1)[:, 0])
        shape = len(member), 1 + len(numbers)
        whole = scipy.sparse.csr_array((derivatives.coefficients.floats(), (row, column)), shape)
        offsets = whole[:, :1].toarray()[:, 0]
        return Quadratics(constants, derivatives.entry[member], offsets, whole[:, 1:])

    def slopes(self, z: Array) -> Array:
        """The Jacobian's entries at `places`."""
        return np.asarray(self.offsets + self.matrix @ z)

    def values(self, z: Array) -> Array:
        """Every polynomial at z. For a quadratic, p(z) = p(0) + z·∇p(z/2)."""
        owner, variable = np.divmod(self.places, len(z))
        parts = z[variable] * self.slopes(z / 2)
        return np.asarray(self.constants + np.bincount(owner, parts, len(self.constants)))
