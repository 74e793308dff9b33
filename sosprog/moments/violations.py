"""How far a pseudo-expectation is from satisfying each constraint."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ..algebra import Constraint, Polynomial, Terms, flattened, monomial_basis, monomials
from ..algebra.printing import Printer
from ..arrays import Array
from ..system import ConstraintSet
from .flatness import TRUE_DEGREE
from .functionals import MissingMomentError
from .operator import MomentOperator

_TERMS_IN_ALL = 4e6  # that the checks of one system expand; multipliers stop short of this
_MAX_ALONE = 64
_LABEL_LENGTH = 36
_LABEL_TERMS = 200


class Violation(NamedTuple):
    """A constraint's worst entry, checked with multipliers up to the total `degree`.

    `violation` is relative to the size of the terms, and NaN where the moments are missing.
    """

    constraint: str
    entry: tuple[int, ...]
    violation: float
    degree: int


def find_violations(E: MomentOperator, system: ConstraintSet) -> list[Violation]:
    """For h == 0 the largest |Ẽ[h·m]|, and for g >= 0 the least eigenvalue of Ẽ[g b bᵀ]."""
    x = flattened(E.variables)
    given = [constraint for constraint in system if constraint.polynomial.size]
    found: dict[Constraint, Violation] = {}
    for batch in _batches(given):
        found |= _violations(E, x, batch, _TERMS_IN_ALL * len(batch) / len(given))
    return [found[constraint] for constraint in given]


def _batches(given: list[Constraint]) -> list[list[Constraint]]:
    """Each constraint alone; among very many, those of one kind and degree together."""
    batches: dict[Hashable, list[Constraint]] = {}
    for c in given:
        alone = c.is_matrix or len(given) <= _MAX_ALONE
        kind = c if alone else (c.is_equality, c.is_average, c.polynomial.degree)
        batches.setdefault(kind, []).append(c)
    return list(batches.values())


def _violations(
    E: MomentOperator, x: Polynomial, batch: list[Constraint], budget: float
) -> dict[Constraint, Violation]:
    first = batch[0]
    p = first.polynomial if first.is_matrix else flattened([c.polynomial for c in batch])
    top = max(TRUE_DEGREE, 2 * p.degree) if E.degree is None else E.degree
    factors = 1 if first.is_equality else 2
    measure = (
        _residuals if first.is_equality else _matrix_negativity if first.is_matrix else _negativity
    )
    for degree in range(0 if first.is_average else (top - p.degree) // factors, -1, -1):
        if degree and len(p.terms) * math.comb(x.size + degree, degree) ** factors > budget:
            continue
        try:
            errors = measure(E, p, monomial_basis(x, degree))
        except MissingMomentError:
            continue
        parts = np.split(errors, np.cumsum([c.polynomial.size for c in batch[:-1]], dtype=int))
        reached = p.degree + factors * degree
        return {c: _worst(c, part, reached) for c, part in zip(batch, parts, strict=True)}
    if len(batch) == 1:
        return {first: Violation(_label(first, 0), (), math.nan, 0)}
    halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
    return _violations(E, x, halves[0], budget / 2) | _violations(E, x, halves[1], budget / 2)


def _worst(constraint: Constraint, errors: Array, degree: int) -> Violation:
    at = int(errors.argmax())
    entry = np.unravel_index(at, () if constraint.is_matrix else constraint.polynomial.shape)
    return Violation(_label(constraint, at), tuple(map(int, entry)), float(errors[at]), degree)


def _residuals(E: MomentOperator, h: Polynomial, multipliers: Polynomial) -> Array:
    values, sizes = values_and_sizes(E, h[:, None] * multipliers)
    return np.asarray((np.abs(values) / np.where(sizes > 0, sizes, 1)).max(axis=1))


def _negativity(E: MomentOperator, g: Polynomial, basis: Polynomial) -> Array:
    rows, columns = np.tril_indices(basis.size)
    places = np.empty((basis.size, basis.size), dtype=np.intp)
    # Many products of two monomials are the same monomial, and each is looked up once.
    own = basis.terms.rows
    distinct, which = monomials.unique(
        monomials.multiply(monomials.take(own, rows), monomials.take(own, columns))
    )
    places[rows, columns] = places[columns, rows] = which
    products = Polynomial(basis.space, Terms.of_monomials(distinct), (len(distinct),))
    return _least(*(part[:, places] for part in values_and_sizes(E, g[:, None] * products)))


def _matrix_negativity(E: MomentOperator, g: Polynomial, basis: Polynomial) -> Array:
    side = len(g) * basis.size
    blocks = g[:, None, :, None] * (basis[:, None] * basis)[:, None, :]
    return _least(*values_and_sizes(E, blocks.reshape(1, side, side)))


def _least(values: Array, sizes: Array) -> Array:
    """How negative each matrix of a stack is, on the scale of its diagonal's sizes."""
    diagonal = sizes.diagonal(axis1=1, axis2=2)
    roots = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    least = np.linalg.eigvalsh(values / roots[:, :, None] / roots[:, None, :])[:, 0]
    return np.asarray(np.maximum(-least, 0) + 0.0)


def values_and_sizes(E: MomentOperator, p: Polynomial) -> tuple[Array, Array]:
    """Ẽ[p], and the size against which it is small: its terms' total, or largest coefficient."""
    terms = p.terms
    distinct, which = monomials.unique(terms.rows)
    singles = Polynomial(p.space, Terms.of_monomials(distinct), (len(distinct),))
    parts = terms.coefficients.floats() * E(singles)[which]
    values = np.bincount(terms.entry, parts, p.size)
    sizes = np.maximum(np.bincount(terms.entry, np.abs(parts), p.size), terms.magnitudes)
    return values.reshape(p.shape), sizes.reshape(p.shape)


def _label(constraint: Constraint, entry: int) -> str:
    if constraint.name is not None:
        return constraint.name
    p = constraint.polynomial
    if constraint.is_matrix:
        return f"a matrix of side {len(p):,} >> 0"
    text = Printer(p.space, p.terms).polynomial(entry, _LABEL_TERMS)
    if len(text) > _LABEL_LENGTH:
        half = _LABEL_LENGTH // 2
        text = f"{text[:half].rsplit(' ', 1)[0]} ... {text[-half:].split(' ', 1)[-1]}"
    text = f"E({text})" if constraint.is_average else text
    return f"{text} {'==' if constraint.is_equality else '>='} 0"
