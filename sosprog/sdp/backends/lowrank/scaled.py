"""The program as the solver sees it: scaled, flat, and with a projection onto moment matrices.

Below, A takes moments to all the blocks, A* is its adjoint, and E holds the equalities that no
kernel implies. A dual point S is kept on the affine set  A*S + Eᵀμ + λ·e₀ = cost.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ....arrays import Array
from ....numerics import Map
from ...problem import SDP, Claim, Iterate
from . import parameters
from .cones import positive_factor
from .kernels import find_kernels
from .normal import NormalEquations
from .operators import Operator, free_moments
from .parts import TiedPart
from .storage import Stack


@dataclass(frozen=True, eq=False)
class Start:
    """Moments and a dual point to begin from."""

    moments: Array
    dual: Array


@dataclass(frozen=True, eq=False)
class RoundResult:
    """A method's point after a round. Its arrays may change as the method goes on."""

    moments: Array
    dual: Array
    multipliers: Array  # of the explicit equalities
    residual: Array  # X - A(y)
    bound: float
    error: float  # what the driver's checks are expected to find


class ScaledProgram:
    """The blocks' traces sum to at most 1, and the least dual point has norm 1."""

    def __init__(self, sdp: SDP) -> None:
        self.sdp = sdp
        self.stacks = list(_stacks(sdp))
        traces = np.array([_trace_bound(sdp, stack) for stack in self.stacks])
        self.block_unit = float(traces.sum())
        self.traces = traces / self.block_unit
        explicit = np.ones(sdp.equalities.shape[0], dtype=bool)
        for face in filter(None, (stack.face for stack in self.stacks)):
            explicit[face.rows.indices] = False
        self.explicit = np.flatnonzero(explicit)
        self.normal = self.weighted(np.ones(len(self.stacks)))
        entries = sum(family.entries.shape[0] for family in sdp.families)
        ties = entries - sdp.size + 1 + len(self.explicit)
        # The penalty acts only on entries that depend on others, so it grows as they get fewer.
        self.penalty_unit = float(np.sqrt(entries / np.clip(ties, 1, entries)))
        self.has_few_ties = ties <= parameters.FEW_TIES * entries
        self.double = Operator.of(sdp, self.stacks, self.block_unit, not self.has_few_ties)
        self.mean_multiplicity = sum(f.count * f.side**2 for f in sdp.families) / self.double.length
        self.cost, self.cost_unit = np.append(0.0, sdp.cost[1:]), 1.0
        self._priced = np.flatnonzero(self.cost)
        self.contradiction = self._contradiction()
        if self.contradiction is None:
            least, _ = self.normal.solve(self.cost.copy())
            value = -self.normal.move_first(least, -least[0])
            size = self.norm(self.double.forward(least))
            self.cost_unit = size or 1.0
            self.largest_cost = (value + size) / self.cost_unit  # no blocks of trace 1 cost more
            self.cost /= self.cost_unit
            self._least = least / self.cost_unit

    def least_dual(self) -> Array:
        """The dual point of least norm."""
        return self.double.forward(self._least)

    def weighted(self, weights: Array) -> NormalEquations:
        """The normal equations with a weight for each stack."""
        by_family = [np.empty(family.count) for family in self.sdp.families]
        for stack, weight in zip(self.stacks, weights, strict=True):
            by_family[stack.family][stack.blocks] = weight / self.block_unit**2
        return NormalEquations(self.sdp, self.sdp.equalities[self.explicit], by_family)

    def tied_part(self) -> Operator:
        """A on the entries that depend on others, where those are few; else all of A."""
        if not self.has_few_ties:
            return self.double
        free = free_moments(self.sdp, self.sdp.equalities[self.explicit])
        return self.double.mapped(partial(TiedPart.without, free))

    def nearest_moments(self, adjoint: Array) -> tuple[Array, float]:
        """From A*X, the y with y₀ = 1 whose blocks are nearest to X, and how much y₀ was raised."""
        moments, _ = self.normal.solve(adjoint)
        miss = 1 - float(moments[0])
        self.normal.move_first(moments, miss)
        return moments, miss

    @cached_property
    def pull(self) -> tuple[Array, Array, float]:
        """For a further penalty k/2·(1 - y₀)²: the places and values of its slope, and k."""
        anchor = self.normal.anchor
        stiffness = max(parameters.PULL - 1 / float(anchor[0]), 0)
        blocks = self.double.forward(stiffness * anchor) if stiffness else np.zeros(0)
        places = np.flatnonzero(blocks)
        return places, blocks[places], stiffness

    def _contradiction(self) -> Iterate | None:
        """A refutation by the equalities alone, if they give y₀ = 0."""
        anchor, multipliers = self.normal.anchor, self.normal.anchor_multipliers
        missed = self.sdp.equalities[self.explicit].T @ multipliers
        missed[0] -= 1
        if anchor[0] > 0 and abs(missed).sum() > parameters.CONTRADICTION:
            return None
        return self.iterate(anchor, np.zeros(self.double.length), -multipliers, Claim.INFEASIBLE)

    def repair(
        self, dual: Array, cost: Array | None = None, each: Map = map
    ) -> tuple[float, Array]:
        """Move S, in place, to the nearest point of its affine set. Returns λ and μ."""
        cost = self.cost if cost is None else cost
        for stack in self.stacks:
            stack.symmetrise(dual)
        excess = self.double.adjoint(dual, each)
        excess -= cost
        change, multipliers = self.normal.solve(excess)
        value = self.normal.move_first(change, -change[0])
        self.double.subtract(change, dual, each)
        return value, -multipliers - value * self.normal.anchor_multipliers

    def norm(self, flat: Array) -> float:
        """The Frobenius norm of all the blocks together."""
        return float(np.sqrt(self.inner(flat, flat)))

    def inner(self, first: Array, second: Array) -> float:
        """The inner product of two lists of blocks."""
        return sum(panel.inner(first, second) for stack in self.stacks for panel in stack.panels)

    def gap(self, moments: Array, value: float, charge: float) -> float:
        """The duality gap, and at least the `charge` for S's negative eigenvalues."""
        gap = max(abs(self._objective(moments) - value + charge), charge)
        return gap if len(self._priced) else 0.0

    def answer(self, result: RoundResult) -> Iterate:
        """The point for the checks. Without a cost, the best dual point is 0."""
        if not len(self._priced):
            return self.iterate(result.moments, self.least_dual(), np.zeros(len(self.explicit)))
        dual, multipliers = result.dual, result.multipliers
        if self.sdp.is_bounded and result.error > parameters.SINGLE_ANSWER:
            return self.iterate(result.moments, dual, multipliers, precision=np.float32)
        if dual.dtype != float:
            _, multipliers = self.repair(dual := dual.astype(float))
        return self.iterate(result.moments, dual, multipliers)

    def error(self, moments: Array, gap: float, distance: float) -> float:
        """The driver's measure of a scaled gap and of the blocks' distance from the cone."""
        objective, constant = self._objective(moments), self.sdp.cost[0] / self.cost_unit
        size = max(min(abs(objective), abs(objective + constant)), 1 / self.cost_unit)
        return float(max(gap / size, distance * self.block_unit))

    def _objective(self, moments: Array) -> float:
        # Unlike a product, this does not wake BLAS's threads, which would then spin beside ours.
        return float((self.cost[self._priced] * moments[self._priced]).sum())

    def start(self, iterate: Iterate) -> Start:
        """An iterate of a program with these constraints and any cost, scaled."""
        dual, multipliers = np.empty(self.double.length), iterate.multipliers.copy()
        for stack in self.stacks:
            grams = iterate.grams[stack.family][stack.blocks].astype(float)
            if stack.face is not None:
                stack.face.absorb(grams[0], multipliers)
            stack.pack(grams, dual)
        dual *= self.block_unit / self.cost_unit
        self.repair(dual)
        return Start(iterate.moments / iterate.moments[0], dual)

    def refutation(self, dual: Array) -> Iterate:
        """Turn a dual point whose bound exceeds the largest possible cost into a refutation."""
        dual = dual - self.least_dual()
        _, multipliers = self.repair(dual, np.zeros(self.sdp.size))
        return self.iterate(self.normal.anchor, dual, multipliers, Claim.INFEASIBLE)

    def rays(self, residual: Array) -> Iterator[Iterate]:
        """A residual that stays constant, as a refutation or as a ray of falling cost."""
        dual = residual.astype(float)
        direction, _ = self.normal.solve(-self.double.adjoint(dual))
        self.normal.move_first(direction, -direction[0])
        value, multipliers = self.repair(dual, np.zeros(self.sdp.size))
        size = parameters.RAY * self.norm(residual) ** 2
        if value > size:
            yield self.iterate(direction, dual / value, multipliers / value, Claim.INFEASIBLE)
        if self.norm(self.double.forward(direction)) ** 2 > size and self.cost @ direction < 0:
            yield Iterate(direction, (), np.zeros(0), Claim.UNBOUNDED)

    def iterate(
        self,
        moments: Array,
        dual: Array,
        explicit: Array,
        claim: Claim = Claim.APPROXIMATE,
        precision: type = float,
    ) -> Iterate:
        """Undo the scaling, and turn what S has on the kernels into multipliers."""
        multipliers = np.zeros(self.sdp.equalities.shape[0])
        multipliers[self.explicit] = self.cost_unit * explicit
        parts: list[list[Array]] = [[] for _ in self.sdp.families]
        for stack in self.stacks:
            grams = stack.unpack(dual, float)
            grams *= self.cost_unit / self.block_unit
            if stack.face is not None:
                multipliers += stack.face.multipliers(stack.face.restrict(grams[0]))
            if not self.sdp.is_bounded:  # negative eigenvalues must then show in the residual
                factor = positive_factor(grams)
                grams = factor @ factor.mT
            parts[stack.family].append(grams.astype(precision, copy=False))
        joined = tuple(part[0] if len(part) == 1 else np.concatenate(part) for part in parts)
        return Iterate(moments.astype(float), joined, multipliers, claim)


def _stacks(sdp: SDP) -> Iterator[Stack]:
    """Small blocks stay together as their family; each large one has a rank of its own."""
    offset = 0
    for at, (family, face) in enumerate(zip(sdp.families, find_kernels(sdp), strict=True)):
        together = family.count if family.side <= parameters.SMALL_SIDE else 1
        for first in range(0, family.count, together):
            yield (stack := Stack(at, first, together, family.side, offset, face))
            offset = stack.end


def _trace_bound(sdp: SDP, stack: Stack) -> float:
    """A bound on a stack's trace; without one, the largest trace for moments of size 1."""
    family = sdp.families[stack.family]
    chosen = np.zeros(family.count)
    chosen[stack.blocks] = 1
    coefficients = family.traces(chosen)
    bound = sdp.supremum(coefficients)
    return bound if 0 < bound < np.inf else float(abs(coefficients).sum()) or 1.0
