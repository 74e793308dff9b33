"""The block semidefinite program that every solver receives."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..arrays import Array, Sparse

Sizes: TypeAlias = Sequence[tuple[int, int]]  # (count, side) of each family

USUAL_ROUNDINGS = 64  # far more than assembly makes, so that checking a certificate is easy

_BAND = 128  # rows that are mirrored at once, which keeps them in the cache
_MODEST_MOMENT = 1e4
_RANK_TOLERANCE = 1e-8  # a kernel vector nearer than this to the others' span is not used


def triangle_size(side: int) -> int:
    """The number of entries on and below the diagonal."""
    return side * (side + 1) // 2


def triangle_powers(sizes: Sizes, power: int) -> float:
    """The sum over all blocks of a power of their triangle's size."""
    return sum(count * float(triangle_size(side)) ** power for count, side in sizes)


def entry_count(sizes: Sizes) -> float:
    """The number of distinct matrix entries."""
    return triangle_powers(sizes, 1)


def triangle_position(row: Array, column: Array) -> Array:
    """Where an entry of a symmetric matrix is stored: the lower triangle, row by row."""
    high = np.maximum(row, column)
    return np.asarray(high * (high + 1) // 2 + np.minimum(row, column))


@dataclass(frozen=True, eq=False)
class BlockFamily:
    """`count` symmetric matrices of one side, each linear in the moments y.

    `entries @ y` lists the blocks' lower triangles, block by block and row by row, unscaled.
    Where the equalities hold, every block sends the columns of `kernel` (side × any) to zero.
    """

    count: int
    side: int
    entries: Sparse
    kernel: Sparse | None = None

    def matrices(self, moments: Array) -> Array:
        """The blocks at y, of shape (count, side, side)."""
        return self.unpack(self.entries @ moments)

    def adjoint(self, grams: Array, precision: type = float) -> Array:
        """The vector a with a·y = Σ ⟨gram, block(y)⟩ for all y."""
        counted = np.multiply(self.multiplicity, self.pack(grams), dtype=precision)
        return np.asarray(self.entries.T @ counted.ravel())

    def traces(self, weights: Array) -> Array:
        """The vector a with a·y = Σ weight · trace(block(y))."""
        return np.asarray(self.diagonal_entries.T @ np.repeat(weights, self.side))

    def pack(self, matrices: Array) -> Array:
        """Symmetric matrices as triangles, of shape (count, triangle size)."""
        return matrices[:, self._lower] if self.count > 1 else matrices[0][self._lower][None]

    def unpack(self, triangles: Array) -> Array:
        """Triangles as symmetric matrices."""
        triangles = triangles.reshape(self.count, -1)
        if self.side <= _BAND:
            return np.take(triangles, self._positions, axis=1)
        matrices = np.empty((self.count, self.side, self.side), triangles.dtype)
        for matrix, triangle in zip(matrices, triangles, strict=True):
            matrix[self._lower] = triangle
            for a in range(0, self.side, _BAND):
                b = a + _BAND
                square = matrix[a:b, a:b]
                square[...] = np.where(self._lower[a:b, a:b], square, square.T)
                matrix[a:b, b:] = matrix[b:, a:b].T
        return matrices

    @cached_property
    def diagonal(self) -> Array:
        """The positions of the diagonal in a triangle."""
        return triangle_position(np.arange(self.side), np.arange(self.side))

    @cached_property
    def diagonal_entries(self) -> Sparse:
        """The rows of `entries` that lie on the blocks' diagonals."""
        starts = np.arange(self.count)[:, None] * triangle_size(self.side)
        return self.entries[(starts + self.diagonal).ravel()]

    @cached_property
    def diagonal_sizes(self) -> Array:
        """The most that each block's trace could be if no moment exceeded 1."""
        sizes = abs(self.diagonal_entries).sum(axis=1)
        return np.asarray(sizes.reshape(self.count, self.side).sum(axis=1))

    @cached_property
    def multiplicity(self) -> Array:
        """How often each entry of a triangle stands in its matrix."""
        times = np.full(triangle_size(self.side), 2, dtype=np.int8)
        times[self.diagonal] = 1
        return times

    @cached_property
    def face(self) -> Array:
        """The rows whose principal submatrix decides whether a block is semidefinite.

        Each independent kernel vector writes one row in terms of the others, and so removes it.
        """
        if self.kernel is None:
            return np.arange(self.side)
        import scipy.linalg

        triangle, pivots = scipy.linalg.qr(self.kernel.T.toarray(), mode="r", pivoting=True)
        sizes = np.abs(np.diag(triangle))
        return np.sort(pivots[np.count_nonzero(sizes > _RANK_TOLERANCE * sizes[0]) :])

    @cached_property
    def lone_entries(self) -> Sparse:
        """`entries` with zeros for the rows that involve more than one moment."""
        lone = np.diff(self.entries.indptr) <= 1
        return self.entries if lone.all() else (self.entries * lone[:, None]).tocsr()

    @cached_property
    def _lower(self) -> Array:
        return np.tri(self.side, dtype=bool)

    @cached_property
    def _positions(self) -> Array:
        index = np.arange(self.side)
        return triangle_position(index[:, None], index)


@dataclass(frozen=True, eq=False)
class SDP:
    """A semidefinite program in the moments y, with its dual in Gram matrices G and multipliers μ.

        minimise  cost·y            maximise  λ
        with      y₀ = 1            with      cost = λ·e₀ + equalitiesᵀ μ + Σ adjoint(G)
                  equalities·y = 0            every G ⪰ 0
                  every block ⪰ 0

    A dual point for the cost 0 with λ > 0 refutes the program.

    The program relaxes a problem whose feasible points have moments z. `magnitudes` bounds |z|
    entrywise, and `supremum(a)` bounds a·z; both may be infinite. They turn an approximate dual
    point into a proved bound on that problem. Each number in the data is the exact one, rounded
    at most `roundings` times.
    """

    cost: Array
    equalities: Sparse
    families: tuple[BlockFamily, ...]
    magnitudes: Array
    supremum: Callable[[Array], float]
    roundings: int = USUAL_ROUNDINGS

    @property
    def size(self) -> int:
        """The number of moments, y₀ included."""
        return len(self.cost)

    @property
    def sizes(self) -> Sizes:
        """The count and the side of each family."""
        return [(family.count, family.side) for family in self.families]

    @cached_property
    def is_bounded(self) -> bool:
        """Whether the constraints keep the moments small enough to charge errors to them."""
        return bool(self.magnitudes.max(initial=0) <= _MODEST_MOMENT)

    def fits(self, iterate: Iterate) -> bool:
        """Whether an iterate has this program's shapes."""
        sizes = [(family.count, family.side, family.side) for family in self.families]
        lengths = len(iterate.multipliers), len(iterate.moments)
        return lengths == self.equalities.shape and [g.shape for g in iterate.grams] == sizes

    @cached_property
    def lone_weight(self) -> Array:
        """For each moment, the sum of its squared coefficients where it is alone in an entry."""
        weight = np.zeros(self.size)
        for family in self.families:
            weight += family.lone_entries.power(2).T @ np.tile(family.multiplicity, family.count)
        return weight


class Claim(enum.Enum):
    """What a solver says of its iterate. Nothing is believed until it has been checked."""

    APPROXIMATE = enum.auto()  # a primal and dual point, of any accuracy
    INFEASIBLE = enum.auto()  # the dual part is a refutation
    UNBOUNDED = enum.auto()  # the moments are a direction along which the cost falls


@dataclass(frozen=True, eq=False)
class Iterate:
    """A solver's output.

    Attributes:
        moments: The primal point y, or a ray if `claim` is `UNBOUNDED`.
        grams: One array of shape (count, side, side) for each family.
        multipliers: One for each equality.
        claim: What the solver says that these are.
    """

    moments: Array
    grams: tuple[Array, ...]
    multipliers: Array
    claim: Claim = Claim.APPROXIMATE


@dataclass(frozen=True)
class Request:
    """What a back end is asked for. Its time limit is `clock.seconds_left()`.

    `start` is an iterate of a program with the same constraints, for back ends that start warm.
    `note` takes each step's number and its estimated error, for the progress line and the result.
    """

    tolerance: float
    start: Iterate | None = None
    note: Callable[[int, float], None] = lambda step, error: None
