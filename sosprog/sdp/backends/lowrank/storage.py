"""All blocks in one flat vector, stored so that products with thin matrices are plain BLAS."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....arrays import Array
from ...problem import triangle_position, triangle_size
from . import parameters
from .kernels import Kernel


@dataclass(frozen=True)
class Panel:
    """Columns a to b of `count` symmetric matrices, from the diagonal down, stored from `start` on.

    Monomials are ordered by their first factor, so the entries that share a moment mostly lie in
    the same columns. A panel of columns therefore meets few moments, and those are close together.
    """

    count: int
    side: int
    a: int
    b: int
    start: int

    @property
    def end(self) -> int:
        """Where the next panel begins."""
        return self.start + self.count * (self.side - self.a) * (self.b - self.a)

    @property
    def square_size(self) -> int:
        """How many of its numbers lie in diagonal squares. The others stand for two entries each.

        Only a single block has several panels, so those numbers come first.
        """
        return self.count * (self.b - self.a) ** 2

    def of(self, flat: Array) -> Array:
        """A view of shape (count, side - a, b - a). It begins with a square on the diagonal."""
        return flat[self.start : self.end].reshape(self.count, -1, self.b - self.a)

    def square(self, factor: Array, flat: Array) -> None:
        """Store this part of Y·Yᵀ, for Y of shape (count, side, rank)."""
        transposed = factor[:, self.a : self.b].mT.copy()  # else NumPy may take a slower routine
        np.matmul(factor[:, self.a :], transposed, out=self.of(flat))

    def times(self, flat: Array, factor: Array) -> Array:
        """What this panel and its mirror image add to the matrices times Y, from row a on."""
        panel, width = self.of(flat), self.b - self.a
        product: Array = panel @ factor[:, self.a : self.b]
        if self.b < self.side:
            product[:, :width] += panel[:, width:].mT @ factor[:, self.b :]
        return product

    def inner(self, first: Array, second: Array) -> float:
        """What this panel and its mirror image add to an inner product."""
        middle = self.start + self.square_size
        square, below = slice(self.start, middle), slice(middle, self.end)
        return float(first[square] @ second[square]) + 2 * float(first[below] @ second[below])


@dataclass(frozen=True, eq=False)
class Stack:
    """`count` blocks of one family from number `first` on, stored from `offset` on.

    Several blocks are one panel, and so are stored in full. A single large block takes little more
    than its lower triangle.
    """

    family: int
    first: int
    count: int
    side: int
    offset: int
    face: Kernel | None

    @cached_property
    def panels(self) -> list[Panel]:
        """The panels, from left to right."""
        width = np.clip(self.side // parameters.PANELS, *parameters.PANEL_WIDTHS)
        pieces = -(-self.side // int(width)) if self.count == 1 else 1
        cuts = [self.side * piece // pieces for piece in range(pieces + 1)]
        found: list[Panel] = []
        for a, b in itertools.pairwise(cuts):
            found.append(Panel(self.count, self.side, a, b, found[-1].end if a else self.offset))
        return found

    @property
    def end(self) -> int:
        """Where the next stack begins."""
        return self.panels[-1].end

    @property
    def blocks(self) -> slice:
        """The blocks' numbers in their family."""
        return slice(self.first, self.first + self.count)

    def sources(self, panel: Panel) -> Array:
        """Each stored number's row in the family's entries."""
        starts = (self.first + np.arange(self.count))[:, None, None] * triangle_size(self.side)
        rows, columns = np.arange(panel.a, self.side)[:, None], np.arange(panel.a, panel.b)
        places: Array = starts + rows * (rows + 1) // 2 + columns
        places[:, : len(columns)] = starts + triangle_position(columns[:, None], columns)
        return places.ravel()

    def square(self, factor: Array, flat: Array) -> None:
        """Store Y·Yᵀ, for Y of shape (count, side, rank)."""
        for panel in self.panels:
            panel.square(factor, flat)

    def diagonal(self, flat: Array) -> Array:
        """The diagonals, of shape (count, side)."""
        return np.hstack([panel.of(flat).diagonal(0, 1, 2) for panel in self.panels])

    def unpack(self, flat: Array, precision: type[float] | None = None) -> Array:
        """The matrices in full, of shape (count, side, side)."""
        matrices = np.empty((self.count, self.side, self.side), precision or flat.dtype)
        for panel in self.panels:
            a, b, stored = panel.a, panel.b, panel.of(flat)
            matrices[:, a:, a:b] = stored
            matrices[:, a:b, b:] = stored[:, b - a :].mT
        return matrices

    def restricted(self, flat: Array) -> Array:
        """The matrices in full, without their part on the blocks' kernel."""
        matrices = self.unpack(flat)
        if self.face is not None:
            self.face.restrict(matrices[0])
        return matrices

    def pack(self, matrices: Array, flat: Array) -> None:
        """Store symmetric matrices."""
        for panel in self.panels:
            panel.of(flat)[...] = matrices[:, panel.a :, panel.a : panel.b]

    def symmetrise(self, flat: Array) -> None:
        """Average the numbers that are stored twice, which rounding drives apart."""
        for panel in self.panels:
            square = panel.of(flat)[:, : panel.b - panel.a]
            square[...] = (square + square.mT) / 2

    def on_face(self, vectors: Array) -> Array:
        """Columns without their part in the blocks' kernel."""
        return vectors if self.face is None else self.face.project(vectors)
