"""The meta-theorem for estimation, Theorem 2.1 of the survey, for any system.

If a sum-of-squares proof of some degree shows ‖x - x*‖² ≤ ε, then every pseudo-expectation of
that degree has ‖Ẽx - x*‖² ≤ ε.
"""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import sosprog as sos

from .common import Array


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """`mean` is Ẽx, and `variance` is Ẽ‖x - Ẽx‖², NaN where those moments were not computed.

    A large variance shows that this degree does not identify x. A small one is only evidence
    that it does, as other pseudo-expectations may exist: `identification_radius` gives a proof.
    """

    mean: Array
    variance: float
    result: sos.Result

    @staticmethod
    def of(result: sos.Result, parameter: sos.Polynomial) -> Estimate:
        """Read the estimate off a solve; `sos.NoExpectationError` if the system was refuted."""
        expectation = result.expectation
        mean, variance = np.asarray(expectation(parameter)), math.nan
        if 2 * parameter.degree <= result.degree:
            flat = parameter.ravel()
            with contextlib.suppress(sos.MissingMomentError):  # blocks may leave some out
                variance = max(expectation(flat @ flat) - float((mean**2).sum()), 0.0)
        return Estimate(mean, variance, result)

    @staticmethod
    def on_sphere(mean: Array, squared_norm: float, result: sos.Result) -> Estimate:
        """Where the system fixes ‖x‖², the variance needs no more moments than the mean.

        A mean that is too long shows the solver's error, so that excess counts as well.
        """
        return Estimate(mean, abs(squared_norm - float((mean**2).sum())), result)

    def __repr__(self) -> str:
        return (
            f"Estimate(mean of shape {self.mean.shape}, variance={self.variance:.2g}, "
            f"degree={self.result.degree}, status={self.result.status})"
        )


def estimate(
    system: sos.System, parameter: sos.Polynomial, degree: int, **options: Any
) -> Estimate:
    """Ẽ of any array of polynomials, for a pseudo-expectation that satisfies the system."""
    return Estimate.of(system.solve(degree=degree, **options), parameter)


def identification_radius(
    system: sos.System, parameter: sos.Polynomial, center: Array, degree: int, **options: Any
) -> float:
    """A proved bound on ‖parameter - center‖ over all solutions; infinite if there is no proof."""
    error = (parameter - center).ravel()
    result = system.maximize(error @ error, degree=degree, **options)
    return math.sqrt(max(result.bound, 0)) if result.proved else math.inf
