"""Proving in floating point that a large sparse matrix is semidefinite.

If elimination without pivoting runs to its end on a matrix K of side n, in any order, then its
factor L and signs J have |L·J·Lᵀ - K| <= γ·|L|·|L|ᵀ, where γ is about n + 1 unit roundoffs (Higham,
Accuracy and Stability of Numerical Algorithms, Theorem 10.3). That error has norm at most γ times
the sum of L's squares. So this much is taken off the diagonal first.
"""

from __future__ import annotations

import math

import numpy as np
import scipy.sparse

from .. import clock
from ..arrays import EPSILON, Array, Sparse
from ..limits import require_memory

_EXTRA_ROUNDINGS = 8  # the 1 above; dividing by an inverse; changing the diagonal
_UNDERFLOW = 1e-150  # above any error of underflow, once the diagonal is near 1
_SMALL_PIVOT = 1e-2
_FEW_PIVOTS = 1 / 8  # of the rows
_LONG_ROW = 4  # times the median length
_PANEL = 1024  # columns factorised at once; some OpenBLAS builds crash on a side of 20,000
_FLOPS_PER_ENTRY = 1500  # dense operations in the time that a sparse step spends on one entry
_FLOPS_PER_STEP = 3e7  # and in the time that it takes whatever its size


def is_semidefinite(matrix: Sparse, errors: Sparse, border: int = 0) -> bool:
    """Whether every symmetric matrix within `errors` of this one is proved semidefinite.

    Args:
        matrix: Symmetric.
        errors: A bound on the error of each entry, symmetric.
        border: If positive, the matrix is [[S, B], [Bᵀ, -D]] with this many rows in the positive
            diagonal matrix D. The question is then about S + B·D⁻¹·Bᵀ, which is never formed.

    Raises:
        TooLargeError: The factor cannot fit in memory.
    """
    if not (np.isfinite(matrix.data).all() and np.isfinite(errors.data).all()):
        return False
    used = np.flatnonzero(abs(matrix).sum(axis=1) + errors.sum(axis=1) != 0)
    if len(used) < matrix.shape[0]:
        matrix, errors = matrix[used][:, used], errors[used][:, used]
    with np.errstate(all="ignore"):
        side, scales = len(used), _scales(matrix, border)
        scaling = scipy.sparse.diags_array(scales)
        matrix = (scaling @ matrix @ scaling).tocsr()
        doubt = 1.001 * scales * (errors @ scales) + _UNDERFLOW  # Gershgorin's theorem
        gamma = 1.001 * (side + _EXTRA_ROUNDINGS) * EPSILON / 2
        squares = float(abs(matrix.diagonal()).sum())  # L's, but for the border's part
        for _ in range(2):
            margin = 2 * gamma * squares
            squares = _factor_squares(matrix - scipy.sparse.diags_array(doubt + margin), border)
            if not 1.001 * gamma * squares > margin or math.isinf(squares):
                break
    return bool(1.001 * gamma * squares <= margin)


