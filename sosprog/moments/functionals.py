"""Linear functionals on polynomials that need no solver."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from ..algebra import Space, Terms, monomials
from ..algebra.calculus import evaluate, evaluate_monomials
from ..algebra.exact_values import may_cancel
from ..arrays import Array
from ..limits import require_memory
from .products import Solved, weighted_values

Functional: TypeAlias = Callable[[Terms], Array]

_VALUES_AT_ONCE = 2**21  # monomials times points
_FEW_PRODUCTS = 2_000  # of terms, which are as quick to multiply out


class MissingMomentError(ValueError):
    """A pseudo-expectation was asked for a moment that it does not have.

    Either the degree is too high, or a relaxation with blocks never computed that moment.
    """


@dataclass(frozen=True, eq=False)
class OnMonomials:
    """The functional that takes the values `moments(rows)` on distinct monomials."""

    moments: Callable[[Array], Array]

    def __call__(self, terms: Terms) -> Array:
        distinct, which = monomials.unique(terms.rows)
        return np.asarray(terms.matrix(which, len(distinct)) @ self.moments(distinct))


@dataclass(frozen=True, eq=False)
class Atoms:
    """The average over the columns of `points`, whose row n holds variable n and row 0 ones."""

    points: Array
    weights: Array

    def __call__(self, terms: Terms) -> Array:
        return OnMonomials(self._moments)(terms)

    def _moments(self, rows: Array) -> Array:
        parts = np.array_split(rows, 1 + len(rows) * len(self.weights) // _VALUES_AT_ONCE)
        return np.concatenate([evaluate_monomials(p, self.points) @ self.weights for p in parts])


@dataclass(frozen=True, eq=False)
class Restricted:
    """A functional on only those variables whose numbers are marked in `known`."""

    functional: Functional
    space: Space
    known: Array

    def __call__(self, terms: Terms) -> Array:
        if len(missing := terms.rows[~self.known[terms.rows]]):
            label = self.space.label(int(missing[0]))
            raise MissingMomentError(f"This pseudo-expectation is not defined on {label}.")
        return self.functional(terms)


@dataclass(frozen=True, eq=False)
class Weighted:
    """p ↦ functional(weight · p), for a single polynomial `weight`."""

    functional: Functional
    weight: Terms

    def __call__(self, terms: Terms) -> Array:
        inner, is_exact = self.functional, may_cancel(Space(()), terms)
        is_large = len(terms) * len(self.weight) > _FEW_PRODUCTS and not is_exact
        if is_large and isinstance(inner, Solved) and inner.series is None:
            values = weighted_values(inner, self.weight, terms)
            if not np.isnan(values).any():  # else the missing moments may cancel, or get named
                return values
        each, weight = np.arange(terms.size), self.weight.exact() if is_exact else self.weight
        return inner(terms.products(each, weight, np.zeros_like(each)).collected())


def reweighted(functional: Functional, weight: Terms) -> Functional:
    """`Weighted`, in a form that keeps a marginal a marginal, and points points."""
    if isinstance(functional, Restricted):
        return replace(functional, functional=reweighted(functional.functional, weight))
    if isinstance(functional, Atoms):
        factors = np.maximum(evaluate(weight, functional.points)[0], 0)
        return replace(functional, weights=functional.weights * factors)
    return Weighted(functional, weight)


def spent_degree(functional: Functional) -> int:
    """The degrees that reweighting has taken from the operator that was first made."""
    if isinstance(functional, Weighted):
        return int(functional.weight.degrees[0]) + spent_degree(functional.functional)
    return spent_degree(functional.functional) if isinstance(functional, Restricted) else 0


def by_factors(function: Callable[[Array], Array], numbers: Array, degree: int) -> Functional:
    """The functional with the moments function(factors), factors being positions in `numbers`."""
    position = np.full(int(numbers.max(initial=0)) + 1, -1)
    position[numbers] = np.arange(len(numbers))

    return OnMonomials(partial(_moments_by_factors, function, position, degree))


def _moments_by_factors(
    function: Callable[[Array], Array], position: Array, degree: int, rows: Array
) -> Array:
    factors = monomials.sort(position[monomials.resize(rows, degree)])
    values = np.asarray(function(factors), dtype=float)
    if values.shape != (len(rows),) or np.isinf(values).any():
        raise ValueError("The moment function must give one finite number for each monomial.")
    return values


def by_exponents(
    function: Callable[[tuple[int, ...]], float], count: int
) -> Callable[[Array], Array]:
    """Turn a function of one monomial's `count` exponents into one of rows of factors."""

    def batched(factors: Array) -> Array:
        exponents = (np.bincount(row[row >= 0], minlength=count).tolist() for row in factors)
        return np.array([function(tuple(alpha)) for alpha in exponents], dtype=float)

    return batched


def gaussian_moments(mean: Array, covariance: Array, numbers: Array) -> Functional:
    """Moments by Stein's identity, E[xᵢ·f] = meanᵢ·E[f] + Σⱼ covarianceᵢⱼ·E[∂ⱼf]."""
    size = int(numbers.max(initial=0)) + 1
    require_memory(8.0 * size**2, "This Gaussian's covariance", "Use fewer variables.")
    first, second = np.ones(size), np.zeros((size, size))  # number 0 is the constant 1
    first[numbers], second[np.ix_(numbers, numbers)] = mean, covariance

    def moments(rows: Array) -> Array:
        known: dict[tuple[int, ...], Array] = {(): np.ones(len(rows))}

        def product(places: tuple[int, ...]) -> Array:
            if places not in known:
                head, rest = rows[:, places[0]], places[1:]
                known[places] = first[head] * product(rest) + sum(
                    second[head, rows[:, other]] * product(rest[:at] + rest[at + 1 :])
                    for at, other in enumerate(rest)
                )
            return known[places]

        # The subsets that the recursion visits are as many as a Fibonacci number.
        needed = 8.0 * len(rows) * 1.62 ** (rows.shape[1] + 1) + 200 * 1.62 ** rows.shape[1]
        require_memory(needed, f"Gaussian moments of degree {rows.shape[1]}", "Ask for less.")
        return product(tuple(range(rows.shape[1])))

    return OnMonomials(moments)
