"""The covariance Σ = FᵀF of complete samples, where F holds them centred and scaled.

An error in a mean or in a regression coefficient only adds variance, so bounds need not pay for it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse

import sosprog as sos
from sosprog.numerics import eigenvalue_bound

from .bounds import EPSILON, cheap_bound
from .checks import Array, as_dense
from .linear import DENSE_SIDE, batches, top_eigenvector, top_sum
from .observations import (
    ALL,
    FORMED_SIDE,
    SINGLE_EPSILON,
    Index,
    Observations,
    Tiles,
    inverse_roots,
    regression,
)

_SINGLE_ROWS = 16_384  # a longer sum in single precision may be off by more than 10⁻³
_GATHERED_ENTRIES = 2**22
_CACHED_ENTRIES = 2**16
_LEAST_WIDTH = 256


class Samples(Observations):
    """One sample in each row. Σ is centred with divisor n - 1, or else YᵀY / n.

    The scores on the rows of `without` are regressed out.

    Attributes:
        means, scales: the analysis is of (samples - means)·scales.
    """

    def __init__(
        self,
        samples: Any,
        center: bool = True,
        standardize: bool = False,
        without: Array | None = None,
    ) -> None:
        count, d = samples.shape
        if center and count < 2:
            raise ValueError("A covariance needs at least 2 samples, one in each row.")
        self._given = samples, center, standardize
        self.entry_work = 2e-9 + 3e-11 * count
        self._samples, self._freedom = samples, count - bool(center)
        self._scores, self._removed = np.zeros((count, 0)), np.zeros((0, d))
        self._drift, self._columns = np.zeros(d), None
        self.variances, self.scales = np.empty(d), np.ones(d)
        self.rounding, self.is_wide = (count + 16) * EPSILON, d > max(FORMED_SIDE, count)
        with np.errstate(over="ignore", invalid="ignore"):
            self.means = np.ones(count) @ samples / count if center else np.zeros(d)
            self._prepare(center)
            self._measure()
            self._set_constants_aside(center)
            if standardize:
                self._standardize(center)
            if not np.isfinite(self.variances.sum()):
                raise ValueError("The samples are so large that their variance overflows; rescale.")
        if without is not None:
            self._regress_out(without)

    def _prepare(self, center: bool) -> None:
        """Dense samples need no preparation."""

    def _measure(self) -> None:
        self.variances = self._column_totals(lambda _, part: np.einsum("ij,ij->j", part, part))
        self.magnitudes = np.sqrt(self.variances)

    def _set_constants_aside(self, center: bool) -> None:
        """Rounding leaves a constant column a variance near 10⁻³³, so look at its entries."""
        suspects = np.flatnonzero(np.sqrt(self.variances) <= self.rounding * np.abs(self.means))
        for part in batches(suspects, self.rows, _GATHERED_ENTRIES):
            values = self._samples[:, part]
            high, low = (as_dense(end).ravel() for end in (values.max(axis=0), values.min(axis=0)))
            self.scales[part] = (high != low) | ((high != 0) & (not center))
        self.constant = np.flatnonzero(self.scales == 0)
        self.variances[self.constant] = self.magnitudes[self.constant] = 0

    def _standardize(self, center: bool) -> None:
        if ((self.variances < 1e-290) & (self.scales > 0)).any():
            raise ValueError("A column is so small that its variance underflows; rescale.")
        if not np.isfinite(self.variances).all():
            return
        self.scales = inverse_roots(self.variances)
        self.variances, self.magnitudes = (self.scales > 0) * 1.0, self.magnitudes * self.scales
        # The error in a mean inflates the variance that is divided by.
        inflation = self._largest_sum() ** 2 / self.rows if center else 0
        self.rounding = 2 * self.rounding + 2 * inflation / max(1 - inflation, EPSILON)

    def _largest_sum(self) -> float:
        return float(np.abs(self._column_totals(lambda _, part: part.sum(axis=0))).max())

    def _submatrices(self) -> Iterator[tuple[slice, slice, Array]]:
        """F in parts that stay in the cache, however tall or wide it is, with their places."""
        width = min(self.d, max(_CACHED_ENTRIES // self.rows, _LEAST_WIDTH))
        height = _CACHED_ENTRIES // width
        for top, left in itertools.product(range(0, self.rows, height), range(0, self.d, width)):
            rows, columns = slice(top, top + height), slice(left, left + width)
            yield rows, columns, self._submatrix(rows, columns)

    def _column_totals(self, total: Callable[[slice, Array], Array]) -> Array:
        """For each column of F, the sum of total(rows, part) over its parts."""
        totals = np.zeros(self.d)
        for rows, columns, part in self._submatrices():
            totals[columns] += total(rows, part)
        return totals

    @property
    def n(self) -> float:
        return float(self._freedom)

    @property
    def rows(self) -> int:
        return int(self._samples.shape[0])

    @property
    def _weights(self) -> Array:
        return np.asarray(self.scales * self._freedom**-0.5)

    def factor(self, columns: Index = ALL) -> Array:
        return self._submatrix(slice(None), columns)

    def _submatrix(self, rows: slice, columns: Index) -> Array:
        part = as_dense(self._samples[rows, columns]) - self._offsets[columns]
        part *= self.scales[columns] * self._freedom**-0.5
        if len(self._removed):
            part -= np.dot(self._scores[rows], self._removed[:, columns])
        return np.asarray(part)

    @property
    def _offsets(self) -> Array:
        """What is still to be subtracted from the stored samples."""
        return np.asarray(self.means)

    def _transposed(self) -> Any:
        """Fᵀ, kept until `release`."""
        if self._columns is None:
            what = f"A centred copy of {self.rows:,} × {self.d:,} samples"
            sos.require_memory(20.0 * self.rows * self.d, what, "Use method='svd-2'.")
            self._columns = transposed = np.empty((self.d, self.rows))  # type: ignore[assignment]
            for rows, columns, part in self._submatrices():
                transposed[columns, rows] = part.T
        return self._columns

    def release(self) -> None:
        self._columns = None

    def entries(self, rows: Index, columns: Index) -> Array:
        transposed = self._transposed()
        left = transposed[rows]
        # Up to the side where OpenBLAS is safe, a product with its own transpose is half the work.
        right = left if columns is rows and len(left) <= 4096 else transposed[columns]
        return np.asarray(left @ right.T)

    def times(self, support: Array, values: Array) -> Array:
        scores = self.factor(support) @ values
        if self._columns is None:
            return self._column_totals(lambda rows, part: scores[rows] @ part)
        return self._columns @ scores

    def tiles(self, order: Array, unit: float) -> tuple[Tiles, float]:
        if self.rows > _SINGLE_ROWS:
            return super().tiles(order, unit)
        single = np.empty((self.d, self.rows), dtype=np.float32)
        for part in batches(np.arange(self.d), self.rows, _GATHERED_ENTRIES):
            single[part] = self._transposed()[order[part]] / math.sqrt(unit)
        rounding = self.rounding + (self.rows + 4) * SINGLE_EPSILON
        return lambda rows, columns: single[rows] @ single[columns].T, rounding

    def error(self, k: int) -> float:
        """Column j of the computed F is within driftⱼ of an exact one, besides the usual error."""
        drift, size = top_sum(self._drift**2, k), top_sum(self.magnitudes**2, k)
        underflow = 5e-324 * k * self.rows if size else 0
        return self.rounding * size + 2 * math.sqrt(size) * math.sqrt(drift) + drift + underflow

    def deflated(self, vectors: Array) -> Samples:
        return type(self)(*self._given, without=vectors)

    def _regress_out(self, vectors: Array) -> Array:
        """Subtract from F, which loses far fewer digits than from Σ. Returns the terms' sizes."""
        mixing, removed, spread = regression(self, vectors)
        basis = mixing @ vectors
        support, sizes = np.flatnonzero(basis.any(axis=0)), self.magnitudes + spread
        self._scores, self._removed = self.factor(support) @ basis[:, support].T, removed
        self._drift = (self.rounding + 2 * len(support) * EPSILON) * sizes
        self._measure()
        return np.asarray(sizes)

    def column_products(self, direction: Array) -> Array:
        centred = direction @ self._samples - direction.sum() * self._offsets
        return np.asarray(centred * self._weights - direction @ self._scores @ self._removed)

    def variance(self, vector: Array) -> float:
        support = np.flatnonzero(vector)
        return float(np.sum((self.factor(support) @ vector[support]) ** 2))

    def top_direction(self, support: Array) -> Array:
        part = self.factor(support)
        if len(support) <= len(part):
            return top_eigenvector(part.T @ part)
        return np.asarray(top_eigenvector(part @ part.T) @ part)

    def spectral_bound(self) -> float:
        """The top eigenvalue of Σ, from FFᵀ."""
        return eigenvalue_bound(self.gram) + EPSILON * self.d * float(np.trace(self.gram))

    def bound(self, k: int) -> float:
        """The sum of the k largest variances, or a better bound where that is cheap."""
        bound = trace = top_sum(self.variances, k)
        if self.d <= min(DENSE_SIDE, 4 * self.rows):
            bound = cheap_bound(self.covariance, k)
        elif self.rows <= DENSE_SIDE and trace > self.variances.sum() / self.rows:
            bound = self.spectral_bound()
        return min(bound, trace * (1 + k * EPSILON))


