"""Kernels of blocks, the equalities that they imply, and those equalities' multipliers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse

from ....arrays import Array, Sparse
from ...problem import SDP, BlockFamily

_AGREEMENT = 1e-10  # between two fingerprints of one row, which differ by rounding alone
_BAND = 256  # rows that are changed at once, so that no second matrix is needed
_DEPENDENT = 1e-9  # a singular value of the kernel below this share of the largest counts as 0


@dataclass(frozen=True, eq=False)
class Kernel:
    """A block's kernel N, where each entry of block(y)·N is a multiple of one equality.

    A matrix that vanishes on N then meets those equalities, and they need no other handling.
    """

    kernel: Array  # N
    basis: Array  # Q, orthonormal
    coordinates: Array  # C with Q = N·C
    rows: Sparse  # block(y)·N, flattened, is rows @ equalities @ y

    @cached_property
    def _bases(self) -> dict[np.dtype, Array]:
        return {np.dtype(kind): self.basis.astype(kind, copy=False) for kind in (np.float32, float)}

    def project(self, vectors: Array) -> Array:
        """The part of each column that is orthogonal to the kernel."""
        basis = self._bases[vectors.dtype]
        return np.asarray(vectors - basis @ (basis.T @ vectors))

    def restrict(self, matrix: Array, on_kernel: float = 0.0) -> Array:
        """Make the matrix `on_kernel`·I on the kernel, in place, by taking off Z·Qᵀ + Q·Zᵀ.

        Returns Z.
        """
        basis = self._bases[matrix.dtype]
        half = matrix @ basis
        half -= (basis @ (basis.T @ half) + on_kernel * basis) / 2
        left, right = np.hstack([half, basis]), np.hstack([basis, half]).T
        for a in range(0, len(matrix), _BAND):
            matrix[a : a + _BAND] -= left[a : a + _BAND] @ right
        return np.asarray(half)

    def multipliers(self, half: Array) -> Array:
        """The μ with μ·equalities·y = ⟨Z·Qᵀ + Q·Zᵀ, block(y)⟩."""
        return np.asarray(self.rows.T @ (2 * half @ self.coordinates.T).ravel())

    def absorb(self, matrix: Array, multipliers: Array) -> None:
        """Undo `restrict` and `multipliers`, in place: move this face's μ into the matrix."""
        squares = self.rows.power(2).sum(axis=0)
        half = (self.rows @ (multipliers / np.where(squares > 0, squares, 1))).reshape(
            len(matrix), -1
        )
        matrix += np.hstack([half, self.kernel]) @ np.hstack([self.kernel, half]).T / 2
        multipliers[squares > 0] = 0


def find_kernels(sdp: SDP) -> list[Kernel | None]:
    """Each family's kernel, where it has one block and that kernel accounts for some equalities.

    Rows are compared by fingerprints: their values at three random vectors.
    """
    if all(family.kernel is None for family in sdp.families):
        return [None] * len(sdp.families)
    probes = np.random.default_rng(0).uniform(-1, 1, (3, sdp.size))
    known = np.array([sdp.equalities @ probe for probe in probes])
    return [_kernel(family, probes, known) for family in sdp.families]


def _kernel(family: BlockFamily, probes: Array, known: Array) -> Kernel | None:
    if family.kernel is None or family.count > 1 or not known.size:
        return None
    kernel = family.kernel.toarray()
    prints = np.array([(family.matrices(probe)[0] @ kernel).ravel() for probe in probes])
    rows = _multiples(prints, known)
    left, sizes, right = np.linalg.svd(kernel, full_matrices=False)
    rank = np.count_nonzero(sizes > _DEPENDENT * sizes[0])
    coordinates = right[:rank].T / sizes[:rank]
    return None if rows is None else Kernel(kernel, left[:, :rank], coordinates, rows)


def _multiples(prints: Array, known: Array) -> Sparse | None:
    """The matrix that writes each column of `prints` as a multiple of a known one, if all are."""
    sizes = np.linalg.norm(prints, axis=0)
    present = np.flatnonzero(sizes > _AGREEMENT * sizes.max())
    wanted = prints[:, present]
    angles, sought = _angles(known), _angles(wanted)
    order = np.argsort(angles)
    first = np.searchsorted(angles[order], sought - _AGREEMENT)
    match, factor = np.full(len(present), -1), np.zeros(len(present))
    for offset in range(4):  # unrelated rows may have nearly the same angle
        candidate = order[np.minimum(first + offset, len(order) - 1)]
        theirs = known[:, candidate]
        ratio = (wanted * theirs).sum(axis=0) / (theirs**2).sum(axis=0)
        error = np.linalg.norm(wanted - ratio * theirs, axis=0)
        new = (match < 0) & (error <= _AGREEMENT * sizes[present])
        match[new], factor[new] = candidate[new], ratio[new]
    if (match < 0).any():
        return None
    return scipy.sparse.csr_array((factor, (present, match)), shape=(len(sizes), len(order)))


def _angles(prints: Array) -> Array:
    """A number for each column that does not change when the column is scaled."""
    return np.asarray(np.arctan2(prints[0] * np.sign(prints[1]), abs(prints[1])))
