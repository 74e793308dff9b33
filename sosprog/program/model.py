"""A program as a model for the solve loop: what its iterates show, and what to try next."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..sdp import (
    SDP,
    SMALL_ENTRIES,
    Solution,
    Stop,
    Traits,
    bias,
    check_dual,
    entry_count,
    is_improving_direction,
)
from ..solve.model import Verdict
from ..solve.status import Status
from ..solve.tolerances import FINE, allowed_gap
from .formulation import Formulation, WrittenProgram
from .joint import Joint
from .log_det import LogDet
from .parts import Part
from .scaling import Scales
from .violations import Trial

_COARSE = 0.1  # of the tolerance; where steps are costly, this is accurate enough
_MIXABLE = 100  # times the tolerance; a nearer iterate is worth more than a lower degree
_SHARES = 10.0 ** np.arange(-8, 0)  # of feasible values, mixed into nearly optimal ones


@dataclass(frozen=True, eq=False)
class Duals:
    """Moments of a program at some scales: a bound on its gain, or a ray that refutes it."""

    formulation: Formulation
    joint: Joint
    moments: Array
    bound: float = -math.inf
    error: float = 0.0

    @cached_property
    def functionals(self) -> dict[Part, tuple[Array, float]]:
        """Each constraint's dual, and the size that 1 was scaled to."""
        return self.joint.functionals(self.moments)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A program's part of a verdict. `gap` is how much more the gain may be."""

    trial: Trial | None = None
    duals: Duals | None = None
    gap: float = math.inf


@dataclass(eq=False)
class Record:
    """What the solves of one program share.

    Attributes:
        feasible: some values that satisfy the constraints.
        has_ray: whether a direction keeps the constraints and gains without limit.
        tried: each formulation with its scales. Later scales never loosen a test.
    """

    program: WrittenProgram
    tolerance: float
    feasible: Trial | None = None
    has_ray: bool = False
    tried: list[tuple[Formulation, Scales]] = field(default_factory=list)


