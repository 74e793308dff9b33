"""Moment and localizing matrices, with their labels."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..algebra import Polynomial, monomials
from ..algebra.printing import MAX_TERMS, Printer
from ..arrays import Array
from ..display import printable

if TYPE_CHECKING:
    from pandas import DataFrame

# The one threshold for the rank of moments, relative to a large eigenvalue.
SOLVED_TOLERANCE = 1e-4  # ten times a solve's default tolerance
EXACT_TOLERANCE = 1e-9  # for true distributions, whose only error is rounding


def tolerance_for(degree: int | None, given: float | None) -> float:
    """The tolerance that was given, or the default for an operator of this degree."""
    if given is not None:
        return given
    return EXACT_TOLERANCE if degree is None else SOLVED_TOLERANCE


def numerical_rank(sizes: Array, threshold: float | None = None) -> int:
    """How many eigenvalues or pivots exceed a threshold; by default, a solve's error."""
    if threshold is None:
        threshold = SOLVED_TOLERANCE * abs(sizes).max(initial=0)
    return int((abs(sizes) > threshold).sum())


def sorted_indices(side: int, order: int) -> tuple[Array, Array]:
    """A symmetric tensor's ascending indices, as rows; and the tensor of each entry's row."""
    indices, places = monomials.ones(), np.zeros((), dtype=np.intp)
    for _ in range(order):
        shorter, last = np.indices((len(indices), side), dtype=np.int32).reshape(2, -1)
        longer = monomials.multiply(monomials.take(indices, shorter), last[:, None])
        count, (indices, which) = len(indices), monomials.unique(longer)
        places = which.reshape(count, side)[places]
    return indices, places


def labels_of(polynomials: Polynomial) -> list[str]:
    """Each entry as one would type it."""
    printer = Printer(polynomials.space, polynomials.terms)
    return [printer.polynomial(entry, MAX_TERMS) for entry in range(polynomials.size)]


class MomentMatrix(NamedTuple):
    """A moment or localizing matrix, with the monomials of its rows.

    Attributes:
        matrix: Entry (i, j) is Ẽ[g · basis[i] · basis[j]], with g = 1 for the moment matrix. For
            an array g, its axes come first.
        basis: The monomials, lowest degree first.
    """

    matrix: Array
    basis: Polynomial

    @property
    def labels(self) -> list[str]:
        """The basis as text."""
        return labels_of(self.basis)

    def table(self) -> DataFrame:
        """The matrix as a pandas table; a stack has g's index as the outer row labels."""
        import pandas

        labels, stack = self.labels, self.matrix.shape[:-2]
        levels = [*(list(range(length)) for length in stack), labels]
        index = pandas.MultiIndex.from_product(levels) if stack else labels  # type: ignore[arg-type]
        return pandas.DataFrame(self.matrix.reshape(-1, len(labels)), index, labels)

    def spectrum(self) -> Array:
        """The eigenvalues, largest first."""
        return np.linalg.eigvalsh(self.matrix)[..., ::-1]

    def rank(self, tolerance: float = SOLVED_TOLERANCE) -> int:
        """The number of eigenvalues that are not zero, over a whole stack.

        Args:
            tolerance: An eigenvalue up to this times the largest counts as zero.
        """
        spectrum = self.spectrum()
        return numerical_rank(spectrum, tolerance * abs(spectrum).max(initial=0))

    def _repr_html_(self) -> str:
        return self.table().to_html(max_rows=16, max_cols=16, float_format="{:.4g}".format)

    def __repr__(self) -> str:
        head = f"MomentMatrix of side {self.basis.size:,}\n"
        rounded = self.table().to_string(max_rows=12, max_cols=8, float_format="{:.4g}".format)
        return head + printable(rounded)
