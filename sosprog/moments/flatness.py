"""The rank of the moment matrix, degree by degree.

Ranks are taken in the variables (x - Ẽ[x]) / unit, so that they do not depend on the origin.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..algebra import Polynomial, Terms, flattened, monomials
from ..arrays import EPSILON, Array, Sparse, find
from .functionals import MissingMomentError
from .matrices import MomentMatrix, labels_of, numerical_rank, tolerance_for
from .operator import MomentOperator
from .products import Solved
from .recent import keeping_recent
from .series import SeriesMoments

MAX_SIDE = 2_000  # of a matrix that is factorized without being asked for by its degree
TRUE_DEGREE = 4  # at which a true distribution is looked at by default

_NOISE = 8 * EPSILON
_GRACE = 5  # times the threshold: a more negative eigenvalue is a fault rather than noise


class Level(NamedTuple):
    """The moment matrix up to one degree. It is `flat` if its rank is that of the one before."""

    degree: int
    side: int
    rank: int
    flat: bool
    least_eigenvalue: float


@dataclass(frozen=True, eq=False)
class Profile:
    """The levels of the moment matrix in the variables (x - centre) / units.

    Eigenvalues up to `threshold` count as zero.
    """

    levels: list[Level]
    spectra: list[Array]
    threshold: float
    matrix: Array
    basis: Polynomial
    centre: Array
    units: Array
    series: SeriesMoments | None = None  # if `basis` lists the labels of an orthogonal one

    def flat_level(self, step: int) -> Level | None:
        """The highest level whose rank has not risen over the last `step` levels."""
        pairs = zip(self.levels, self.levels[step:], strict=False)
        return next((high for low, high in reversed(list(pairs)) if low.rank == high.rank), None)

    def unexplained(self, level: int, count: int) -> list[str]:
        """The monomials of one level that are furthest from combinations of lower ones."""
        low, high = self.levels[level - 1].side, self.levels[level].side
        values, vectors = np.linalg.eigh(self.matrix[:low, :low])
        kept = values > self.threshold
        projected = (vectors[:, kept] / np.sqrt(values[kept])).T @ self.matrix[:low, low:high]
        left = np.diag(self.matrix)[low:high] - (projected**2).sum(axis=0)
        order = np.argsort(-left.round(9), kind="stable")[:count]
        return labels_of(self.basis[low + order[left[order] > left.max() / 100]])


def largest_matrix(E: MomentOperator) -> MomentMatrix:
    """The moment matrix of the highest degree at which it exists and is quick to use."""
    # A report shows one matrix in several ways. Only a solve's moments are sure not to change.
    return (_recent_matrix if isinstance(E.functional, Solved) else _largest_matrix)(E)


def rank_profile(E: MomentOperator, degree: int | None, tolerance: float | None) -> Profile:
    """The levels up to `degree`; by default, those of `largest_matrix`."""
    profile = (
        _recent_profile if isinstance(E.functional, Solved) and degree is None else _rank_profile
    )
    return profile(E, degree, float(tolerance_for(E.degree, tolerance)))


def _largest_matrix(E: MomentOperator) -> MomentMatrix:
    x = flattened(E.variables)
    for half in range((TRUE_DEGREE if E.degree is None else E.degree) // 2, 0, -1):
        if math.comb(x.size + half, half) <= MAX_SIDE:
            try:
                return E.moment_matrix(x, 2 * half)
            except MissingMomentError:
                continue
    return E.moment_matrix(x, 0)


def _rank_profile(E: MomentOperator, degree: int | None, tolerance: float) -> Profile:
    x = flattened(E.variables)
    series = SeriesMoments.behind(E.functional, x.variable_numbers(E.space))
    if series and (found := _series_profile(E, series, degree, tolerance)):
        return found
    raw, basis = largest_matrix(E) if degree is None else E.moment_matrix(x, degree)
    if basis.size == 1:
        only = Level(0, 1, 1, False, 1.0)
        return Profile([only], [raw[0]], tolerance, raw, basis, np.zeros(x.size), np.ones(x.size))
    centre, units = E(x), _units(E, x)
    profile = _profile(raw, basis, x, centre, units, tolerance)
    is_indefinite = profile.levels[-1].least_eigenvalue < -profile.threshold
    if is_indefinite and isinstance(E.functional, Solved):
        # In large units, a solver's error can exceed a variable's deviation.
        units = np.maximum(units, E.functional.own_scales()[x.variable_numbers(E.space)])
        return _profile(raw, basis, x, centre, units, tolerance)
    return profile


_recent_matrix, _recent_profile = (
    keeping_recent(1)(_largest_matrix),
    keeping_recent(1)(_rank_profile),
)


def _profile(
    raw: Array, basis: Polynomial, x: Polynomial, centre: Array, units: Array, tolerance: float
) -> Profile:
    change = _change_of_basis(basis, x, (x - centre) / units)
    matrix = change @ (change @ raw).T
    # Far from the origin, centring cancels the digits of the high moments.
    noise = _NOISE * (abs(change) @ np.sqrt(np.abs(np.diag(raw)))) ** 2
    return Profile(*_levels(matrix, basis, noise, tolerance), matrix, basis, centre, units)


def _series_profile(
    E: MomentOperator, series: SeriesMoments, degree: int | None, tolerance: float
) -> Profile | None:
    """None where moments are missing, or the degree is too low or too high to be served here."""
    numbers, highest = flattened(E.variables).variable_numbers(E.space), E.degree or 0
    if degree is not None and not 2 <= degree <= highest:
        return None
    rows = series.labels(numbers, (degree or highest) // 2, MAX_SIDE)
    if len(rows) == 1 or np.isnan(matrix := series.matrix(rows)).any():
        return None
    basis, chart = Polynomial(E.space, Terms.of_monomials(rows), (len(rows),)), series.chart
    levels = _levels(matrix, basis, np.zeros(len(rows)), tolerance)
    return Profile(*levels, matrix, basis, chart.centre[numbers], chart.scale[numbers], series)


def _levels(
    matrix: Array, basis: Polynomial, noise: Array, tolerance: float
) -> tuple[list[Level], list[Array], float]:
    """The levels at which the rows' noise is harmless, their spectra, and the threshold."""
    sides = np.cumsum(np.bincount(basis.terms.degrees)).tolist()
    spectra = [np.linalg.eigvalsh(matrix[:side, :side]) for side in sides]
    threshold = tolerance * float(spectra[1][-1])
    sound = 1 + sum(noise[:side].max() <= threshold for side in sides[1:])
    # A solver's error adds up over a large matrix, and its negative eigenvalues show how far.
    if (error := -spectra[sound - 1][0]) <= _GRACE * threshold:
        threshold = max(threshold, 3 * error)
    levels: list[Level] = []
    for half, (side, values) in enumerate(zip(sides[:sound], spectra, strict=False)):
        rank = numerical_rank(values, threshold)
        flat = bool(levels) and rank == levels[-1].rank
        levels.append(Level(2 * half, side, rank, flat, float(values[0])))
    return levels, spectra, threshold


