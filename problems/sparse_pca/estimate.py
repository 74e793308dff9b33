"""The result of every method."""

import math
from dataclasses import dataclass

import numpy as np

import sosprog as sos

from .bounds import cheap_bound
from .data import Array
from .rounding import best_on_support


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A unit vector with at most k nonzero entries, whose variance vᵀΣv is `value`.

    No such vector has more variance than `bound`. `result` is the relaxation's outcome.
    """

    vector: Array
    value: float
    bound: float
    proved: bool
    result: sos.Result

    @property
    def support(self) -> Array:
        """The positions of the nonzero entries."""
        return np.flatnonzero(self.vector)

    @property
    def gap(self) -> float:
        """(bound - value) / value; absolute where the value is zero."""
        return max(self.bound - self.value, 0) / (abs(self.value) or 1)

    def __repr__(self) -> str:
        return (
            f"Estimate(support={self.support.tolist()}, value={self.value:.8g}, "
            f"bound={self.bound:.8g}, gap={self.gap:.1e}, proved={self.proved})"
        )


def estimate_on(covariance: Array, support: Array, result: sos.Result) -> Estimate:
    """The best vector on a support, with the bound of a relaxation."""
    value, vector = best_on_support(covariance, support)
    bound = result.bound if result.proved else math.inf
    if result.status != "optimal":
        bound = min(bound, cheap_bound(covariance, len(support)))
    return Estimate(vector, value, bound, math.isfinite(bound), result)
