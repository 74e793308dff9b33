"""Larger units, where fitted ones leave out the places at which a claim may fail.

A fit levels as many terms as it can. In 10⁻¹⁶·x·y + y² - 2·y, a tiny unit for y levels two of
them. But it makes y² negligible, and so hides the minimum at y = 1 from the solver and from local
search. The squares of monomials are what keeps a polynomial from falling, so they tell how far its
low points can be.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse

from ..algebra import Space, Terms, monomials
from ..arrays import Array, Sparse
from ..relaxation.fitting import levelling_exponents
from ..relaxation.scaling import largest_unit
from ..system import Chart, ConstraintSet

_NEGLIGIBLE = 12  # binary digits below a polynomial's largest term
_RISE = 6  # digits that such a square must gain on that term


def widened(
    chart: Chart, known: Terms, system: ConstraintSet, space: Space, is_open: Array
) -> Chart:
    """The units that make the squares largest, if those enlarge a negligible one.

    No square may exceed its polynomial's size in the chart, or 1 if that is less, since violations
    are judged on that scale. In logarithms, this is a linear program.

    Args:
        chart: The fitted chart.
        known: The known part of each claim.
        system: The constraints of all claims' sets.
        space: The numbering of the variables.
        is_open: By variable number, whether the unit may change.
    """
    terms = chart.pull(known)
    is_square = (monomials.degrees(monomials.split_squares(terms.rows)[1]) == 0) & (
        monomials.degrees(terms.rows) > 0
    )
    levels, squares = np.log2(terms.magnitudes), terms.keep(is_square)
    is_negligible = _sizes(squares) < levels[squares.entry] - _NEGLIGIBLE
    if not is_negligible.any():
        return chart
    from scipy.optimize import linprog

    powers, slack = _powers(squares, space), np.maximum(levels, 0)[squares.entry] - _sizes(squares)
    held, held_slack = _held_terms(chart, system, space)
    limit = np.log2(largest_unit(max(terms.rows.shape[1], system.degree)))
    slacks = np.nan_to_num(np.append(slack, held_slack))
    is_free = is_open & (powers.sum(axis=0) > 0)
    found = linprog(
        -powers.sum(axis=0),
        scipy.sparse.vstack([powers, _powers(held, space)]),
        slacks,
        bounds=is_free[:, None] * ([-limit, limit] - np.log2(chart.scale)[:, None]),
    )
    if not found.success:
        return chart
    rises = powers @ found.x + np.minimum(levels, 0)[squares.entry]
    if not (is_negligible & (rises > _RISE)).any():
        return chart
    # The variables that are in no square follow the others through the equalities.
    wide = Chart(chart.centre, chart.scale * 2 ** np.round(found.x))
    equalities = wide.pull(system.all_equalities.terms_in(space))
    if not len(equalities):
        return wide
    exponents = np.log2(wide.scale) + levelling_exponents(equalities, is_open & ~is_free)
    return Chart(chart.centre, 2 ** np.round(exponents).clip(-limit, limit))


def _held_terms(chart: Chart, system: ConstraintSet, space: Space) -> tuple[Terms, Array]:
    """The terms that a constraint's constant may limit, and the digits by which each may grow."""
    parts = [p.terms_in(space) for p in (system.all_equalities, system.all_inequalities)]
    terms = chart.pull(Terms.concatenate(parts))
    has_constant = np.bincount(terms.entry, ~terms.rows.any(axis=1), terms.size) > 0
    is_limited = (terms.entry < parts[0].size) | (terms.coefficients.floats() < 0)
    held = terms.keep(has_constant[terms.entry] & is_limited)
    return held, np.log2(terms.magnitudes)[held.entry] - _sizes(held)


def _sizes(terms: Terms) -> Array:
    return np.asarray(np.log2(abs(terms.coefficients.floats()).clip(np.finfo(float).tiny)))


def _powers(terms: Terms, space: Space) -> Sparse:
    """Each term's exponents, with a column for each variable number."""
    term, place = np.nonzero(terms.rows)
    where = term, terms.rows[term, place]
    return scipy.sparse.csr_array((np.ones(len(term)), where), (len(terms), space.size + 1))
