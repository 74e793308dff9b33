"""Reading the constraints of a program."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..algebra import (
    Constraint,
    Polynomial,
    Space,
    Terms,
    array,
    flattened,
    monomial_basis,
    outer,
    variables,
)
from ..relaxation import Statement
from ..system import ConstraintSet, squared_norm
from .parts import Part, Positivity
from .unknowns import Unknowns

_FEW_INEQUALITIES = 8  # their 28 products cost less than one more degree would


@dataclass(frozen=True, eq=False, repr=False)
class Requirement:
    """A constraint of a program, by which to ask a solution for its certificate and its dual.

    It is `linear` in the unknowns alone, or has a claim per entry. A matrix M with variables
    makes the one claim zᵀMz >= 0, in new variables z, its `direction`.
    """

    constraint: Constraint
    given: ConstraintSet
    keywords: dict[str, Any]
    linear: Part | None = None
    claims: tuple[Positivity, ...] = ()
    direction: Polynomial | None = None

    @staticmethod
    def of(
        unknowns: Unknowns, constraint: Constraint, given: ConstraintSet, keywords: dict[str, Any]
    ) -> Requirement:
        """`keywords` choose the relaxation; None leaves a choice open."""
        shape = dict(keywords)
        _check(unknowns, constraint, given)
        polynomial, is_equality = constraint.polynomial, constraint.is_equality
        whole = unknowns.affine(polynomial)
        if whole.is_constant and constraint.is_matrix and not len(given):
            return Requirement(constraint, given, keywords, Part.of_matrix(whole))
        if (whole.is_constant or is_equality) and not len(given):
            return Requirement(constraint, given, keywords, Part.of_entries(whole, is_equality))
        if shape["products"] is None:
            # With products, the least degree is exact on an interval however that is written.
            is_open = all(value is None for value in shape.values())
            shape["products"] = 2 * (is_open and given.inequalities.size <= _FEW_INEQUALITIES)
        if not constraint.is_matrix:
            entries = map(unknowns.affine, polynomial.ravel())
            claims = tuple(Positivity.of(entry, given, is_equality, **shape) for entry in entries)
            return Requirement(constraint, given, keywords, claims=claims)
        if shape["blocks"] is not None or shape["sparsity"] is not None or given.matrices:
            raise ValueError(
                "A matrix constraint takes no blocks, sparsity or matrix inequalities in given=. "
                "Require z @ M @ z >= 0 instead, with new variables z and z @ z == 1 in given=."
            )
        direction = variables("direction?", len(polynomial))
        form = unknowns.affine(direction @ polynomial @ direction)
        support = Polynomial(whole.space, whole.terms, whole.shape)
        shape |= _linear_in(direction, support, given, shape["degree"])
        claim = Positivity.of(form, given, False, **shape).linear_in(direction)
        return Requirement(constraint, given, keywords, claims=(claim,), direction=direction)

    @property
    def parts(self) -> list[Part]:
        """What it adds to the semidefinite program."""
        return [self.linear] if self.linear else [claim.part for claim in self.claims]

    def __repr__(self) -> str:
        name = f"{self.constraint.name}: " if self.constraint.name else ""
        where = f", given {len(self.given)} constraint{'s' * (len(self.given) > 1)}"
        return f"{name}{self.constraint}{where * bool(len(self.given))}"


def _check(unknowns: Unknowns, constraint: Constraint, given: ConstraintSet) -> None:
    if constraint.is_average or any(c.is_average for c in given):
        raise ValueError("A program's constraints hold at each point, not in expectation.")
    if names := unknowns.names_in(flattened([c.polynomial for c in given])):
        raise ValueError(
            f"The unknown '{names[0]}' occurs in given=, where the certificate's multiplier, an "
            "unknown too, would multiply it. Fix it at a known value (sos.bisect searches over "
            "one), or subtract a fixed multiplier times the constraint from the claim."
        )


def _linear_in(
    direction: Polynomial, matrix: Polynomial, given: ConstraintSet, degree: int | None
) -> dict[str, Any]:
    """The keywords for squares that are linear in the direction: an SoS matrix."""
    degree = Statement.of(given, squared_norm(matrix), "minimize", degree, None, 0).degree
    space = Space.union([matrix.space, given.space])
    rows = [p.terms_in(space).rows for p in (matrix, *(c.polynomial for c in given))]
    numbers = np.unique(np.concatenate([part[part > 0] for part in rows]))
    used = Polynomial(space, Terms.of_monomials(numbers[:, None]), numbers.shape)
    basis = monomial_basis(used, degree // 2) if len(numbers) else array([1])
    return {"degree": degree + 2, "blocks": [outer(direction, basis).ravel()]}
