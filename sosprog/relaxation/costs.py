"""The objective as a program's cost."""

from dataclasses import replace

import numpy as np
import scipy.sparse

from ..algebra import Terms
from ..arrays import Array, Sparse, find
from ..sdp import SDP, BlockFamily
from .reduced import ReducedProblem


def with_cost(sdp: SDP, problem: ReducedProblem, keys: Array) -> tuple[SDP, float]:
    """The program with the problem's objective, divided by a power of two; and that divisor."""
    cost = np.zeros(len(keys))
    cost[find(keys, problem.keys(problem.objective.rows))] = problem.objective.coefficients.floats()
    if len(problem.squared):
        squares = squares_of(problem)
        cost = np.append(cost, squares.magnitudes**2)
        sdp = _with_epigraphs(sdp, problem, squares.scaled(1 / squares.magnitudes), keys)
    unit = float(2 ** np.round(np.log2(np.abs(cost[1:]).max(initial=0) or abs(cost[0]) or 1)))
    return replace(sdp, cost=cost / unit, cancellation=problem.cancellation), unit


def squares_of(problem: ReducedProblem) -> Terms:
    """The entries of the squared norm that are not zero."""
    return problem.squared.take(np.flatnonzero(problem.squared.counts))


def _with_epigraphs(sdp: SDP, problem: ReducedProblem, squares: Terms, keys: Array) -> SDP:
    """Add an unknown t >= Ẽ[p]² for each p, by the block [[t, Ẽp], [Ẽp, 1]]."""
    count, width = squares.size, len(keys) + squares.size

    def widened(matrix: Sparse) -> Sparse:
        parts = matrix.data, matrix.indices, matrix.indptr
        return scipy.sparse.csr_array(parts, shape=(matrix.shape[0], width))

    unknowns = scipy.sparse.eye_array(width, format="csr")
    means = squares.matrix(find(keys, problem.keys(squares.rows)), width)
    stacked = scipy.sparse.vstack([unknowns[len(keys) :], means, unknowns[[0] * count]], "csr")
    epigraphs = BlockFamily(count, 2, stacked[np.arange(3 * count).reshape(3, count).T.ravel()])
    caps = np.maximum(problem.enclosure.suprema(squares), problem.enclosure.suprema(-squares)) ** 2

    def supremum(coefficients: Array) -> float:
        on_moments, on_squares = np.split(coefficients, [len(keys)])
        return sdp.supremum(on_moments) + float(on_squares[on_squares > 0] @ caps[on_squares > 0])

    return replace(
        sdp,
        equalities=widened(sdp.equalities),
        families=(*(replace(f, entries=widened(f.entries)) for f in sdp.families), epigraphs),
        magnitudes=np.append(sdp.magnitudes, caps),
        supremum=supremum,
    )
