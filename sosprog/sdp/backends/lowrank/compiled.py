"""Sparse products that work in place, on a panel that is still in the cache.

Term i has the coefficient values[i], the moment columns[i] and the entry rows[i]. Where each entry
has one term, `rows` is None. Loading this module takes half a second.
"""

import numba

from ....arrays import Array


@numba.njit(nogil=True)
def scatter(
    rows: Array | None, columns: Array, values: Array, once: int, entries: Array, sums: Array
) -> None:
    """Add the adjoint of the entries to the sums. Terms from number `once` on count twice."""
    for i in range(numba.uintp(once)):
        sums[columns[i]] += values[i] * entries[i if rows is None else rows[i]]
    for i in range(numba.uintp(once), numba.uintp(len(columns))):
        term = values[i] * entries[i if rows is None else rows[i]]
        sums[columns[i]] += term + term


@numba.njit(nogil=True)
def subtract(
    rows: Array | None, columns: Array, values: Array, moments: Array, entries: Array
) -> None:
    """Take the terms, at these moments, off the entries."""
    for i in range(len(columns)):
        entries[i if rows is None else rows[i]] -= values[i] * moments[columns[i]]


@numba.njit(nogil=True)
def approach(target: Array, values: Array, step: float) -> None:
    """Move the values this share of the way to the target."""
    for i in range(len(values)):
        values[i] += step * (target[i] - values[i])
