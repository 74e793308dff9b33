"""Local search for a point at which a claim fails, at given values of the unknowns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..algebra import array, monomials
from ..algebra.calculus import evaluate_monomials
from ..arrays import EPSILON, Array
from ..local import Candidate, LocalProblem, PointCheck, low_points, rough_points
from ..solve.tolerances import ROUNDING
from ..system import Chart
from .charts import is_boolean, moved_towards, rounded
from .claims import Positivity

ARITHMETIC = 16 * EPSILON  # of a sum's terms
_FARTHEST = 1e12  # a search that ends beyond has diverged
_TIED = 1e-3  # of the allowed violation


@dataclass(frozen=True, eq=False)
class ClaimSearch:
    """A claim's low points. All arrays but `values` have an entry for each moment of the claim.

    Attributes:
        claim: The claim.
        first_chart: The chart that the data suggested, which a solve may since have left.
        values: The unknowns' values, after a 1.
        allowed: The violation that the claim may have, apart from rounding.
        coefficients: The claim at these values, in its chart.
        terms: The sum of each coefficient's terms, in absolute value.
        unknown_terms: The same, of the terms that have an unknown.
        errors: What the claim's identity lacks, beyond rounding.
        dual: The claim's dual, which sits where it is tight.
    """

    claim: Positivity
    first_chart: Chart
    values: Array
    allowed: float
    coefficients: Array
    terms: Array
    unknown_terms: Array
    errors: Array
    dual: Array

    @property
    def violation(self) -> float:
        """The worst violation found beyond what is allowed, or 0."""
        return max((-point.cost for point, fails in self._lows if fails), default=0.0)

    @property
    def agrees_with_identity(self) -> bool:
        """Whether the identity is still accurate at one of the lowest points.

        Its errors grow with the distance from the chart's centre. If they exceed the claim's value
        where that is least, the solver has not seen the part of the set that decides the claim.
        """
        lowest = _lowest([point for point, _ in self._lows], self.allowed)
        return not lowest or any(
            self._size_at(self.errors, point)
            <= self.allowed + max(point.cost, 0) + ROUNDING * point.terms
            for point in lowest
        )

    def tightest_chart(self) -> Chart:
        """The chart about the point where the claim is tightest, or fails most."""
        claim, chart = self.claim, self.claim.chart
        can_change = claim.scaler.movable | is_boolean(claim)
        found = (point for point, _ in self._lows) if can_change.any() else ()
        finite = [p for p in found if (abs(p.point) < _FARTHEST * np.maximum(chart.scale, 1)).all()]
        if not finite:
            return chart
        tied = _lowest(finite, _TIED * self.allowed)
        near = min(tied, key=lambda point: abs(chart.from_user(point.point[:, None])).max())
        wide = rounded(chart.centre, np.maximum(chart.scale, abs(near.point - chart.centre)))
        check = replace(self._check(1), chart=wide)
        return moved_towards(claim, check.chart_about(near._replace(cost=min(near.cost, 0))))

    @cached_property
    def _lows(self) -> list[tuple[Candidate, bool]]:
        """Low points, each with whether the claim fails there."""
        chart, signs = self.claim.chart, (1, -1) if self.claim.is_equality else (1,)
        found = [pair for sign in signs for pair in self._lows_in(chart, sign)]
        # A chart about one low point may be too far from another, or too fine, to reach it.
        if not (chart.same_as(self.first_chart) or any(fails for _, fails in found)):
            found += [pair for sign in signs for pair in self._lows_in(self.first_chart, sign)]
        return found

    def _lows_in(self, chart: Chart, sign: int) -> Iterator[tuple[Candidate, bool]]:
        claim, check = self.claim, self._check(sign)
        rows, moments = claim.relaxation.assembly.moments, claim.relaxation.moments
        values, arithmetic = sign * self.coefficients, ARITHMETIC * self.terms
        rounding = ROUNDING / 2 * self.unknown_terms
        rounding += arithmetic * (not claim.affine.terms.coefficients.is_exact)
        # Far away, the search must not follow terms that are only rounding.
        is_noise = (arithmetic > 0) & (abs(values) <= rounding + arithmetic) & rows.any(axis=1)
        is_noise &= claim.relaxation.permutations is None  # a column then stands for many terms
        cost = array(values * ~is_noise).exact() @ moments if is_noise.any() else check.cost
        is_square = monomials.degrees(monomials.split_squares(rows)[1]) == 0
        cost = cost + array(rounding * is_square).exact() @ moments
        problem = LocalProblem.of(check.system, cost, chart, check.space)
        starts = self._starts(problem.numbers) if chart is claim.chart else ()
        for low in low_points(problem, starts):
            if (found := check.candidate(low.point)) is not None:
                with np.errstate(all="ignore"):
                    # A point on the boundary is in the set only to the rounding of its coordinates.
                    steps = (abs(low.point) / chart.scale)[problem.numbers]
                    slope = abs(problem.jacobian(problem.coordinates(low.point))[[0]]) @ steps
                    slack = self._size_at(rounding, low)
                    slack += ARITHMETIC * problem.units[0] * slope.item() * bool(len(check.system))
                yield found, bool(-found.cost > self.allowed + slack)

    def _size_at(self, coefficients: Array, point: Candidate) -> float:
        """The sum of a polynomial's terms at a point, in absolute value."""
        with np.errstate(all="ignore"):
            z = self.claim.chart.from_user(point.point[:, None])[:, 0]
            moments = evaluate_monomials(self.claim.relaxation.assembly.moments, z)
            return float(abs(coefficients) @ abs(moments))

    def _check(self, sign: int) -> PointCheck:
        """The claim at these values without any rounding, on its set."""
        claim = self.claim
        domain, exact = claim.statement.system, claim.affine.at(self.values, is_exact=True)
        if claim.direction is not None:
            domain = domain & (claim.direction @ claim.direction == 1)
        return PointCheck(domain, sign * exact, claim.statement.space, claim.chart)

    def _starts(self, numbers: Array) -> Array:
        if not self.dual[0] > EPSILON * np.nan_to_num(abs(self.dual)).max():
            return np.zeros((0, len(numbers)))
        return rough_points(self.claim.table(self.dual / self.dual[0]), numbers)[:3]


def _lowest(points: list[Candidate], margin: float) -> list[Candidate]:
    least = min((point.cost for point in points), default=0.0)
    return [point for point in points if point.cost <= least + margin]
