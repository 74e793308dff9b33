"""Choosing the degree: climbing from the least one until the question is answered."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..algebra import array
from ..limits import MAX_DEGREE
from ..progress import Progress
from ..relaxation import MomentRelaxation
from ..sdp import entry_count
from .climb import DEFAULT_BUDGET, Ascent
from .result import Interrupted, Result, Status
from .settings import Settings

_MAX_RUNGS = 6  # monomial bases are too ill-conditioned for many more to help
_MAX_FAILURES = 2  # undecided rungs in a row


def is_answered(result: Result) -> bool:
    """Whether a checked point meets the bound, or solves the system."""
    return bool(result.optimizers.table.shape[1])


def climb_degrees(
    first: MomentRelaxation,
    settings: Settings,
    progress: Progress,
    is_done: Callable[[Result], bool] = is_answered,
) -> Result:
    """The best result of `first` and the relaxations of higher degree, with all their rungs."""
    if settings.time_limit is None:
        settings = replace(settings, time_limit=DEFAULT_BUDGET)
    objective = array(0) if first.objective is None else first.objective
    ascent = Ascent(first.system, objective, first.sense, -math.inf, settings)
    try:
        ascent.run(_rungs(first, ascent, is_done), progress)
    except Interrupted:
        raise Interrupted(_outcome(ascent)) from None
    return _outcome(ascent)


def _rungs(
    relaxation: MomentRelaxation, ascent: Ascent, is_done: Callable[[Result], bool]
) -> Iterator[MomentRelaxation]:
    for _ in range(_MAX_RUNGS):
        yield relaxation
        latest = ascent.results[-1]
        done = is_done(latest)
        ascent.offer_column(latest.optimizers.best, relaxation.space)
        failures = sum(r.status is Status.UNDECIDED for r in ascent.results[-_MAX_FAILURES:])
        # Without constraints, a higher degree has no further certificate.
        if done or failures == _MAX_FAILURES or not len(relaxation.system):
            return
        if relaxation.degree == MAX_DEGREE:
            return
        higher = relaxation.of(replace(relaxation.statement, degree=relaxation.degree + 2))
        growth = entry_count(higher.sizes) / max(entry_count(relaxation.sizes), 1000)
        if latest.seconds * growth > ascent.seconds_left:
            return
        relaxation = higher


def _outcome(ascent: Ascent) -> Result:
    """The last rung that decided something, unless an undecided one has a tighter bound."""
    sign = ascent.results[0].relaxation.sign
    decided = [r for r in ascent.results if r.status is not Status.UNDECIDED]
    best = (decided or ascent.results)[-1]
    if best.status in (Status.UNBOUNDED, Status.UNDECIDED):
        best = max([best, *ascent.results], key=lambda result: sign * result.bound)
    best.rungs, best.seconds = ascent.rungs, ascent.settings.elapsed
    return best
