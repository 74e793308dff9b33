"""The program as the solver sees it: scaled, flat, and with a projection onto moment matrices.

Below, A takes moments to all the blocks, A* is its adjoint, and E holds the equalities that no
kernel implies. A dual point S is kept on the affine set  A*S + Eᵀμ + λ·e₀ = cost.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from ...arrays import Array, Sparse
from ..problem import SDP, Claim, Iterate
from . import parameters
from .cones import positive_factor
from .elimination import factorise
from .faces import find_faces
from .storage import Stack


@dataclass(frozen=True, eq=False)
class Operator:
    """A, A* and the inverse of A*A's diagonal, in one precision."""

    forward: Sparse
    adjoint: Sparse
    inverse_diagonal: Array

    def single(self) -> Operator:
        """A copy in single precision that shares the index arrays."""
        forward, adjoint = (
            scipy.sparse.coo_array((m.data.astype(np.float32), m.coords), shape=m.shape)
            for m in (self.forward, self.adjoint)
        )
        return Operator(forward, adjoint, self.inverse_diagonal.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Start:
    """Moments and a dual point to begin from."""

    moments: Array
    dual: Array


@dataclass(frozen=True, eq=False)
class Estimate:
    """A method's current point. Its arrays may change as the method goes on."""

    moments: Array
    dual: Array
    multipliers: Array  # of the explicit equalities
    residual: Array  # X - A(y)
    error: float  # what the driver's checks are expected to find


class ScaledProgram:
    """The blocks' traces sum to at most 1, and the least dual point has norm 1."""

    def __init__(self, sdp: SDP) -> None:
        self.sdp = sdp
        self.stacks = list(_stacks(sdp))
        traces = np.array([_trace_bound(sdp, stack) for stack in self.stacks])
        self.is_bounded = bool(np.isfinite(sdp.magnitudes).all())
        traces = np.where(np.isfinite(traces) & (traces > 0), traces, 1)
        self.block_unit = float(traces.sum())
        self.traces = traces / self.block_unit
        self.double, self.multiplicity = _operator(sdp, self.stacks, self.block_unit)
        self._set_up_normal_equations()
        entries = sum(family.entries.shape[0] for family in sdp.families)
        ties = entries - sdp.size + 1 + len(self.explicit)
        self.tied = float(np.clip(ties, 1, entries)) / entries  # the share that others determine
        self.cost, self.cost_unit = np.append(0.0, sdp.cost[1:]), 1.0
        self.least_dual = np.zeros(len(self.multiplicity))
        self.contradiction = self._find_anchor()
        if self.contradiction is None:
            self.repair(self.least_dual)
            self.cost_unit = self.norm(self.least_dual) or 1.0
            self.cost /= self.cost_unit
            self.least_dual /= self.cost_unit

    def _find_anchor(self) -> Iterate | None:
        """Find the least blocks with y₀ = 1, or else a refutation by the equalities alone."""
        first = np.zeros(self.sdp.size)
        first[0] = 1
        self._anchor, self._anchor_multipliers = self._solve(first.copy())
        support = np.flatnonzero(self._anchor)
        self._anchor_support = support if len(support) < len(first) / 8 else slice(None)
        missed = first - self.sdp.equalities[self.explicit].T @ self._anchor_multipliers
        if self._anchor[0] <= 0 or abs(missed).sum() < parameters.CONTRADICTION:
            return self.iterate(first, self.least_dual, -self._anchor_multipliers, Claim.INFEASIBLE)
        self.anchor_weight = 1 / float(self._anchor[0])  # the least ‖A(y)‖² with y₀ = 1
        return None

    def _set_up_normal_equations(self) -> None:
        """Factorise [A*A Eᵀ; E 0], unless it is diagonal, as it is for a plain moment matrix."""
        sdp, unit = self.sdp, self.block_unit
        explicit = np.ones(sdp.equalities.shape[0], dtype=bool)
        for stack in self.stacks:
            if stack.face is not None:
                explicit[stack.face.rows.indices] = False
        self.explicit = np.flatnonzero(explicit)
        mixed = _mixed_entries(sdp) / unit
        diagonal = sdp.lone_weight / unit**2
        self._factorisation = None
        if not len(self.explicit) and not mixed.shape[0] and diagonal.all():
            return
        # Unit columns, then unit equalities, give the regularisation and the pivots one scale.
        weight = diagonal + mixed.power(2).sum(axis=0)
        self._column_scale = 1 / np.sqrt(np.where(weight > 0, weight, weight.max()))
        equalities = scipy.sparse.csr_array(sdp.equalities[self.explicit] * self._column_scale)
        self._row_scale = 1 / np.sqrt(equalities.power(2).sum(axis=1))
        mixed = scipy.sparse.csr_array(mixed * self._column_scale)
        narrow = np.diff(mixed.indptr) <= parameters.NARROW_ENTRY
        border = scipy.sparse.vstack([equalities * self._row_scale[:, None], mixed[~narrow]])
        corner = np.ones(border.shape[0])
        corner[: len(self.explicit)] = parameters.REGULARISATION
        own = np.maximum(diagonal * self._column_scale**2, parameters.REGULARISATION)
        normal = scipy.sparse.diags_array(own) + mixed[narrow].T @ mixed[narrow]
        parts = [[normal, border.T], [border, scipy.sparse.diags_array(-corner)]]
        self._border = border.shape[0]
        self._factorisation = factorise(scipy.sparse.block_array(parts))

    def _solve(self, rhs: Array, operator: Operator | None = None) -> tuple[Array, Array]:
        """The y and μ with A*A·y + Eᵀμ = rhs and E·y = 0. `rhs` may be overwritten."""
        if self._factorisation is None:
            rhs *= (operator or self.double).inverse_diagonal
            return rhs, np.zeros(0)
        found = self._factorisation(np.append(rhs * self._column_scale, np.zeros(self._border)))
        moments = (found[: len(rhs)] * self._column_scale).astype(rhs.dtype, copy=False)
        return moments, found[len(rhs) :][: len(self.explicit)] * self._row_scale

    def nearest_moments(self, flat: Array, operator: Operator, pull: float = 1.0) -> Array:
        """The y whose blocks are nearest to `flat`, with y₀ moved `pull` times its way to 1."""
        moments, _ = self._solve(operator.adjoint @ flat, operator)
        return self.normalised(moments, pull)

    def normalised(self, moments: Array, pull: float = 1.0) -> Array:
        """Move y₀ `pull` times its way to 1, in place, changing the blocks least."""
        step = pull * (1 - float(moments[0])) * self.anchor_weight
        moments[self._anchor_support] += step * self._anchor[self._anchor_support]
        return moments

    def repair(self, dual: Array, cost: Array | None = None) -> tuple[float, Array]:
        """Move S, in place, to the nearest point of its affine set. Returns λ and μ."""
        cost = self.cost if cost is None else cost
        change, multipliers = self._solve(cost - self.double.adjoint @ dual)
        value = float(change[0]) * self.anchor_weight
        change -= value * self._anchor
        dual += self.double.forward @ change
        return value, multipliers - value * self._anchor_multipliers

    def norm(self, flat: Array) -> float:
        """The Frobenius norm of all the blocks together."""
        return float(np.sqrt(flat @ (self.multiplicity * flat)))

    def error(self, moments: Array, value: float, bound: float, distance: float) -> float:
        """The driver's measure, from λ, its bound, and the blocks' distance from the cone."""
        objective, constant = float(self.cost @ moments), self.sdp.cost[0] / self.cost_unit
        size = max(min(abs(objective), abs(objective + constant)), 1 / self.cost_unit)
        gap = max(abs(objective - bound), value - bound) / size
        return float(max(gap, distance * self.block_unit))

    def start(self, iterate: Iterate) -> Start:
        """An iterate of a program with these constraints and any cost, scaled."""
        dual = np.empty(len(self.multiplicity))
        for stack in self.stacks:
            stack.pack(iterate.grams[stack.family][stack.first :][: stack.count], dual)
        dual *= self.block_unit / self.cost_unit
        self.repair(dual)
        return Start(iterate.moments / iterate.moments[0], dual)

    def rays(self, residual: Array) -> Iterator[Iterate]:
        """What a residual that never vanishes may be: a refutation, or a way down for ever."""
        dual = residual.astype(float)
        direction, _ = self._solve(-(self.double.adjoint @ dual))
        direction -= direction[0] * self.anchor_weight * self._anchor
        value, multipliers = self.repair(dual, np.zeros(self.sdp.size))
        size = parameters.RAY * self.norm(residual) ** 2
        if value > size:
            yield self.iterate(direction, dual / value, multipliers / value, Claim.INFEASIBLE)
        if self.norm(self.double.forward @ direction) ** 2 > size and self.cost @ direction < 0:
            yield Iterate(direction, (), np.zeros(0), Claim.UNBOUNDED)

    def iterate(
        self, moments: Array, dual: Array, explicit: Array, claim: Claim = Claim.APPROXIMATE
    ) -> Iterate:
        """Undo the scaling, and turn what S has on the kernels into multipliers."""
        multipliers = np.zeros(self.sdp.equalities.shape[0])
        multipliers[self.explicit] = self.cost_unit * explicit
        parts: list[list[Array]] = [[] for _ in self.sdp.families]
        for stack in self.stacks:
            grams = stack.unpack(dual)
            grams *= self.cost_unit / self.block_unit
            if stack.face is not None:
                multipliers += stack.face.multipliers(stack.face.restrict(grams[0]))
            if not self.is_bounded:  # negative eigenvalues must then show in the residual
                factor = positive_factor(grams)
                grams = factor @ factor.mT
            parts[stack.family].append(grams)
        joined = tuple(part[0] if len(part) == 1 else np.concatenate(part) for part in parts)
        return Iterate(moments.astype(float), joined, multipliers, claim)


def _stacks(sdp: SDP) -> Iterator[Stack]:
    """Small blocks stay together as their family; each large one has a rank of its own."""
    offset = 0
    for at, (family, face) in enumerate(zip(sdp.families, find_faces(sdp), strict=True)):
        together = family.count if family.side <= parameters.SMALL_SIDE else 1
        for first in range(0, family.count, together):
            yield (stack := Stack(at, first, together, family.side, offset, face))
            offset = stack.end


def _trace_bound(sdp: SDP, stack: Stack) -> float:
    family = sdp.families[stack.family]
    chosen = np.zeros(family.count)
    chosen[stack.first : stack.first + stack.count] = 1
    return sdp.supremum(family.traces(chosen))


def _operator(sdp: SDP, stacks: list[Stack], unit: float) -> tuple[Operator, Array]:
    """The scaled A, and how often each stored number stands in its block."""
    panels = [
        (sdp.families[stack.family].entries[rows], times)
        for stack in stacks
        for rows, times in stack.sources()
    ]
    multiplicity = np.concatenate([times for _, times in panels])
    forward = scipy.sparse.vstack([rows for rows, _ in panels], format="csr").tocoo(copy=False)
    forward.data /= unit
    counted = forward.data * multiplicity[forward.row], forward.coords[::-1]
    adjoint = scipy.sparse.coo_array(counted, shape=forward.shape[::-1])
    weight = sdp.lone_weight
    inverse = np.divide(unit**2, weight, np.zeros(sdp.size), where=weight > 0)
    return Operator(forward, adjoint, inverse), multiplicity


def _mixed_entries(sdp: SDP) -> Sparse:
    """The rows B of A that involve several moments, with A*A = diagonal + BᵀB."""
    parts = []
    for family in sdp.families:
        rows = np.flatnonzero(np.diff(family.entries.indptr) > 1)
        times = family.multiplicity[rows % len(family.multiplicity)].astype(float)
        parts.append(family.entries[rows] * np.sqrt(times)[:, None])
    return scipy.sparse.vstack(parts, format="csr")
