"""The size of each constraint and each unknown: for scaling, and for judging errors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Sparse, factorize
from .unknowns import Unknowns

_BALANCING_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Scales:
    """The size of each group of columns and of each unknown. Group 0 is the objective."""

    groups: Array
    unknowns: Array


@dataclass(frozen=True, eq=False)
class Magnitudes:
    """Unknown unknown[i] has coefficients up to value[i] in group[i]; `known` is for constants."""

    declared: Unknowns
    group: Array
    unknown: Array
    value: Array
    known: Array

    @staticmethod
    def of(declared: Unknowns, coefficients: Sparse, group: Array) -> Magnitudes:
        """`coefficients` has a row per unknown, and its column j lies in group[j]."""
        entries = coefficients.tocoo()
        pairs = group[entries.col].astype(np.int64) * declared.count + entries.row
        member, pair = factorize(pairs)
        value = _largest(pair, abs(entries.data), len(member))
        owner, unknown = np.divmod(pairs[member], declared.count)
        fixed = unknown == 0
        known = _largest(owner[fixed], value[fixed], int(group.max()) + 1)
        return Magnitudes(declared, owner[~fixed], unknown[~fixed], value[~fixed], known)

    def balanced(self, growth: float = 1) -> Scales:
        """From the data alone: level the unknowns' coefficients, then fit the largest constant."""
        groups, unknowns = np.ones(len(self.known)), np.ones(self.declared.count)
        counted = self.value * (self.group > 0)
        for _ in range(_BALANCING_ROUNDS):
            scaled = counted * unknowns[self.unknown] / groups[self.group]
            groups *= np.sqrt(_or(_largest(self.group, scaled, len(groups)), 1))
            unknowns /= np.sqrt(_or(_largest(self.unknown, scaled, len(unknowns)), 1))
        linked = np.bincount(self.group, minlength=len(groups)) > 0
        unit = (self.known / groups)[linked].max(initial=0) or 1.0
        return self._rounded(growth * unit * unknowns)

    def at(self, values: Array, fallback: Scales) -> Scales:
        """From a solution. An unknown near zero gets the size at which it would begin to matter."""
        sizes = abs(values)
        groups = np.where(self.known > 0, self._group_sizes(sizes), np.inf)
        while True:
            matters = np.full(len(sizes), np.inf)
            np.minimum.at(matters, self.unknown, groups[self.group] / self.value)
            reached = np.where(np.isfinite(matters), np.maximum(sizes, matters), 0)
            found = self._group_sizes(reached)
            new = np.isinf(groups) & (found > 0)
            new[0] = False
            if not new.any():
                return self._rounded(np.where(reached > 0, reached, fallback.unknowns))
            groups[new] = found[new]

    def _group_sizes(self, unknowns: Array) -> Array:
        parts = _largest(self.group, self.value * unknowns[self.unknown], len(self.known))
        return np.asarray(np.maximum(parts, self.known))

    def _rounded(self, unknowns: Array) -> Scales:
        """Powers of two, which scale a semidefinite unknown's rows and columns alike."""
        unknowns = _power_of_two(unknowns)
        unknowns[0] = 1
        for span, count, side in self.declared.matrices():
            row, column = np.tril_indices(side)
            roots = _power_of_two(np.sqrt(unknowns[span].reshape(count, -1)))
            roots = roots[:, row == column]
            unknowns[span] = (roots[:, row] * roots[:, column]).ravel()
        return Scales(_power_of_two(_or(self._group_sizes(unknowns), 1)), unknowns)


def _largest(owner: Array, values: Array, count: int) -> Array:
    largest = np.zeros(count)
    np.maximum.at(largest, owner, values)
    return largest


def _or(values: Array, default: float) -> Array:
    return np.where(values > 0, values, default)


def _power_of_two(values: Array) -> Array:
    return np.asarray(2 ** np.round(np.log2(values)))
