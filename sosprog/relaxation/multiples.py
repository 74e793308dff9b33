"""Equalities times monomials: the program's linear constraints, and its blocks' kernels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..algebra import Terms, monomials
from ..arrays import Array, Sparse, find, groups, join, ragged
from .bases import Blocks, standard_monomials
from .reduced import ReducedProblem

_PAIRS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Multiples:
    """The products of equality number equality[i] and the monomial rows[i]."""

    equality: Array
    rows: Array

    def terms(self, problem: ReducedProblem) -> Terms:
        """The products in normal form."""
        factors = Terms.of_monomials(self.rows)
        each = np.arange(factors.size)
        products = problem.equalities.terms.products(self.equality, factors, each)
        return problem.quotient.reduce(products.trimmed()).denoised()

    def only(self, chosen: Array) -> Multiples:
        """Some of the products."""
        return Multiples(self.equality[chosen], monomials.trim(self.rows[chosen]))


def all_multiples(problem: ReducedProblem) -> Multiples:
    """Each equality times every monomial that fits the degree and gives an invariant."""
    degrees = problem.equalities.degrees[problem.equalities.remaining]
    rows = standard_monomials(problem, problem.degree - int(degrees.min(initial=problem.degree)))
    return _fitting(problem, problem.equalities.remaining, rows, problem.degree, monomials.ones())


def supported_multiples(problem: ReducedProblem, moments: Array) -> Multiples:
    """The multiples, by divisors of the `moments` (rows), that involve no other moment."""
    remaining, keys = problem.equalities.remaining, problem.keys(moments)
    found = [Multiples(remaining[:0], monomials.ones(0))]
    if len(remaining):
        rows = _divisors(moments, problem.degree - int(problem.equalities.degrees[remaining].min()))
        batches = min(len(remaining), 1 + len(remaining) * len(rows) // _PAIRS_AT_ONCE)
        for batch in np.array_split(remaining, batches):
            candidates = _fitting(problem, batch, rows, problem.degree, monomials.ones())
            found.append(_supported(problem, candidates, keys))
    equality = np.concatenate([part.equality for part in found])
    return Multiples(equality, monomials.concatenate([part.rows for part in found]))


def kernel_of(problem: ReducedProblem, blocks: Blocks) -> Sparse | None:
    """The multiples that lie in the span of a complete basis, as columns of coefficients.

    For such a p, every entry of block·p is itself a multiple that fits the degree, and so zero.
    """
    if blocks.complete_degree is None:
        return None
    basis = blocks.basis.rows[: blocks.side]
    remaining = problem.equalities.remaining
    lowest = int(problem.equalities.degrees[remaining].min())
    rows = standard_monomials(problem, blocks.complete_degree - lowest)
    terms = _fitting(problem, remaining, rows, blocks.complete_degree, basis[:1]).terms(problem)
    if not len(terms):
        return None
    matrix = terms.matrix(find(problem.keys(basis), problem.keys(terms.rows)), blocks.side)
    return matrix[terms.counts > 0].T


def _fitting(
    problem: ReducedProblem, equalities: Array, rows: Array, degree: int, like: Array
) -> Multiples:
    """The products within `degree` that lie in the symmetry class of the monomial `like`."""
    leading = problem.equalities.terms.leading[equalities]
    wanted = monomials.multiply(leading, np.repeat(like, len(equalities), axis=0))
    classes = problem.symmetry.classes(monomials.concatenate([wanted, rows]))
    room = degree - problem.equalities.degrees[equalities]
    row_degrees = monomials.degrees(rows)
    pairs = [np.zeros((2, 0), dtype=np.intp)]
    for chosen in groups(room):
        small = np.flatnonzero(row_degrees <= room[chosen[0]])
        left, right = join(classes[chosen], classes[len(equalities) + small])
        pairs.append(np.array([equalities[chosen[left]], small[right]]))
    equality, row = np.hstack(pairs)
    return Multiples(equality, monomials.trim(monomials.take(rows, row)))


def _divisors(rows: Array, degree: int) -> Array:
    """The monomials up to `degree` that divide one of `rows`."""
    while rows.shape[1] > degree:
        rows = _with_one_factor_less(rows)
    levels = [rows]
    while levels[-1].shape[1]:
        levels.append(_with_one_factor_less(levels[-1]))
    return monomials.unique(monomials.concatenate(levels))[0]


def _with_one_factor_less(rows: Array) -> Array:
    parts = [np.delete(rows, at, axis=1) for at in range(rows.shape[1])]
    return monomials.unique(np.concatenate(parts))[0]


def _supported(problem: ReducedProblem, candidates: Multiples, keys: Array) -> Multiples:
    """Test ever longer stretches of each equality, so that most candidates fail cheaply."""
    equalities = problem.equalities.terms
    tested = 0
    while (counts := np.clip(equalities.counts[candidates.equality] - tested, 0, tested + 1)).any():
        owner, offset = ragged(counts)
        last = (equalities.starts + equalities.counts - 1)[candidates.equality[owner]]
        factors = Terms.of_monomials(candidates.rows)
        products = equalities.pairs(last - tested - offset, factors, owner, owner, len(counts))
        products = problem.quotient.reduce(products.trimmed())
        failed = products.entry[find(keys, problem.keys(products.rows)) < 0]
        candidates = candidates.only(np.bincount(failed, minlength=len(counts)) == 0)
        tested = 2 * tested + 1
    return candidates
