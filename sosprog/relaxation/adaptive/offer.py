"""Whether the method suits a relaxation, and what it would cost."""

from __future__ import annotations

import functools

import numpy as np

from ...algebra import monomials
from ...limits import fits_in_memory
from ...sdp import Alternative, Backend, Sizes
from ...sdp.backends import lowrank
from ..model import MomentRelaxation
from ..reduced import ReducedProblem
from . import parameters
from .homogeneous import defining_equalities
from .powers import Powers, dimension
from .solver import iterates
from .whitening import condition_number, ellipsoid_metric

_BYTES_PER_ENTRY = 300  # of the whole square on v(x): tables, congruences and iterates
_BYTES_PER_TERM = 80  # of the constraints' multiples
_READING = 30  # the work of reading one number from memory
_SPARSE_PRODUCT = 300  # and of one multiplication in a sparse product


def adaptive_method(relaxation: MomentRelaxation) -> Alternative | None:
    """The method for this relaxation's own SDP, if it applies and fits in memory.

    It needs every monomial up to a degree of at least 4, since it mixes the variables.
    """
    problem, sdp = relaxation.problem, relaxation.sdp
    if not (problem.degree >= 4 and relaxation.is_standard and lowrank.suits_factors(sdp.sizes)):
        return None
    has_other_basis = relaxation.permutations or problem.quotient.basis or problem.is_linear.any()
    # With neither a cost nor a bound on the variables, nothing presses the factors' rank down.
    is_free = not (sdp.cost.any() or sdp.is_bounded)
    if has_other_basis or len(problem.squared) or not (sdp.is_bounded or is_free):
        return None
    count, half = int(problem.used.sum()), problem.degree // 2
    rows, terms = _multiples(problem, count)
    squares = dimension(count, half) * dimension(count, half - 1) * count
    memory = _BYTES_PER_ENTRY * squares / half + _BYTES_PER_TERM * terms + 24 * rows**2
    if not fits_in_memory(memory):
        return None
    metric = ellipsoid_metric(problem)
    is_thin = metric is not None and condition_number(metric) >= parameters.THIN
    if not (is_thin or is_free or (sdp.cost.any() and _has_continuous_variable(problem))):
        return None
    frame = rows**3 / 3 + _SPARSE_PRODUCT * terms**2 / dimension(count, problem.degree)
    step = lowrank.splitting_work(_sizes(relaxation)) + _READING * (rows**2 + 6 * terms)
    step += frame / parameters.FRAME_STEPS
    method = functools.partial(iterates, problem, relaxation.assembly, metric, step)
    backend = Backend("lowrank", method, lambda sizes, moments: memory)
    steps = parameters.FEW_STEPS if is_thin or is_free else parameters.USUAL_STEPS
    return Alternative(backend, steps * step, goes_first=is_thin, replaces_factors=is_free)


def _has_continuous_variable(problem: ReducedProblem) -> bool:
    """Whether some square has no rewrite rule. Mixing Boolean variables alone does not pay."""
    numbers = np.flatnonzero(problem.used)[1:].astype(np.int32)
    return bool(problem.quotient.is_standard(np.column_stack([numbers, numbers])).any())


def _multiples(problem: ReducedProblem, count: int) -> tuple[float, float]:
    """How many multiples of constraints stay explicit, and their terms once the variables mix."""
    degree, signed = problem.degree, problem.inequalities
    _, equalities = defining_equalities(problem)
    spare = [degree - int(own) for own in equalities[equalities > degree // 2]]
    spare += [(degree - int(own)) // 2 * 2 for own in signed.degrees[signed.remaining]]
    for matrix in problem.matrices:
        spare += [(degree - matrix.degree) // 2 * 2] * matrix.side**2
    levels, times = np.unique(np.array(spare, dtype=int), return_counts=True)
    rows = times * np.array([float(dimension(count, level)) for level in levels])
    widths = np.array([float(dimension(count, degree - level)) for level in levels])
    return float(rows.sum()), float(rows @ widths)


def _sizes(relaxation: MomentRelaxation) -> Sizes:
    """The blocks without rewrite rules. The localizing matrices are small either way."""
    problem, blocks = relaxation.problem, relaxation.assembly.blocks
    numbers = np.flatnonzero(problem.used).astype(np.int32)
    rows = monomials.sort(numbers[Powers(len(numbers)).rows(problem.degree // 2)])
    sizes = [(1, len(members)) for members in problem.moment_map.split(rows)]
    sizes += [
        (1, family.side)
        for family in blocks
        if family.inequality is not None
        for _ in range(family.count)
    ]
    return sizes + [(1, block.side) for block in relaxation.assembly.matrix_blocks]
