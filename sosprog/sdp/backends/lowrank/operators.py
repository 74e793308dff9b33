"""The map A from moments to the stored blocks and its adjoint A*, divided among threads."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....arrays import Array, Sparse
from ....numerics import Map, blas_thread_count
from ...problem import SDP
from . import parameters
from .parts import CompiledPart, Part, SparsePart
from .storage import Stack


@dataclass(frozen=True, eq=False)
class Operator:
    """A and A* in one precision. Each thread goes through one of the `shares`, part by part."""

    shares: tuple[tuple[Part, ...], ...]

    @staticmethod
    def of(sdp: SDP, stacks: list[Stack], unit: float, may_compile: bool) -> Operator:
        """A over `unit`."""
        panels = tuple((at, panel) for at, stack in enumerate(stacks) for panel in stack.panels)
        starts = np.array([0, *(panel.end for _, panel in panels)])
        most = min(blas_thread_count(), parameters.MOST_THREADS)
        threads = int(np.clip(starts[-1] // parameters.LEAST_SHARE, 1, most))
        cuts = {
            int(abs(starts - even).argmin()) for even in np.linspace(0, starts[-1], threads + 1)
        }
        shares = [panels[a:b] for a, b in itertools.pairwise(sorted(cuts))]
        if may_compile and starts[-1] >= parameters.LEAST_COMPILED:
            return Operator(
                tuple(tuple(CompiledPart.of(sdp, stacks, *p, unit) for p in s) for s in shares)
            )
        return Operator(tuple((SparsePart.of(sdp, stacks, share, unit),) for share in shares))

    @property
    def length(self) -> int:
        """The count of stored numbers."""
        return int(self.shares[-1][-1].span.stop)

    def mapped(self, change: Callable[[Part], Part]) -> Operator:
        """The operator with each part changed."""
        return Operator(tuple(tuple(map(change, share)) for share in self.shares))

    def adjoint(
        self, flat: Array, each: Map = map, prepare: Callable[[Part], None] | None = None
    ) -> Array:
        """A* of the stored blocks. `prepare` may fill each part just before it is read."""

        def of_share(share: tuple[Part, ...]) -> Array | None:
            sums = None
            for part in share:
                if prepare is not None:
                    prepare(part)
                sums = part.adjoint(flat, sums)
            return sums

        total, *others = each(of_share, self.shares)
        for sums in others:
            total += sums
        return np.asarray(total)

    def subtract(self, moments: Array, flat: Array, each: Map = map) -> None:
        """Take A(y) off the stored blocks."""
        list(each(lambda share: [part.subtract(moments, flat) for part in share], self.shares))

    def forward(self, moments: Array) -> Array:
        """The stored blocks A(y)."""
        self.subtract(-moments, flat := np.zeros(self.length))
        return flat


def free_moments(sdp: SDP, equalities: Sparse) -> Array:
    """A mask of the moments that stand alone in one entry, and nowhere else."""
    uses = 2 * np.bincount(equalities.indices, minlength=sdp.size)
    uses[0] = 2
    for family in sdp.families:
        terms = np.diff(family.entries.indptr)
        uses += np.bincount(family.entries.indices, np.repeat(terms, terms), sdp.size).astype(int)
    return np.asarray(uses == 1)
