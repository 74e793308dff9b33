"""The relaxations that `method="auto"` climbs through."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import sosprog as sos

from .bounds import cheap_bound
from .data import Array
from .estimate import Estimate, estimate_on
from .rounding import best_on_support, greedy_supports, largest, local_search, supports_from_moments
from .systems import pair_blocks, system_a

_FIRST_MARGIN = 3  # coordinates beyond k in the first full block
_GROWTH = 1.3
_LARGEST_FULL_BLOCK = 30  # coordinates


def climb_ladder(covariance: Array, k: int, pairs_only: bool, options: dict[str, Any]) -> Estimate:
    """Methods "auto" and "pairs"."""
    system, s, v = system_a(len(covariance), k)

    def point(supports: list[Array]) -> sos.Point:
        support = local_search(covariance, supports)
        return {s: np.isin(np.arange(len(s)), support), v: best_on_support(covariance, support)[1]}

    def ladder(ascent: sos.Ascent) -> Iterator[sos.Relaxation]:
        ascent.offer_point(point(greedy_supports(covariance, k)))
        if not pairs_only:
            ascent.offer_bound(cheap_bound(covariance, k))
        return itertools.islice(_rungs(ascent, system, s, v, k), 1 if pairs_only else None)

    def rounding(expectation: sos.PseudoExpectation) -> sos.Point:
        return point(supports_from_moments(expectation(sos.outer(v, v)), k))

    def finished(ascent: sos.Ascent) -> Estimate:
        assert ascent.point is not None  # the ladder offers one first
        return estimate_on(covariance, np.flatnonzero(ascent.point[s]), ascent.result)

    if pairs_only:
        options = {"thorough": True, "time_limit": math.inf} | options
    try:
        return finished(
            sos.climb(system, v @ covariance @ v, "maximize", ladder, rounding, **options)
        )
    except sos.Interrupted as interrupt:
        raise sos.Interrupted(finished(interrupt.partial)) from None


def _rungs(
    ascent: sos.Ascent, system: sos.System, s: sos.Polynomial, v: sos.Polynomial, k: int
) -> Iterator[sos.Relaxation]:
    """Pairs, then squares, then all of degree 4 on ever more of the coordinates that matter."""
    variance = ascent.objective
    blocks = pair_blocks(s, v)
    yield system.relax(maximize=variance, blocks=blocks)
    blocks.append(sos.array([s, v**2]).ravel())
    yield system.relax(maximize=variance, blocks=blocks)

    mass, size = np.zeros(len(v)), k + _FIRST_MARGIN
    while size < min(len(v) - 1, _LARGEST_FULL_BLOCK):
        if moments := ascent.results[-1].moments:
            mass += moments(v**2 + s / k)
        chosen = largest(mass, size)
        # The two sums reach outside the block, and are seen within it as inequalities.
        partial_sums = sos.System(s[chosen].sum() <= k, v[chosen] @ v[chosen] <= 1)
        full = sos.monomial_basis([s[chosen], v[chosen]], 2)
        yield (system & partial_sums).relax(maximize=variance, blocks=[*blocks, full])
        size = int(np.ceil(size * _GROWTH))
    if len(v) <= _LARGEST_FULL_BLOCK:
        yield system.relax(maximize=variance, degree=4)
