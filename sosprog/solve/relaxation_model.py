"""A relaxation as a model for the solve loop, and the result that the loop's verdict stands for."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ..algebra import flattened
from ..limits import TooLargeError
from ..progress import Progress
from ..relaxation import REMEDY, MomentRelaxation, adaptive_method
from ..sdp import (
    SDP,
    Face,
    Iterate,
    Pruning,
    Solution,
    Stop,
    Traits,
    choose,
    entry_count,
    prune,
    reduce_faces,
)
from . import loop, messages
from .evidence import SolvedEvidence, completed_moments
from .fallback import fall_back, leaving_time
from .findings import Findings, enclosure_bound
from .judge import Judge, Judgement, is_small
from .model import Verdict
from .rescaling import centred_on_minimum, other_charts
from .result import Residuals, Result, Step
from .settings import Settings
from .status import Interrupted, Status

_MAX_PRUNED = 200_000  # entries of a bounded program; past this, pruning seldom pays
_TINY = 1000  # entries; up to here, a narrow refutation is worth an interior-point solve
_SHORT = 2**30  # a sum of such numbers that is zero to rounding is exactly zero


def solve_relaxation(
    relaxation: MomentRelaxation,
    settings: Settings,
    progress: Progress,
    enough: Callable[[Result], bool] | None = None,
    falls_back: bool = False,
) -> Result:
    """Solve and check. `enough` sees each intermediate result, and may end the solve.

    With `falls_back`, an undecided result may gain from a lower degree or from local search.
    """
    began, findings = settings.elapsed, Findings(relaxation, settings, enough)
    earlier = len(progress.errors)
    first = leaving_time(relaxation, settings) if falls_back else settings
    verdict = loop.solve(RelaxationModel(findings), first, progress)
    is_open = verdict.status is Status.UNDECIDED and verdict.stop is not Stop.ENOUGH
    if is_open and relaxation.has_objective:
        findings.offer_bound(enclosure_bound(relaxation.statement))
    note, solve = "", partial(solve_relaxation, progress=progress, falls_back=True)
    if is_open and falls_back and verdict.stop is not Stop.INTERRUPTED:
        try:
            verdict, note = fall_back(findings, verdict, solve)
        except KeyboardInterrupt:
            verdict = replace(verdict, stop=Stop.INTERRUPTED)
    result = _result(findings, verdict)
    result.message += note
    result.seconds = settings.elapsed - began
    result.solver_errors = [(at - settings.started, e) for at, e in progress.errors[earlier:]]
    if verdict.stop is Stop.INTERRUPTED:
        raise Interrupted(result)
    return result


@dataclass(eq=False)
class RelaxationModel:
    """The `Model` of a relaxation.

    Attributes:
        findings: what it shares with the other models of the same relaxation.
        moved: the relaxation in another chart than the first.
        face: the SDP after facial reduction.
        refutes_only: whether the objective was left out, so that only a refutation is an answer.
    """

    findings: Findings
    moved: MomentRelaxation | None = None
    face: Pruning | Face | None = None
    refutes_only: bool = False

    @property
    def title(self) -> str:
        """The relaxation's size, and the best proved bound."""
        relaxation, lower = self.findings.relaxation, self.findings.bound.lower
        bound = f", bound {relaxation.sign * lower:.7g}" * math.isfinite(lower)
        return f"degree {relaxation.degree}, blocks up to {relaxation.largest_side:,}{bound}"

    @property
    def sdp(self) -> SDP | None:
        """The SDP; None if the objective has a term that no square can match."""
        presolved = self._judge.presolved
        return presolved.sdp if presolved.unmatched is None else None

    @cached_property
    def traits(self) -> Traits:
        """What the choice of a back end depends on."""
        relaxation, sdp = self._judge.relaxation, self._judge.presolved.sdp
        alternative = adaptive_method(relaxation) if sdp is relaxation.sdp else None
        return replace(self._conditioning, alternative=alternative)

    @property
    def _conditioning(self) -> Traits:
        """High degrees, unbounded variables and a failed solve all call for an accurate method."""
        relaxation = self.moved or self.findings.relaxation
        problem = relaxation.problem
        is_high = problem.degree > 4 and not len(problem.quotient)
        is_tiny = entry_count(relaxation.sizes) <= _TINY
        needs_digits = (
            is_small(relaxation) if self.moved else is_tiny and not relaxation.has_objective
        )
        return Traits(
            self.findings.settings.tolerance,
            is_chain=relaxation.statement.sparsity not in (None, "dd", "sdd"),
            is_ill_conditioned=problem.is_open or is_high or needs_digits,
        )

    @property
    def start(self) -> Iterate | None:
        """The latest iterate of a relaxation that differs only in its objective."""
        judge = self._judge
        return next(filter(judge.presolved.sdp.fits, judge.relaxation.warm_start), None)

    def assess(self, solution: Solution) -> Verdict[Judgement]:
        """Judge an iterate, record it, and ask the caller whether it is enough."""
        findings = self.findings
        if solution.stop is Stop.STALLED and solution.backend is None:
            verdict = Verdict(self, solution, Judgement(findings.relaxation))
        else:
            verdict = self._counted(self._judge.assess(solution))
        if solution.primal is None and findings.enough is None:
            return verdict
        result = _result(findings, verdict)
        if solution.primal is not None and solution.iterate is not None:
            self._judge.relaxation.warm_start[:] = [solution.iterate]
            errors = result.residuals.gap, solution.primal.infeasibility
            findings.history.append(Step(result.seconds, result.bound, result.value, *errors))
        is_enough = findings.enough is not None and findings.enough(result)
        return (
            replace(verdict, stop=Stop.ENOUGH) if is_enough and not verdict.is_decided else verdict
        )

    def confirm(self, verdict: Verdict[Judgement]) -> Verdict[Judgement]:
        """Prove what the solve left unproved, or else attack it by local search."""
        self.findings.charts[self._judge.relaxation.chart] = verdict.error
        return self._counted(self._judge.confirm(verdict))

    def rescaled(self, verdict: Verdict[Judgement]) -> RelaxationModel | None:
        """The relaxation in the next chart that was not tried. A large one gets two charts."""
        findings, relaxation = self.findings, self._judge.relaxation
        if len(findings.charts) > 1 and not is_small(relaxation):
            return None
        for chart in other_charts(findings, relaxation, verdict.detail.table, verdict.detail.cost):
            if not any(map(chart.same_as, findings.charts)):
                with contextlib.suppress(TooLargeError):
                    moved = relaxation.in_chart(chart)
                    if any(map(moved.chart.same_as, findings.charts)):
                        continue
                    moved.require_memory(moved.memory(findings.settings.solver))
                    return replace(self, moved=moved, face=None)
        return None

    def on_face(self) -> RelaxationModel | None:
        """The SDP without the directions in which every Gram matrix vanishes.

        It has the first chart, since rescaling can make the highest terms too small to see.
        """
        relaxation = self.findings.relaxation
        if relaxation.sdp.is_bounded:
            return None
        pruning = prune(relaxation.sdp)
        cut = pruning if pruning.is_cut else None
        face = (
            reduce_faces(pruning, _has_short_numbers(relaxation))
            if relaxation.has_objective
            else cut
        )
        return None if face is None else replace(self, moved=relaxation, face=face)

    def without_objective(self, verdict: Verdict[Judgement]) -> RelaxationModel | None:
        """An empty set can have an objective that falls without limit on its relaxation's cone."""
        findings, relaxation = self.findings, self._judge.relaxation
        may_be_empty = len(relaxation.system) and findings.lowest_point is None
        is_stalled = verdict.status is Status.UNDECIDED and is_small(relaxation)
        if (
            relaxation.has_objective
            and may_be_empty
            and (is_stalled or verdict.status is Status.UNBOUNDED)
        ):
            bare = replace(relaxation.statement, objective=None, squared=flattened([]))
            return RelaxationModel(
                Findings(relaxation.of(bare), findings.settings), refutes_only=True
            )
        return None

    @cached_property
    def _judge(self) -> Judge:
        findings, solver = self.findings, self.findings.settings.solver
        relaxation = self.moved or findings.relaxation
        remedy = "Try solver='auto'. " * (solver != "auto") + REMEDY
        relaxation.require_memory(relaxation.memory(solver), remedy)
        may_move = relaxation.problem.is_open and not (self.moved or findings.enough)
        if may_move and not choose(solver, relaxation.sdp, self._conditioning)[0].is_interior:
            relaxation = centred_on_minimum(findings)
        sdp = relaxation.sdp
        is_large = findings.enough is not None or entry_count(relaxation.sizes) > _MAX_PRUNED
        is_whole = not relaxation.has_objective or (sdp.is_bounded and is_large)
        presolved = self.face or (Pruning(sdp, sdp) if is_whole else prune(sdp))
        findings.charts.setdefault(relaxation.chart, math.inf)
        return Judge(self, relaxation, presolved, findings)

    def _counted(self, verdict: Verdict[Judgement]) -> Verdict[Judgement]:
        if not (self.refutes_only and verdict.status is Status.FEASIBLE):
            return verdict
        stop = Stop.ENOUGH if verdict.is_decided else verdict.stop
        return replace(verdict, status=Status.UNDECIDED, stop=stop)


