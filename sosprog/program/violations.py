"""Whether values of the unknowns satisfy a program's constraints, in the user's own units."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..algebra import array, monomials
from ..algebra.calculus import evaluate_monomials
from ..arrays import EPSILON, Array
from ..local import Candidate, LocalProblem, PointCheck, low_points, rough_points
from ..proofs import Certificate, as_proof
from ..sdp import DualPoint, Solution
from ..solve.tolerances import FINE, ROUNDING, allowed_violation
from ..system import Chart
from .charts import is_boolean, moved_towards, rounded
from .claims import Positivity
from .formulation import Formulation
from .joint import Joint, Point
from .parts import Part
from .scaling import Scales

_MARGIN_SHARE = 1e-2  # of a constraint's known part, which may be all that makes it strict
_ARITHMETIC = 16 * EPSILON  # of a sum's terms
_FARTHEST = 1e12  # a search that ends beyond has diverged
_TIED = 1e-3  # of the allowed violation
# An infeasible program may come ever nearer to its identities as its unknowns grow. Past this
# factor, the rounding of their terms could hide a known part's violation far away.
_LARGEST_GROWTH = 1e5


@dataclass(eq=False)
class Trial:
    """The values that one iterate gives the unknowns, and how far they violate the constraints.

    Arrays have an entry for each column of the program, in the user's units. `expected` has the
    sizes that the data suggest.
    """

    formulation: Formulation
    joint: Joint
    solution: Solution
    dual: DualPoint
    tolerance: float
    expected: Scales
    _searches: dict[Positivity, list[tuple[Candidate, bool]]] = field(default_factory=dict)

    @cached_property
    def point(self) -> Point:
        """The values, with each constraint's Gram matrices and multipliers."""
        return self.joint.point(self.dual)

    @cached_property
    def columns(self) -> Array:
        """The gain without its constant, and then the constraints' coefficients."""
        return np.asarray(self.joint.layout.coefficients.T @ self.point.values)

    @cached_property
    def sizes(self) -> Array:
        """The size of each column's constraint."""
        layout = self.joint.layout
        groups = layout.magnitudes.at(self.point.values, self.joint.scales.unknowns).groups
        return np.asarray(groups[layout.group])

    @cached_property
    def allowed(self) -> Array:
        """The violation that each column's constraint may have, apart from rounding."""
        layout = self.joint.layout
        known = layout.magnitudes.known[layout.group]
        margins = np.where(known > 0, _MARGIN_SHARE * known, np.inf)
        sizes, which = np.unique(self.sizes, return_inverse=True)  # a few powers of two
        allowed = np.array([allowed_violation(size, 0, self.tolerance / 2) for size in sizes])
        return np.asarray(np.minimum(allowed[which], margins))

    @cached_property
    def proved(self) -> bool:
        """Whether the Gram matrices absorb every error, and no equation rests on floats."""
        is_exact = not self._unknown_terms[self.joint.is_equation].any()
        return is_exact and math.isfinite(self.dual.bound) and self._data_error <= FINE**2

    @cached_property
    def error(self) -> float:
        """The identities' errors at the charts' scale, as a multiple of the allowed violation."""
        # Only terms of the data's size excuse errors: unknowns must not buy that by growing.
        group = self.joint.layout.group
        excused = np.minimum(
            abs(self.point.errors - self._errors), ROUNDING * self.expected.groups[group]
        )
        totals = np.bincount(group, (abs(self.point.errors) - excused) / self.allowed)
        return 0.0 if self.proved else max(float(totals.max()), self._data_error)

    @cached_property
    def doubtful(self) -> list[Positivity] | None:
        """The claims that the identities leave to local search; None if the values will not do."""
        if self.proved:
            return []
        claims, parts = self.formulation.claims, (r.linear for r in self.formulation.requirements)
        if self.error > 1 or any(self.linear_violation(part)[1] > 1 for part in parts if part):
            return None
        has_grown = (abs(self.point.values) > _LARGEST_GROWTH * self.expected.unknowns).any()
        unbounded = (claim for claim in claims if not claim.relaxation.sdp.is_bounded)
        if has_grown and any((claim.affine.unknown == 0).any() for claim in unbounded):
            return None
        doubtful = [claim for claim in claims if not self._is_shown(claim)]
        return None if any(claim.is_equality for claim in doubtful) else doubtful

    def survives_search(self) -> bool:
        """Whether every constraint is shown to hold, or local search finds no counterexample."""
        if self.doubtful is None or any(map(self.violation, self.doubtful)):
            return False
        # A chart that is much finer than the first leaves nearly all to the search, which must
        # then have come to rest in it.
        is_fine = self.sizes < FINE * self.expected.groups[self.joint.layout.group]
        is_fine &= self.formulation.is_recentred
        narrow = (c for c in self.doubtful if is_fine[self.joint.layout.spans[c.part].start])
        return all(self.tightest_chart(claim) is claim.chart for claim in narrow)

    def certificate(self, claim: Positivity) -> Certificate:
        """A claim's identity at these values, as a proof if one can be made of it."""
        point, part = self.point, claim.part
        found = claim.certificate(point.values, point.grams[part], point.multipliers[part])
        weaker = replace(found, is_claimed=False)
        return as_proof(found) or as_proof(weaker, self.allowed_for(claim)) or found

    def linear_violation(self, part: Part) -> tuple[float, float]:
        """How far a constraint without a certificate fails; also relative to what is allowed."""
        span = self.joint.layout.spans[part]
        values, rounding = self.columns[span], ROUNDING * self._terms[span]
        allowed = np.where(np.isinf(part.magnitudes), 0, self.allowed[span]) + rounding
        if part.side:
            (family,) = part.families
            matrix = family.unpack(values / family.multiplicity)[0]
            roots = np.sqrt(allowed[family.diagonal])
            least = np.linalg.eigvalsh([matrix, matrix / np.outer(roots, roots)])[:, 0]
            return max(-float(least[0]), 0), -float(least[1])
        excess = np.maximum(-values, 0) if part.families else abs(values)
        with np.errstate(divide="ignore"):
            ratios = excess[excess > 0] / allowed[excess > 0]
        return float(excess.max(initial=0)), float(ratios.max(initial=0))

    def violation(self, claim: Positivity) -> float:
        """The worst violation that local search finds beyond what is allowed, or 0."""
        found = [] if self._is_shown(claim) else self._search(claim)
        return max((-point.cost for point, fails in found if fails), default=0.0)

    def tightest_chart(self, claim: Positivity) -> Chart:
        """The chart about the point where a claim is tightest, or fails most."""
        chart, can_change = claim.chart, claim.scaler.movable | is_boolean(claim)
        found = (point for point, _ in self._search(claim)) if can_change.any() else ()
        finite = [p for p in found if (abs(p.point) < _FARTHEST * np.maximum(chart.scale, 1)).all()]
        if not finite:
            return chart
        # Of equally low points, the nearest.
        least = min(point.cost for point in finite) + _TIED * self.allowed_for(claim)
        tied = (point for point in finite if point.cost <= least)
        lowest = min(tied, key=lambda point: abs(chart.from_user(point.point[:, None])).max())
        wide = rounded(chart.centre, np.maximum(chart.scale, abs(lowest.point - chart.centre)))
        check = replace(self._check(claim, 1), chart=wide)
        return moved_towards(claim, check.chart_about(lowest._replace(cost=min(lowest.cost, 0))))

    def allowed_for(self, claim: Positivity) -> float:
        """The violation that a claim may have, apart from rounding."""
        return float(self.allowed[self.joint.layout.spans[claim.part].start])

    @cached_property
    def _data_error(self) -> float:
        errors = self.formulation.data_errors(self.point.values).items()
        return max((error / self.allowed_for(claim) for claim, error in errors), default=0.0)

    @cached_property
    def _unknown_terms(self) -> Array:
        return np.asarray(self.joint.layout.absolute.T @ np.append(0, abs(self.point.values[1:])))

    @cached_property
    def _terms(self) -> Array:
        return np.asarray(self.joint.layout.absolute.T @ abs(self.point.values))

    @cached_property
    def _errors(self) -> Array:
        """What the identities lack, beyond the rounding of their terms."""
        errors, squares = self.point.errors, self.point.squares
        rounding = ROUNDING / 4 * self._unknown_terms + _ARITHMETIC * (self._terms + squares)
        return np.where(abs(errors) > rounding, errors, 0)

    def _is_shown(self, claim: Positivity) -> bool:
        """Whether the identity's errors are small enough everywhere on the claim's set."""
        span, sdp = self.joint.layout.spans[claim.part], claim.relaxation.sdp
        errors, allowed = self._errors[span], self.allowed_for(claim)
        # Rounding that could exceed the tolerance where the chart lies is for exact arithmetic.
        blur = 0 if claim.is_equality else float(abs(self.point.errors[span] - errors).sum())
        if not errors.any():
            return bool(blur <= allowed)
        worst = max(sdp.supremum(-errors), sdp.supremum(errors) if claim.is_equality else 0)
        return bool(worst + blur <= allowed)

    def _check(self, claim: Positivity, sign: int) -> PointCheck:
        """The claim at these values without any rounding, on its set."""
        domain, exact = claim.statement.system, claim.affine.at(self.point.values, is_exact=True)
        if claim.direction is not None:
            domain = domain & (claim.direction @ claim.direction == 1)
        return PointCheck(domain, sign * exact, claim.statement.space, claim.chart)

    def _search(self, claim: Positivity) -> list[tuple[Candidate, bool]]:
        """Low points of a claim, each with whether it fails there."""
        if claim not in self._searches:
            signs = (1, -1) if claim.is_equality else (1,)
            self._searches[claim] = [pair for sign in signs for pair in self._lows(claim, sign)]
        return self._searches[claim]

    def _lows(self, claim: Positivity, sign: int) -> Iterator[tuple[Candidate, bool]]:
        span, check = self.joint.layout.spans[claim.part], self._check(claim, sign)
        rows, moments = claim.relaxation.assembly.moments, claim.relaxation.moments
        values, arithmetic = sign * self.columns[span], _ARITHMETIC * self._terms[span]
        rounding = ROUNDING / 2 * self._unknown_terms[span]
        rounding += arithmetic * (not claim.affine.terms.coefficients.is_exact)
        # Far away, the search must not follow terms that are only rounding.
        is_noise = (arithmetic > 0) & (abs(values) <= rounding + arithmetic) & rows.any(axis=1)
        is_noise &= claim.relaxation.permutations is None  # a column then stands for many terms
        cost = array(values * ~is_noise).exact() @ moments if is_noise.any() else check.cost
        is_square = monomials.degrees(monomials.split_squares(rows)[1]) == 0
        cost = cost + array(rounding * is_square).exact() @ moments
        problem = LocalProblem.of(check.system, cost, check.chart, check.space)
        for low in low_points(problem, self._starts(claim, problem.numbers)):
            if (found := check.candidate(low.point)) is not None:
                with np.errstate(all="ignore"):
                    z = check.chart.from_user(low.point[:, None])[:, 0]
                    # A point on the boundary is in the set only to the rounding of its coordinates.
                    steps = (abs(low.point) / check.chart.scale)[problem.numbers]
                    slope = abs(problem.jacobian(z[problem.numbers])[[0]]) @ steps
                    slack = rounding @ abs(evaluate_monomials(rows, z))
                    slack += _ARITHMETIC * problem.units[0] * slope.item() * bool(len(check.system))
                yield found, bool(-found.cost > self.allowed_for(claim) + slack)

    def _starts(self, claim: Positivity, numbers: Array) -> Array:
        """The constraint's dual sits where it is tight."""
        primal = self.solution.primal
        moments = self.joint.functionals(primal.moments)[claim.part][0] if primal else np.zeros(1)
        if not moments[0] > EPSILON * np.nan_to_num(abs(moments)).max():
            return np.zeros((0, len(numbers)))
        return rough_points(claim.table(moments / moments[0]), numbers)[:3]
