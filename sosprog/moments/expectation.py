"""The pseudo-expectation operator."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..algebra import (
    Constraint,
    Polynomial,
    PolynomialLike,
    Space,
    Terms,
    array,
    monomial_basis,
    variables,
)
from ..algebra.calculus import evaluate
from ..algebra.polynomial import point_table
from ..arrays import Array
from ..limits import require_memory


class MissingMomentError(ValueError):
    """A pseudo-expectation was asked for a moment that it does not have."""


class MomentMatrix(NamedTuple):
    """`matrix[i, j]` is Ẽ[g · basis[i] · basis[j]], with g = 1 for the moment matrix."""

    matrix: Array
    basis: Polynomial


@dataclass(frozen=True, eq=False, repr=False)
class PseudoExpectation:
    """A linear functional Ẽ with Ẽ[1] = 1 and Ẽ[p²] >= 0, on polynomials up to `degree`.

    `degree` is None for a true distribution, which has every moment. `functional` maps a list of
    polynomials over `space` to their values.
    """

    space: Space
    degree: int | None
    functional: Callable[[Terms], Array]

    @staticmethod
    def from_points(points: Mapping[Polynomial, Any], weights: Any = None) -> PseudoExpectation:
        """The distribution on some points: `{x: samples}`, one sample along the first axis."""
        space = Space.union(key.space for key in points)
        table, known, _ = point_table(list(points.items()), space)
        mass = np.ones(table.shape[1]) if weights is None else np.asarray(weights, dtype=float)
        if mass.shape != table.shape[1:] or not ((mass >= 0).all() and 0 < mass.sum() < np.inf):
            raise ValueError(f"Give {table.shape[1]} nonnegative weights, with a positive sum.")
        if not np.isfinite(table).all():
            raise ValueError("A point has a NaN or infinite coordinate; remove or fill it.")

        def average(terms: Terms) -> Array:
            if len(missing := terms.rows[~known[terms.rows]]):
                raise MissingMomentError(f"The points have no {space.label(int(missing[0]))}.")
            return np.asarray(evaluate(terms, table) @ mass / mass.sum())

        return PseudoExpectation(space, None, average)

    def __call__(self, polynomial: PolynomialLike) -> Any:
        """Ẽ of each entry: an ndarray in the argument's shape, or a float for shape ()."""
        p = array(polynomial)
        self._require_degree(p.degree)
        values = self.functional(p.terms_in(self.space)).reshape(p.shape)
        return values if p.ndim else float(values)

    def moment_matrix(
        self, variables: PolynomialLike = None, degree: int | None = None
    ) -> MomentMatrix:
        """Ẽ[b bᵀ] for the monomials b of `variables` (default: all) up to half of `degree`.

        `degree` is the largest degree of an entry, by default the operator's own.
        """
        return self.localizing_matrix(1, variables, degree)

    def localizing_matrix(
        self,
        weight: PolynomialLike | Constraint,
        variables: PolynomialLike = None,
        degree: int | None = None,
    ) -> MomentMatrix:
        """Ẽ[g b bᵀ] for a polynomial g or a constraint g >= 0; an array g gives a stack."""
        g = weight.polynomial if isinstance(weight, Constraint) else array(weight)
        degree = self.degree if degree is None else degree
        if degree is None:
            raise ValueError("A true distribution has moments of every degree; pass degree=.")
        self._require_degree(max(degree, g.degree))
        if degree < g.degree:
            raise ValueError(f"degree={degree} is below the weight's degree, {g.degree}.")
        chosen = self.variables if variables is None else variables
        basis = monomial_basis(chosen, (degree - g.degree) // 2)
        side = basis.size
        require_memory(
            200.0 * side**2 * max(len(g.terms), 1),
            f"A moment matrix of side {side:,}",
            "Pass some of the variables, or a lower degree.",
        )
        rows, columns = np.tril_indices(side)
        values = self(g.reshape(*g.shape, 1) * (basis[rows] * basis[columns]))
        matrix = np.empty((*g.shape, side, side))
        matrix[..., rows, columns] = matrix[..., columns, rows] = values
        return MomentMatrix(matrix, basis)

    @property
    def variables(self) -> list[Polynomial]:
        """The arrays of variables on which the operator is defined."""
        return [variables(name, shape) for name, shape in self.space.families]

    def _require_degree(self, degree: int) -> None:
        if self.degree is not None and degree > self.degree:
            raise MissingMomentError(
                f"This pseudo-expectation has moments up to degree {self.degree}, and was asked "
                f"for degree {degree}; solve again with degree={degree + degree % 2}."
            )

    def __repr__(self) -> str:
        kind = "a true distribution" if self.degree is None else f"degree {self.degree}"
        names = [name for name, _ in self.space.families]
        listed = ", ".join(names[:8] + ["..."] * (len(names) > 8))
        return f"PseudoExpectation ({kind}; variables: {listed})"
