"""How far a pseudo-expectation is from satisfying each constraint."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..algebra import Constraint, Polynomial, Terms, flattened, monomial_basis
from ..algebra.printing import Printer
from ..arrays import Array
from ..system import ConstraintSet
from .flatness import TRUE_DEGREE
from .functionals import MissingMomentError

if TYPE_CHECKING:
    from .expectation import PseudoExpectation

_TERMS_IN_ALL = 4e6  # that the checks of one system expand; multipliers stop short of this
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


def find_violations(E: PseudoExpectation, system: ConstraintSet) -> list[Violation]:
    """For h == 0 the largest |Ẽ[h·m]|, and for g >= 0 the least eigenvalue of Ẽ[g b bᵀ]."""
    x = flattened(E.variables)
    given = [constraint for constraint in system if constraint.polynomial.size]
    return [_violation(E, x, constraint, _TERMS_IN_ALL / len(given)) for constraint in given]


def _violation(
    E: PseudoExpectation, x: Polynomial, constraint: Constraint, budget: float
) -> Violation:
    p = constraint.polynomial.ravel()
    top = max(TRUE_DEGREE, 2 * p.degree) if E.degree is None else E.degree
    factors, measure = (1, _residuals) if constraint.is_equality else (2, _negativity)
    if constraint.is_matrix:
        p, measure = constraint.polynomial, _matrix_negativity
    for degree in range(0 if constraint.is_average else (top - p.degree) // factors, -1, -1):
        if degree and len(p.terms) * math.comb(x.size + degree, degree) ** factors > budget:
            continue
        try:
            errors = measure(E, p, monomial_basis(x, degree))
        except MissingMomentError:
            continue
        worst = int(errors.argmax())
        shape = () if constraint.is_matrix else constraint.polynomial.shape
        entry = tuple(map(int, np.unravel_index(worst, shape)))
        reached = p.degree + factors * degree
        return Violation(_label(constraint, worst), entry, float(errors[worst]), reached)
    return Violation(_label(constraint, 0), (), math.nan, 0)


def _residuals(E: PseudoExpectation, h: Polynomial, multipliers: Polynomial) -> Array:
    values, sizes = values_and_sizes(E, h[:, None] * multipliers)
    return np.asarray((np.abs(values) / np.where(sizes > 0, sizes, 1)).max(axis=1))


def _negativity(E: PseudoExpectation, g: Polynomial, basis: Polynomial) -> Array:
    return _least(*values_and_sizes(E, g[:, None, None] * (basis[:, None] * basis)))


def _matrix_negativity(E: PseudoExpectation, g: Polynomial, basis: Polynomial) -> Array:
    side = len(g) * basis.size
    blocks = g[:, None, :, None] * (basis[:, None] * basis)[:, None, :]
    return _least(*values_and_sizes(E, blocks.reshape(1, side, side)))


def _least(values: Array, sizes: Array) -> Array:
    """How negative each matrix of a stack is, on the scale of its diagonal's sizes."""
    diagonal = sizes.diagonal(axis1=1, axis2=2)
    roots = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    least = np.linalg.eigvalsh(values / roots[:, :, None] / roots[:, None, :])[:, 0]
    return np.asarray(np.maximum(-least, 0) + 0.0)


def values_and_sizes(E: PseudoExpectation, p: Polynomial) -> tuple[Array, Array]:
    """Ẽ[p], and the size against which it is small: its terms' total, or largest coefficient."""
    terms = p.terms
    singles = Polynomial(p.space, Terms.of_monomials(terms.rows), (len(terms),))
    parts = terms.coefficients.floats() * E(singles)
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
