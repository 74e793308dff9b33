"""What the commands say of a result."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

from ..display import numbers_text
from ..moments import Summary
from ..solve import Result, Status

NamedPoint: TypeAlias = dict[str, Any]

_MAX_POINTS = 8
_MAX_NAMES = 12


def outcome(result: Result) -> dict[str, Any]:
    """The fields that `solve` and `inspect` share."""
    keys = "status", "message", "bound", "proved", "value", "degree", "solver", "seconds"
    fields = {key: getattr(result, key) for key in keys}
    if result.relaxation.objective is None:
        return fields | {"sense": None, "bound": None, "value": None}
    return fields | {"sense": result.relaxation.sense}


def exact_bound(result: Result) -> dict[str, str]:
    """The rational bound of an exact certificate, as a field."""
    certificate = result.certificate
    if certificate is None or not certificate.is_exact or result.status is Status.INFEASIBLE:
        return {}
    return {"exact_bound": str(certificate.bound)}


def verdict(summary: Summary | None) -> dict[str, Any]:
    """Whether the moments are a real distribution's, and their ranks."""
    return {
        "is_distribution": summary and summary.is_distribution,
        "reason": summary and summary.reason,
        "ranks": {level.degree: level.rank for level in summary.levels} if summary else {},
    }


def points(result: Result) -> list[NamedPoint]:
    """The checked optimizers, each as its variables' values by name."""
    if result.moments is None or result.status is Status.UNDECIDED:  # the time may be up
        return []
    space, table = result.relaxation.space, result.optimizers.table
    found: list[NamedPoint] = [{} for _ in table.T]
    start = 1
    for name, shape in space.families:
        rows = table[start : (start := start + math.prod(shape))]
        for point, values in zip(found, rows.T, strict=True):
            point[name] = values.reshape(shape).tolist()
    return found


def listed(found: list[NamedPoint]) -> str:
    """The first few points, one on each line."""

    def line(point: NamedPoint) -> str:
        parts = [f"{name} = {numbers_text(point[name])}" for name in list(point)[:_MAX_NAMES]]
        return ", ".join(parts + ["..."] * (len(point) > _MAX_NAMES))

    lines = [f"point: {line(point)}" for point in found[:_MAX_POINTS]]
    more = len(found) - _MAX_POINTS
    return "\n".join(lines + [f"... and {more:,} more; --json lists them all"] * (more > 0))
