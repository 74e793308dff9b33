"""Residuals and proved bounds, computed from the program and never taken from a solver."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import EPSILON, Array, Sparse
from .problem import SDP, USUAL_ROUNDINGS
from .semidefinite import least_eigenvalues, semidefinite_shifts

_SMALL_BLOCK = 0.1
_SMALL_PROGRAM = 50_000  # coefficients
_UNIT_MOMENT = 2.0  # errors in a moment up to this size are charged to the bound directly
_UNIT_ROUNDOFF = 1.001 * EPSILON / 2  # the 1.001 covers products of errors
_CERTIFICATE_ROUNDINGS = 2  # that a Gram entry or multiplier suffers on its way to a certificate
# A number that underflowed in assembly is off by 2⁻¹⁰⁷⁴, and was then scaled by at most 2⁸⁰⁰. So
# its error is below one rounding of this, which is the least size that any number counts as.
_LEAST_SIZE = 2.0**-220


@dataclass(frozen=True, eq=False)
class DualPoint:
    """Gram matrices and multipliers, with the lower bound that they give.

    Attributes:
        bound: Holds at every feasible point of the problem that was relaxed. It is -inf where the
            errors cannot be charged to anything.
        value: The dual objective, which proves nothing.
        residual: What the solver's identity lacks in each moment.
        grams: Semidefinite matrices that go with `bound`, an array for each family.
        multipliers: One for each equality.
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
    added squares can be worth at a feasible point. docs/rigour.md gives the whole argument.

    Args:
        sdp: The program.
        cost: Its cost, or zeros to look for a refutation, which is a positive bound.
        grams: An array of shape (count, side, side) for each family. Lower triangles are read.
        multipliers: One for each equality.

    Returns:
        The repaired dual point, with its bound.
    """
    is_tight = sdp.roundings < USUAL_ROUNDINGS
    kind = np.longdouble if is_tight else np.float64
    target = cost - sdp.equalities.T @ multipliers.astype(kind)
    residual = (target - _expand(sdp, grams, kind)).astype(float)
    spread = _per_entry(sdp, residual)
    repaired = [
        family.unpack(family.pack(gram).ravel() + family.lone_entries @ spread)
        for family, gram in zip(sdp.families, grams, strict=True)
    ]
    leftover = (target - _expand(sdp, repaired, kind)).astype(float)
    error, summands = _rounding_error(sdp, cost, repaired, multipliers, kind)

    # Where a moment has entries of its own, what remains is too small to add to them in floating
    # point. It counts against the bound if the moment is small, and against the eigenvalues if not.
    has_entries = sdp.lone_weight > _LEAST_SIZE
    has_entries[0] = False
    error += abs(leftover) * np.where(has_entries, 1 + EPSILON, EPSILON)
    absorbed = has_entries & (sdp.magnitudes > _UNIT_MOMENT)
    change = 1.001 * _per_entry(sdp, error * absorbed)
    shortfall, doubt = np.where(has_entries, 0, -leftover), np.where(absorbed, 0, error)
    del target, spread, leftover, error  # the factorisations need the memory
    for family, gram in zip(sdp.families, repaired, strict=True):
        margins = np.zeros((family.count, family.side))
        if absorbed.any():  # by Gershgorin's theorem
            margins = family.unpack(abs(family.lone_entries) @ change).sum(axis=2)
        shift = semidefinite_shifts(gram, margins, safety=1 if is_tight and sdp.is_bounded else 3)
        if shift.any():
            np.einsum("bii->bi", gram)[...] += shift[:, None]
            shortfall += family.traces(shift)
            sizes = _sizes(family.diagonal_entries).T @ _at_least(np.repeat(shift, family.side))
            doubt += _UNIT_ROUNDOFF * (summands + sdp.roundings + _CERTIFICATE_ROUNDINGS) * sizes
    exposed = doubt > 0
    with np.errstate(over="ignore"):
        charges = sdp.supremum(shortfall), 1.001 * float(doubt[exposed] @ sdp.magnitudes[exposed])
    charge = sum(charges) + EPSILON * sum(map(abs, charges))

    value, residual[0] = float(residual[0]), 0
    bound = -charge if np.isfinite(charge) else -np.inf
    return DualPoint(bound, value, residual, tuple(repaired), multipliers)


def is_small(sdp: SDP) -> bool:
    """Whether checking in extended precision, and verifying in exact arithmetic, is quick."""
    return int(sdp.equalities.nnz + sum(f.entries.nnz for f in sdp.families)) <= _SMALL_PROGRAM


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


def _expand(sdp: SDP, grams: Sequence[Array], kind: type[np.floating[Any]]) -> Array:
    pairs = zip(sdp.families, grams, strict=True)
    parts = (family.adjoint(gram, kind) for family, gram in pairs)
    return sum(parts, start=np.zeros(sdp.size, dtype=kind))


def _per_entry(sdp: SDP, residual: Array) -> Array:
    """The least change of the entries that makes up a residual is `lone_entries` times this."""
    weight = sdp.lone_weight
    spread = np.divide(residual, weight, np.zeros(sdp.size), where=weight > _LEAST_SIZE)
    spread[0] = 0
    return np.asarray(spread)


def _rounding_error(
    sdp: SDP, cost: Array, grams: Sequence[Array], multipliers: Array, kind: type[np.floating[Any]]
) -> tuple[Array, Array]:
    """A bound on the error in each moment's equation, and the number of additions in it."""
    sizes = _sizes(sdp.equalities).T @ _at_least(multipliers)
    summands = 2 + np.bincount(sdp.equalities.indices, minlength=sdp.size)
    for family, gram in zip(sdp.families, grams, strict=True):
        entries = _at_least(family.multiplicity * family.pack(gram)).ravel()
        sizes += _sizes(family.entries).T @ entries
        summands += np.bincount(family.entries.indices, minlength=sdp.size)
    own = _at_least(cost)
    of_data = (sdp.roundings - 1) * own + (sdp.roundings + _CERTIFICATE_ROUNDINGS) * sizes
    of_sums = float(np.finfo(kind).eps) / EPSILON * summands * (own + sizes)
    return _UNIT_ROUNDOFF * (of_data + of_sums), summands


def _at_least(values: Array) -> Array:
    """Absolute values, of which those that are not zero are at least `_LEAST_SIZE`."""
    sizes = abs(values).astype(float, copy=False)
    return np.asarray(np.maximum(sizes, _LEAST_SIZE, out=sizes, where=values != 0))


def _sizes(matrix: Sparse) -> Sparse:
    return type(matrix)((_at_least(matrix.data), matrix.indices, matrix.indptr), matrix.shape)
