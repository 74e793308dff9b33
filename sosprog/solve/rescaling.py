"""Choosing other origins and units for a relaxation, from local search or from a failed solve."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..local import Candidate, LocalProblem
from ..relaxation import MomentRelaxation, MomentTable
from ..system import Chart
from .findings import Findings

_OUTSIDE = 4  # units from the chart's origin, beyond which the moments cannot see a point
_COARSE = 1e3  # times the objective's value: larger terms cost the digits that the tolerance needs


def centred_on_minimum(findings: Findings) -> MomentRelaxation:
    """The relaxation about the best point that local search finds, if its variables are unbounded.

    About a minimizer, the optimal moments are those of the point 0. A first-order solver then
    often needs a hundredth of the steps.
    """
    relaxation = findings.relaxation
    problem = relaxation.problem
    if not (problem.is_open and relaxation.is_standard and len(problem.objective)):
        return relaxation
    local = LocalProblem.behind(relaxation)
    if local.equalities > 2 * len(local.numbers):  # a search would seldom find a feasible point
        return relaxation
    findings.search(local)
    if findings.optimizer is None:
        return relaxation
    z = local.coordinates(findings.optimizer.point)
    is_flipped = problem.moment_map.is_moved  # a new origin would cost the symmetry
    mean = np.where(is_flipped, 0, local.columns(z[None])[:, 0])
    unit = max(float(np.sqrt(np.mean(z**2))), 1)
    spread = np.where(np.isfinite(problem.enclosure.radius), np.nan, unit)
    chart = relaxation.scaler.chart_around(relaxation.chart, mean, spread)
    is_new = not chart.same_as(relaxation.chart)
    return relaxation.in_chart(chart) if is_new else relaxation


def other_charts(
    findings: Findings, relaxation: MomentRelaxation, table: MomentTable | None, cost: float
) -> Iterator[Chart]:
    """Charts to try after a solve gave these moments and this cost; the most hopeful first."""
    chart, scaler, lowest = relaxation.chart, relaxation.scaler, findings.lowest_point
    size = findings.allowed_gap(np.fmin(cost, findings.lowest)) / findings.settings.tolerance
    is_coarse = relaxation.has_objective and relaxation.assembly.cost_unit > _COARSE * size
    if lowest is not None and relaxation.has_objective:
        point = chart.from_user(lowest.point[:, None])[:, 0]
        if abs(point).max() > _OUTSIDE:
            yield scaler.chart_around(chart, point / 2, np.maximum(abs(point) / 2, 1))
        if relaxation.assembly.cost_unit > _COARSE * max(abs(lowest.cost), 1):
            yield _about(relaxation, lowest)
    *earlier, latest = findings.charts.values()
    if table is not None and latest > 1 and (is_coarse or latest < min(earlier, default=np.inf)):
        mean, spread = table.mean_and_spread(np.arange(len(chart.scale)))
        # Without an objective, moments grow where a larger unit would only hide a violation.
        widest = np.inf if relaxation.has_objective else 1
        yield scaler.chart_around(chart, mean, np.minimum(spread, widest))
    yield scaler.first_chart(always_centre=True)
    if not relaxation.has_objective:
        yield Chart(0 * chart.centre, np.minimum(chart.scale, 1))


def _about(relaxation: MomentRelaxation, point: Candidate) -> Chart:
    """A chart about a point, in which the objective's terms are not much larger than its value."""
    scaler, old = relaxation.scaler, relaxation.chart
    fine = LocalProblem.behind(relaxation).check.chart_about(point)
    # A variable with a rewrite rule keeps its origin. A Boolean one equals its own square.
    is_discrete = ~scaler.movable & (scaler.enclosure.radius <= 2)
    scale = np.where(is_discrete, 2 ** (np.log2(fine.scale * old.scale) // 2), fine.scale)
    chart = Chart(np.where(scaler.movable, fine.centre, old.centre), scale)
    mean = chart.from_user(point.point[:, None])[:, 0]
    return scaler.chart_around(chart, mean, np.where(abs(mean) >= 1, 0, 1))
