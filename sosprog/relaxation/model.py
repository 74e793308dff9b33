"""The moment relaxation of a polynomial problem: from a system to a program, and back."""

from __future__ import annotations

import numbers
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..algebra import Polynomial, PolynomialLike, Space, Terms, array
from ..algebra.calculus import evaluate
from ..arrays import Array, Sparse, find
from ..limits import MAX_DEGREE, format_bytes, require_memory
from ..moments import MissingMomentError, PseudoExpectation
from ..sdp import SDP, Sizes, choose_backends, entry_count, triangle_size
from ..system import ConstraintSet
from .assembly import Assembly, assemble
from .bases import BYTES_PER_ENTRY, REMEDY, given_blocks, given_localizers, standard_blocks
from .reduced import ReducedProblem

Sense: TypeAlias = Literal["minimize", "maximize"]

_BYTES_PER_TERM = 40  # of a localizing matrix's entry, beyond the first


class BlockSummary(NamedTuple):
    """`number` semidefinite blocks of one side; `kind` is "moment" or "localizing"."""

    kind: str
    number: int
    side: int


class MomentRelaxation:
    """The blocks are chosen at once, and the program is assembled when it is first needed."""

    def __init__(
        self,
        system: ConstraintSet,
        objective: PolynomialLike = None,
        sense: Sense = "minimize",
        *,
        degree: int | None = None,
        blocks: Sequence[PolynomialLike] | Polynomial | None = None,
    ) -> None:
        if sense not in ("minimize", "maximize"):
            raise ValueError(f"sense is 'minimize' or 'maximize', not {sense!r}.")
        self.system = system
        self.objective = None if objective is None else as_objective(objective)
        self.sense: Sense = sense
        self.is_standard = blocks is None
        families = [] if blocks is None else _as_families(blocks)
        cost = array(0) if self.objective is None else self.objective
        self.degree = _checked_degree(degree, system, cost, families)
        self.space = Space.union([system.space, cost.space, *(b.space for b in families)])
        self.problem = ReducedProblem.of(
            (cost if sense == "minimize" else -cost).terms_in(self.space),
            system.equalities.terms_in(self.space),
            system.inequalities.terms_in(self.space),
            [family.terms_in(self.space) for family in families],
            self.space.size,
            self.degree,
        )
        sides = [family.shape[-1] for family in families]
        if self.is_standard:
            self._blocks, self._localizers = standard_blocks(self.problem), []
        else:
            self._blocks = given_blocks(self.problem, sides)
            self._localizers = given_localizers(self.problem, sides)
        self.require_memory(self._assembly_memory())

    @property
    def sign(self) -> int:
        """1 when minimizing and -1 when maximizing: the program minimizes sign · objective."""
        return 1 if self.sense == "minimize" else -1

    @cached_property
    def assembly(self) -> Assembly:
        """The program, with the meaning of its parts."""
        return assemble(self.problem, self._blocks, None if self.is_standard else self._localizers)

    @property
    def sdp(self) -> SDP:
        """The semidefinite program."""
        return self.assembly.sdp

    @property
    def moments(self) -> Polynomial:
        """The monomials whose pseudo-expectations are the program's unknowns."""
        terms = Terms.of_monomials(self.assembly.moments).trimmed()
        return Polynomial(self.space, terms, (terms.size,))

    @property
    def blocks(self) -> list[BlockSummary]:
        """The semidefinite blocks after all reductions but the facial one, largest first."""
        tally: Counter[tuple[str, int]] = Counter()
        for family in self.assembly.blocks if self._localizers else self._blocks:
            kind = "moment" if family.inequality is None else "localizing"
            tally[kind, family.side] += family.count
        found = [BlockSummary(kind, number, side) for (kind, side), number in tally.items()]
        return sorted(found, key=lambda block: (block.kind != "moment", -block.side))

    @property
    def sizes(self) -> Sizes:
        """The count and side of each family of blocks, known before assembly."""
        return [(family.count, family.side) for family in self._blocks + self._localizers]

    def memory(self, solver: str = "auto") -> int:
        """An estimate of the bytes that building and solving take."""
        solving = choose_backends(solver, self.sizes)[0].memory(self.sizes)
        return int(self._assembly_memory() + solving)

    def require_memory(self, needed: float, remedy: str = REMEDY) -> None:
        """Refuse, with this relaxation's size, a step that cannot fit."""
        side = max((side for _, side in self.sizes), default=0)
        what = (
            f"The relaxation of degree {self.degree} is too large: with blocks of side up to "
            f"{side:,} and {entry_count(self.sizes):,.0f} matrix entries, it"
        )
        require_memory(needed, what, remedy)

    def _assembly_memory(self) -> float:
        counts = self.problem.inequalities.terms.counts
        terms = sum(
            float(counts[family.inequality].sum() - family.count) * triangle_size(family.side)
            for family in self._blocks + self._localizers
            if family.inequality is not None
        )
        return BYTES_PER_ENTRY * entry_count(self.sizes) + _BYTES_PER_TERM * terms

    def coefficients(self, terms: Terms) -> Sparse:
        """The sparse matrix that takes the program's unknowns to Ẽ of these polynomials."""
        return _moment_coefficients(self.problem, self.space, self.assembly.keys, terms)

    def expectation(self, moments: Array) -> PseudoExpectation:
        """The operator whose values on `self.moments` are given."""
        values = np.asarray(moments, dtype=float)
        problem, space, keys = self.problem, self.space, self.assembly.keys
        if values.shape != keys.shape:
            raise ValueError(f"Expected {len(keys):,} moments, but got shape {values.shape}.")
        return PseudoExpectation(
            space, self.degree, lambda t: _moment_coefficients(problem, space, keys, t) @ values
        )

    def orbit_expectation(self, point: Array) -> PseudoExpectation:
        """The uniform distribution on a point (a column, by variable number) and its flips."""
        keeps = self.problem.symmetry.keeps
        return PseudoExpectation(self.space, None, lambda t: evaluate(t.keep(keeps(t.rows)), point))

    def __repr__(self) -> str:
        problem = self.problem
        lines = [
            f"{'Standard' if self.is_standard else 'Block'} relaxation of degree {self.degree}",
            f"variables: {int(problem.used.sum()) - 1:,}",
            f"rewrite rules: {len(problem.quotient):,}",
            f"independent sign flips: {problem.symmetry.flips.shape[1]:,}",
            *(f"{b.kind} blocks of side {b.side:,}: {b.number:,}" for b in self.blocks[:8]),
            *["..."] * (len(self.blocks) > 8),
            f"memory to solve: about {format_bytes(self.memory())}",
        ]
        return "\n  ".join(lines)


