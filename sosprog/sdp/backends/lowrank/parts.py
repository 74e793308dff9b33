"""The map A from moments to some consecutive panels, and its adjoint A*."""

from __future__ import annotations

import abc
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse

from .... import clock
from ....arrays import Array, Sparse
from ...problem import SDP
from .storage import Panel, Stack


@dataclass(frozen=True, eq=False)
class Part(abc.ABC):
    """A and A* in one precision. Each panel comes with the number of its stack."""

    panels: tuple[tuple[int, Panel], ...]

    @property
    def span(self) -> slice:
        """Where the panels are stored."""
        return slice(self.panels[0][1].start, self.panels[-1][1].end)

    @abc.abstractmethod
    def adjoint(self, flat: Array, sums: Array | None) -> Array:
        """A* of these panels, plus any earlier sums, which may be overwritten."""

    @abc.abstractmethod
    def subtract(self, moments: Array, flat: Array) -> None:
        """Take A(y) off these panels."""

    def update(self, moments: Array, flat: Array, dual: Array) -> float:
        """Turn X into S + R, where R = X - A(y). Returns the sum of R's stored squares."""
        self.subtract(moments, flat)
        own = flat[self.span]
        squares = float(own @ own)
        own += dual[self.span]
        return squares

    def advance(self, flat: Array, dual: Array, step: float) -> None:
        """Add `step`·R to S, given S + R, which is overwritten."""
        own = flat[self.span]
        own -= dual[self.span]
        own *= step
        dual[self.span] += own

    @abc.abstractmethod
    def single(self) -> Self:
        """A copy in single precision that shares the index arrays."""


@dataclass(frozen=True, eq=False)
class SparsePart(Part):
    """SciPy's matrices, with terms in storage order: with one term to a row, that beats CSR."""

    forward: Sparse
    backward: Sparse

    @staticmethod
    def of(
        sdp: SDP, stacks: list[Stack], panels: tuple[tuple[int, Panel], ...], unit: float
    ) -> SparsePart:
        """A over `unit`."""
        rows = [_entries(sdp, stacks[at], panel) for at, panel in panels]
        forward = scipy.sparse.vstack(rows, format="csr").tocoo(copy=False)
        forward.data /= unit
        counted = 2 * forward.data
        ends = np.cumsum([0, *(matrix.nnz for matrix in rows)])
        for (_, panel), matrix, first in zip(panels, rows, ends, strict=False):
            counted[first : first + matrix.indptr[panel.square_size]] /= 2
        backward = scipy.sparse.coo_array((counted, forward.coords[::-1]), forward.shape[::-1])
        return SparsePart(panels, forward, backward)

    @property
    def _visited(self) -> slice | Array:
        return self.span

    def adjoint(self, flat: Array, sums: Array | None) -> Array:
        own: Array = self.backward @ flat[self._visited]
        return own if sums is None else own + sums

    def subtract(self, moments: Array, flat: Array) -> None:
        flat[self._visited] -= self.forward @ moments

    def single(self) -> Self:
        forward, backward = (
            scipy.sparse.coo_array((m.data.astype(np.float32), m.coords), shape=m.shape)
            for m in (self.forward, self.backward)
        )
        return replace(self, forward=forward, backward=backward)


@dataclass(frozen=True, eq=False)
class TiedPart(SparsePart):
    """A part that visits only some `places`, and takes R to be zero at the others."""

    places: Array

    @staticmethod
    def without(moments: Array, part: Part) -> TiedPart:
        """The part on the stored numbers that involve no moment of a mask."""
        assert isinstance(part, SparsePart)
        kept = np.ones(part.forward.shape[0], dtype=bool)
        kept[part.forward.row[moments[part.forward.col]]] = False
        rows = np.flatnonzero(kept)
        forward, backward = (m.tocsr()[rows].tocoo() for m in (part.forward, part.backward.T))
        return TiedPart(part.panels, forward, backward.T, part.span.start + rows)

    @property
    def _visited(self) -> Array:
        return self.places

    def update(self, moments: Array, flat: Array, dual: Array) -> float:
        residual = flat[self.places] - self.forward @ moments
        flat[self.span] = dual[self.span]
        flat[self.places] += residual
        return float(residual @ residual)

    def advance(self, flat: Array, dual: Array, step: float) -> None:
        dual[self.places] += step * (flat[self.places] - dual[self.places])


@dataclass(frozen=True, eq=False)
class CompiledPart(Part):
    """One panel's terms, as `compiled` takes them, for `size` moments."""

    rows: Array | None
    columns: Array
    values: Array
    once: int
    size: int

    @staticmethod
    def of(sdp: SDP, stacks: list[Stack], at: int, panel: Panel, unit: float) -> CompiledPart:
        """A over `unit`."""
        matrix = _entries(sdp, stacks[at], panel)
        counts = np.diff(matrix.indptr)
        # Numba checks a signed index for being negative.
        index = np.uint32 if max(matrix.shape) < 2**32 else np.uint64
        rows = None if (counts == 1).all() else np.arange(len(counts), dtype=index).repeat(counts)
        once, columns = int(matrix.indptr[panel.square_size]), matrix.indices.astype(index)
        return CompiledPart(((at, panel),), rows, columns, matrix.data / unit, once, sdp.size)

    def adjoint(self, flat: Array, sums: Array | None) -> Array:
        from .compiled import scatter

        sums = np.zeros(self.size, self.values.dtype) if sums is None else sums
        scatter(self.rows, self.columns, self.values, self.once, flat[self.span], sums)
        return sums

    def subtract(self, moments: Array, flat: Array) -> None:
        from .compiled import subtract

        subtract(self.rows, self.columns, self.values, moments, flat[self.span])

    def advance(self, flat: Array, dual: Array, step: float) -> None:
        from .compiled import approach

        approach(flat[self.span], dual[self.span], dual.dtype.type(step))

    def single(self) -> Self:
        return replace(self, values=self.values.astype(np.float32))


def _entries(sdp: SDP, stack: Stack, panel: Panel) -> Sparse:
    clock.checkpoint()
    return sdp.families[stack.family].entries[stack.sources(panel)]
