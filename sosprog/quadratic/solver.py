"""Improving a factor until a proved bound meets its value, or until it stalls."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from .. import clock
from ..arrays import Array
from ..numerics import blas_threads
from .certificate import Multipliers, SparseCertificate, certificate_with
from .dual import LANCZOS_STEPS, Dual
from .feasible import FeasibleSearch
from .lagrangian import Lagrangian
from .mixing import Mixing
from .problem import QuadraticProblem

_SPENT = 0.8  # of the gap that is wanted, on the shift that makes the dual point feasible
_TRUST = 0.7  # a proof is tried once the estimate of the shift that it needs is this much of that
_LEAST_TRUST = 1e-2  # each failed proof halves it; below this, rounding errors are to blame
_FULL = 1e-3  # a factor uses all its columns if the weakest has this much of their mean square
_DEAD = 1e-6  # a column this weak would take long to grow, if it were needed
_MISSING = 5  # times the least eigenvalue within V's span: a lower one calls for more columns
_DIVERGED = 10
_PATIENCE = 3000  # steps, and three times those before, within which the error must halve
_ROUNDING = 1e-13  # of the cost: no smaller gap can be proved
_WIDEST = 0.1  # columns of a factor for each row
_LEAST_WORK = 2e9  # allowed to any solve
_DENSE_WORK = 30  # times the side cubed: about the work of solving the dense relaxation
_MAX_LANCZOS_STEPS = 400
_LOOSE_PROOFS = 6  # attempts with growing shifts, when the gap does not close


@dataclass(eq=False)
class FactorSolver:
    """One solve. Its attributes are true at any time, since a time limit may end it.

    Attributes:
        problem: The problem.
        tolerance: On the violation.
        allowed_gap: How far a bound may be from a given cost.
        vectors: The latest factor.
        cost: Its Ẽ of the cost.
        violation: Its worst violation of a constraint.
        bound: The best proved bound. If it is positive where there is no objective, it refutes.
        error: The estimated distance from an answer, as a multiple of what is allowed.
        is_solved: Whether the factor is feasible and meets the bound, or the system is refuted.
    """

    problem: QuadraticProblem
    tolerance: float
    allowed_gap: Callable[[float], float]
    vectors: Array | None = None
    cost: float = math.nan
    violation: float = math.inf
    bound: Multipliers | None = None
    error: float = math.inf
    is_solved: bool = False
    _trust: float = _TRUST
    _has_failed: bool = False  # the dual point was infeasible where the factor could not show it
    _generator: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def rounds(self) -> Iterator[int]:
        """Solve, and yield the number of steps made after each check."""
        is_dense_quicker = yield from self._descend()
        statement, is_feasible = self.problem.statement, self.violation <= self.tolerance
        if self.is_solved or is_dense_quicker or is_feasible or statement.objective is None:
            return
        if (bare := QuadraticProblem.of(replace(statement, objective=None))) is not None:
            alone = FactorSolver(bare, self.tolerance, self.allowed_gap)
            for _ in alone.rounds():
                if alone.is_refuted:
                    vars(self).update(vars(alone))

    @property
    def is_refuted(self) -> bool:
        """Whether the constraints are proved to have no solution."""
        return self.problem.statement.objective is None and self.bound is not None

    @property
    def lower(self) -> float:
        """The best proved bound on the cost."""
        return math.inf if self.is_refuted else self.bound.lower if self.bound else -math.inf

    def relative_gap(self, lower: float) -> float:
        """The distance from the cost to a bound, on the scale of the tolerance."""
        if self.vectors is None or self.problem.statement.objective is None:
            return math.inf if self.vectors is None else 0.0
        return abs(self.cost - lower) * self.tolerance / self.allowed_gap(self.cost)

    def certificate(self) -> SparseCertificate | None:
        """The identity behind `bound`."""
        problem = self.problem
        return (
            certificate_with(problem.statement, problem.chart, self.bound) if self.bound else None
        )

    def accept(self, point: Array) -> None:
        """End with a feasible point that meets the bound, given in the user's variables."""
        self._record(self.problem.chart.from_user(point[:, None]))
        self.is_solved = True

    def __str__(self) -> str:
        side, rank = (self.problem.forms.side, 0) if self.vectors is None else self.vectors.shape
        return f"a factor of {side:,} by {rank}: error {self.error * self.tolerance:.1e}"

    def _descend(self) -> Generator[int, None, bool]:
        """The rounds of one method. Returns whether the dense relaxation would now be quicker."""
        problem, is_mixing = self.problem, Mixing.suits(self.problem)
        # Optimal ranks on sparse graphs grow about so. Many constraints often fix a lower one.
        rank = round(6 + problem.forms.side**0.35) // (1 if len(problem.spheres) else 2)
        start = self._generator.standard_normal((problem.forms.side, rank)) / math.sqrt(rank)
        method = (Mixing if is_mixing else Lagrangian)(problem, start)
        search = FeasibleSearch(problem, self.tolerance)
        most_work = _LEAST_WORK + _DENSE_WORK * float(problem.forms.side) ** 3
        least, halved_at, next_proof = math.inf, 0, clock.seconds_left() / 2
        while True:
            with blas_threads(1):
                dual = Dual(problem, method.advance())
                least_value = self._measure(dual, method, search)
            self._decide(dual, least_value)
            if self.error < least / 2:
                least, halved_at = self.error, method.steps
            side, width = dual.iterate.vectors.shape
            is_dense_quicker = method.work > most_work or width > max(_WIDEST * side, 2 * rank)
            is_stalled = is_dense_quicker or method.steps > 4 * halved_at + _PATIENCE
            is_stalled |= self._has_diverged(dual) or self._trust < _LEAST_TRUST
            if not self.is_solved and (is_stalled or clock.seconds_left() < next_proof):
                next_proof = clock.seconds_left() / 2  # a time limit should find a good bound
                self._prove_loosely(dual)
            yield method.steps
            if is_stalled or self.is_solved:
                return is_dense_quicker
            with blas_threads(1):
                if (wider := self._widened(dual, method.steps)) is not None:
                    method.restart(wider)

    def _measure(self, dual: Dual, method: Mixing | Lagrangian, search: FeasibleSearch) -> float:
        """Record an iterate. Returns an estimate of its slack matrix's least eigenvalue."""
        vectors, (least, start) = dual.iterate.vectors, dual.in_span
        self._record(vectors)
        if self.problem.statement.objective is None:
            self.error = self.violation / self.tolerance
            return least
        if isinstance(method, Lagrangian):
            wanted = self._wanted_gap, self._is_promising(dual, least)
            if (found := search.factor(method, vectors, dual.value, *wanted)) is not None:
                self._record(found)
        if self._is_promising(dual, least):
            least = dual.lowest(start)[0]
            is_outside = least < -_MISSING * abs(dual.in_span[0])
            self._has_failed |= is_outside and not self._is_promising(dual, least)
        gap = abs(self.cost - dual.value) + dual.price * max(-least, 0)
        self.error = max(self.violation / self.tolerance, gap / self._wanted_gap)
        return least

    def _has_diverged(self, dual: Dual) -> bool:
        """Without a solution, the dual value soon passes any cost that such a factor can have."""
        problem, vectors = self.problem, dual.iterate.vectors
        highest = problem.row_sizes @ np.maximum(np.einsum("ij,ij->i", vectors, vectors), 1)
        return (
            problem.statement.objective is not None and dual.value > self.cost + _DIVERGED * highest
        )

    def _record(self, vectors: Array) -> None:
        cost, violation = self.problem.cost(vectors), self.problem.violation(vectors)
        self.vectors, self.cost, self.violation = vectors, cost, violation

    def _is_promising(self, dual: Dual, least: float) -> bool:
        return max(-least, 0) < self._trust * self._affordable_shift(dual)

    @property
    def _wanted_gap(self) -> float:
        """A large constant in the objective does not widen it."""
        varying = self.cost - self.problem.forms.constants[0]
        wanted = max(self.allowed_gap(varying), _ROUNDING * abs(self.cost))
        return min(wanted, self.allowed_gap(self.cost))

    def _affordable_shift(self, dual: Dual) -> float:
        return min((_SPENT * self._wanted_gap - abs(self.cost - dual.value)) / dual.price, 1)

    def _decide(self, dual: Dual, least: float) -> None:
        is_feasible = self.violation <= self.tolerance
        if self.problem.statement.objective is None:
            shift, self.is_solved = dual.value / dual.price / 2, is_feasible
        else:
            shift = self._affordable_shift(dual) * is_feasible
        if not self.is_solved and shift > 0 and -least <= self._trust * shift:
            self.is_solved = self._prove(dual, shift)
            self._trust, self._has_failed = self._trust / 2, True
        if self.is_refuted:
            self.vectors, self.violation = None, math.inf

    def _prove(self, dual: Dual, shift: float) -> bool:
        found = dual.proved(shift)
        if found is not None and (self.bound is None or found.lower > self.bound.lower):
            self.bound = found
        return found is not None

    def _prove_loosely(self, dual: Dual) -> None:
        """Prove what bound the iterate allows, however far that is from its value."""
        if self.problem.statement.objective is None:
            return
        noise = self._generator.standard_normal(len(dual.in_span[1]))
        least = min(dual.lowest(start)[0] for start in (dual.in_span[1], noise))
        shift = max(-1.5 * least, min(self._wanted_gap / dual.price, 1) / 2)
        any(self._prove(dual, shift * 4**attempt) for attempt in range(_LOOSE_PROOFS))
        if self.bound is not None and self.violation <= self.tolerance:
            gap = max(self.cost, dual.value) - min(self.cost, self.bound.lower)
            self.is_solved = gap <= self.allowed_gap(self.cost) >= self.bound.lower - self.cost

    def _widened(self, dual: Dual, steps: int) -> Array | None:
        """The factor with new columns, if the dual is negative in directions that it lacks."""
        vectors = dual.iterate.vectors
        side, rank = len(vectors), int(vectors.shape[1])
        sizes, axes = np.linalg.eigh(vectors.T @ vectors)
        is_full, is_alive = sizes[0] >= _FULL * sizes.mean(), sizes > _DEAD * sizes.mean()
        is_full &= rank**2 <= 2 * self.problem.forms.count  # some optimum has no higher rank
        if not is_full and is_alive.all():
            return None
        # The longer a solve takes, the fainter are the negative eigenvalues that it must find.
        steps = int(np.clip(steps // 2, LANCZOS_STEPS, _MAX_LANCZOS_STEPS))
        value = dual.lowest(self._generator.standard_normal((side, 1))[:, 0], steps)[0]
        if value > -_MISSING * abs(dual.in_span[0]) and not self._has_failed:
            return None
        count = rank // 3 + 1 if is_full else int((~is_alive).sum())
        columns = dual.descents(self._generator.standard_normal((side, count)), steps)
        columns *= math.sqrt(max(sizes[0] / 9, _FULL * sizes.mean() / 10)) / np.linalg.norm(
            columns, axis=0
        )
        self._has_failed = False
        if is_full:
            return np.hstack([vectors, columns])
        return np.asarray(vectors + columns @ axes[:, ~is_alive].T)
