"""The moment relaxation of a polynomial problem: from a system to a program, and back."""

from __future__ import annotations

import copy
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..algebra import Polynomial, PolynomialLike, Space, Terms
from ..arrays import Array, Sparse, find
from ..limits import format_bytes, require_memory
from ..moments import PseudoExpectation
from ..sdp import SDP, Backend, Iterate, Sizes, choose_backends, entry_count, triangle_size
from ..system import Chart, ConstraintSet, Enclosure
from .assembly import Assembly, assemble
from .bases import BYTES_PER_ENTRY, REMEDY, Blocks, given_blocks, given_localizers, standard_blocks
from .conditioning import Conditioner
from .functionals import MomentTable, Orbit
from .matrices import matrix_blocks
from .reduced import ReducedProblem
from .sparsity import Sparsity, SparsityPlan, chain_backends, sparse_blocks, steadied
from .statement import Bases, Sense, Statement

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
        blocks: Bases | None = None,
        products: int = False,
        sparsity: Sparsity | None = None,
    ) -> None:
        self._lay_out(Statement.of(system, objective, sense, degree, blocks, products, sparsity))

    @classmethod
    def of(cls, statement: Statement, chart: Chart | None = None) -> Self:
        """The relaxation of a checked statement; by default in the chart that suits it."""
        relaxation = cls.__new__(cls)
        relaxation._lay_out(statement, chart)
        return relaxation

    def _lay_out(self, statement: Statement, chart: Chart | None = None) -> None:
        self.statement = statement
        self.chart = chart or self.conditioner.first_chart()
        if chart is None and statement.sparsity is not None:
            self.chart = steadied(self.chart, self._enclosure)
        if self.chart.is_identity:
            enclosure = self._enclosure
        else:
            enclosure = self.system.enclosure(self.space, self.chart)
        self.problem = ReducedProblem.of(statement, self.chart, enclosure)
        sides = [family.shape[-1] for family in statement.bases]
        self._localizers: list[Blocks] = []
        if statement.sparsity is not None:
            self._blocks, self._matrix_blocks = sparse_blocks(self.problem, statement.sparsity)
        elif self.is_standard:
            self._matrix_blocks = matrix_blocks(self.problem, is_standard=True)
            self._blocks = standard_blocks(self.problem)
        else:
            self._matrix_blocks = matrix_blocks(self.problem, is_standard=False)
            self._blocks = given_blocks(self.problem, sides)
            self._localizers = given_localizers(self.problem, sides)
        # The latest iterate, shared among relaxations that differ only in their objective.
        self.warm_start: list[Iterate] = []
        self.require_memory(self._assembly_memory())

    def restated(self, objective: PolynomialLike, sense: Sense) -> Self:
        """The same relaxation with another objective; built anew only if its reductions change."""
        old = self.statement
        statement = Statement.of(old.system, objective, sense, old.degree, old.blocks, old.products)
        statement = replace(
            old, objective=statement.objective, squared=statement.squared, sense=sense
        )
        if statement.space != old.space or old.squared.size:
            return self.of(statement)
        parts = (
            self.chart.pull(p.terms_in(old.space)) for p in (statement.cost, statement.squared)
        )
        if (problem := self.problem.with_objective(*parts)) is None or any(
            (find(self.assembly.keys, problem.keys(terms.rows)) < 0).any()
            for terms in (problem.objective, problem.squared)
        ):
            return self.of(statement)
        twin = copy.copy(self)
        twin.__dict__.pop("conditioner", None)
        twin.statement, twin.problem = statement, problem
        twin.assembly = self.assembly.priced(problem)
        twin.warm_start = [] if statement.squared.size else self.warm_start
        return twin

    @property
    def system(self) -> ConstraintSet:
        """The constraints, as they were written."""
        return self.statement.system

    @property
    def objective(self) -> Polynomial | None:
        """The objective without any squared norm; None when only feasibility is asked."""
        return self.statement.objective

    @property
    def sense(self) -> Sense:
        """Whether the objective is minimized or maximized."""
        return self.statement.sense

    @property
    def sign(self) -> int:
        """1 when minimizing and -1 when maximizing: the program minimizes sign · objective."""
        return self.statement.sign

    @property
    def degree(self) -> int:
        """The largest degree of a moment."""
        return self.statement.degree

    @property
    def space(self) -> Space:
        """All the variables."""
        return self.statement.space

    @property
    def is_standard(self) -> bool:
        """Whether this is the whole relaxation of its degree, rather than some blocks of it."""
        return self.statement.blocks is None and self.statement.sparsity is None

    @cached_property
    def conditioner(self) -> Conditioner:
        """What chooses the variables' origins and units."""
        # A new origin changes the terms, and so the value of a relaxation that depends on them.
        may_move = self.is_standard or self.statement.sparsity == "correlative"
        return Conditioner.of(self.statement, self._enclosure, may_move)

    @cached_property
    def _enclosure(self) -> Enclosure:
        return self.system.enclosure(self.space)

    @cached_property
    def assembly(self) -> Assembly:
        """The program, with the meaning of its parts."""
        localizers = None if self.is_standard else self._localizers
        return assemble(self.problem, self._blocks, localizers, self._matrix_blocks)

    @property
    def sdp(self) -> SDP:
        """The semidefinite program."""
        return self.assembly.sdp

    @property
    def moments(self) -> Polynomial:
        """The monomials, centred and scaled, whose pseudo-expectations the program solves for."""
        terms = self.chart.push(Terms.of_monomials(self.assembly.moments).trimmed())
        return Polynomial(self.space, terms, (terms.size,))

    @property
    def blocks(self) -> list[BlockSummary]:
        """The semidefinite blocks after all reductions but the facial one, largest first."""
        tally: Counter[tuple[str, int]] = Counter()
        for family in self.assembly.blocks if self._localizers else self._blocks:
            kind = "moment" if family.inequality is None else "localizing"
            tally[kind, family.side] += family.count
        tally.update(("localizing", block.side) for block in self._matrix_blocks)
        found = [BlockSummary(kind, number, side) for (kind, side), number in tally.items()]
        return sorted(found, key=lambda block: (block.kind != "moment", -block.side))

    @property
    def sizes(self) -> Sizes:
        """The count and side of each family of blocks, known before assembly."""
        sizes = [(family.count, family.side) for family in self._blocks + self._localizers]
        sizes += [(1, block.side) for block in self._matrix_blocks]
        squares = np.count_nonzero(self.problem.squared.counts)
        return sizes + [(int(squares), 2)] * bool(squares)

    @property
    def largest_side(self) -> int:
        """The side of the largest block."""
        return max((side for _, side in self.sizes), default=0)

    def backends(self, solver: str) -> list[Backend]:
        """The back ends to try in turn."""
        sparsity = self.statement.sparsity
        is_chain = sparsity is not None and SparsityPlan.of(sparsity).dominance is None
        return (chain_backends if is_chain else choose_backends)(solver, self.sizes)

    def memory(self, solver: str = "auto") -> int:
        """An estimate of the bytes that building and solving take."""
        solving = self.backends(solver)[0].memory(self.sizes)
        return int(self._assembly_memory() + solving)

    def require_memory(self, needed: float, remedy: str = REMEDY) -> None:
        """Refuse, with this relaxation's size, a step that cannot fit."""
        what = (
            f"The relaxation of degree {self.degree} is too large: with blocks of side up to "
            f"{self.largest_side:,} and {entry_count(self.sizes):,.0f} matrix entries, it"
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
        return self._table(np.zeros(len(self.assembly.keys))).coefficients(self.chart.pull(terms))

    def expectation(self, moments: Array) -> PseudoExpectation:
        """The operator for these values of the program's unknowns; NaN marks a missing one."""
        values = np.asarray(moments, dtype=float)
        if values.shape != (self.sdp.size,):
            raise ValueError(f"Expected {self.sdp.size:,} moments, but got shape {values.shape}.")
        table = self._table(values[: len(self.assembly.keys)])
        return PseudoExpectation(self.space, self.degree, table, self.system)

    def orbit_expectation(self, point: Array) -> PseudoExpectation:
        """The uniform distribution on a point (a column, by variable number) and its flips."""
        orbit = Orbit(self.chart, self.problem.symmetry, self.chart.from_user(point[:, None])[:, 0])
        return PseudoExpectation(self.space, None, orbit, self.system)

    def _table(self, values: Array) -> MomentTable:
        return MomentTable(self.space, self.chart, self.problem, self.assembly.keys, values)

    def __repr__(self) -> str:
        problem = self.problem
        lines = [
            f"{'Standard' if self.is_standard else 'Block'} relaxation of degree {self.degree}",
            f"variables: {int(problem.used.sum()) - 1:,}",
            *["centred and scaled"] * (not self.chart.is_identity),
            f"rewrite rules: {len(problem.quotient):,}",
            f"independent sign flips: {problem.symmetry.flips.shape[1]:,}",
            *(f"{b.kind} blocks of side {b.side:,}: {b.number:,}" for b in self.blocks[:8]),
            *["..."] * (len(self.blocks) > 8),
            f"memory to solve: about {format_bytes(self.memory())}",
        ]
        return "\n  ".join(lines)
