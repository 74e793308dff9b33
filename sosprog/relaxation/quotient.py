"""Equalities such as s² = s, s·v = v or x·y = 0, used as rewrite rules.

A set of rules that never raises a degree and is confluent up to the relaxation's degree gives
each monomial one normal form, and the differences are exactly the rules' multiples of that
degree. Working with normal forms then leaves the relaxation's value as it was.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..algebra import Coefficients, Terms, monomials
from ..arrays import EPSILON, Array, find, groups, join
from ..limits import fits_in_memory

_MAX_PLACEMENTS = 500  # of a rule within a monomial; a rule with more stays a linear equality


class Rewrite(NamedTuple):
    """One round: input monomials `origin`, by now `scale · cofactor · lead`, met `rule`."""

    origin: Array
    rule: Array
    cofactor: Array
    scale: Array


@dataclass(frozen=True, eq=False)
class Quotient:
    """Rule i rewrites leads[i] to factors[i] · replacements[i]; it is equality sources[i]."""

    variable_count: int
    leads: Array
    replacements: Array
    factors: Array
    sources: Array

    @staticmethod
    def find(equalities: Terms, variable_count: int, degree: int) -> Quotient:
        """A confluent set of rules among the equalities that have one or two terms."""
        placements = np.array([math.comb(degree, n) for n in range(degree + 1)], dtype=float)
        short = (equalities.counts <= 2) & (equalities.degrees > 0)
        sources = np.flatnonzero(short & (placements[equalities.degrees] <= _MAX_PLACEMENTS))
        sources = sources[np.argsort(equalities.degrees[sources], kind="stable")]
        first = equalities.starts[sources]
        last = first + equalities.counts[sources] - 1
        values = equalities.coefficients.floats()
        leads = monomials.trim(equalities.rows[last])
        replacements = monomials.resize(equalities.rows[first], leads.shape[1])
        factors = np.where(first == last, 0.0, -values[first] / values[last])
        quotient = Quotient(variable_count, leads, replacements, factors, sources)
        while len(clashing := quotient._clashing(degree)):
            quotient = quotient._without(clashing)
        return quotient

    def __len__(self) -> int:
        return len(self.factors)

    def reduce(self, terms: Terms) -> Terms:
        """The normal form of each polynomial, not collected."""
        if not len(self):
            return terms
        rows, scale = self.normal_forms(terms.rows)
        values = Coefficients(terms.coefficients.floats() * scale)
        return replace(terms, rows=rows, coefficients=values).keep(scale != 0)

    def normal_forms(self, rows: Array, log: list[Rewrite] | None = None) -> tuple[Array, Array]:
        """Each monomial as a number times a monomial that no rule applies to."""
        result, scale = rows.copy(), np.ones(len(rows))
        origin = np.arange(len(rows))
        while len(origin):
            hit, rule, cofactor = self._match(rows)
            origin = origin[hit]
            if log is not None:
                log.append(Rewrite(origin, rule, cofactor, scale[origin]))
            scale[origin] *= self.factors[rule]
            product = monomials.multiply(cofactor, monomials.trim(self.replacements[rule]))
            result[origin] = rows = monomials.resize(product, result.shape[1])
            alive = np.flatnonzero(scale[origin])
            origin, rows = origin[alive], monomials.trim(monomials.take(rows, alive))
        return result, scale

    def standard(self, rows: Array) -> Array:
        """The monomials that no rule applies to."""
        return np.delete(rows, self._match(rows)[0], axis=0)

    @cached_property
    def _tables(self) -> list[tuple[int, Array, Array]]:
        """For each degree of a lead: the degree, the leads' sorted keys, and their rules."""
        tables, degrees = [], monomials.degrees(self.leads)
        for rules in groups(degrees):
            degree = int(degrees[rules[0]])
            keys = monomials.keys(monomials.resize(self.leads[rules], degree), self.variable_count)
            order = np.argsort(keys, kind="stable")
            tables.append((degree, keys[order], rules[order]))
        return tables

    def _match(self, rows: Array) -> tuple[Array, Array, Array]:
        """The monomials that some lead divides, that lead's rule, and the quotients."""
        rule = np.full(len(rows), -1)
        used = np.zeros(rows.shape, dtype=bool)
        for degree, keys, rules in self._tables:
            for places in map(list, itertools.combinations(range(rows.shape[1]), degree)):
                at = find(keys, monomials.keys(rows[:, places], self.variable_count))
                new = np.flatnonzero((at >= 0) & (rule < 0))
                rule[new] = rules[at[new]]
                used[new[:, None], places] = True
        hit = np.flatnonzero(rule >= 0)
        return hit, rule[hit], monomials.trim(monomials.sort(rows[hit] * ~used[hit]))

    def _clashing(self, degree: int) -> Array:
        """The later rule of each overlapping pair that leads to two different normal forms."""
        rule, place = np.nonzero(self.leads)
        variable = self.leads[rule, place]
        moving = self.factors[rule] != 0  # two rules that both give 0 always agree
        if not fits_in_memory(2000.0 * np.bincount(variable)[variable[moving]].sum()):
            return np.unique(rule[moving])
        left, right = join(variable[moving], variable)
        a, b = rule[moving][left], rule[right]
        a, b = a[a != b], b[a != b]
        beyond_a = monomials.without(self.leads[b], self.leads[a])
        fits = monomials.degrees(beyond_a) + monomials.degrees(self.leads[a]) <= degree
        a, b = a[fits], b[fits]
        rows_a, scale_a = self._rewrite_overlap(a, b, degree)
        rows_b, scale_b = self._rewrite_overlap(b, a, degree)
        same_scale = abs(scale_a - scale_b) <= 4 * EPSILON * abs(scale_a)
        agree = same_scale & ((rows_a == rows_b).all(axis=1) | (scale_a == 0))
        return np.unique(np.maximum(a, b)[~agree])

    def _rewrite_overlap(self, first: Array, other: Array, degree: int) -> tuple[Array, Array]:
        """Normal forms of the least common multiples of two leads, starting with rule `first`."""
        cofactor = monomials.trim(monomials.without(self.leads[other], self.leads[first]))
        start = monomials.trim(monomials.multiply(cofactor, self.replacements[first]))
        rows, scale = self.normal_forms(start)
        return monomials.resize(rows, degree), scale * self.factors[first]

    def _without(self, rules: Array) -> Quotient:
        fields = (self.leads, self.replacements, self.factors, self.sources)
        return Quotient(self.variable_count, *(np.delete(f, rules, axis=0) for f in fields))
