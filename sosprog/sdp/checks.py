"""Residuals and proved bounds, computed from the program and never taken from a solver."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import EPSILON, Array
from .problem import SDP, BlockFamily

_SMALL_BLOCK = 0.1
_DATA_ROUNDINGS = 32  # what one coefficient may have suffered while the program was assembled


@dataclass(frozen=True, eq=False)
class DualPoint:
    """Gram matrices and multipliers, with the lower bound that they give.

    `value` is the dual objective, and `residual` what the identity lacks in each moment: neither
    proves anything. `bound` holds at every feasible point of the relaxed problem, and is -inf
    where the errors cannot be charged to anything. `grams` are semidefinite and go with `bound`.
    """

    bound: float
    value: float
    residual: Array
    grams: tuple[Array, ...]
    multipliers: Array


def check_dual(sdp: SDP, cost: Array, grams: Sequence[Array], multipliers: Array) -> DualPoint:
    """Turn any approximate dual point into a bound that holds whatever its errors are.

    The residual goes back into the Gram matrices, so that the identity holds. Each matrix then
    gets the multiple of I that makes it semidefinite, and the bound pays for the most that the
    added squares can be worth at a feasible point.
    """
    target = cost - sdp.equalities.T @ multipliers
    residual = target - _expand(sdp, grams)
    spread = _per_entry(sdp, residual)
    repaired = [  # symmetric whatever came in, since only lower triangles are read
        family.unpack(family.pack(gram).ravel() + family.lone_entries @ spread)
        for family, gram in zip(sdp.families, grams, strict=True)
    ]
    leftover = target - _expand(sdp, repaired)
    error = _rounding_error(sdp, cost, repaired, multipliers)

    # Where a moment has entries of its own, what remains is too small to add to them in floating
    # point, and counts against their eigenvalues instead.
    absorbed = sdp.lone_weight > 0
    absorbed[0] = False
    doubt = _per_entry(sdp, abs(leftover) + error)
    shortfall = np.where(absorbed, 0, -leftover)
    for family, gram in zip(sdp.families, repaired, strict=True):
        shift = np.maximum(_uncertainty(family, gram, doubt) - least_eigenvalues(gram), 0)
        np.einsum("bii->bi", gram)[...] += shift[:, None]
        shortfall += family.traces(shift)
    exposed = ~absorbed & (error > 0)
    charge = sdp.supremum(shortfall) + float(error[exposed] @ sdp.magnitudes[exposed])

    value, residual[0] = float(residual[0]), 0
    bound = -charge - 4 * EPSILON * abs(charge) if np.isfinite(charge) else -np.inf
    return DualPoint(bound, value, residual, tuple(repaired), multipliers)


def infeasibility(sdp: SDP, moments: Array) -> float:
    """The worst equality residual or negative eigenvalue at these moments.

    A family's weights shrink as its blocks grow in number. So that this hides nothing, a block
    with small coefficients is measured against them.
    """
    worst = float(np.abs(sdp.equalities @ moments).max(initial=0))
    for family in sdp.families:
        scale = np.clip(family.diagonal_sizes / _SMALL_BLOCK, EPSILON, 1)
        worst = max(worst, -float((least_eigenvalues(family.matrices(moments)) / scale).min()))
    return worst


def bias(sdp: SDP, moments: Array, dual: DualPoint) -> float:
    """How far the moments' violations, at the dual point's prices, can have lowered their cost."""
    total = float(abs(dual.multipliers) @ abs(sdp.equalities @ moments))
    for family, grams in zip(sdp.families, dual.grams, strict=True):
        values, vectors = np.linalg.eigh(family.matrices(moments))
        total += float((np.maximum(-values, 0) * (vectors * (grams @ vectors)).sum(axis=1)).sum())
    return total


def least_eigenvalues(matrices: Array) -> Array:
    """The least eigenvalue of each symmetric matrix in a stack."""
    if matrices.shape[1] == 1:
        return matrices[:, 0, 0].copy()
    if matrices.shape[1] == 2:
        a, b, c = matrices[:, 0, 0], matrices[:, 1, 0], matrices[:, 1, 1]
        return np.asarray((a + c) / 2 - np.hypot((a - c) / 2, b))
    return np.linalg.eigvalsh(matrices)[:, 0]


def _expand(sdp: SDP, grams: Sequence[Array]) -> Array:
    parts = (family.adjoint(gram) for family, gram in zip(sdp.families, grams, strict=True))
    return sum(parts, start=np.zeros(sdp.size))


def _per_entry(sdp: SDP, residual: Array) -> Array:
    """The least change of the entries that makes up a residual is `lone_entries` times this."""
    spread = np.divide(residual, sdp.lone_weight, np.zeros(sdp.size), where=sdp.lone_weight > 0)
    spread[0] = 0
    return np.asarray(spread)


def _rounding_error(sdp: SDP, cost: Array, grams: Sequence[Array], multipliers: Array) -> Array:
    """A bound on the floating-point error in each moment's equation."""
    sizes = abs(cost) + abs(sdp.equalities).T @ abs(multipliers)
    summands = np.bincount(sdp.equalities.indices, minlength=sdp.size)
    for family, gram in zip(sdp.families, grams, strict=True):
        sizes += abs(family.entries).T @ (family.multiplicity * abs(family.pack(gram))).ravel()
        summands += np.bincount(family.entries.indices, minlength=sdp.size)
    return np.asarray(EPSILON * (summands + _DATA_ROUNDINGS * sdp.cancellation) * sizes)


def _uncertainty(family: BlockFamily, grams: Array, doubt: Array) -> Array:
    """How far each block's true least eigenvalue can be below the computed one."""
    change = (family.lone_entries @ doubt).reshape(family.count, -1)
    hidden = np.sqrt(2 * np.einsum("be,be->b", change, change))
    size = np.sqrt(np.einsum("bij,bij->b", grams, grams))
    return np.asarray(hidden + 4 * EPSILON * (family.side + 1) * size)
