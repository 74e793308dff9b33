"""Variables that take two values: 0 and 1, or -1 and 1."""

from __future__ import annotations

import numpy as np

from ..algebra import Polynomial, Space, array, flattened, monomials
from ..arrays import Array
from .functionals import MissingMomentError
from .operator import MomentOperator

MAX_JOINT = 10  # variables in one table of probabilities


def lower_values(E: MomentOperator, p: Polynomial, tolerance: float) -> Array:
    """For each entry of a vector, 0 or -1 if Ẽ treats it as taking only that and 1; else NaN."""
    errors = []
    for vanishing in (p * p - p, p * p - 1):
        errors.append(np.abs(E(vanishing)))
        try:
            errors[-1] = np.maximum(errors[-1], np.abs(E(vanishing * vanishing)))
        except MissingMomentError:
            continue
    lower = np.where(errors[0] <= errors[1], 0.0, -1.0)
    return np.where(np.minimum(*errors) <= tolerance, lower, np.nan)


def signs(p: Polynomial, lower: Array) -> Polynomial:
    """Boolean polynomials as ±1."""
    return p * (2 + lower) - (1 + lower)


def indicators(y: Polynomial) -> Polynomial:
    """For k signs along the last axis, the 2ᵏ products of (1 ± yᵢ) / 2, with minus first."""
    products = array(np.ones((*y.shape[:-1], 1), dtype=int))
    for at in range(y.shape[-1]):
        both = (1 + y[..., at, None] * np.array([-1, 1])) / 2
        products = (products[..., None] * both[..., None, :]).reshape(*y.shape[:-1], -1)
    return products


def declared(E: MomentOperator, tolerance: float) -> tuple[Polynomial, Array]:
    """The variables that are Boolean on every solution, and their lower values.

    Without a system, they are those that the fourth moments show to be so.
    """
    x = flattened(E.variables)
    lower = np.full(x.size, np.nan)
    if E.system is not None:
        lower = declared_lower_values(E.system.equalities, E.space)[x.variable_numbers(E.space)]
    elif x.size and (E.degree is None or E.degree >= 4):
        try:
            E(x**4)
            lower = lower_values(E, x, tolerance)
        except MissingMomentError:
            pass
    return x[~np.isnan(lower)], lower[~np.isnan(lower)].astype(int)


def declared_lower_values(equalities: Polynomial, space: Space) -> Array:
    """By variable number: 0 where an equality says x² = x, -1 where one says x² = 1, else NaN."""
    terms = equalities.terms_in(space)
    pairs = terms.take(np.flatnonzero((terms.counts == 2) & (terms.degrees == 2)))
    rows, values = monomials.resize(pairs.rows, 2), pairs.coefficients.floats()
    low, high = rows[::2], rows[1::2]
    square = (high[:, 0] == high[:, 1]) & (values[::2] == -values[1::2]) & (low[:, 0] == 0)
    lower = np.full(space.size + 1, np.nan)
    lower[high[square & (low[:, 1] == high[:, 1]), 0]] = 0
    lower[high[square & (low[:, 1] == 0), 0]] = -1
    return lower
