"""Whether values of the unknowns satisfy a program's constraints, in the user's own units."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..proofs import Certificate, as_proof
from ..sdp import DualPoint, Solution
from ..solve.tolerances import FINE, ROUNDING, allowed_violation
from ..system import Chart
from .claim_search import ARITHMETIC, ClaimSearch
from .claims import Positivity
from .formulation import Formulation
from .joint import Joint, Point
from .parts import Part
from .scaling import Scales

_MARGIN_SHARE = 1e-2  # of a constraint's known part, which may be all that makes it strict
# An infeasible program may come ever nearer to its identities as its unknowns grow. Past this
# factor, the rounding of their terms could hide a known part's violation far away.
_LARGEST_GROWTH = 1e5


@dataclass(eq=False)
class Trial:
    """The values that one iterate gives the unknowns, and how far they violate the constraints.

    Arrays have an entry for each column of the program, in the user's units. `first` has the charts
    that the data suggest, and `expected` the sizes.
    """

    formulation: Formulation
    joint: Joint
    solution: Solution
    dual: DualPoint
    tolerance: float
    first: Formulation
    expected: Scales
    _searches: dict[Positivity, ClaimSearch] = field(default_factory=dict)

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
        if not all(self._search(claim).agrees_with_identity for claim in self.doubtful):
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
        return 0.0 if self._is_shown(claim) else self._search(claim).violation

    def tightest_chart(self, claim: Positivity) -> Chart:
        """The chart about the point where a claim is tightest, or fails most."""
        return self._search(claim).tightest_chart()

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
        rounding = ROUNDING / 4 * self._unknown_terms + ARITHMETIC * (self._terms + squares)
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

    def _search(self, claim: Positivity) -> ClaimSearch:
        if claim not in self._searches:
            span, primal = self.joint.layout.spans[claim.part], self.solution.primal
            dual = self.joint.functionals(primal.moments)[claim.part][0] if primal else np.zeros(1)
            self._searches[claim] = ClaimSearch(
                claim,
                first_chart=self.first.claims[self.formulation.claims.index(claim)].chart,
                values=self.point.values,
                allowed=self.allowed_for(claim),
                coefficients=self.columns[span],
                terms=self._terms[span],
                unknown_terms=self._unknown_terms[span],
                errors=self._errors[span],
                dual=dual,
            )
        return self._searches[claim]
