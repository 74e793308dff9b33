"""Solving a relaxation until its answer can be trusted, in other charts if need be."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..algebra import flattened
from ..arrays import Array
from ..limits import TooLargeError, fits_in_memory
from ..progress import Progress
from ..relaxation import REMEDY, MomentRelaxation, MomentTable
from ..sdp import Backend, entry_count
from ..system import Chart
from .atoms import mean_and_spread
from .attempt import Attempt, Enough
from .audit import audited, withdrawn
from .result import Interrupted, Result, Status, scale_of
from .settings import Settings

_SMALL_ENTRIES = 5_000  # up to here a solve takes moments, and is repeated for accuracy alone
_MAX_ZOOMS = 5
_FALLBACK_SECONDS = 0.3  # for the other back ends, on a small problem that has defeated the first


def solve_relaxation(
    relaxation: MomentRelaxation,
    settings: Settings,
    progress: Progress,
    enough: Enough | None = None,
) -> Result:
    """Solve and check. `enough` sees each intermediate result, and may end the solve."""
    began = settings.elapsed
    search = _Search(relaxation, settings, progress, enough)
    try:
        result = search.run()
        if result.status is Status.UNBOUNDED or (search.is_small and search.is_stalled):
            result = _unless_refuted(result, settings, progress)
    except KeyboardInterrupt as interrupt:
        if isinstance(interrupt, Interrupted) and not search.results:
            raise
        raise (Interrupted(search.best) if search.results else interrupt) from None
    result.seconds = settings.elapsed - began
    return result


def backends_for(relaxation: MomentRelaxation, solver: str) -> list[Backend]:
    """The back ends to try in turn; the relaxation is refused if the first cannot fit."""
    lighter = "" if solver == "auto" else "Try solver='auto'. "
    relaxation.require_memory(relaxation.memory(solver), lighter + REMEDY)
    first, *others = relaxation.backends(solver)
    return [first, *(other for other in others if fits_in_memory(other.memory(relaxation.sizes)))]


@dataclass(eq=False)
class _Search:
    """The attempts at one relaxation."""

    first: MomentRelaxation
    settings: Settings
    progress: Progress
    enough: Enough | None
    results: list[Result] = field(default_factory=list)
    witness: Array | None = None  # a point that disproved the latest attempt's claim
    was_enough: bool = False

    def run(self) -> Result:
        """Rescale, and then change the solver, until the best result is settled."""
        backends = backends_for(self.first, self.settings.solver)
        leading = backends[:1] if self.is_small else backends
        self._try(self.first, leading, self.settings)
        for chart, is_zoomed in self._charts() if self._may_improve else ():
            if not any(chart.same_as(result.relaxation.chart) for result in self.results):
                try:
                    moved = self.first.of(self.first.statement, chart)
                    self._try(
                        moved,
                        backends_for(moved, self.settings.solver)[:1],
                        self.settings,
                        is_zoomed,
                    )
                except TooLargeError:
                    break
            if not self._may_improve:
                break
        if self.is_stalled and (others := backends[len(leading) :]):
            limit = 2 * self.settings.elapsed + _FALLBACK_SECONDS
            capped = min(limit, self.settings.deadline - self.settings.started)
            self._try(self.first, others, replace(self.settings, time_limit=capped))
        return self.best

    @property
    def best(self) -> Result:
        """The most informative result; among equals, the most accurate."""
        return min(self.results, key=self._rank)

    @property
    def is_small(self) -> bool:
        """Whether another solve costs next to nothing."""
        return entry_count(self.first.sizes) <= _SMALL_ENTRIES

    @property
    def is_stalled(self) -> bool:
        """Whether nothing is decided, although there was time."""
        undecided = self.best.status is Status.UNDECIDED
        return undecided and not self.was_enough and self.settings.seconds_left > 0

    @property
    def _may_improve(self) -> bool:
        best = self.best
        if best.status is Status.OPTIMAL and self.is_small and self.settings.seconds_left > 0:
            return _error(best) > best.tolerance * scale_of(best.relaxation, _cost(best))
        return self.is_stalled

    def _rank(self, result: Result) -> tuple[int, float]:
        if result.status is Status.UNDECIDED:
            return 3, -result.relaxation.sign * result.bound
        if result.status is Status.OPTIMAL:
            return 2, _error(result)
        return (0 if result.status is Status.INFEASIBLE else 1), 0

    def _try(
        self,
        relaxation: MomentRelaxation,
        backends: Sequence[Backend],
        settings: Settings,
        is_zoomed: bool = False,
    ) -> None:
        def enough(result: Result) -> bool:
            self.was_enough = self.enough is not None and self.enough(result)
            return self.was_enough

        attempt = Attempt(relaxation, settings, backends, self.progress, self.enough and enough)
        result, self.witness = audited(attempt.run())
        if is_zoomed and not self._survives_zoom(result):
            result = withdrawn(result, "The answer changes with the scale of the variables.")
        self.results.append(result)

    def _survives_zoom(self, result: Result) -> bool:
        """A far enough zoom makes any term small, so a tolerance there shows little."""
        if result.status is Status.OPTIMAL:
            size = max(abs(result.value), self.first.assembly.cost_unit)
            return _error(result) <= result.tolerance * size
        return result.proved or result.status is Status.UNDECIDED or not result.solver

    def _charts(self) -> Iterator[tuple[Chart, bool]]:
        """Charts worth trying, each with whether it came from a solution rather than the data."""
        conditioner = self.first.conditioner
        centred = conditioner.first_chart(always_centre=True)
        if self.is_small and self.is_stalled:
            yield centred, False
        for _ in range(0 if self.first.objective is None else _MAX_ZOOMS if self.is_small else 1):
            latest = self.results[-1]
            table = latest.moments and latest.moments.functional
            if self.witness is not None:
                mean, spread = self.witness / 2, np.maximum(abs(self.witness) / 2, 1)
            elif isinstance(table, MomentTable):
                mean, spread = mean_and_spread(table, np.arange(self.first.space.size + 1))
            else:
                break
            yield conditioner.chart_around(latest.relaxation.chart, mean, spread), True
        if self.is_small:
            yield centred, False
            yield Chart.identity(self.first.space.size), True


def _cost(result: Result) -> float:
    return result.relaxation.sign * result.value


def _error(result: Result) -> float:
    return abs(result.value - result.bound)


def _unless_refuted(result: Result, settings: Settings, progress: Progress) -> Result:
    """An empty set can have an objective that falls without limit on its relaxation's cone."""
    relaxation = result.relaxation
    if relaxation.objective is None or not len(relaxation.system):
        return result
    bare = replace(relaxation.statement, objective=None, squared=flattened([]))
    check = solve_relaxation(relaxation.of(bare), settings, progress)
    if check.status is not Status.INFEASIBLE:
        return result
    return replace(check, relaxation=relaxation, bound=relaxation.sign * math.inf)
