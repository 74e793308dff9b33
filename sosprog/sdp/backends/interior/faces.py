"""Cutting blocks to their faces, and restoring the Gram matrices' full side."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ....arrays import Array, Sparse
from ...problem import BlockFamily, triangle_position, triangle_size

_SMALL_SIDE = 40  # up to here, the choice of rows makes no difference to the work
_MOST_WORK = 1e9
_INDEPENDENT = 1e-8  # of the kernel's largest entry
_MOST_GROWTH = 100.0  # the largest coefficient of a removed row in terms of the others


class FaceRows:
    """The rows of a family's blocks that are kept."""

    def __init__(self, family: BlockFamily) -> None:
        self.family, self.rows = family, family.face
        if family.kernel is not None and family.side > _SMALL_SIDE:
            choices = (rows for rows in (self.rows, self._earliest_rows()) if rows is not None)
            self.rows = min(choices, key=lambda rows: len(np.unique(self.entries(rows).indices)))

    def entries(self, rows: Array | None = None) -> Sparse:
        """The blocks on these rows in full, as a matrix on the moments."""
        rows = self.rows if rows is None else rows
        starts = np.arange(self.family.count)[:, None] * triangle_size(self.family.side)
        return self.family.entries[
            (starts + triangle_position(rows[:, None], rows).ravel()).ravel()
        ]

    def expansion(self) -> Array:
        """The matrix B with block = B·(the block on these rows)·Bᵀ."""
        side = self.family.side
        found = np.eye(side)[:, self.rows]
        if len(removed := np.delete(np.arange(side), self.rows)):
            found[removed] = np.linalg.lstsq(self._kernel[removed].T, -self._kernel[self.rows].T)[0]
        return found

    def full(self, grams: Array) -> Array:
        """Gram matrices on the face, at full side.

        Squares of kernel vectors make them definite there too. Multipliers can cancel those.
        """
        family = self.family
        if len(self.rows) == family.side:
            return grams
        least = np.einsum("bii->bi", grams).min(axis=1)
        found: Array = least[:, None, None] * self._kernel_squares
        found[:, self.rows[:, None], self.rows] += grams
        return found

    @cached_property
    def _kernel(self) -> Array:
        """Unit vectors, as columns."""
        assert self.family.kernel is not None
        vectors = self.family.kernel.toarray()
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-300))

    @cached_property
    def _kernel_squares(self) -> Array:
        return np.asarray(self._kernel @ self._kernel.T)

    def _earliest_rows(self) -> Array | None:
        """The face that removes the last rows that it can, if that is stable.

        In a monomial order, a linear equality then takes one variable out of the block, with all
        its moments. Solving for those moments afterwards fills nothing in.
        """
        side, count = self._kernel.shape
        if side * count**2 > _MOST_WORK:
            return None
        reduced, removed = self._kernel.copy(), list[int]()
        while len(
            left := np.flatnonzero(abs(reduced[:, len(removed) :]).sum(axis=1) > _INDEPENDENT)
        ):
            row, at = int(left[-1]), len(removed)
            best = at + int(abs(reduced[row, at:]).argmax())
            pivot = reduced[:, best] / reduced[row, best]
            reduced[:, best] = reduced[:, at]
            reduced -= np.outer(pivot, reduced[row])
            reduced[:, at] = pivot
            removed.append(row)
        is_sound = side - len(removed) == len(self.rows) and abs(reduced).max() <= _MOST_GROWTH
        return np.delete(np.arange(side), removed) if is_sound else None
