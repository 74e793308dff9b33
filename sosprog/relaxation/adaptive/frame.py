"""The two projections of the splitting method, in one choice of coordinates and weights."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse  # SciPy loads `scipy.linalg`, which is slow, on its first use

from ... import clock
from ...arrays import Array, Sparse
from . import parameters
from .homogeneous import Block, HomogeneousRelaxation


@dataclass(frozen=True, eq=False)
class Slot:
    """A block of the cone number `cone`, stored in full in the `span` of a flat vector."""

    cone: int
    reach: int
    block: Block
    span: slice

    def matrix(self, flat: Array) -> Array:
        """A view of the block."""
        return flat[self.span].reshape(len(self.block.members), -1)

    def part_of(self, matrix: Array) -> Array:
        """This block of I ⊗ `matrix`, for a matrix on v(w)."""
        copy, row = np.divmod(self.block.members, len(matrix))
        return np.asarray(matrix[np.ix_(row, row)] * (copy[:, None] == copy))


class Storage:
    """Where the blocks are stored, and which number each entry is a multiple of.

    The numbers are Y, and then Ẽ[g·v(w)] for each entry g of each localized matrix. They are
    scaled so that they have the same norm as the blocks.
    """

    def __init__(self, relaxation: HomogeneousRelaxation) -> None:
        self.relaxation, self.slots = relaxation, list[Slot]()
        sources, weights, first, start = [], [], 0, 0
        for at, cone in enumerate(relaxation.cones):
            places, factors = relaxation.powers.products(cone.reach, cone.reach)
            count = len(relaxation.powers.rows(2 * cone.reach))
            for block in cone.blocks:
                copy, row = np.divmod(block.members, len(places))
                entry = np.maximum.outer(copy, copy) * len(cone.forms) + np.minimum.outer(
                    copy, copy
                )
                sources.append((first + entry * count + places[np.ix_(row, row)]).ravel())
                weights.append(factors[np.ix_(row, row)].ravel())
                self.slots.append(
                    Slot(at, cone.reach, block, slice(start, start := start + len(row) ** 2))
                )
            first += len(cone.forms) ** 2 * count
        self.numbers, self._sources = np.unique(np.concatenate(sources), return_inverse=True)
        self._weights = np.concatenate(weights)
        self.lengths = np.sqrt(np.bincount(self._sources, self._weights**2))
        self._weights /= self.lengths[self._sources]
        self.unknowns = np.flatnonzero(relaxation.is_invariant)
        self.size = start
        self.identity = np.concatenate([np.eye(len(s.block.members)) for s in self.slots], None)

    def spread(self, numbers: Array) -> Array:
        """The blocks that have these numbers."""
        return np.asarray(self._weights * numbers.take(self._sources))

    def collect(self, flat: Array) -> Array:
        """The numbers of the nearest such blocks."""
        return np.bincount(self._sources, self._weights * flat)


class Frame:
    """The relaxation in the variables `change`·w, with each cone multiplied by its weight."""

    def __init__(self, storage: Storage, change: Array, weights: Array) -> None:
        self.storage, self.change, self.weights = storage, change, weights
        relaxation = self._relaxation = storage.relaxation
        powers, degree = relaxation.powers, 2 * relaxation.half
        forward, self._backward = (
            [powers.induced(matrix, level) for level in range(relaxation.half + 1)]
            for matrix in (change, np.linalg.inv(change))
        )
        self._congruences = [slot.part_of(forward[slot.reach]) for slot in storage.slots]
        self.faces = [
            None if slot.block.is_whole else np.linalg.qr(congruence @ slot.block.face)[0]
            for slot, congruence in zip(storage.slots, self._congruences, strict=True)
        ]
        forms = self._moved(np.array([relaxation.cost, relaxation.unit]), degree)
        self.cost, unit = forms[:, storage.unknowns]
        self._unit_length = float(np.linalg.norm(unit))
        localized = list(self._localized())
        equalities = [scipy.sparse.csr_array(unit[None] / self._unit_length), *self._equalities()]
        self._rows = scipy.sparse.vstack([*localized, *equalities], format="csr")
        self._columns = self._rows.T.tocsr()
        self._localized_count = len(storage.numbers) - len(storage.unknowns)
        clock.checkpoint()
        gram = (self._rows @ self._columns).toarray()
        added = np.full(len(gram), parameters.REGULARISATION)
        added[: self._localized_count], added[self._localized_count] = 1, 0
        self._factor = scipy.linalg.cholesky(gram + np.diag(added), check_finite=False)

    def semidefinite(self, flat: Array) -> Array:
        """The nearest semidefinite blocks on the faces."""
        nearest = np.empty_like(flat)
        for at, (slot, face) in enumerate(zip(self.storage.slots, self.faces, strict=True)):
            values, vectors = np.linalg.eigh(self.on_face(at, flat))
            first = int(np.searchsorted(values, 0))
            factor = vectors[:, first:] * np.sqrt(values[first:])
            factor = factor if face is None else face @ factor
            np.matmul(factor, factor.T.copy(), out=slot.matrix(nearest))
        return nearest

    def consistent(self, flat: Array, pull: Array) -> tuple[Array, float]:
        """The numbers that meet the equalities and minimise pull·Y + ½‖blocks - flat‖².

        Also returns the multiplier of Ẽ[1] = 1.
        """
        numbers, count = self.storage.collect(flat), self._localized_count
        unknowns, localized = np.split(numbers, [len(pull)])
        unknowns -= pull
        excess = self._rows @ unknowns
        excess[:count] -= localized
        excess[count] -= 1 / self._unit_length
        trsv = scipy.linalg.blas.dtrsv
        multipliers = trsv(self._factor, trsv(self._factor, excess, trans=1))
        unknowns -= self._columns @ multipliers
        localized += multipliers[:count]
        return numbers, -float(multipliers[count]) / self._unit_length

    def on_face(self, at: int, flat: Array) -> Array:
        """The block number `at`, in the basis of its face."""
        matrix, face = self.storage.slots[at].matrix(flat), self.faces[at]
        return matrix if face is None else face.T @ matrix @ face

    def restricted(self, flat: Array) -> Array:
        """The blocks without their parts outside the faces."""
        found = flat.copy()
        for at, (slot, face) in enumerate(zip(self.storage.slots, self.faces, strict=True)):
            if face is not None:
                slot.matrix(found)[...] = face @ self.on_face(at, flat) @ face.T
        return found

    def cost_of(self, grams: Array) -> Array:
        """The cost that is the inner product of the blocks with these matrices."""
        unknowns, localized = np.split(self.storage.collect(grams), [len(self.cost)])
        return np.asarray(unknowns + localized @ self._rows[: len(localized)])

    def moments(self, numbers: Array) -> Array:
        """The SDP's moments."""
        unknowns = np.zeros(len(self._relaxation.is_invariant))
        unknowns[self.storage.unknowns] = numbers[: len(self.cost)]
        return self._relaxation.moments(unknowns, self._backward[-1])

    def first_grams(self, grams: Array) -> list[Array]:
        """Each block's Gram matrix in the first coordinates."""
        return [
            self.weights[slot.cone] * forward.T @ slot.matrix(grams) @ forward
            for slot, forward in zip(self.storage.slots, self._congruences, strict=True)
        ]

    def first_faces(self) -> Iterator[Array]:
        """The bases that `on_face` uses, in the first coordinates."""
        for slot, face in zip(self.storage.slots, self.faces, strict=True):
            backward = slot.part_of(self._backward[slot.reach]) / np.sqrt(self.weights[slot.cone])
            yield backward if face is None else backward @ face

    def _moved(self, forms: Array, degree: int) -> Array:
        return self._relaxation.powers.substituted(forms, degree, self._backward)

    def _multiples(self, forms: Array, degree: int) -> Sparse:
        """The matrix that takes Y to Ẽ[form·v(w)] for each form in turn."""
        relaxation = self._relaxation
        clock.checkpoint()
        places, weights = relaxation.powers.products(2 * relaxation.half - degree, degree)
        form, term = np.nonzero(forms := self._moved(forms, degree))
        rows = form * len(places) + np.arange(len(places))[:, None]
        values = weights[:, term] * forms[form, term]
        shape = len(forms) * len(places), len(relaxation.is_invariant)
        matrix = scipy.sparse.csr_array(
            (values.ravel(), (rows.ravel(), places[:, term].ravel())), shape
        )
        return matrix[:, self.storage.unknowns]

    def _localized(self) -> Iterator[Sparse]:
        """The rows that give the localizing matrices' numbers from Y."""
        storage, first = self.storage, len(self._relaxation.is_invariant)
        for cone, weight in zip(self._relaxation.cones[1:], self.weights[1:], strict=True):
            forms = weight * cone.forms.reshape(len(cone.forms) ** 2, -1)
            rows = self._multiples(forms, 2 * (self._relaxation.half - cone.reach))
            own = slice(*np.searchsorted(storage.numbers, [first, first + rows.shape[0]]))
            yield rows[storage.numbers[own] - first] * storage.lengths[own, None]
            first += rows.shape[0]

    def _equalities(self) -> Iterator[Sparse]:
        for degree, forms in self._relaxation.equalities.items():
            rows = self._multiples(forms, degree)
            lengths = np.sqrt(rows.power(2).sum(axis=1))
            yield rows[lengths > 0] / lengths[lengths > 0, None]