def _scales(matrix: Sparse, border: int) -> Array:
    """Powers of two, which round nothing, that bring the pivots near 1."""
    inner, sizes = matrix.shape[0] - border, abs(matrix.diagonal())
    sizes[:inner] += (1 / sizes[inner:]) @ matrix[inner:, :inner].power(2)
    return np.asarray(np.ldexp(1.0, -(np.frexp(sizes)[1] // 2)))


def _factor_squares(matrix: Sparse, border: int) -> float:
    """The sum of L's squares; infinite unless just the border's pivots are negative.

    Rows of few entries are eliminated in sparse steps, many at once. What fills in is left to BLAS.
    """
    total, generator = 0.0, np.random.default_rng(0)
    while len(pivots := _next_pivots(matrix, border, generator, is_first=total == 0)):
        clock.checkpoint()
        rest = np.delete(np.arange(matrix.shape[0]), pivots)
        diagonal, rows = matrix.diagonal()[pivots], matrix[rest]
        if not (diagonal > 0).all():
            return math.inf
        columns = rows[:, pivots]
        columns.data /= np.sqrt(diagonal)[columns.indices]
        columns.sort_indices()  # so that the product is exactly symmetric
        total += diagonal.sum() + columns.data @ columns.data
        matrix = rows[:, rest] - columns @ columns.T
    if border:
        order = np.roll(np.arange(matrix.shape[0]), border)
        matrix = matrix[order][:, order]
    return float(total + _dense_factor_squares(matrix, border))


def _next_pivots(
    matrix: Sparse, border: int, generator: np.random.Generator, is_first: bool
) -> Array:
    """Short rows with no entry between any two; none once dense elimination is quicker."""
    side, lengths = matrix.shape[0], np.diff(matrix.indptr)
    inner = side - border
    if inner < 2 or not 0 < _FLOPS_PER_ENTRY * float(lengths[:inner].min()) ** 2 < side**2:
        return np.zeros(0, dtype=np.intp)
    is_allowed = np.arange(side) < inner
    if border:  # S need not be definite, and its small pivots must wait for the border's
        is_allowed &= matrix.diagonal() > _SMALL_PIVOT
    # Taking only the shortest rows keeps the fill near that of the minimum degree ordering.
    short = np.flatnonzero(is_allowed & (lengths <= np.quantile(lengths[:inner], 0.3)))
    keys = lengths[short] + generator.permutation(len(short)) / len(short)
    pivots = short[independent_rows(matrix[short][:, short], keys)]
    # Where that finds few, the factor fills in at once. A bipartite graph can lose a whole side.
    if is_first and len(pivots) < _FEW_PIVOTS * inner:
        usual = np.flatnonzero(is_allowed & (lengths <= _LONG_ROW * np.median(lengths)))
        pivots = max(pivots, usual[_larger_sides(matrix[usual][:, usual])], key=len)
    cost = _FLOPS_PER_ENTRY * (matrix.nnz + (lengths[pivots] ** 2.0).sum()) + _FLOPS_PER_STEP
    return pivots if cost < len(pivots) * float(side) ** 2 else pivots[:0]


def _larger_sides(matrix: Sparse) -> Array:
    """A mask of the larger side of each bipartite component of a symmetric matrix's graph."""
    from scipy.sparse.csgraph import connected_components

    # In two copies of the rows, joined crosswise, just the bipartite components stay in two parts.
    edges = scipy.sparse.triu(matrix != 0, 1) + scipy.sparse.tril(matrix != 0, -1)
    cover = scipy.sparse.block_array([[None, edges], [edges, None]], format="csr")
    count, labels = connected_components(cover, directed=False)
    own, opposite = labels.reshape(2, -1)
    ranks = np.bincount(own, minlength=count) * count + np.arange(count)
    return np.asarray(ranks[own] > ranks[opposite])


def independent_rows(matrix: Sparse, keys: Array) -> Array:
    """A mask of rows with no entry between any two, chosen greedily by distinct ascending keys."""
    entries = matrix.tocoo()
    ends = np.array([entries.row, entries.col])
    later, earlier = ends[:, keys[entries.row] > keys[entries.col]]
    chosen, is_open = np.zeros(len(keys), dtype=bool), np.ones(len(keys), dtype=bool)
    while is_open.any():
        is_first = is_open.copy()
        is_first[later] = False
        chosen |= is_first
        is_open &= ~is_first
        is_open[later[is_first[earlier]]] = False
        is_kept = is_open[later] & is_open[earlier]
        later, earlier = later[is_kept], earlier[is_kept]
    return chosen


def _dense_factor_squares(matrix: Sparse, negative: int) -> float:
    """The same where the first pivots are the negative ones. Only a triangle is stored."""
    from scipy.linalg import blas, lapack

    side = matrix.shape[0]
    require_memory(
        4.0 * side * (side + 4 * _PANEL),
        f"Proving the bound, by a Cholesky factor with {side:,} dense rows,",
        "Use fewer variables, or a machine with more memory.",
    )
    starts = sorted({0, *range(negative, side, _PANEL)} - {side})
    # A panel holds some rows of Lᵀ, in Fortran order, so that its later columns are contiguous.
    panels: list[tuple[int, float, Array]] = []
    total = 0.0
    for start, stop in zip(starts, [*starts[1:], side], strict=False):
        panel, width = matrix[start:stop, start:].toarray(order="F"), stop - start
        for offset, sign, earlier in panels:
            clock.checkpoint()
            left, right = earlier[:, start - offset : stop - offset], earlier[:, start - offset :]
            panel = blas.dgemm(-sign, left, right, 1.0, panel, trans_a=True, overwrite_c=True)
        sign = -1.0 if start < negative else 1.0
        corner, failure = lapack.dpotrf(sign * panel[:, :width])
        if failure:
            return math.inf
        rest = blas.dtrsm(1.0, corner, panel[:, width:], trans_a=True, overwrite_b=True)
        total += np.einsum("ij,ij", corner, corner) + np.einsum("ij,ij", rest, rest)
        panels.append((stop, sign, rest))
    return float(total) if math.isfinite(total) else math.inf
