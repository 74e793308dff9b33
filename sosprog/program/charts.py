"""Origins and units for a program's variables. The fit is the one that systems use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..algebra import Polynomial, Space, Terms, array, flattened, monomials
from ..arrays import Array
from ..moments.boolean import declared_lower_values
from ..relaxation import Scaler
from ..relaxation.quotient import Quotient
from ..relaxation.series import on_domain
from ..system import Chart, ConstraintSet
from .claims import Positivity
from .scaling import NEW_SCALE
from .unknowns import Unknowns
from .widening import widened

_NARROWEST = 1e-12  # of its centre; a narrower range is a point
_NEAR = 8  # half-widths from the origin, within which a ball or simplex may keep that origin
_MOST_POLYNOMIALS = 64  # of one unknown in one claim, that the fit looks at


def first_charts(unknowns: Unknowns, claims: Sequence[Positivity], gain: Polynomial) -> list[Chart]:
    """Each claim's chart: from the box around its set, or else from the data of all claims."""
    space = Space.union(claim.statement.space for claim in claims)
    boxes = [_box(claim) for claim in claims]
    shared, box = Chart.identity(space.size), hull(space, claims, boxes)
    if np.isinf(box).any():
        shared = _weighted(unknowns, gain, space, _fitted(unknowns, claims, space, box))
    charts = []
    for claim, (lower, upper) in zip(claims, boxes, strict=True):
        scaler, place = claim.scaler, claim.statement.space.numbers_in(space)
        is_open = np.isinf(lower)
        lower, upper = np.where(is_open, [[-1], [1]], (lower, upper))
        centre = np.where(is_open, shared.centre[place], (lower + upper) / 2)
        reach = np.where(is_open, shared.scale[place], (upper - lower) / 2)
        far = rounded(centre * scaler.movable, reach + abs(centre) * ~scaler.movable)
        is_near = ~is_open & (abs(centre) <= _NEAR * reach)
        lower, upper = np.where(is_near, (lower, upper), [[-1], [1]])
        enclosure = replace(scaler.enclosure, lower=lower, upper=upper)
        near = replace(scaler, enclosure=enclosure).first_chart()
        chosen = np.where(is_near, (near.centre, near.scale), (far.centre, far.scale))
        charts.append(on_domain(claim.posed, partial(Chart, *chosen)))
    return charts


def hull(space: Space, claims: Sequence[Positivity], boxes: Sequence[Array]) -> Array:
    """The least box around the claims' boxes; NaN for a variable that no claim has."""
    ends = np.full((2, space.size + 1), np.nan)
    for claim, box in zip(claims, boxes, strict=True):
        numbers = claim.variables
        place = claim.statement.space.numbers_in(space)[numbers]
        ends[0, place] = np.fmin(ends[0, place], box[0, numbers])
        ends[1, place] = np.fmax(ends[1, place], box[1, numbers])
    return ends


def rounded(centre: Array, reach: Array) -> Chart:
    """A chart of short numbers, which keep exact arithmetic small."""
    scale = 2 ** np.round(np.log2(reach))
    return Chart(np.round(256 * centre / scale) * scale / 256, scale)


def moved_towards(claim: Positivity, wanted: Chart) -> Chart:
    """As much of another chart as a claim can take; its own chart, if the change is small.

    A Boolean variable with a huge coefficient gets a small unit, about the value that it has.
    """
    chart, value = claim.chart, np.round(wanted.centre)
    is_narrowed = is_boolean(claim) & (wanted.scale < chart.scale)
    is_narrowed &= (value == chart.centre) | (claim.is_dense & ~_is_linked(claim))
    cases = [claim.scaler.movable, is_narrowed]
    centre = np.select(cases, [wanted.centre, value], chart.centre)
    scale = np.select(cases, [wanted.scale, wanted.scale], chart.scale)
    change = np.maximum(abs(centre - chart.centre), chart.scale) / np.minimum(scale, chart.scale)
    return rounded(centre, scale) if change.max() > NEW_SCALE else chart


def is_boolean(claim: Positivity) -> Array:
    """By variable number, whether the claim's set has x² = x or x² = 1."""
    statement = claim.statement
    return np.asarray(
        ~np.isnan(declared_lower_values(statement.system.equalities, statement.space))
    )


def _is_linked(claim: Positivity) -> Array:
    """The variables that share a rewrite rule, such as x·y = 0. A new origin would spoil it."""
    space = claim.statement.space
    terms = claim.statement.system.equalities.terms_in(space)
    terms, last = terms.keep(terms.counts[terms.entry] <= 2), np.zeros(terms.size, dtype=int)
    np.maximum.at(last, terms.entry, terms.rows.max(axis=1, initial=0))
    has_other = ((terms.rows != 0) & (terms.rows != last[terms.entry, None])).any(axis=1)
    rows = terms.rows[np.isin(terms.entry, terms.entry[has_other])]
    return np.bincount(rows.ravel(), minlength=space.size + 1) > 0


