"""Bounding any polynomial on a system's solutions, without solving anything."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..algebra import Terms, monomials
from ..algebra.calculus import evaluate_monomials
from ..arrays import Array
from .intervals import SLACK, find_intervals


@dataclass(frozen=True)
class Enclosure:
    """Simple sets that hold all real solutions: a box, and budgets on groups of variables.

    A budget is Σ shareᵢ · xᵢ^power <= 1 over a group, with nonnegative summands: a ball, or a
    simplex such as Σ sᵢ = k. It bounds a sum over the group by its largest term, where the box
    alone would charge for every term. All arrays are indexed by variable number.
    """

    lower: Array
    upper: Array
    budget: Array  # the variable's group, from 1; 0 for none
    power: Array
    share: Array

    @staticmethod
    def of(equalities: Terms, inequalities: Terms, variable_count: int) -> Enclosure:
        """Read the box and budgets off the constraints."""
        known = Terms.concatenate([inequalities, equalities, -equalities])
        # Powers of two lose nothing, and keep products of coefficients from overflowing.
        known = known.scaled(2.0 ** -np.frexp(known.magnitudes)[1])
        lower, upper = find_intervals(known, variable_count)
        return Enclosure(lower, upper, *_find_budgets(known, lower))

    @property
    def radius(self) -> Array:
        """A bound on each variable's absolute value, possibly infinite."""
        return np.asarray(np.maximum(np.maximum(-self.lower, self.upper), 1e-30))

    def magnitudes(self, rows: Array) -> Array:
        """A bound on each monomial's absolute value, possibly infinite."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.nan_to_num(evaluate_monomials(rows, self.radius), nan=np.inf, posinf=np.inf)

    def suprema(self, terms: Terms) -> Array:
        """An upper bound of each polynomial, possibly infinite."""
        values = terms.coefficients.floats()
        constant = monomials.degrees(terms.rows) == 0
        totals = np.bincount(terms.entry[constant], values[constant], terms.size).astype(float)
        roots, rest = monomials.split_squares(terms.rows)
        never_negative = (self.lower[rest] >= 0).all(axis=1)
        counted = np.flatnonzero(~constant & ((values > 0) | ((values < 0) & ~never_negative)))
        caps = self.magnitudes(terms.rows[counted])
        totals[terms.entry[counted[np.isinf(caps)]]] = np.inf
        counted, caps = counted[np.isfinite(caps)], caps[np.isfinite(caps)]

        pattern, shares = self._patterns(roots[counted], rest[counted])
        member, group = monomials.factorize_pairs(terms.entry[counted], pattern)
        best = _fill_budgets(abs(values[counted]), shares, caps, group, len(member))
        rounding = 1 + SLACK * (1 + len(terms) / 1000)
        totals += rounding * np.bincount(terms.entry[counted[member]], best, terms.size)
        return totals

    def _patterns(self, roots: Array, rest: Array) -> tuple[Array, Array]:
        """For monomials roots²·rest, the budgets that they draw on and their share of them.

        Monomials of one pattern have Σ share·|monomial| <= 1, by expanding the product of those
        budgets. A factor outside any budget draws on one of its own, |x| / radius <= 1.
        """
        count = len(self.lower)
        squared = self.power[roots] == 2
        singles = np.where(squared, 0, roots)
        # Atom n is |xₙ|, and atom count + n is xₙ².
        atoms = np.hstack([rest, singles, np.where(squared, roots + count, singles)])
        atoms = monomials.trim(monomials.sort(atoms.astype(np.int32)))
        numbers, linear = np.arange(count), self.power == 1
        pools = np.append(np.where(linear, count + self.budget, numbers), count + self.budget)
        shares = np.append(np.where(linear, self.share, 1 / self.radius), self.share)
        pattern = monomials.sort(pools[atoms].astype(np.int32))
        ways = monomials.orderings(atoms) / monomials.orderings(pattern)
        return pattern, ways * evaluate_monomials(atoms, shares)


def _fill_budgets(gains: Array, shares: Array, caps: Array, group: Array, count: int) -> Array:
    """For each group, max Σ gain·z over 0 <= z <= cap with Σ share·z <= 1.

    Any price on the budget gives an upper bound; the price of the term that exhausts it, when
    terms are taken greedily, gives the least.
    """
    rates = gains / shares
    order = np.lexsort((-rates, group))
    use = np.minimum(shares * caps, 2)[order]
    totals = np.bincount(group[order], use, count)
    exhausted = order[np.cumsum(use) - (np.cumsum(totals) - totals)[group[order]] > 1]
    price = np.zeros(count)
    np.maximum.at(price, group[exhausted], rates[exhausted])
    surplus = np.maximum(gains - price[group] * shares * (1 - SLACK), 0)
    return np.asarray(price + np.bincount(group, surplus * caps, count))


def _find_budgets(nonnegative: Terms, lower: Array) -> tuple[Array, Array, Array]:
    """Each variable's budget, power and share, from constraints R - Σ aᵢ·xᵢ^power >= 0."""
    budget, power = np.zeros((2, len(lower)), dtype=np.intp)
    share = np.zeros(len(lower))
    terms = nonnegative
    first, second = monomials.resize(terms.rows, max(terms.rows.shape[1], 2))[:, -2:].T
    values, degree = terms.coefficients.floats(), monomials.degrees(terms.rows)
    never_negative = np.where(degree == 1, lower[second] >= 0, (degree == 2) & (first == second))
    summand = (values < 0) & never_negative & (degree == terms.degrees[terms.entry])
    limit = np.bincount(terms.entry, values * (degree == 0), terms.size)
    summands = np.bincount(terms.entry[summand], minlength=terms.size)
    is_budget = (limit > 0) & (summands > 1) & (summands == terms.counts - 1)
    chosen = np.flatnonzero(summand & is_budget[terms.entry])
    # A variable in several budgets joins the one with most variables: it is written last.
    chosen = chosen[np.argsort(summands[terms.entry[chosen]], kind="stable")]
    variable, entry = second[chosen], terms.entry[chosen]
    budget[variable], power[variable] = entry + 1, degree[chosen]
    share[variable] = -values[chosen] / limit[entry]
    return budget, power, share
