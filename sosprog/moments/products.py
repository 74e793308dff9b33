"""Ẽ[w·p] for a solve's moments, as a product with a block of the moment matrix.

Rounding reweights one Ẽ many times, by weights that have the same monomials. The block is then
looked up once, and each weight costs one product of a matrix and a vector.
"""

from __future__ import annotations

from typing import Protocol, runtime_checkable

import numpy as np

from ..algebra import Terms, monomials
from ..arrays import Array
from ..system import Chart
from .recent import keeping_recent

_PRODUCTS_AT_ONCE = 2**17  # so that the look-ups stay in the cache
_MOST_KEPT = 2**24  # entries of one block
_BLOCKS_KEPT = 4

_Packed = tuple[tuple[int, ...], bytes]


@runtime_checkable
class Solved(Protocol):
    """A functional that a solver made. Its errors grow with the variables' sizes."""

    @property
    def chart(self) -> Chart:
        """The variables in which the moments are taken."""

    @property
    def series(self) -> object:
        """The moments in an orthogonal basis, or None if they are those of monomials."""

    def known(self, rows: Array) -> Array:
        """Ẽ of monomials in the chart's variables, with NaN for those that were not computed."""

    def own_scales(self) -> Array:
        """By variable number, the size against which errors are judged."""


def weighted_values(table: Solved, weight: Terms, terms: Terms) -> Array:
    """Ẽ[weight·p] for each p in `terms`; NaN where the moment of a product of terms is missing."""
    weight, terms = table.chart.pull(weight), table.chart.pull(terms)
    distinct, which = monomials.unique(terms.rows)
    factors = weight.coefficients.floats()
    if len(distinct) * len(weight) <= _MOST_KEPT:
        values = _kept_block(table, _packed(distinct), _packed(weight.rows)) @ factors
    else:
        parts = _parts(distinct, weight.rows)
        values = np.concatenate([_block(table, part, weight.rows) @ factors for part in parts])
    return np.asarray(terms.matrix(which, len(distinct)) @ values)


@keeping_recent(_BLOCKS_KEPT)
def _kept_block(table: Solved, *sides: _Packed) -> Array:
    left, right = (np.frombuffer(data, np.int32).reshape(shape) for shape, data in sides)
    return np.vstack([_block(table, part, right) for part in _parts(left, right)])


def _block(table: Solved, left: Array, right: Array) -> Array:
    """Ẽ of each monomial of `left` times each of `right`."""
    rows = monomials.multiply(np.repeat(left, len(right), axis=0), np.tile(right, (len(left), 1)))
    return table.known(rows).reshape(len(left), len(right))


def _parts(left: Array, right: Array) -> list[Array]:
    return np.array_split(left, min(1 + len(left) * len(right) // _PRODUCTS_AT_ONCE, len(left)))


def _packed(rows: Array) -> _Packed:
    return rows.shape, rows.astype(np.int32).tobytes()