def _box(claim: Positivity) -> Array:
    """The ends of each variable's range: infinite unless the set gives it a width."""
    box = claim.scaler.enclosure
    width = box.upper - box.lower
    is_boxed = np.isfinite(width) & (width > _NARROWEST * abs(box.upper))
    return np.where(is_boxed, (box.lower, box.upper), [[-np.inf], [np.inf]])


def _fitted(unknowns: Unknowns, claims: Sequence[Positivity], space: Space, box: Array) -> Chart:
    """The chart that levels the known polynomials, the sets and what the unknowns multiply."""
    movable = np.ones(space.size + 1, dtype=bool)
    objectives, others, knowns = [], [], []
    for claim in claims:
        place = claim.statement.space.numbers_in(space)[claim.variables]
        movable[place] &= claim.scaler.movable[claim.variables]
        parts, system = claim.affine.by_unknown, claim.statement.system
        known = _reduced(parts[0], claim)
        # A constant that an unknown can offset says nothing about where the variables lie.
        if (parts.terms.entry[monomials.degrees(parts.terms.rows) == 0] > 0).any():
            known = replace(known, terms=known.terms.keep(monomials.degrees(known.terms.rows) > 0))
            objectives += [known] * bool(len(known.terms))
        else:
            others.append(known)
        knowns.append(known)
        others += [parts[_informative(unknowns, parts.terms)], *(c.polynomial for c in system)]
    polynomials = flattened([*(objectives or [array(0)]), *others]).terms_in(space)
    lower, upper = np.where(np.isnan(box), [[-np.inf], [np.inf]], box)
    enclosure = replace(ConstraintSet().enclosure(space), lower=lower, upper=upper)
    movable[0], degree = False, max(claim.statement.degree for claim in claims)
    scaler = Scaler(polynomials, enclosure, movable, degree)
    is_sparse = any(claim.statement.sparsity is not None for claim in claims)
    data = flattened(knowns).terms_in(space)
    sets = ConstraintSet(c for claim in claims for c in claim.statement.system)
    is_open = np.isinf(lower) & (np.arange(space.size + 1) > 0)  # number 0 is the constant 1
    chart = widened(scaler.first_chart(), data, sets, space, is_open)
    return scaler.near_own_units(chart) if is_sparse else chart


def _reduced(known: Polynomial, claim: Positivity) -> Polynomial:
    """The normal form under equalities such as x·y = 2, whose terms a unit cannot change."""
    space = claim.statement.space
    if not len(equalities := claim.statement.system.equalities.terms_in(space)):
        return known
    rules = Quotient.find(equalities, space.size, claim.statement.degree)
    return Polynomial(space, rules.normal_form(known.terms_in(space)), known.shape)


def _informative(unknowns: Unknowns, parts: Terms) -> Array:
    """The unknowns that multiply data, such as the vector field in the derivative of V.

    They are each polynomial's lowest coefficients that multiply more than a monomial. The higher
    ones repeat that data times monomials, which would draw the origin to 0.
    """
    chosen = [np.zeros(0, dtype=int)]
    for family in unknowns.families.values():
        if len(several := np.flatnonzero(parts.counts[family.span] > 1)):
            degrees = family.degrees[several]
            chosen.append(family.start + several[degrees == degrees.min()][:_MOST_POLYNOMIALS])
    return np.concatenate(chosen)


def _weighted(unknowns: Unknowns, gain: Polynomial, space: Space, chart: Chart) -> Chart:
    """The mean and deviation of a measure that the objective integrates over.

    The chart is kept for the variables on which the objective says nothing.
    """
    found, objective = np.array([chart.centre, chart.scale]), unknowns.affine(gain)
    prices = np.bincount(objective.unknown, objective.terms.coefficients.floats(), unknowns.count)
    for family in unknowns.families.values():
        if family.basis is None or family.side or family.basis.terms.degrees[0]:
            continue
        rows, weights = family.basis.terms.rows, prices[family.span][: family.basis.size]
        if len(weights) and weights[0] and rows.shape[1] > 1:
            degrees, size = monomials.degrees(rows), family.basis.space.size + 1
            mean, square = (
                np.bincount(rows[at, -1], weights[at] / weights[0], size)
                for at in (degrees == 1, (degrees == 2) & (rows[:, -1] == rows[:, -2]))
            )
            place, variance = family.basis.space.numbers_in(space), square - mean**2
            seen = (variance > _NARROWEST * abs(square)) & (place > 0)
            deviation = np.sqrt(variance[seen])
            found[:, place[seen]] = mean[seen] * (abs(mean[seen]) > deviation), deviation
    return Chart(*found)