def _moment_coefficients(
    problem: ReducedProblem, space: Space, keys: Array, terms: Terms
) -> Sparse:
    seen = problem.moment_terms(terms)
    columns = find(keys, problem.keys(seen.rows))
    if (columns < 0).any():  # it may yet cancel
        seen = seen.denoised()
        columns = find(keys, problem.keys(seen.rows))
    if (columns < 0).any():
        missing = Polynomial(space, Terms.of_monomials(seen.rows[columns < 0][:1]), ())
        raise MissingMomentError(
            f"The moment of {missing} was never computed, because no block of this relaxation "
            "touches it; add a block that does, or solve without blocks."
        )
    return seen.matrix(columns, len(keys))


def as_objective(objective: PolynomialLike) -> Polynomial:
    """Check that an objective is a single polynomial."""
    polynomial = array(objective)
    if polynomial.size != 1:
        raise ValueError(
            f"The objective must be a single polynomial, not an array of shape {polynomial.shape}; "
            "did you mean its .sum()?"
        )
    return polynomial.reshape(())


def _as_families(blocks: Sequence[PolynomialLike] | Polynomial) -> list[Polynomial]:
    families = [array(b) for b in ([blocks] if isinstance(blocks, Polynomial) else blocks)]
    if any(family.ndim == 0 for family in families):
        raise ValueError(
            "blocks= takes a list of bases: a vector b for one block, or an array with one row b "
            "per block. Write blocks=[[1, x, y]] rather than blocks=[1, x, y]."
        )
    return [family for family in families if family.size]


def _checked_degree(
    degree: int | None, system: ConstraintSet, objective: Polynomial, families: list[Polynomial]
) -> int:
    needs = [(objective.degree, "the objective")]
    needs += [(2 * family.degree, "the square of a block's basis") for family in families]
    if len(system):
        highest = max(system, key=lambda constraint: constraint.polynomial.degree)
        needs.append((highest.polynomial.degree, f"the constraint {highest.name or highest}"))
    needed, reason = max(needs, key=lambda need: need[0])
    least = max(needed + needed % 2, 2)
    if degree is None:
        return least
    if not isinstance(degree, numbers.Integral) or isinstance(degree, bool):
        raise TypeError(f"degree must be an even integer, not {degree!r}.")
    if degree % 2 or not 2 <= degree <= MAX_DEGREE:
        raise ValueError(
            f"degree is 2t, the largest moment degree, so it must be even and from 2 to "
            f"{MAX_DEGREE}, not {degree}; try degree={max(min(degree + 1, MAX_DEGREE), least)}."
        )
    if degree < needed:
        raise ValueError(f"degree={degree} is below the degree {needed} of {reason}; use {least}.")
    return int(degree)
