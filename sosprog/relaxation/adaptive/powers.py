"""Homogeneous polynomials in coordinates that a rotation of the variables only rotates.

v_d(w) lists the monomials of degree d in w, each times the root of its multinomial coefficient, so
that ‖v_d(w)‖ = ‖w‖ᵈ. A form of degree d is a vector c, and stands for c·v_d(w).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import scipy.sparse

from ...algebra import monomials
from ...arrays import Array, Sparse


def dimension(count: int, degree: int) -> int:
    """The number of monomials of one degree in `count` variables."""
    return math.comb(count + degree - 1, degree)


class Powers:
    """The symmetric powers of a space with `count` variables, which are numbered from 0."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.rows: Callable[[int], Array] = cache(self._rows)
        self.roots: Callable[[int], Array] = cache(self._roots)
        self.products: Callable[[int, int], tuple[Array, Array]] = cache(self._products)

    def positions(self, rows: Array) -> Array:
        """The place in v_d of each monomial, given as a sorted row of d variables."""
        found = np.zeros(len(rows), dtype=np.intp)
        for at, column in enumerate(rows.T):
            found += np.array([math.comb(n + at, at + 1) for n in range(self.count)])[column]
        return found

    def splitting(self, left: int, right: int) -> Sparse:
        """The isometry J with v_left ⊗ v_right = J·v_(left + right)."""
        places, weights = self.products(left, right)
        parts = weights.ravel(), places.ravel(), np.arange(places.size + 1)
        return scipy.sparse.csr_array(parts, (places.size, dimension(self.count, left + right)))

    def induced(self, matrix: Array, degree: int, source: Powers | None = None) -> Array:
        """The S with v(matrix·w) = S·v(w), where w has the variables of `source`."""
        source, found = source or self, np.ones((1, 1))
        for level in range(1, degree + 1):
            rows = self.rows(level)
            earlier = self.positions(rows[:, :-1])
            ratios = self.roots(level) / self.roots(level - 1)[earlier]
            pairs = found[earlier][:, :, None] * (matrix[rows[:, -1]] * ratios[:, None])[:, None]
            found = pairs.reshape(len(rows), -1) @ source.splitting(level - 1, 1)
        return found

    def substituted(
        self, forms: Array, degree: int, induced: Sequence[Array], source: Powers | None = None
    ) -> Array:
        """Forms f, one in each row, as the forms f(matrix·w) in the variables of `source`.

        `induced` lists that matrix's S from degree 0 on, to at least half of `degree`.
        """
        left = min(degree, len(induced) - 1)
        places, weights = self.products(left, right := degree - left)
        if not right:
            return np.asarray(forms @ induced[left])
        matrices = induced[left].T @ (forms[:, places] * weights) @ induced[right]
        return np.asarray(
            matrices.reshape(len(forms), -1) @ (source or self).splitting(left, right)
        )

    def partial_trace(self, matrix: Array, degree: int) -> Array:
        """The R with ⟨R, H⟩ = ⟨matrix, S⟩ / degree, where S is the derivative of `induced` by H."""
        places, weights = self.products(degree - 1, 1)
        entries = matrix[places[:, :, None], places[:, None]]
        return np.asarray(np.einsum("mij,mi,mj->ij", entries, weights, weights))

    def _rows(self, degree: int) -> Array:
        """The monomials of v_degree, ordered by their last variable first."""
        if not degree:
            return monomials.ones()
        lower = self.rows(degree - 1)
        counts = [dimension(last + 1, degree - 1) for last in range(self.count)]
        heads = np.concatenate([lower[:count] for count in counts])
        return np.column_stack([heads, np.repeat(np.arange(self.count, dtype=np.int32), counts)])

    def _roots(self, degree: int) -> Array:
        return np.asarray(np.sqrt(monomials.orderings(self.rows(degree) + 1)))

    def _products(self, left: int, right: int) -> tuple[Array, Array]:
        """Tables for which v_left[i]·v_right[j] = weights[i, j]·v_(left + right)[places[i, j]]."""
        first, second = self.rows(left), self.rows(right)
        rows = monomials.multiply(
            np.repeat(first, len(second), 0), np.tile(second, (len(first), 1))
        )
        places = self.positions(rows).reshape(len(first), len(second))
        weights = np.outer(self.roots(left), self.roots(right)) / self.roots(left + right)[places]
        return places, weights