@dataclass(eq=False)
class ProgramModel:
    """The `Model` of a program. Its answer is the SDP's dual point.

    Attributes:
        pose: builds the formulation and its SDP.
        origin: the model with the objective, if this one leaves that out.
        whole: the model that this one is a face of. A face may leave solutions out, so its own
            bounds and refutations do not count.
    """

    record: Record
    pose: Callable[[], tuple[Formulation, Joint]]
    origin: ProgramModel | None = None
    whole: ProgramModel | None = None
    title: str = "program"
    start: None = None
    _nearest: Verdict[Outcome] | None = field(default=None, init=False)
    _proved: Verdict[Outcome] | None = field(default=None, init=False)
    _is_lowered: bool = field(default=False, init=False)
    _searched_error: float = field(default=math.inf, init=False)

    @property
    def sdp(self) -> SDP | None:
        """The SDP; None if a constraint has a term that nothing can match."""
        pruning = self._joint.pruning
        return pruning.sdp if pruning.unmatched is None else None

    @property
    def traits(self) -> Traits:
        """Errors are judged in the user's units, so the solver is asked for more digits."""
        claims = self._formulation.claims
        is_chain = any(c.statement.sparsity is not None for c in claims)
        return Traits(FINE * self.record.tolerance, is_chain, needs_accurate_dual=True)

    def assess(self, solution: Solution) -> Verdict[Outcome]:
        """Judge an iterate by its identities."""
        record, undecided = self.record, Verdict(self, solution, Outcome())
        if solution.stop is Stop.UNBOUNDED:
            if self.whole or record.feasible:
                return undecided
            ray = None if solution.ray is None else Duals(*self._posed, solution.ray)
            return Verdict(self, solution, Outcome(duals=ray), Status.INFEASIBLE, Stop.UNBOUNDED)
        if solution.stop is Stop.REFUTED:
            assert solution.iterate is not None
            if not is_improving_direction(self._joint.pruning.sdp, solution.iterate):
                return undecided
            record.has_ray = True
            found = record.feasible
            return self._verdict(found, True) if found else replace(undecided, stop=Stop.REFUTED)
        if solution.dual is None:
            return undecided
        dual = self._joint.with_exact_equations(solution.dual)
        trial = Trial(*self._posed, solution, dual, record.tolerance, *record.tried[0])
        verdict = self._verdict(trial, trial.doubtful == [])
        if self._nearest is None or verdict.error <= self._nearest.error:
            self._nearest = verdict
        if not self._is_answer(verdict):
            if solution.is_interior or verdict.error > min(1, self._searched_error / 10):
                return verdict
            # A first-order method may never stall, and so is searched as it goes.
            self._searched_error = verdict.error
            return self.confirm(verdict)
        self._proved = verdict if verdict.proved else self._proved
        if solution.is_interior and verdict.error > (FINE if self._is_small else _COARSE):
            return verdict
        return self._final(verdict)

    def confirm(self, verdict: Verdict[Outcome]) -> Verdict[Outcome]:
        """Accept values that survive local search, unless a face may yet give certain ones."""
        if verdict.stop is not Stop.STALLED:
            return verdict
        model = None if self._is_answer(verdict) or self._is_face_next else self
        while model is not None and not self._is_answer(verdict):
            if (trial := model._trial) and trial.survives_search():
                verdict = min(model._verdict(trial, True), verdict, key=lambda found: found.rank)
            model = model.whole
        return self._final(verdict) if self._is_answer(verdict) else verdict

    def rescaled(self, verdict: Verdict[Outcome]) -> ProgramModel | None:
        """On a face, about the claims' tight points, with the unknowns' own sizes, or lowered."""
        if self._is_face_next:
            return self.on_face()
        if self.whole is not None:
            return self.whole.rescaled(verdict) or self._of_lower_degree()
        (formulation, joint), trial = self._posed, self._trial
        if trial is None:
            return self._of_lower_degree()
        if moved := _about_tight_points(trial):
            moved = moved.without_objective() if self.origin else moved
            return self._with(moved, moved.columns.magnitudes.balanced)
        scales = joint.layout.magnitudes.at(trial.point.values, joint.scales.unknowns)
        tried = (tried for earlier, tried in self.record.tried if earlier is formulation)
        return (
            self._of_lower_degree()
            if any(map(scales.is_near, tried))
            else self._with(formulation, scales)
        )

    def on_face(self) -> ProgramModel | None:
        """The program without the Gram rows that its best iterate all but leaves zero.

        With those rows exactly zero, so are the coefficients that only they can match. Left as
        solver noise, these would decide the constraint far from the origin.
        """
        joint, self._face = self._face, None
        return self._restricted(joint)

    def without_objective(self, verdict: Verdict[Outcome]) -> ProgramModel | None:
        """Values that only satisfy the constraints are better than none."""
        if verdict.status is not Status.UNDECIDED or not self._has_objective:
            return None
        if self.whole is not None:
            return self.whole.without_objective(verdict)
        bare = self._with(self._formulation.without_objective(), self._joint.scales)
        return replace(bare, origin=self)

    @cached_property
    def _posed(self) -> tuple[Formulation, Joint]:
        formulation, joint = self.pose()
        self.record.tried.append((formulation, joint.scales))
        return formulation, joint

    @property
    def _formulation(self) -> Formulation:
        return self._posed[0]

    @property
    def _joint(self) -> Joint:
        return self._posed[1]

    @property
    def _trial(self) -> Trial | None:
        return self._nearest.detail.trial if self._nearest else None

    @cached_property
    def _face(self) -> Joint | None:
        return self._joint.face(self._trial.dual) if self._trial else None

    @property
    def _is_small(self) -> bool:
        return entry_count(self._joint.sdp.sizes) <= SMALL_ENTRIES

    @property
    def _is_face_next(self) -> bool:
        """Whether a small program's iterate is accurate, and needs only a proof."""
        nearest = self._nearest
        is_accurate = nearest is not None and nearest.error <= 1 and nearest.solution.is_interior
        return is_accurate and self._is_small and self._face is not None

    @property
    def _has_objective(self) -> bool:
        return self.record.program.objective is not None and self.origin is None

    def _with(self, formulation: Formulation, scales: Scales) -> ProgramModel:
        return replace(self, pose=lambda: (formulation, Joint(formulation.columns, scales)))

    def _restricted(self, joint: Joint | None) -> ProgramModel | None:
        if joint is None:
            return None
        return replace(self, pose=lambda: (self._formulation, joint), whole=self)

    def _of_lower_degree(self) -> ProgramModel | None:
        """The face of lower degree, so that raising a degree does not lose a solution."""
        is_near = self._has_objective and self._nearest and self._nearest.error <= _MIXABLE
        if is_near or self._is_lowered or self.record.feasible or self.record.has_ray:
            return None
        self._is_lowered = True
        return self._restricted(self._joint.lowered(self._formulation.degrees))

    def _is_answer(self, verdict: Verdict[Outcome]) -> bool:
        return verdict.status is (Status.OPTIMAL if self._has_objective else Status.FEASIBLE)

    def _final(self, verdict: Verdict[Outcome]) -> Verdict[Outcome]:
        """The answer. Values found without the objective are moved towards its best iterate."""
        verdict = self._proved or verdict
        best, inner = self.origin and self.origin._trial, verdict.detail.trial
        if self.origin and best and inner and inner.joint.has_shape_of(best.joint):
            sdp, start, end = best.joint.pruning.sdp, best.dual, inner.dual
            for share in _SHARES:
                grams = [a + share * (b - a) for a, b in zip(start.grams, end.grams, strict=True)]
                multipliers = start.multipliers + share * (end.multipliers - start.multipliers)
                dual = check_dual(sdp, sdp.cost, grams, multipliers)
                if (
                    mixed := self.origin.assess(replace(best.solution, dual=dual))
                ).status is not Status.UNDECIDED:
                    return replace(mixed, stop=Stop.SOLVED)
        return replace(verdict, stop=Stop.SOLVED)

    def _bound(self, trial: Trial) -> Duals | None:
        primal, unit = trial.solution.primal, float(trial.joint.scales.groups[0])
        if self.whole is not None:
            return self.whole._nearest.detail.duals if self.whole._nearest else None
        if primal is None or primal.infeasibility > self.record.tolerance:
            return None
        bound = unit * primal.objective + trial.formulation.constant_gain
        error = unit * bias(primal.sdp, primal.moments, trial.dual)
        return Duals(trial.formulation, trial.joint, primal.moments, bound, error)

    def _verdict(self, trial: Trial, holds: bool) -> Verdict[Outcome]:
        """The verdict on values that are, or are not, known to satisfy the constraints."""
        record, solution = self.record, trial.solution
        record.feasible = trial if holds else record.feasible
        if holds and record.has_ray:
            return Verdict(self, solution, Outcome(trial), Status.UNBOUNDED, Stop.REFUTED)
        status = Status.FEASIBLE if holds else Status.UNDECIDED
        outcome, error = Outcome(trial), trial.error
        if self._has_objective:
            unit, duals = float(trial.joint.scales.groups[0]), self._bound(trial)
            gain = float(trial.columns[0]) + trial.formulation.constant_gain
            size = min(trial.expected.groups[0], trial.sizes[0])
            is_log_det = isinstance(record.program.objective, LogDet)
            allowed = allowed_gap(gain, 0 if is_log_det else size, record.tolerance)
            gap = math.inf if duals is None else abs(duals.bound - gain) + duals.error
            if solution.primal is not None and not trial.proved:  # errors may buy some gain
                gap += unit * float(abs(trial.dual.residual) @ abs(solution.primal.moments))
            outcome = Outcome(trial, duals, gap)
            error = max(gap / allowed if allowed else math.inf, error)
            status = Status.OPTIMAL if holds and gap <= allowed else status
        return Verdict(self, solution, outcome, status, Stop.STALLED, holds and trial.proved, error)


def _about_tight_points(trial: Trial) -> Formulation | None:
    """The program with each claim centred where it is tight, if that is news to its chart.

    A claim with an unknown polynomial stays, as that could meet it nearby and fail it elsewhere.
    """
    formulation, claims = trial.formulation, trial.formulation.claims
    polynomials = [f for f in formulation.written.unknowns.families.values() if f.degrees.any()]
    charts = [c.chart if any(map(c.has, polynomials)) else trial.tightest_chart(c) for c in claims]
    is_new = any(chart is not claim.chart for chart, claim in zip(charts, claims, strict=True))
    return Formulation.of(formulation.written, charts) if is_new else None
