"""Sums of squares, kept as Gram matrices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..algebra import Polynomial, einsum
from ..arrays import Array


@dataclass(frozen=True, eq=False)
class Squares:
    """The sum over blocks n of gₙ · basis[n]ᵀ · grams[n] · basis[n].

    gₙ is the product of the system's `all_inequalities` number factors[n], where -1 stands for 1.
    `grams` holds floats, or Fractions in an exact certificate.
    """

    basis: Polynomial
    grams: Array
    factors: Array

    def forms(self) -> Polynomial:
        """Each block's sum of squares, without its factor."""
        i, j = np.tril_indices(self.basis.shape[1])
        weights = self.grams[:, i, j] + self.grams[:, j, i] * (i != j)
        return einsum("nk,nk->n", self.basis[:, i] * self.basis[:, j], weights)


@dataclass(frozen=True, eq=False)
class MatrixSquares:
    """The inner product of the system's matrix number `matrix` with a matrix of squares.

    Entry (i, j) of that matrix is basisᵀ · Q · basis, for block (i, j) of `gram` as Q.
    """

    matrix: int
    basis: Polynomial
    gram: Array

    def form(self) -> Polynomial:
        """The matrix of squares, which is semidefinite at every point."""
        blocks = self.gram.reshape(2 * (len(self.gram) // self.basis.size, self.basis.size))
        return einsum("iajb,a,b->ij", blocks, self.basis, self.basis)