class SparseSamples(Samples):
    """Samples in a sparse matrix Y. Σ is that of Y uncentred, less a matrix of low rank."""

    def _prepare(self, center: bool) -> None:
        """Centre the columns that are over half full. The others' means are small beside them."""
        samples = self._samples.copy()
        samples.sum_duplicates()
        full = np.flatnonzero(np.diff(samples.indptr) > self.rows / 2) if center else np.arange(0)
        places = np.tile(np.arange(self.rows), len(full)), np.repeat(full, self.rows)
        self._samples = samples - scipy.sparse.csc_array(
            (self.means[places[1]], places), shape=samples.shape
        )
        self._means_left = np.ones(self.rows) @ self._samples / self.rows * center
        self.rounding, self.is_wide = 4 * self.rounding, self.d > FORMED_SIDE
        self.entry_work = 1e-8 + 3e-9 * (samples.nnz / self.d) ** 2 / self.rows

    @property
    def _offsets(self) -> Array:
        return np.asarray(self._means_left)

    def _measure(self) -> None:
        squares = np.ones(self.rows) @ self._samples.power(2) * self._weights**2
        self.variances = np.maximum(squares - (self._low_rank(ALL) ** 2).sum(axis=0), 0)
        self.magnitudes = np.sqrt(squares)

    def _largest_sum(self) -> float:
        return 0.0  # the means were taken twice

    def _low_rank(self, columns: Index) -> Array:
        means = self._offsets[columns] * self.scales[columns] * math.sqrt(self.rows / self._freedom)
        return np.vstack([means, self._removed[:, columns]])

    def _transposed(self) -> Any:
        """Fᵀ without the part of low rank."""
        if self._columns is None:
            self._columns = (scipy.sparse.diags_array(self._weights) @ self._samples.T).tocsr()
        return self._columns

    def entries(self, rows: Index, columns: Index) -> Array:
        transposed = self._transposed()
        right = transposed if columns is ALL else transposed[columns]
        products = (transposed[rows] @ right.T).toarray()
        products -= np.dot(self._low_rank(rows).T, self._low_rank(columns))
        return np.asarray(products)

    def times(self, support: Array, values: Array) -> Array:
        return self.column_products(self.factor(support) @ values)

    def tiles(self, order: Array, unit: float) -> tuple[Tiles, float]:
        return Observations.tiles(self, order, unit)

    def _regress_out(self, vectors: Array) -> Array:
        self.magnitudes = super()._regress_out(vectors)  # here the subtraction is from Σ
        return self.magnitudes

    def weighted_product(self, weights: Array, direction: Array) -> Array:
        mixed = weights * self.column_products(direction)
        scaled = mixed * self._weights
        centred = self._samples @ scaled - self._offsets @ scaled
        return np.asarray(centred - self._scores @ (self._removed @ mixed))