def _units(E: MomentOperator, x: Polynomial) -> Array:
    """Each variable's deviation, but no less than the size at which a solver's error shows."""
    square = E(x * x)
    deviation = np.sqrt(np.maximum(square - E(x) ** 2, 0))
    if E.degree is None:
        units = np.maximum(deviation, 1e-2 * np.sqrt(square))
    else:
        units = np.maximum(deviation, np.minimum(_half_widths(E, x), 1))
    return np.where(units > 0, units, 1.0)


def _half_widths(E: MomentOperator, x: Polynomial) -> Array:
    if E.system is None:
        return np.ones(x.size)
    box = E.system.enclosure(E.space)
    numbers = x.variable_numbers(E.space)
    widths = (box.upper[numbers] - box.lower[numbers]) / 2
    return np.where(widths > 1e-6 * box.radius[numbers] + 1e-12, widths, 1.0)  # else it is fixed


def _change_of_basis(basis: Polynomial, x: Polynomial, image: Polynomial) -> Sparse:
    """The matrix that writes the basis at `image` in terms of the basis at x."""
    moved = basis.substitute({x: image}).terms_in(basis.space)
    wanted = monomials.keys(monomials.resize(moved.rows, basis.degree), basis.space.size)
    return moved.matrix(
        find(monomials.keys(basis.terms.rows, basis.space.size), wanted), basis.size
    )