def _has_short_numbers(relaxation: MomentRelaxation) -> bool:
    """Whether every polynomial is a multiple of one with small whole coefficients, in the chart."""
    for polynomial in [relaxation.statement.cost, *(c.polynomial for c in relaxation.system)]:
        terms = relaxation.chart.pull_exactly(polynomial.terms_in(relaxation.space))
        whole = [abs(int(n)) for n in terms.coefficients.numerators]
        if max(whole, default=0) > _SHORT * math.gcd(*whole):
            return False
    return True


def _result(findings: Findings, verdict: Verdict[Judgement]) -> Result:
    """The result that a verdict stands for. An undecided one has the best proved bound."""
    judgement, status, solution = verdict.detail, verdict.status, verdict.solution
    relaxation = findings.relaxation if status is Status.INFEASIBLE else judgement.relaxation
    is_own = status is Status.INFEASIBLE or (status is Status.OPTIMAL and not verdict.proved)
    bound, tolerance = judgement.bound if is_own else findings.bound, findings.settings.tolerance
    point, cost, residuals = findings.optimizer, judgement.cost, Residuals()
    evidence = SolvedEvidence(
        relaxation, bound, tolerance, judgement.moments, point.point if point else None
    )
    if judgement.is_attained and point is not None:
        cost = point.cost
        evidence = replace(evidence, distribution=relaxation.orbit_expectation(point.point))
    elif judgement.is_pruned and status is Status.OPTIMAL and solution.backend is not None:
        limits = tolerance, findings.settings.time_limit
        completion = partial(completed_moments, relaxation, solution.backend, cost, *limits)
        evidence = replace(evidence, completion=completion)
    if (primal := solution.primal) is not None and status is not Status.INFEASIBLE:
        size, lower = findings.allowed_gap(cost) / tolerance, bound.lower
        if status is Status.UNDECIDED and not primal.sdp.is_bounded:
            lower = max(lower, relaxation.assembly.cost_unit * solution.estimate)
        gap = abs(cost - lower) / size if relaxation.has_objective else 0.0
        infeasibility = 0.0 if judgement.is_attained else primal.infeasibility
        residuals = Residuals(infeasibility, gap, judgement.bias / size)
    return Result(
        relaxation,
        evidence,
        status,
        messages.message(
            relaxation, status, verdict.stop, judgement.reason, bound.proved, residuals
        ),
        bound=relaxation.sign * bound.lower + 0.0,
        proved=bound.proved,
        value=relaxation.sign * cost,
        moments=evidence.distribution or judgement.moments,
        solver=solution.solver,
        seconds=findings.settings.elapsed,
        tolerance=tolerance,
        residuals=residuals,
        history=findings.history,
    )
