"""One call for every method: a sparse vector, and a bound on how much better any could be."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import sosprog as sos

from .data import Array, as_covariance, check_sparsity
from .estimate import Estimate, estimate_on
from .ladder import climb_ladder
from .rounding import greedy_supports, largest
from .systems import system_a, system_b

METHODS = ("auto", "pairs", "sos")


def solve(
    covariance: ArrayLike,
    k: int,
    method: str = "auto",
    *,
    t: int = 1,
    system: str = "A",
    **options: Any,
) -> Estimate:
    """The leading k-sparse principal component of a symmetric matrix.

    Methods:
        "auto": the pair relaxation with rounding and local search, then stronger relaxations
            while the relative gap is above `gap` (1e-4) and `time_limit` (60 s) lasts.
        "pairs": the pair relaxation alone, with the same rounding.
        "sos": Algorithm 5.12 on `system` "A" or "B" at degree 4t. Its eigenvector is cut to the k
            largest entries and fitted again on them.

    `options` are `solver`, `tolerance`, `time_limit` and `progress`, as for `System.maximize`.
    On Ctrl-C, the `sosprog.Interrupted` that is raised holds the estimate so far.
    """
    matrix = as_covariance(covariance)
    check_sparsity(len(matrix), k)
    if method not in METHODS:
        raise ValueError(f"Unknown method {method!r}; choose among {', '.join(METHODS)}.")
    if method == "sos":
        return _algorithm_5_12(matrix, k, t, system, options)
    if (t, system) != (1, "A"):
        raise ValueError(f"t and system belong to method='sos', not to method={method!r}.")
    return climb_ladder(matrix, k, method == "pairs", options)


def _algorithm_5_12(
    covariance: Array, k: int, t: int, name: str, options: dict[str, Any]
) -> Estimate:
    if not isinstance(t, numbers.Integral) or t < 1:
        raise ValueError(f"t must be a positive whole number, for degree 4t, not {t!r}.")
    if name not in ("A", "B"):
        raise ValueError(f"system is 'A' or 'B', not {name!r}.")
    d = len(covariance)
    system, _, v = system_a(d, k) if name == "A" else system_b(d, k, t)

    def rounded(result: sos.Result) -> Estimate:
        if result.moments is None:  # stopped before the first iterate
            support = greedy_supports(covariance, k)[0]
        else:
            support = largest(np.abs(sos.top_eigenvector(result.expectation, v)), k)
        return estimate_on(covariance, support, result)

    try:
        return rounded(system.maximize(v @ covariance @ v, degree=4 * t, **options))
    except sos.Interrupted as interrupt:
        raise sos.Interrupted(rounded(interrupt.partial)) from None
